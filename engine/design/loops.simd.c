#include "design/loops.h"
#include "base/sizes.h"
#include "base/vector.h"

/* Four sums at a time, so that none waits for the last. */
static double times(const double *a, size_t size, const double *x, double *y) {
    const size_t stride = apo_padded(size);
    vec form = {0};
    for (size_t i = 0; i < stride; i += APO_LANES) {
        vec sums[4] = {{0}};
        size_t j = 0;
        for (; j + 4 <= size; j += 4) {
            APO_UNROLL
            for (size_t k = 0; k < 4; k++) {
                sums[k] += x[j + k] * VEC(a + (j + k) * stride + i);
            }
        }
        for (; j < size; j++) {
            sums[0] += x[j] * VEC(a + j * stride + i);
        }
        VEC(y + i) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        form += VEC(x + i) * VEC(y + i);
    }
    return vec_sum(form);
}

static void add_outer(double *a, size_t size, double scale, const double *x, const double *y) {
    const size_t stride = apo_padded(size);
    for (size_t j = 0; j < size; j++) {
        const double weight = scale * y[j];
        for (size_t i = 0; i < stride; i += APO_LANES) {
            VEC(a + j * stride + i) += weight * VEC(x + i);
        }
    }
}

const apo_design_loops APO_VARIANT(apo_design_loops) = {times, add_outer};
