/* Unlike expr/evaluator.c, this keeps nothing between calls, since the kernel's loops have only
 * scratch to work in. Every operation has one output, so arrays go by node. */
#include "kernel/formula.h"
#include <math.h>
#include <string.h>

typedef struct {
    const apo_program *formula;
    double *blocks, *adjoints, *slopes;
    const double **inputs;
} workspace;

static workspace workspace_of(const apo_formula_row *row) {
    const apo_program *formula = row->leaf->formula;
    double *adjoints = row->scratch + formula->node_count * APO_BLOCK;
    double *slopes = adjoints + formula->node_count;
    return (workspace){formula, row->scratch, adjoints, slopes,
                       (const double **)(slopes + formula->widest_arity)};
}

static size_t argument(const apo_program *formula, const apo_node *node, size_t k) {
    return apo_term_node(formula->arguments[node->first_argument + k]);
}

static size_t column_of(const apo_formula_row *row, size_t j) {
    return row->kernel->inputs[row->leaf->first_input + j].column;
}

static const double *parameters_of(const apo_formula_row *row) {
    return row->kernel->parameters + row->leaf->first_parameter + 1;
}

static apo_call call_of(const workspace *work, size_t index, size_t lane, size_t count) {
    const apo_node *node = &work->formula->nodes[index];
    for (size_t k = 0; k < node->arity; k++) {
        work->inputs[k] = work->blocks + argument(work->formula, node, k) * APO_BLOCK + lane;
    }
    return (apo_call){.count = count,
                      .arity = node->arity,
                      .in = work->inputs,
                      .out = {work->blocks + index * APO_BLOCK + lane}};
}

/* Evaluates the block of points that begins at `first`, and returns how many it has. */
static size_t forward(const apo_formula_row *row, const workspace *work, size_t first) {
    const size_t count = apo_least(APO_BLOCK, row->b.count - first), d = row->leaf->input_count;
    for (size_t n = 0; n < work->formula->node_count; n++) {
        const apo_node *node = &work->formula->nodes[n];
        double *block = work->blocks + n * APO_BLOCK;
        if (node->operation) {
            const apo_call call = call_of(work, n, 0, count);
            (void)node->operation->values(&call); /* only those with a payload can fail */
        } else if (n >= d && n < 2 * d) {
            memcpy(block, row->b.columns[column_of(row, n - d)] + row->b.first + first,
                   count * sizeof *block);
        } else if (first == 0) {
            const double value = n < d                    ? row->a[column_of(row, n)]
                                 : n < work->formula->dim ? parameters_of(row)[n - 2 * d]
                                                          : node->constant;
            for (size_t lane = 0; lane < count; lane++) {
                block[lane] = value;
            }
        }
    }
    return count;
}

/* Leaves the weighted slope in each variable in the adjoints. At a cusp it is taken as 0. */
static void backward(const workspace *work, size_t lane, double weight) {
    const apo_program *formula = work->formula;
    memset(work->adjoints, 0, formula->node_count * sizeof(double));
    work->adjoints[apo_term_node(formula->results[0])] = weight;
    for (size_t n = formula->node_count; n-- > formula->dim;) {
        const apo_node *node = &formula->nodes[n];
        if (!node->operation || work->adjoints[n] == 0.0) continue;
        const apo_call call = call_of(work, n, lane, 1);
        node->operation->slopes(&call, &work->adjoints[n], work->slopes);
        for (size_t k = 0; k < node->arity; k++) {
            work->adjoints[argument(formula, node, k)] += work->slopes[k];
        }
    }
    for (size_t j = 0; j < formula->dim; j++) {
        if (!isfinite(work->adjoints[j])) work->adjoints[j] = 0.0;
    }
}

void apo_formula_values(const apo_formula_row *row, double *out) {
    const workspace work = workspace_of(row);
    const double *result = work.blocks + apo_term_node(work.formula->results[0]) * APO_BLOCK;
    for (size_t first = 0; first < row->b.count; first += APO_BLOCK) {
        memcpy(out + first, result, forward(row, &work, first) * sizeof *out);
    }
}

static bool is_on_diagonal(const workspace *work, size_t d, size_t lane) {
    for (size_t j = 0; j < d; j++) {
        if (work->blocks[j * APO_BLOCK + lane] != work->blocks[(d + j) * APO_BLOCK + lane])
            return false;
    }
    return true;
}

/* Where b is a, callers double the slope to get that of k(x, x). A formula such as min(a, b) breaks
 * the tie in favour of one side, so the two sides are averaged there. */
void apo_formula_input_slopes(const apo_formula_row *row, const double *weights, double *gradient) {
    const workspace work = workspace_of(row);
    const size_t d = row->leaf->input_count;
    for (size_t first = 0; first < row->b.count; first += APO_BLOCK) {
        for (size_t lane = 0, count = forward(row, &work, first); lane < count; lane++) {
            backward(&work, lane, weights[first + lane]);
            const size_t other = is_on_diagonal(&work, d, lane) ? d : 0;
            for (size_t j = 0; j < d; j++) {
                gradient[column_of(row, j)] += 0.5 * (work.adjoints[j] + work.adjoints[other + j]);
            }
        }
    }
}

void apo_formula_parameter_slopes(const apo_formula_row *row, const double *weights, double *out) {
    const workspace work = workspace_of(row);
    const size_t inputs = 2 * row->leaf->input_count, parameters = work.formula->dim - inputs;
    for (size_t first = 0; parameters > 0 && first < row->b.count; first += APO_BLOCK) {
        for (size_t lane = 0, count = forward(row, &work, first); lane < count; lane++) {
            backward(&work, lane, weights[first + lane]);
            for (size_t p = 0; p < parameters; p++) {
                out[p * APO_CHUNK + first + lane] =
                    parameters_of(row)[p] * work.adjoints[inputs + p];
            }
        }
    }
}
