#include "regression/joint.h"
#include "base/distribution.h"
#include "base/linalg.h"
#include "base/normal.h"
#include <math.h>

enum { NODES = 512 };

/* In deviations: the tail beyond holds 1e-9. */
static const double FAR = 6.0;

typedef struct {
    size_t count;
    double lower[APO_MAX_JOINT], upper[APO_MAX_JOINT];
    double factor[APO_MAX_JOINT][APO_MAX_JOINT];
} rectangle;

/* Correlations from few runs may be singular: a variable then follows from those before it. */
static void factorize(rectangle *r, const double *correlations, const size_t *order) {
    for (size_t i = 0; i < r->count; i++) {
        for (size_t j = 0; j <= i; j++) {
            const double left = correlations[order[i] * r->count + order[j]] -
                                apo_dot(r->factor[i], r->factor[j], j);
            r->factor[i][j] = j < i ? left / r->factor[j][j] : sqrt(fmax(left, 1e-8));
        }
    }
}

/* Wichura's (1988) PPND7. Its 7 digits are ample here, at a tenth of the exact quantile's cost. */
static double rough_quantile(double p) {
    const double q = p - 0.5;
    if (fabs(q) <= 0.425) {
        const double r = 0.180625 - q * q;
        return q * (((59.109374720 * r + 159.29113202) * r + 50.434271938) * r + 3.3871327179) /
               (((67.187563600 * r + 78.757757664) * r + 17.895169469) * r + 1.0);
    }
    /* The rest of the tail is too light to count. */
    const double r = sqrt(-log(fmax(fmin(p, 1.0 - p), 1e-10))) - 1.6;
    return copysign((((0.17023821103 * r + 1.3067284816) * r + 2.7568153900) * r + 1.4234372777) /
                        ((0.12021132975 * r + 0.73700164250) * r + 1.0),
                    q);
}

/* Most limits are one-sided, or far away. */
static double near_cdf(double z) {
    return z < -FAR ? 0.0 : z > FAR ? 1.0 : apo_normal_cdf(z);
}

/* Genz (1992): each variable is drawn within its limits, given those before it. */
static double integrand(const rectangle *r, const double *uniforms) {
    double drawn[APO_MAX_JOINT], product = 1.0;
    for (size_t i = 0; i < r->count && product > 0.0; i++) {
        const double mean = apo_dot(r->factor[i], drawn, i), sd = r->factor[i][i];
        const double from = near_cdf((r->lower[i] - mean) / sd);
        const double width = near_cdf((r->upper[i] - mean) / sd) - from;
        product *= width;
        if (i + 1 == r->count) break;
        drawn[i] = rough_quantile(from + uniforms[i] * width);
    }
    return product;
}

/* Midpoints in the first variable, and multiples of the roots of primes in the others. */
static double integrate(const rectangle *r) {
    static const double PRIMES[APO_MAX_JOINT] = {1,  2,  3,  5,  7,   11,  13,  17,  19,  23, 29,
                                                 31, 37, 41, 43, 47,  53,  59,  61,  67,  71, 73,
                                                 79, 83, 89, 97, 101, 103, 107, 109, 113, 127};
    double sum = 0.0, uniforms[APO_MAX_JOINT];
    for (int k = 0; k < NODES; k++) {
        uniforms[0] = (k + 0.5) / NODES;
        for (size_t i = 1; i + 1 < r->count; i++) {
            const double turns = (k + 0.5) * sqrt(PRIMES[i]);
            uniforms[i] = fabs(2.0 * (turns - floor(turns)) - 1.0);
        }
        sum += integrand(r, uniforms);
    }
    return sum / NODES;
}

double apo_joint_probability(const double *below, const double *above, const double *correlations,
                             size_t count) {
    size_t order[APO_MAX_JOINT]; /* the likeliest to fail first, which smooths the integrand */
    double least = 1.0, most = 1.0;
    for (size_t i = 0; i < count; i++) {
        const double risk = below[i] + above[i];
        least -= risk, most = fmin(most, 1.0 - risk);
        size_t place = i;
        for (; place > 0 && below[order[place - 1]] + above[order[place - 1]] < risk; place--) {
            order[place] = order[place - 1];
        }
        order[place] = i;
    }
    least = fmax(least, 0.0);
    if (!(most - least > 1e-6)) return least;
    rectangle r = {.count = count};
    for (size_t i = 0; i < count; i++) {
        r.lower[i] = apo_normal_quantile(below[order[i]]);
        r.upper[i] = -apo_normal_quantile(above[order[i]]);
    }
    factorize(&r, correlations, order);
    return fmin(fmax(integrate(&r), least), most);
}
