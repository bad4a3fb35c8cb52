#include "kernel/kernel.h"

size_t apo_leaf_parameter_count(const apo_kernel_node *leaf) {
    if (leaf->kind == APO_CUSTOM) return 1 + leaf->formula->dim - 2 * leaf->input_count;
    const size_t shapes =
        leaf->kind == APO_PERIODIC ? leaf->input_count : leaf->kind == APO_RATIONAL_QUADRATIC;
    return 1 + leaf->input_count + shapes;
}

static bool has_part(const apo_kernel *kernel, apo_kernel_kind kind) {
    for (size_t i = 0; i < kernel->node_count; i++) {
        if (kernel->nodes[i].kind == kind) return true;
    }
    return false;
}

bool apo_kernel_is_stationary(const apo_kernel *kernel) {
    return !has_part(kernel, APO_LINEAR) && !has_part(kernel, APO_CUSTOM);
}

bool apo_kernel_is_provable(const apo_kernel *kernel) {
    return !has_part(kernel, APO_CUSTOM);
}

apo_kernel apo_kernel_copy(apo_arena *arena, const apo_kernel *kernel) {
    apo_kernel copy = *kernel;
    copy.nodes = apo_take_copy(arena, kernel->nodes, kernel->node_count, sizeof *copy.nodes);
    copy.inputs = apo_take_copy(arena, kernel->inputs, kernel->input_count, sizeof *copy.inputs);
    copy.parameters =
        apo_take_copy(arena, kernel->parameters, kernel->parameter_count, sizeof(double));
    for (size_t i = 0; copy.nodes && i < copy.node_count; i++) {
        if (copy.nodes[i].formula)
            copy.nodes[i].formula = apo_program_copy(arena, copy.nodes[i].formula);
    }
    return copy;
}

apo_span apo_span_of(apo_arena *arena, apo_rows rows) {
    const size_t stride = apo_padded(rows.count);
    const double **columns = apo_take(arena, rows.dim, sizeof *columns);
    double *values = apo_take_doubles(arena, rows.dim * stride);
    for (size_t j = 0; values && j < rows.dim; j++) {
        columns[j] = values + j * stride;
        for (size_t i = 0; i < stride; i++) {
            values[j * stride + i] = apo_row(rows, apo_least(i, rows.count - 1))[j];
        }
    }
    return (apo_span){.columns = columns, .count = rows.count};
}

/* What formula.c lays out for one leaf. */
static size_t formula_scratch_size(const apo_program *formula) {
    _Static_assert(sizeof(double *) <= sizeof(double), "pointers are kept among doubles");
    return apo_padded(formula->node_count * (APO_BLOCK + 1) + 2 * formula->widest_arity);
}

size_t apo_kernel_scratch_size(const apo_kernel *kernel) {
    size_t most = 0;
    for (size_t i = 0; i < kernel->node_count; i++) {
        const apo_program *formula = kernel->nodes[i].formula;
        if (formula) most = apo_most(most, formula_scratch_size(formula));
    }
    return kernel->node_count * APO_NODE_ARRAYS * APO_CHUNK + most;
}
