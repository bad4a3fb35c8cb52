#include "kernel/kernel.h"

size_t apo_leaf_parameter_count(const apo_kernel_node *leaf) {
    const size_t shapes =
        leaf->kind == APO_PERIODIC ? leaf->input_count : leaf->kind == APO_RATIONAL_QUADRATIC;
    return 1 + leaf->input_count + shapes;
}

bool apo_kernel_is_stationary(const apo_kernel *kernel) {
    for (size_t i = 0; i < kernel->node_count; i++) {
        if (kernel->nodes[i].kind == APO_LINEAR) return false;
    }
    return true;
}

apo_kernel apo_kernel_copy(apo_arena *arena, const apo_kernel *kernel) {
    apo_kernel copy = *kernel;
    copy.nodes = apo_take_copy(arena, kernel->nodes, kernel->node_count, sizeof *copy.nodes);
    copy.inputs = apo_take_copy(arena, kernel->inputs, kernel->input_count, sizeof *copy.inputs);
    copy.parameters =
        apo_take_copy(arena, kernel->parameters, kernel->parameter_count, sizeof(double));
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

size_t apo_kernel_scratch_size(const apo_kernel *kernel) {
    const size_t arrays_per_node = 4;
    return kernel->node_count * arrays_per_node * APO_CHUNK;
}
