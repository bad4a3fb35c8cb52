#include "design/balance.h"
#include "base/arena.h"
#include "base/linalg.h"
#include "base/random.h"
#include <math.h>
#include <string.h>

enum { STARTS = 8 };
static const double MOST_OPERATIONS = 1e7, HOTTEST = 8.0, COLDEST = 0.02, BALANCED = 1e-9;

typedef struct {
    size_t runs, dim;
    double *rows, *totals; /* by run; by block */
    size_t *blocks;
} dealing;

static void standardize(dealing *d, const double *weights) {
    for (size_t j = 0; j < d->dim; j++) {
        double mean = 0.0, squares = 0.0;
        for (size_t i = 0; i < d->runs; i++) {
            const double residual = d->rows[i * d->dim + j] - mean;
            mean += residual / (double)(i + 1);
            squares += residual * (d->rows[i * d->dim + j] - mean);
        }
        const double scale = squares > 1e-18 ? sqrt(weights[j] * (double)d->runs / squares) : 0.0;
        for (size_t i = 0; i < d->runs; i++) {
            d->rows[i * d->dim + j] = scale * (d->rows[i * d->dim + j] - mean);
        }
    }
}

/* Returns the sum of squares. */
static double deal(dealing *d, size_t count, apo_random *random) {
    apo_random_order(random, d->blocks, d->runs);
    memset(d->totals, 0, count * d->dim * sizeof *d->totals);
    for (size_t i = 0; i < d->runs; i++) {
        d->blocks[i] %= count;
        for (size_t j = 0; j < d->dim; j++) {
            d->totals[d->blocks[i] * d->dim + j] += d->rows[i * d->dim + j];
        }
    }
    return apo_dot(d->totals, d->totals, count * d->dim);
}

/* Swaps two runs unless the sum of squares would rise by `allowed`, and returns its change. */
static double try_swap(dealing *d, size_t a, size_t b, double allowed) {
    const size_t block = d->blocks[a];
    if (block == d->blocks[b]) return 0.0;
    const double *out = d->rows + a * d->dim, *in = d->rows + b * d->dim;
    double *here = d->totals + block * d->dim, *there = d->totals + d->blocks[b] * d->dim;
    double rise = 0.0;
    for (size_t j = 0; j < d->dim; j++) {
        rise += 2.0 * (in[j] - out[j]) * (here[j] - there[j] + in[j] - out[j]);
    }
    if (!(rise < allowed)) return 0.0;
    for (size_t j = 0; j < d->dim; j++) {
        here[j] += in[j] - out[j];
        there[j] -= in[j] - out[j];
    }
    d->blocks[a] = d->blocks[b];
    d->blocks[b] = block;
    return rise;
}

static apo_status balance(apo_arena *arena, apo_rows rows, const double *weights, size_t count,
                          uint64_t key, size_t *blocks) {
    dealing d = {rows.count, rows.dim,
                 apo_take_copy(arena, rows.values, rows.count * rows.dim, sizeof(double)),
                 apo_take_doubles(arena, count * rows.dim),
                 apo_take(arena, rows.count, sizeof(size_t))};
    APO_TRY(apo_arena_status(arena));
    standardize(&d, weights);
    const double affordable = MOST_OPERATIONS / (double)((d.dim + 30) * d.runs);
    const size_t sweeps = (size_t)fmax(20.0, fmin(affordable, 2.0 * (double)(d.runs * d.runs)));
    double least = INFINITY;
    for (size_t start = 0; start < STARTS && least > BALANCED; start++) {
        apo_random random = apo_stream(key, start);
        double cost = deal(&d, count, &random);
        if (start == 0) memcpy(blocks, d.blocks, d.runs * sizeof *blocks);
        for (size_t k = 0; k < sweeps && least > BALANCED; k++) {
            APO_TRY(apo_check_cancelled(arena->context));
            const double temperature = HOTTEST * pow(COLDEST / HOTTEST, (double)k / (double)sweeps);
            for (size_t a = 0; a < d.runs; a++) {
                const size_t b = apo_random_below(&random, d.runs);
                cost += try_swap(&d, a, b, -temperature * log(apo_random_uniform(&random)));
                const bool is_due = d.runs <= 256 || a + 1 == d.runs; /* copies are dear */
                if (!is_due || cost > least - BALANCED) continue;
                least = cost;
                memcpy(blocks, d.blocks, d.runs * sizeof *blocks);
            }
        }
    }
    return APO_OK;
}

apo_status apo_balance(apo_context *context, apo_rows rows, const double *weights, size_t count,
                       uint64_t key, size_t *blocks) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = balance(&arena, rows, weights, count, key, blocks);
    apo_arena_free(&arena);
    return status;
}
