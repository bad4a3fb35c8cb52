/* Finds the rounding-error bounds (error_bounds.h) of a model, by the steps in residual.h. */
#ifndef APO_GPBOUND_ERROR_ANALYSIS_H
#define APO_GPBOUND_ERROR_ANALYSIS_H
#include "gpbound/error_bounds.h"

/* These compute the bounds, or the matrices, on first use and keep them with the model. So they are
 * for the calling thread only, and the first comes before the others. */
apo_status apo_error_bounds_of(const apo_gp *gp, const apo_error_bounds **out);
apo_status apo_error_bounds_add_matrices(const apo_gp *gp);

/* Fills `refined`, by one step of refinement with a residual in extended precision. */
apo_status apo_error_bounds_refine(const apo_gp *gp);
#endif
