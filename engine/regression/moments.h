/* The cross-products of a model matrix and its response, to about 29 digits. Forming them squares
 * the condition number, which that precision absorbs; and those of two samples simply add up. */
#ifndef APO_MOMENTS_H
#define APO_MOMENTS_H
#include "base/context.h"
#include "regression/basis.h"
#include "regression/twofold.h"

typedef struct {
    const apo_basis *basis;
    apo_rows points;
    const double *y;
    const double *weights; /* NULL for all 1 */
} apo_sample;

/* Adds [X y]' diag(weights) [X y] to `moments`, a square of basis->columns + 1 rows.
 * `is_quick` gives about 22 digits in under half the time. APO_EINVAL if a sum is not finite. */
apo_status apo_add_moments(apo_context *context, const apo_sample *sample, bool is_quick,
                           apo_twofold *moments);

/* The sum of squares of y about its mean at each distinct point, and how many points there are. */
apo_status apo_pure_error(apo_context *context, const apo_sample *sample, double *squares,
                          size_t *distinct);
#endif
