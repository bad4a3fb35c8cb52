#include "kernel/summands.h"
#include "kernel/remainder.h"

static size_t append(apo_kernel *kernel, apo_kernel_node node) {
    kernel->nodes[kernel->node_count] = node;
    return kernel->node_count++;
}

static size_t append_tree(apo_kernel *to, const apo_kernel *from, size_t index) {
    apo_kernel_node node = from->nodes[index];
    if (!apo_kernel_is_leaf(&node)) {
        node.left = append_tree(to, from, node.left);
        node.right = append_tree(to, from, node.right);
    }
    return append(to, node);
}

static void sort_out(apo_summands *summands, const apo_kernel *kernel, size_t index) {
    const apo_kernel_node *node = &kernel->nodes[index];
    if (node->kind == APO_SUM) {
        sort_out(summands, kernel, node->left);
        sort_out(summands, kernel, node->right);
    } else if (apo_has_shells(node->kind)) {
        summands->leaves[summands->leaf_count++] = node;
    } else {
        const size_t before = summands->rest.node_count;
        const size_t root = append_tree(&summands->rest, kernel, index);
        if (before > 0)
            append(&summands->rest,
                   (apo_kernel_node){.kind = APO_SUM, .left = before - 1, .right = root});
    }
}

apo_summands apo_summands_of(apo_arena *arena, const apo_kernel *kernel) {
    apo_summands summands = {.rest = *kernel};
    summands.leaves = apo_take(arena, kernel->node_count, sizeof(apo_kernel_node *));
    summands.rest.nodes = apo_take(arena, kernel->node_count, sizeof(apo_kernel_node));
    summands.rest.node_count = 0;
    if (!arena->failed) sort_out(&summands, kernel, kernel->node_count - 1);
    return summands;
}
