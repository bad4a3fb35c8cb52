/* Batched values and exact gradients of a program. Each thread needs its own evaluator. */
#ifndef APO_EVALUATOR_H
#define APO_EVALUATOR_H
#include "expr/program.h"

typedef struct {
    const apo_program *program;
    double **blocks; /* by term: APO_BLOCK values, or NULL if unused */
    apo_call *calls; /* by node */
    double *adjoints, *slopes;
} apo_evaluator;

apo_status apo_evaluator_init(apo_evaluator *evaluator, apo_arena *arena,
                              const apo_program *program);

/* Evaluates `count` points, stored one after another, at most APO_BLOCK of them. */
apo_status apo_evaluate_block(apo_evaluator *evaluator, const double *points, size_t count);

/* The values of one result at the points last evaluated. */
static inline const double *apo_result(const apo_evaluator *evaluator, size_t result) {
    return evaluator->blocks[evaluator->program->results[result]];
}

/* After evaluating one point of a program that is not opaque: the gradient of one result. */
void apo_gradient(apo_evaluator *evaluator, size_t result, double *gradient);

/* Evaluates any number of points, on threads where that pays. out[i * result_count + r] is result r
 * at point i. */
apo_status apo_program_values(apo_context *context, const apo_program *program, apo_rows points,
                              double *out);
#endif
