/* The joint distribution of a model's latent values at several points. */
#ifndef APO_JOINT_H
#define APO_JOINT_H
#include "base/random.h"
#include "gp/gp.h"

/* Writes the square covariance matrix, points.count wide. */
apo_status apo_gp_covariance(const apo_gp *gp, apo_rows points, double *covariance);

/* Writes `count` rows of draws around `means`, with `noise_variance` added to each value. */
apo_status apo_gp_sample(const apo_gp *gp, apo_rows points, const double *means,
                         double noise_variance, apo_random *random, size_t count, double *draws);
#endif
