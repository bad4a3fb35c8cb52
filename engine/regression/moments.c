#include "regression/moments.h"
#include "base/arena.h"
#include "base/linalg.h"
#include "base/random.h"
#include <string.h>

/* Each column of a block is cut into slices of 22 bits on a common grid, so that BLAS sums 512
 * products of two slices without any rounding (Ozaki, Ogita, Oishi and Rump, 2012). */
enum { BLOCK = 512, SLICE_BITS = 22 };

typedef struct {
    double *high, *low, *operand; /* one column of the block */
    double *first, *left, *right; /* all columns: see slice */
    double *squares, *mixed, *rest;
} workspace;

static void multiply(const workspace *w, size_t count, bool is_first) {
    double *restrict high = w->high, *restrict low = w->low;
    const double *restrict operand = w->operand;
    for (size_t i = 0; is_first && i < count; i++) {
        high[i] = operand[i];
    }
    for (size_t i = 0; !is_first && i < count; i++) {
        const apo_twofold product = apo_exact_product(high[i], operand[i]);
        high[i] = product.high;
        low[i] = product.low + low[i] * operand[i];
    }
}

/* The powers are not rounded: that alone would cost NIST's Filip data half of their digits. */
static void evaluate(const apo_sample *sample, size_t column, size_t start, size_t count,
                     const workspace *w) {
    const apo_basis *basis = sample->basis;
    const bool is_response = column == basis->columns;
    for (size_t i = 0; i < count; i++) {
        w->high[i] = is_response ? sample->y[start + i] : 1.0;
        w->low[i] = 0.0;
    }
    for (size_t k = basis->first[column]; !is_response && k < basis->first[column + 1]; k++) {
        apo_part part = basis->parts[k];
        part.power = 1;
        for (size_t i = 0; i < count; i++) {
            w->operand[i] = apo_part_value(&part, basis->dim, apo_row(sample->points, start + i));
        }
        for (size_t times = 0; times < basis->parts[k].power; times++) {
            multiply(w, count, k == basis->first[column] && times == 0);
        }
    }
    if (!sample->weights) return;
    for (size_t i = 0; i < count; i++) {
        w->operand[i] = sqrt(sample->weights[start + i]);
    }
    multiply(w, count, false);
}

static double largest_of(const double *values, size_t count) {
    double largest[4] = {0}; /* apart, so that the comparisons overlap */
    for (size_t i = 0; i < count; i++) {
        largest[i % 4] = fabs(values[i]) > largest[i % 4] ? fabs(values[i]) : largest[i % 4];
    }
    return fmax(fmax(largest[0], largest[1]), fmax(largest[2], largest[3]));
}

/* With X = A + B + C, X'X = A'A + (A'B + L'R) + (A'B + L'R)', where L stacks B / 2 on
 * A + B + C / 2, and R stacks B on C. Only L'R is rounded, and it is 2^-44 of the whole. */
static void slice(const workspace *w, size_t column, size_t count) {
    int exponent;
    frexp(largest_of(w->high, count), &exponent);
    const double coarse = ldexp(1.5, exponent + 52 - SLICE_BITS), fine = ldexp(coarse, -SLICE_BITS);
    double *restrict first = w->first + column * count;
    double *restrict left = w->left + 2 * column * count;
    double *restrict right = w->right + 2 * column * count;
    const double *restrict high = w->high, *restrict low = w->low;
    for (size_t i = 0; i < count; i++) {
        const double a = (high[i] + coarse) - coarse, b = ((high[i] - a) + fine) - fine;
        const double c = ((high[i] - a) - b) + low[i];
        first[i] = a;
        left[i] = 0.5 * b, left[count + i] = (a + b) + 0.5 * c;
        right[i] = b, right[count + i] = c;
    }
}

static void add_block(const workspace *w, size_t count, size_t size, apo_twofold *moments) {
    const apo_matrix first = {w->first, count, size, count};
    const apo_matrix left = {w->left, 2 * count, size, 2 * count};
    const apo_matrix right = {w->right, 2 * count, size, 2 * count};
    const apo_matrix second = {w->right, count, size, 2 * count};
    apo_cross_product(1.0, first, first, 0.0, (apo_matrix){w->squares, size, size, size});
    apo_cross_product(1.0, first, second, 0.0, (apo_matrix){w->mixed, size, size, size});
    apo_cross_product(1.0, left, right, 0.0, (apo_matrix){w->rest, size, size, size});
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++) {
            const size_t at = i * size + j, mirror = j * size + i;
            apo_twofold sum = apo_exact_sum(w->squares[at], w->mixed[at] + w->mixed[mirror]);
            sum.low += w->rest[at] + w->rest[mirror];
            moments[at] = moments[mirror] = apo_twofold_plus(moments[at], sum);
        }
    }
}

static apo_status add_moments(apo_arena *arena, const apo_sample *sample, apo_twofold *moments) {
    const size_t size = sample->basis->columns + 1, rows = apo_least(BLOCK, sample->points.count);
    const workspace w = {apo_take_doubles(arena, rows),
                         apo_take_doubles(arena, rows),
                         apo_take_doubles(arena, rows),
                         apo_take_doubles(arena, rows * size),
                         apo_take_doubles(arena, 2 * rows * size),
                         apo_take_doubles(arena, 2 * rows * size),
                         apo_take_doubles(arena, size * size),
                         apo_take_doubles(arena, size * size),
                         apo_take_doubles(arena, size * size)};
    APO_TRY(apo_arena_status(arena));
    for (size_t start = 0; start < sample->points.count; start += rows) {
        APO_TRY(apo_check_cancelled(arena->context));
        const size_t count = apo_least(rows, sample->points.count - start);
        for (size_t column = 0; column < size; column++) {
            evaluate(sample, column, start, count, &w);
            slice(&w, column, count);
        }
        add_block(&w, count, size, moments);
    }
    for (size_t i = 0; i < size; i++) { /* beyond this, splitting a factor would overflow */
        if (!(moments[i * size + i].high < 1e290)) return APO_EINVAL;
    }
    return APO_OK;
}

apo_status apo_add_moments(apo_context *context, const apo_sample *sample, apo_twofold *moments) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = add_moments(&arena, sample, moments);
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
