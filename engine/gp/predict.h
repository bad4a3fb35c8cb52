#ifndef APO_PREDICT_H
#define APO_PREDICT_H
#include "gp/gp.h"

/* A model in the expression graph. The payload is an apo_gp, the inputs are its inputs, and the
 * outputs are the mean and the latent deviation, from one solve. */
extern const apo_operation apo_op_gp;

/* That operation or, for a kernel that admits no proof, the same without bounds. */
const apo_operation *apo_gp_operation(const apo_gp *gp);

/* Means and, unless `sds` is NULL, deviations with `noise_variance` added to the latent variance.
 */
apo_status apo_gp_predict(const apo_gp *gp, apo_rows points, double noise_variance, double *means,
                          double *sds);
#endif
