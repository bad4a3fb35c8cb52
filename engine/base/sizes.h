#ifndef APO_SIZES_H
#define APO_SIZES_H
#include <stddef.h>

enum {
    APO_MAX_DIM = 256,
    APO_MAX_THREADS = 64,
    APO_PAD = 8 /* doubles in the widest vector: arrays that vector loops read are padded to it */
};

static inline size_t apo_padded(size_t count) {
    return (count + APO_PAD - 1) / APO_PAD * APO_PAD;
}

static inline size_t apo_least(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t apo_most(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Points stored one after another: coordinate j of point i is values[i * dim + j]. */
typedef struct {
    const double *values;
    size_t count, dim;
} apo_rows;

static inline const double *apo_row(apo_rows rows, size_t index) {
    return rows.values + index * rows.dim;
}
#endif
