/* A kernel as a sum of leaves that have shell polynomials, and the rest. */
#ifndef APO_SUMMANDS_H
#define APO_SUMMANDS_H
#include "kernel/kernel.h"

typedef struct {
    const apo_kernel_node **leaves;
    size_t leaf_count;
    apo_kernel rest; /* borrows the inputs and parameters; may have no nodes */
} apo_summands;

/* Test the arena afterwards. */
apo_summands apo_summands_of(apo_arena *arena, const apo_kernel *kernel);
#endif
