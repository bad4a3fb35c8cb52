/* The steps of an audit. */
#ifndef APO_MEASURE_H
#define APO_MEASURE_H
#include "base/linalg.h"
#include "gp/shell/audit.h"

/* Covers the rounding of a norm, or of a formula for a margin. */
static const double UPWARD = 1.0 + 1e-9;

static inline double apo_norm_above(const double *values, size_t count) {
    return UPWARD * sqrt(apo_dot(values, values, count) + DBL_MIN);
}

/* The error of an entry of K times a vector, for each unit of that vector's absolute sum. */
static inline double apo_row_error(const apo_audit *audit) {
    return apo_sum_error(audit->gp) * audit->largest + audit->entry_error;
}

/* Leaves row i of K, without noise, in shell->phi[0]. */
void apo_covariance_row(apo_audit *audit, const apo_shell *shell, size_t i);

/* Completes `sum` from its weights, and writes K b. */
apo_status apo_measure_sum(apo_audit *audit, apo_arena *scratch, apo_kernel_sum *sum,
                           double *product);

/* Then fills its `leaf_norms`. */
apo_status apo_measure_leaves(const apo_audit *audit, apo_arena *scratch, apo_kernel_sum *sum);

/* For r = y - mean - K b, the exact mean is off by k' K^-1 r, at most |r| sqrt(k(x, x) / lambda).
 * Each entry of `residual` is within `entry_error` of r's. */
double apo_margin_of(const apo_audit *audit, const double *residual, double entry_error);

/* Of y from the constant mean. */
double apo_largest_deviation(const apo_gp *gp);

/* matrices.c and refinement.c: the work of apo_audit_matrices and apo_audit_refine. */
apo_status apo_make_matrices(apo_audit *audit, apo_arena *scratch);
apo_status apo_refine_mean(apo_audit *audit, apo_arena *scratch);
#endif
