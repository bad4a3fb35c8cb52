/* A Gaussian process in the expression graph, with bounds on its mean and deviation over a box.
 * docs/certificates.md derives the bounds and defines this folder's terms.
 *
 * operation.c answers the relaxer from the bounds in the cache (cache.h). New ones are computed in
 * a workspace (workspace.h), with margins from the model's rounding-error bounds (error_bounds.h).
 */
#ifndef APO_GPBOUND_OPERATION_H
#define APO_GPBOUND_OPERATION_H
#include "gp/gp.h"

/* The operation of gp/predict.h, with an enclosure. */
extern const apo_operation apo_op_gp;

/* That operation or, for a kernel that admits no proof, the one without an enclosure. */
const apo_operation *apo_gp_operation(const apo_gp *gp);
#endif
