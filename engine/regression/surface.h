/* A linear model in the expression graph. With the row x of a basis at the operation's inputs, its
 * mean is coefficients . x, and its variance |root x|^2. Written out as arithmetic, they would have
 * ranges too wide for a proof in more than about five factors. */
#ifndef APO_SURFACE_H
#define APO_SURFACE_H
#include "base/arena.h"
#include "base/linalg.h"
#include "expr/enclosure.h"
#include "regression/basis.h"

/* Immutable but for its count of owners. */
typedef struct {
    apo_arena arena;
    size_t owners;
    apo_basis basis;
    const double *coefficients;
    apo_matrix root; /* lower triangular */
} apo_surface;

/* Copies all. The caller is the first owner. On failure *out is NULL. */
apo_status apo_surface_new(apo_context *context, const apo_basis *basis, const double *coefficients,
                           apo_matrix root, apo_surface **out);
void apo_surface_release(const void *surface); /* accepts NULL */

/* Their payload is a surface, with an input for each of the basis's. */
extern const apo_operation apo_op_linear_mean, apo_op_linear_variance;
extern const apo_model_bounds apo_linear_mean_bounds, apo_linear_variance_bounds;
#endif
