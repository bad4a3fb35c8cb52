/* The functions of base/normal.h over intervals. */
#ifndef APO_NORMAL_BOUNDS_H
#define APO_NORMAL_BOUNDS_H
#include "bound/relax.h"

extern const apo_curve apo_normal_pdf_curve, apo_normal_cdf_curve, apo_log_normal_cdf_curve,
    apo_log_improvement_curve;

/* The relative error allowed for pdf, cdf and h at z. Rounding the argument costs about z^2
 * roundings, and in h the subtraction multiplies that by at most 64. */
static inline double apo_normal_error(double z) {
    return 256.0 * DBL_EPSILON * (1.0 + apo_min(z * z, 1600.0));
}

apo_interval apo_normal_cdf_range(apo_interval z);

/* Of h(z) and log h(z), at one z that may be infinite. */
apo_interval apo_improvement_at(double z);
apo_interval apo_log_improvement_at(double z);
#endif
