/* The standard normal distribution, accurate far into the lower tail. */
#ifndef APO_NORMAL_H
#define APO_NORMAL_H
#include <math.h>

/* A gain in deviations. A certain gain of 0 is no improvement. */
static inline double apo_standardized(double gain, double sd) {
    if (sd == 0.0 && !isnan(gain)) return gain > 0.0 ? INFINITY : -INFINITY;
    return sd > 0.0 ? gain / sd : NAN;
}

double apo_normal_pdf(double z);
double apo_normal_cdf(double z);
double apo_log_normal_cdf(double z);

/* pdf(z) / cdf(z), the derivative of log cdf. */
double apo_log_normal_cdf_slope(double z);

/* The improvement function h(z) = pdf(z) + z cdf(z) = E max(0, z + N), and its logarithm. */
double apo_improvement(double z);
double apo_log_improvement(double z);

/* cdf(z) / h(z) and pdf(z) / h(z), from which the derivatives of log EI are made. */
void apo_improvement_ratios(double z, double *cdf_ratio, double *pdf_ratio);
#endif
