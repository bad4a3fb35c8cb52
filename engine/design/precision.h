/* What a design can estimate, and how well. Square matrices here are symmetric and stored whole. */
#ifndef APO_PRECISION_H
#define APO_PRECISION_H
#include "base/context.h"
#include "base/linalg.h"
#include "regression/basis.h"

/* Some of the inputs, and the values that they may take together. */
typedef struct {
    const size_t *inputs;
    apo_rows options;      /* a value for each of the inputs */
    const double *weights; /* by option, adding up to 1; for moments only */
    const double *classes; /* by option, equal ones together; for the exchange only */
    bool is_hard;          /* whether all runs of a whole plot must keep to one class */
} apo_choice;

static inline void apo_choose(const apo_choice *choice, size_t option, double *point) {
    for (size_t k = 0; k < choice->options.dim; k++) {
        point[choice->inputs[k]] = apo_row(choice->options, option)[k];
    }
}

/* Runs that share a random offset. */
typedef struct {
    const size_t *of; /* by run, each below `count` */
    size_t count;     /* 0 for none */
    double ratio;     /* the offsets' variance over that of a run; may be infinite */
} apo_plots;

/* X' V^-1 X, where V is the runs' covariance in units of a run's own variance. `out` starts as 0.
 */
apo_status apo_information(apo_context *context, const apo_basis *basis, apo_rows points,
                           apo_plots plots, apo_matrix out);

/* Marks the columns of an information matrix that depend on earlier ones, and returns how many. If
 * none does, replaces the matrix by its inverse and gives its log determinant; else spoils it. */
size_t apo_invert_information(apo_matrix a, bool *dependent, double *log_determinant);

/* The mean of f f' over a region whose choices are independent. A column that reads an input which
 * no choice sets counts as 0; a difference must be of two inputs of one choice. */
apo_status apo_moments(apo_context *context, const apo_basis *basis, const apo_choice *choices,
                       size_t count, apo_matrix out);

/* x' A x for each row x. */
apo_status apo_quadratic_forms(apo_context *context, apo_rows a, apo_rows rows, double *out);

/* The Gauss-Legendre rule for a mean from -1 to 1, exact to degree 2 count - 1. */
void apo_gauss_legendre(size_t count, double *nodes, double *weights);
#endif
