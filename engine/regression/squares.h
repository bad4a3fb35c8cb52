/* Least squares from cross-products, and what follows from its estimates. */
#ifndef APO_SQUARES_H
#define APO_SQUARES_H
#include "base/linalg.h"
#include "regression/moments.h"

typedef struct {
    const apo_twofold *moments;
    size_t size;           /* their rows; the last is the response's */
    const size_t *columns; /* those to fit, in order */
    size_t count;
    const double *ridge; /* optional: added to each one's sum of squares */

    /* A column is aliased if those before it leave no more than this share of its length. */
    double tolerance;
} apo_squares_task;

/* The caller provides the arrays, zeroed. An aliased column's entries stay 0. */
typedef struct {
    double *effects; /* the response along what each column adds to those before it */
    double *lengths; /* how long that is */
    size_t rank;
    double residual; /* sum of squares, with the ridge's penalty; 0 if that is lost in rounding */

    /* All or none of these: */
    double *coefficients, *variances;
    apo_matrix root;    /* lower triangular, with root' root = (X'X)^-1 */
    apo_matrix aliases; /* an aliased column as a combination of those before it */
} apo_squares;

apo_status apo_least_squares(apo_context *context, const apo_squares_task *task, apo_squares *out);

/* x . coefficients and |root x| for the row x of each point. */
apo_status apo_linear_predict(apo_context *context, const apo_basis *basis, apo_rows points,
                              const double *coefficients, apo_matrix root, double *means,
                              double *deviations);

/* Replaces the columns c of `contrasts` by an orthonormal basis of the root c, in order, and their
 * `estimates` by uncorrelated ones of variance 1. The squares of the last k add up to Wald's
 * statistic for those contrasts, given that the others are 0. */
void apo_decorrelate(apo_matrix root, apo_matrix contrasts, double *estimates);
#endif
