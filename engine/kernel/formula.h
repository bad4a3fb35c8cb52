/* A leaf whose covariance is a traced formula. Its variables are the leaf's inputs at a, the same
 * at b, and its parameters. The formula has one result, and no operation with a payload. */
#ifndef APO_KERNEL_FORMULA_H
#define APO_KERNEL_FORMULA_H
#include "kernel/kernel.h"

/* Part of one row of the covariance matrix. `b` has at most APO_CHUNK points, and is padded. */
typedef struct {
    const apo_kernel *kernel;
    const apo_kernel_node *leaf;
    const double *a;
    apo_span b;
    double *scratch;
} apo_formula_row;

/* These are as in apo_kernel_loops, but without the leaf's variance; parameters follow it. */
void apo_formula_values(const apo_formula_row *row, double *out);
void apo_formula_input_slopes(const apo_formula_row *row, const double *weights, double *gradient);
void apo_formula_parameter_slopes(const apo_formula_row *row, const double *weights, double *out);
#endif
