/* The slopes of many results in few variables, in one forward pass. */
#ifndef APO_JACOBIAN_H
#define APO_JACOBIAN_H
#include "base/linalg.h"
#include "expr/evaluator.h"

static inline size_t apo_jacobian_scratch_size(const apo_program *program) {
    return program->node_count * APO_MAX_OUTPUTS * program->dim;
}

/* After evaluating one point of a program that is not opaque. `out` has a row for each result and a
 * column for each variable. */
void apo_jacobian(apo_evaluator *evaluator, double *scratch, apo_matrix out);
#endif
