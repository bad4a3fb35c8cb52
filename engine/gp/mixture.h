/* The distribution of a response at one point, as a mixture of warped normal distributions. */
#ifndef APO_MIXTURE_H
#define APO_MIXTURE_H
#include "gp/skew.h"
#include <stdbool.h>

typedef struct {
    double weight, mean, sd; /* the last two on the latent scale */
    apo_skew skew;
} apo_component;

typedef struct {
    const apo_component *components;
    size_t count;
    bool is_log;         /* whether the skews give the logarithm of the response */
    double lower, upper; /* a value beyond these counts as on them */
} apo_mixture;

/* In closed form for unbounded normal and log-normal components. Others are integrated by the three
 * points of Gauss and Hermite's rule, as the traced mean in lua/apolune/model/warps.lua is. */
void apo_mixture_moments(const apo_mixture *mixture, double *mean, double *sd);

double apo_mixture_quantile(const apo_mixture *mixture, double probability);
#endif
