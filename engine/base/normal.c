#include "base/normal.h"
#include <math.h>

/* Above this, h(z) loses at most z^4 roundings to cancellation; below, the fraction is short. */
static const double TAIL = -8.0;
static const double LOG_SQRT_2PI = 0.91893853320467274178;

static double log_pdf(double z) {
    return -0.5 * z * z - LOG_SQRT_2PI;
}

/* Laplace's continued fraction: cdf(-t) = pdf(t) / (t + c) with c = 1 / (t + 2 / (t + 3 / ...)).
 * So h(-t) = pdf(t) - t cdf(-t) = pdf(t) c / (t + c), with no subtraction. */
static double tail_fraction(double t) {
    double fraction = 0.0;
    for (int k = 4 + (int)(112.0 / t); k >= 1; k--) {
        fraction = k / (t + fraction);
    }
    return fraction;
}

double apo_normal_pdf(double z) {
    return exp(log_pdf(z));
}

double apo_normal_cdf(double z) {
    return 0.5 * erfc(-M_SQRT1_2 * z);
}

double apo_log_normal_cdf(double z) {
    if (z < TAIL) return log_pdf(z) - log(tail_fraction(-z) - z);
    return z > 0.0 ? log1p(-apo_normal_cdf(-z)) : log(apo_normal_cdf(z));
}

double apo_log_normal_cdf_slope(double z) {
    return z < TAIL ? tail_fraction(-z) - z : apo_normal_pdf(z) / apo_normal_cdf(z);
}

double apo_improvement(double z) {
    return z < TAIL ? exp(apo_log_improvement(z)) : apo_normal_pdf(z) + z * apo_normal_cdf(z);
}

double apo_log_improvement(double z) {
    if (!(z < TAIL)) return log(apo_normal_pdf(z) + z * apo_normal_cdf(z));
    const double fraction = tail_fraction(-z);
    return log_pdf(z) + log(fraction / (fraction - z));
}

void apo_improvement_ratios(double z, double *cdf_ratio, double *pdf_ratio) {
    if (z < TAIL) {
        const double fraction = tail_fraction(-z);
        *cdf_ratio = 1.0 / fraction;
        *pdf_ratio = (fraction - z) / fraction;
        return;
    }
    const double pdf = apo_normal_pdf(z), cdf = apo_normal_cdf(z);
    *cdf_ratio = cdf / (pdf + z * cdf);
    *pdf_ratio = pdf / (pdf + z * cdf);
}
