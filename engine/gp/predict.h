#ifndef APO_PREDICT_H
#define APO_PREDICT_H
#include "gp/gp.h"

/* A model in the expression graph. The payload is an apo_gp, the inputs are its inputs, and the
 * outputs are the mean and the latent deviation, from one solve. */
extern const apo_operation apo_op_gp_unbounded;

/* Its fields, from which a later layer makes the same operation with an enclosure. */
#define APO_GP_OPERATION_FIELDS                                                                    \
    .name = "gp", .outputs = 2, .values = apo_gp_values, .slopes = apo_gp_slopes,                  \
    .scratch_size = apo_gp_scratch_size, .flops = apo_gp_flops, .retain = apo_gp_retain,           \
    .release = apo_gp_release

apo_status apo_gp_values(const apo_call *call);
void apo_gp_slopes(const apo_call *call, const double *adjoints, double *gradient);
size_t apo_gp_scratch_size(const void *payload, size_t most_points);
double apo_gp_flops(const void *payload);

/* Means and, unless `sds` is NULL, deviations with `noise_variance` added to the latent variance.
 */
apo_status apo_gp_predict(const apo_gp *gp, apo_rows points, double noise_variance, double *means,
                          double *sds);
#endif
