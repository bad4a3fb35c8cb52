/* A linear model with one random effect, shared by the runs of each whole plot. `ratio` is its
 * variance over that of a run. All is worked out in coordinates where ordinary least squares has
 * orthonormal columns, so that only the sums over each whole plot are needed. */
#ifndef APO_SPLIT_PLOT_H
#define APO_SPLIT_PLOT_H
#include "regression/squares.h"

typedef struct apo_split_plot apo_split_plot;

/* plot_of[i] is the whole plot of run i, from 0 and below `count`; none may be empty. The
 * coefficients and root are those of ordinary least squares, and are copied. */
apo_status apo_split_plot_new(apo_context *context, const apo_sample *sample, const size_t *plot_of,
                              size_t count, const double *coefficients, apo_matrix root,
                              apo_split_plot **out);
void apo_split_plot_free(apo_split_plot *plots); /* accepts NULL */
size_t apo_split_plot_columns(const apo_split_plot *plots);

/* The share of the whole plots' effects that the model's columns cannot imitate. */
double apo_split_plot_freedom(const apo_split_plot *plots);

/* Minus twice the restricted log likelihood, up to a constant, at the best variance of a run, which
 * is written. Infinite where rounding takes over. */
double apo_split_plot_deviance(apo_split_plot *plots, double ratio, double *variance);

/* Generalized least squares. Variances are in units of that of a run. */
typedef struct {
    double *coefficients;
    apo_matrix root; /* of their covariance, as Kenward and Roger (1997) enlarge it */
    double total_df; /* Satterthwaite's, for the sum of the two variances */
} apo_split_plot_estimate;

/* APO_EINVAL if the data cannot tell the two variances apart. */
apo_status apo_split_plot_fit(apo_split_plot *plots, double ratio, apo_split_plot_estimate *out);

/* After apo_split_plot_fit: the denominator's degrees of freedom for the last `last` columns of
 * `contrasts`, which are overwritten. */
apo_status apo_split_plot_df(const apo_split_plot *plots, apo_matrix contrasts, size_t last,
                             double *df);
#endif
