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

static inline __attribute__((always_inline)) void
add_columns(const double *a, size_t stride, const apo_change *x, size_t width, double *y) {
    vec sums[4] = {{0}};
    for (size_t j = 0; j < x->count; j++) {
        const double *column = a + x->places[j] * stride;
        APO_UNROLL
        for (size_t k = 0; k < width; k++) {
            sums[k] += x->values[j] * VEC(column + k * APO_LANES);
        }
    }
    APO_UNROLL
    for (size_t k = 0; k < width; k++) {
        VEC(y + k * APO_LANES) = sums[k];
    }
}

static void times_sparse(const double *a, size_t size, const apo_change *x, double *y) {
    const size_t stride = apo_padded(size);
    size_t i = 0;
    for (; i + 4 * APO_LANES <= stride; i += 4 * APO_LANES) {
        add_columns(a + i, stride, x, 4, y + i);
    }
    const size_t left = (stride - i) / APO_LANES;
    if (left == 3) add_columns(a + i, stride, x, 3, y + i);
    if (left == 2) add_columns(a + i, stride, x, 2, y + i);
    if (left == 1) add_columns(a + i, stride, x, 1, y + i);
}

static void add_pair(double *a, size_t size, const double *x, const double *y, apo_pair k) {
    const size_t stride = apo_padded(size);
    for (size_t j = 0; j < size; j++) {
        const double of_x = k.xx * x[j] + k.xy * y[j], of_y = k.xy * x[j] + k.yy * y[j];
        for (size_t i = 0; i < stride; i += APO_LANES) {
            VEC(a + j * stride + i) += of_x * VEC(x + i) + of_y * VEC(y + i);
        }
    }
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

const apo_design_loops APO_VARIANT(apo_design_loops) = {times, times_sparse, add_pair, add_outer};
