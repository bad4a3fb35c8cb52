/* Looks for evidence that a kernel is no covariance function. Finding none proves nothing. */
#ifndef APO_KERNEL_INSPECT_H
#define APO_KERNEL_INSPECT_H
#include "kernel/kernel.h"

typedef struct {
    enum { APO_NO_FLAW, APO_NOT_FINITE, APO_NOT_SYMMETRIC, APO_NOT_SEMIDEFINITE } flaw;
    size_t a, b; /* the points that show one of the first two flaws */
    double size; /* the average of k(x, x) */
} apo_inspection;

apo_status apo_inspect_kernel(apo_context *context, const apo_kernel *kernel, apo_rows points,
                              apo_inspection *out);
#endif
