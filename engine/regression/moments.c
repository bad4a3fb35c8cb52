#include "regression/moments.h"
#include "base/arena.h"
#include "base/linalg.h"
#include "base/random.h"
#include <string.h>

/* Each column of a block is cut into slices of 22 bits on a common grid, so that BLAS sums 512
 * products of two slices without any rounding (Ozaki, Ogita, Oishi and Rump, 2012). */
enum { BLOCK = 512, SLICE_BITS = 22 };

typedef struct {
    bool is_quick;
    size_t count;                 /* rows in this block */
    double *inputs;               /* of the block, by columns */
    double *high, *low, *operand; /* one column of it */
    double *first, *left, *right; /* all columns: see slice */
    double *squares, *mixed, *rest;
} workspace;

static void multiply(const workspace *w, const double *restrict operand) {
    double *restrict high = w->high, *restrict low = w->low;
    for (size_t i = 0; i < w->count; i++) {
        const apo_twofold product = apo_exact_product(high[i], operand[i]);
        high[i] = product.high;
        low[i] = product.low + low[i] * operand[i];
    }
}

/* A part's values without its power. */
static const double *operand_of(const apo_sample *sample, apo_part part, size_t start,
                                const workspace *w) {
    const size_t dim = sample->basis->dim;
    if (!part.contrast && part.minus == dim) return w->inputs + part.input * w->count;
    part.power = 1;
    for (size_t i = 0; i < w->count; i++) {
        w->operand[i] = apo_part_value(&part, dim, apo_row(sample->points, start + i));
    }
    return w->operand;
}

/* The powers are not rounded: that alone would cost NIST's Filip data half of their digits. */
static void evaluate(const apo_sample *sample, size_t column, size_t start, const workspace *w) {
    const apo_basis *basis = sample->basis;
    const bool is_response = column == basis->columns;
    const size_t from = basis->first[column], to = is_response ? from : basis->first[column + 1];
    memset(w->low, 0, w->count * sizeof(double));
    for (size_t i = 0; from == to && i < w->count; i++) {
        w->high[i] = is_response ? sample->y[start + i] : 1.0;
    }
    for (size_t k = from; k < to; k++) {
        const double *operand = operand_of(sample, basis->parts[k], start, w);
        if (k == from) memcpy(w->high, operand, w->count * sizeof(double));
        for (size_t times = k == from; times < basis->parts[k].power; times++) {
            multiply(w, operand);
        }
    }
    if (!sample->weights) return;
    for (size_t i = 0; i < w->count; i++) {
        w->operand[i] = sqrt(sample->weights[start + i]);
    }
    multiply(w, w->operand);
}

static double largest_of(const double *values, size_t count) {
    double largest[APO_PAD] = {0}; /* apart, so that the comparisons overlap */
    for (size_t i = 0; i < count; i += APO_PAD) {
        for (size_t k = 0; k < APO_PAD; k++) {
            const double size = fabs(values[i + k]);
            largest[k] = size > largest[k] ? size : largest[k];
        }
    }
    for (size_t k = 1; k < APO_PAD; k++) {
        largest[0] = largest[k] > largest[0] ? largest[k] : largest[0];
    }
    return largest[0];
}

/* With X = A + B + C, X'X = A'A + (A'B + L'R) + (A'B + L'R)', where L stacks B / 2 on
 * A + B + C / 2, and R stacks B on C. Only L'R is rounded, and it is 2^-44 of the whole.
 * The quick way takes B as 0, and leaves it out. */
