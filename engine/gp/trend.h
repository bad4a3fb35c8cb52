/* Fits the parameters of a prior mean by penalized generalized least squares. */
#ifndef APO_TREND_H
#define APO_TREND_H
#include "expr/program.h"
#include "gp/gp.h"

/* The prior is Student's t with 3 degrees of freedom in asinh(parameter / scale), which is like the
 * logarithm for large sizes but lets the sign change. A scale of 0 stands for no prior. */
typedef struct {
    double lower, upper, centre, scale;
} apo_trend_prior;

typedef struct {
    const apo_program *program; /* from the parameters to the formula at each observation */
    const apo_trend_prior *priors;
    const double *y;
    const apo_gp *gp; /* the covariance of y; NULL for independent errors, and more starts */
    double spread;    /* of y */
    double least_offset, greatest_offset; /* of a constant that is added to the formula */
    uint64_t key;
} apo_trend_task;

typedef struct {
    double *parameters; /* holds the start beforehand */
    double *loadings; /* row i: the move at observation i for a prior deviation of each parameter */
    double gain;      /* in log posterior, since the start */
    double penalty;   /* what the log likelihood loses when the parameters are integrated out */
} apo_trend_result;

apo_status apo_fit_trend(apo_context *context, const apo_trend_task *task,
                         apo_trend_result *result);
#endif
