/* Any provable kernel in interval arithmetic. */
#ifndef APO_KERNEL_RANGE_H
#define APO_KERNEL_RANGE_H
#include "bound/interval.h"
#include "kernel/kernel.h"

/* k(x, y) for x in the box a and y in the box b or, where b is NULL, k(x, x). */
apo_interval apo_kernel_range(const apo_kernel *kernel, const apo_interval *a,
                              const apo_interval *b);

/* At least the root of k(x, x) + k(y, y) - 2 k(x, y). It shrinks with the boxes' width even where
 * k(x, x) varies. */
double apo_kernel_distance(const apo_kernel *kernel, const apo_interval *a, const apo_interval *b);
#endif
