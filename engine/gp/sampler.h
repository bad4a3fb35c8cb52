/* Draws Gaussian processes from the posterior of their hyperparameters, of the skew of the response
 * and of which readings are noisier than the others, by Metropolis steps within Gibbs sweeps. */
#ifndef APO_SAMPLER_H
#define APO_SAMPLER_H
#include "gp/fit.h"
#include "gp/gp.h"
#include "gp/skew.h"

typedef struct {
    apo_fit_plan fit;                 /* finds where the chain starts, and has its priors and key */
    double least_skew, greatest_skew; /* bounds on the strength of the warp */
    double skew_scale;                /* of its prior, which is Laplace's */
    double odd_share, odd_variance;   /* so many readings have so many times the common noise */
    double power;                     /* of the likelihood; below 1, the model is trusted less */
    size_t members, burn_in, spacing; /* the last two in sweeps */
} apo_sampling_plan;

/* `hyper` has the values to start from. The caller owns the members, which are NULL beyond a
 * failure. They do not depend on the threads. */
apo_status apo_sample_members(apo_context *context, apo_observations data,
                              const apo_sampling_plan *plan, apo_hyperparameters *hyper,
                              apo_gp **members, apo_skew *skews);
#endif
