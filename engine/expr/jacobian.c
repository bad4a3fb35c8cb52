#include "expr/jacobian.h"
#include <string.h>

static void carry(apo_evaluator *evaluator, size_t index, size_t output, double *tangents) {
    const apo_program *program = evaluator->program;
    const apo_node *node = &program->nodes[index];
    double unit[APO_MAX_OUTPUTS] = {0}, *own = tangents + apo_term_of(index, output) * program->dim;
    unit[output] = 1.0;
    node->operation->slopes(&evaluator->calls[index], unit, evaluator->slopes);
    for (size_t k = 0; k < node->arity; k++) {
        const double *input =
            tangents + program->arguments[node->first_argument + k] * program->dim;
        for (size_t j = 0; evaluator->slopes[k] != 0.0 && j < program->dim; j++) {
            own[j] += apo_chain(evaluator->slopes[k], input[j]);
        }
    }
}

void apo_jacobian(apo_evaluator *evaluator, double *scratch, apo_matrix out) {
    const apo_program *program = evaluator->program;
    const size_t dim = program->dim;
    double *tangents = memset(scratch, 0, apo_jacobian_scratch_size(program) * sizeof *scratch);
    for (size_t j = 0; j < dim; j++) {
        tangents[apo_term_of(j, 0) * dim + j] = 1.0;
    }
    for (size_t i = dim; i < program->node_count; i++) {
        for (size_t output = 0; program->nodes[i].operation && output < APO_MAX_OUTPUTS; output++) {
            if (program->used[apo_term_of(i, output)]) carry(evaluator, i, output, tangents);
        }
    }
    for (size_t j = 0; j < dim; j++) {
        for (size_t r = 0; r < program->result_count; r++) {
            apo_column(out, j)[r] = tangents[program->results[r] * dim + j];
        }
    }
}
