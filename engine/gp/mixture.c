#include "gp/mixture.h"
#include "base/distribution.h"
#include "base/normal.h"

enum { MOST_STEPS = 100 };

/* As in lua/apolune/model/warps.lua, which gives the reason. */
static const double WIDEST_LOG_SD = 1.5;

static double response_at(const apo_mixture *mixture, double value) {
    return fmin(fmax(mixture->is_log ? exp(value) : value, mixture->lower), mixture->upper);
}

static void component_moments(const apo_mixture *mixture, const apo_component *part, double *mean,
                              double *variance) {
    if (part->skew.room == 0.0 && isinf(mixture->lower) && isinf(mixture->upper)) {
        const double sd = mixture->is_log ? fmin(part->sd, WIDEST_LOG_SD) : part->sd;
        const double square = sd * sd;
        *mean = mixture->is_log ? exp(part->mean + 0.5 * square) : part->mean;
        *variance = mixture->is_log ? -exp(2.0 * (part->mean + square)) * expm1(-square) : square;
        return;
    }
    double values[3];
    for (int k = 0; k < 3; k++) {
        const double latent = part->mean + (k - 1) * sqrt(3.0) * part->sd;
        values[k] = response_at(mixture, apo_skew_inverse(&part->skew, latent));
    }
    const double below = values[0] - values[1], above = values[2] - values[1];
    const double shift = (below + above) / 6.0;
    *mean = values[1] + shift;
    *variance = (below * below + above * above) / 6.0 - shift * shift;
}

/* West's (1979) weighted update, in which an offset costs no digits. */
void apo_mixture_moments(const apo_mixture *mixture, double *mean, double *sd) {
    double total = 0.0, squares = 0.0;
    *mean = 0.0;
    for (size_t m = 0; m < mixture->count; m++) {
        const double weight = mixture->components[m].weight;
        double own, variance;
        component_moments(mixture, &mixture->components[m], &own, &variance);
        if (isinf(own)) {
            *mean = own;
            *sd = INFINITY;
            return;
        }
        const double step = own - *mean, share = weight / (total + weight);
        squares += weight * variance + (m > 0 ? total * share * step * step : 0.0);
        *mean += share * step;
        total += weight;
    }
    *sd = sqrt(squares / total);
}

/* The distribution function less `probability`, and its slope. */
static double excess_at(const apo_mixture *mixture, double value, double probability,
                        double *density) {
    double excess = 0.0;
    *density = 0.0;
    for (size_t m = 0; m < mixture->count; m++) {
        const apo_component *part = &mixture->components[m];
        double slope;
        const double latent = apo_skew_forward(&part->skew, value, &slope);
        const double z = apo_standardized(latent - part->mean, part->sd);
        excess += part->weight * (apo_normal_cdf(z) - probability);
        if (part->sd > 0.0) *density += part->weight * apo_normal_pdf(z) * slope / part->sd;
    }
    return excess;
}

/* It lies among the components' own quantiles. Newton's method is kept within that bracket. */
double apo_mixture_quantile(const apo_mixture *mixture, double probability) {
    const double z = apo_normal_quantile(probability);
    double low = INFINITY, high = -INFINITY;
    for (size_t m = 0; m < mixture->count; m++) {
        const apo_component *part = &mixture->components[m];
        const double own = apo_skew_inverse(&part->skew, part->mean + z * part->sd);
        low = fmin(low, own);
        high = fmax(high, own);
    }
    const double tolerance = 1e-9 * fmin(probability, 1.0 - probability);
    double value = low + 0.5 * (high - low);
    for (int steps = 0; steps < MOST_STEPS && low < value && value < high; steps++) {
        double density;
        const double excess = excess_at(mixture, value, probability, &density);
        if (fabs(excess) < tolerance) break;
        *(excess < 0.0 ? &low : &high) = value;
        const double next = value - excess / density;
        value = low < next && next < high ? next : low + 0.5 * (high - low);
    }
    return response_at(mixture, value);
}