static void slice(const workspace *w, size_t column) {
    const size_t count = w->count, height = w->is_quick ? count : 2 * count;
    int exponent;
    frexp(largest_of(w->high, count), &exponent);
    const double coarse = ldexp(1.5, exponent + 52 - SLICE_BITS), fine = ldexp(coarse, -SLICE_BITS);
    double *restrict first = w->first + column * count;
    double *restrict left = w->left + column * height, *restrict right = w->right + column * height;
    const double *restrict high = w->high, *restrict low = w->low;
    if (w->is_quick) {
        for (size_t i = 0; i < count; i++) {
            const double a = (high[i] + coarse) - coarse, c = (high[i] - a) + low[i];
            first[i] = a, left[i] = a + 0.5 * c, right[i] = c;
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const double a = (high[i] + coarse) - coarse, b = ((high[i] - a) + fine) - fine;
        const double c = ((high[i] - a) - b) + low[i];
        first[i] = a;
        left[i] = 0.5 * b, left[count + i] = (a + b) + 0.5 * c;
        right[i] = b, right[count + i] = c;
    }
}

static void add_block(const workspace *w, size_t size, apo_twofold *moments) {
    const size_t count = w->count, height = w->is_quick ? count : 2 * count;
    const apo_matrix first = {w->first, count, size, count};
    const apo_matrix left = {w->left, height, size, height},
                     right = {w->right, height, size, height};
    apo_gram(false, 1.0, first, 0.0, (apo_matrix){w->squares, size, size, size});
    apo_cross_product(1.0, left, right, 0.0, (apo_matrix){w->rest, size, size, size});
    if (!w->is_quick) {
        const apo_matrix second = {w->right, count, size, height};
        apo_cross_product(1.0, first, second, 0.0, (apo_matrix){w->mixed, size, size, size});
    }
    for (size_t j = 0; j < size; j++) {
        for (size_t i = j; i < size; i++) {
            const size_t at = j * size + i, mirror = i * size + j;
            apo_twofold sum = apo_exact_sum(w->squares[at], w->mixed[at] + w->mixed[mirror]);
            sum.low += w->rest[at] + w->rest[mirror];
            moments[at] = moments[mirror] = apo_twofold_plus(moments[at], sum);
        }
    }
}

static apo_status add_moments(apo_arena *arena, const apo_sample *sample, bool is_quick,
                              apo_twofold *moments) {
    const size_t size = sample->basis->columns + 1, dim = sample->basis->dim;
    const size_t rows = apo_padded(apo_least(BLOCK, sample->points.count));
    workspace w = {is_quick,
                   .inputs = apo_take_doubles(arena, rows * dim),
                   .high = apo_take_doubles(arena, rows),
                   .low = apo_take_doubles(arena, rows),
                   .operand = apo_take_doubles(arena, rows),
                   .first = apo_take_doubles(arena, rows * size),
                   .left = apo_take_doubles(arena, 2 * rows * size),
                   .right = apo_take_doubles(arena, 2 * rows * size),
                   .squares = apo_take_doubles(arena, size * size),
                   .mixed = apo_take_doubles(arena, size * size),
                   .rest = apo_take_doubles(arena, size * size)};
    APO_TRY(apo_arena_status(arena));
    for (size_t start = 0; start < sample->points.count; start += rows) {
        APO_TRY(apo_check_cancelled(arena->context));
        w.count = apo_least(rows, sample->points.count - start);
        memset(w.high, 0, rows * sizeof(double)); /* largest_of reads the padding */
        for (size_t i = 0; i < w.count; i++) {
            for (size_t j = 0; j < dim; j++) {
                w.inputs[j * w.count + i] = apo_row(sample->points, start + i)[j];
            }
        }
        for (size_t column = 0; column < size; column++) {
            evaluate(sample, column, start, &w);
            slice(&w, column);
        }
        add_block(&w, size, moments);
    }
    for (size_t i = 0; i < size; i++) { /* beyond this, splitting a factor would overflow */
        if (!(moments[i * size + i].high < 1e290)) return APO_EINVAL;
    }
    return APO_OK;
}

apo_status apo_add_moments(apo_context *context, const apo_sample *sample, bool is_quick,
                           apo_twofold *moments) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = add_moments(&arena, sample, is_quick, moments);
    apo_arena_free(&arena);
    return status;
}

static uint64_t hash_of(const double *point, size_t dim) {
    uint64_t hash = 0;
    for (size_t j = 0; j < dim; j++) {
        const double unsigned_zero = point[j] + 0.0;
        uint64_t bits;
        memcpy(&bits, &unsigned_zero, sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15U;
    }
    return apo_subkey(hash, 0);
}

static bool is_same(const double *a, const double *b, size_t dim) {
    for (size_t j = 0; j < dim; j++) {
        if (a[j] != b[j]) return false;
    }
    return true;
}

apo_status apo_pure_error(apo_context *context, const apo_sample *sample, double *squares,
                          size_t *distinct) {
    const apo_rows points = sample->points;
    size_t slots = 16;
    while (slots < 2 * points.count) {
        slots *= 2;
    }
    apo_arena arena = apo_arena_in(context);
    uint32_t *firsts = apo_take(&arena, slots, sizeof *firsts); /* a group's first row, from 1 */
    double *means = apo_take_doubles(&arena, points.count);
    uint32_t *counts = apo_take(&arena, points.count, sizeof *counts);
    const apo_status status = points.count < UINT32_MAX ? apo_arena_status(&arena) : APO_ENOMEM;
    *squares = 0.0, *distinct = 0;
    for (size_t i = 0; status == APO_OK && i < points.count; i++) {
        const double *point = apo_row(points, i);
        size_t slot = hash_of(point, points.dim) & (slots - 1);
        while (firsts[slot] && !is_same(apo_row(points, firsts[slot] - 1), point, points.dim)) {
            slot = (slot + 1) & (slots - 1);
        }
        if (!firsts[slot]) firsts[slot] = (uint32_t)i + 1, ++*distinct;
        const size_t group = firsts[slot] - 1;
        const double before = sample->y[i] - means[group];
        means[group] += before / ++counts[group];
        *squares += before * (sample->y[i] - means[group]);
    }
    apo_arena_free(&arena);
    return status;
}
