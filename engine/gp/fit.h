/* Finds the most probable hyperparameters from several starts. */
#ifndef APO_FIT_H
#define APO_FIT_H
#include "gp/ascent.h"
#include <stdint.h>

typedef struct {
    const apo_hyperprior *priors; /* for each of the kernel's parameters, then the noise variance */
    size_t starts;
    size_t subset;    /* the starts compete on this many observations; the winner goes on to all */
    double tolerance; /* in log likelihood */
    uint64_t key;
} apo_fit_plan;

/* Changes the hyperparameters that are not fixed. The result does not depend on the threads. */
apo_status apo_fit(apo_context *context, apo_observations data, const apo_fit_plan *plan,
                   apo_hyperparameters *hyperparameters);
#endif
