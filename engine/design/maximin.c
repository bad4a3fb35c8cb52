#include "design/maximin.h"
#include "base/arena.h"
#include "base/random.h"
#include "base/sizes.h"
#include "design/energy.h"
#include <math.h>

enum { STAGES = 50 };
static const double MOST_OPERATIONS = 5e7, HOTTEST = 1.5, COLDEST = 0.003;

/* The squared distance of a pair that does not count. */
static const double APART = 1e30;

/* The sums are made afresh when this share of the energy is left, before rounding outgrows it. */
static const double LEAST_LEFT = 1e-4;

/* A pair's energy falls as distance^-16, so the nearest pairs decide the sum. */
typedef struct {
    const apo_energy_loops *loops;
    size_t count, dim, stride;
    double *ranks, *squares; /* a padded list for each column, and for each point */
    double scale;            /* of a near pair's squared distance, to keep energies in range */
    double *loads, energy;   /* the sum over each point's pairs, and over all pairs */
    double *before[2], *after[2];
} hypercube;

/* Of a pair of points, if they had the ranks y and x in column j instead of x and y. */
static double energy_after(const hypercube *h, const size_t pair[2], size_t j, double x, double y,
                           double *const energies[2], double most) {
    const apo_swap swap = {h->count,
                           x,
                           y,
                           h->scale,
                           h->ranks + j * h->stride,
                           {h->squares + pair[0] * h->stride, h->squares + pair[1] * h->stride},
                           {energies[0], energies[1]}};
    return h->loops->after(&swap, most);
}

static void add_up(hypercube *h) {
    h->energy = 0.0;
    for (size_t a = 0; a < h->count; a++) {
        h->loads[a] = energy_after(h, (size_t[]){a, a}, 0, 0.0, 0.0, h->before, INFINITY) / 2.0;
        h->energy += h->loads[a] / 2.0;
    }
}

static void make_swap(hypercube *h, const size_t pair[2], size_t j, double mutual) {
    double *ranks = h->ranks + j * h->stride;
    const double x = ranks[pair[0]], y = ranks[pair[1]];
    energy_after(h, pair, j, x, x, h->before, INFINITY);
    for (size_t k = 0; k < 2; k++) {
        double *from = h->squares + pair[k] * h->stride, load = mutual;
        for (size_t i = 0; i < h->count; i++) {
            if (i == pair[0] || i == pair[1]) continue;
            from[i] += (k == 0 ? y - x : x - y) * (x + y - 2.0 * ranks[i]);
            h->squares[i * h->stride + pair[k]] = from[i];
            h->loads[i] += h->after[k][i] - h->before[k][i];
            load += h->after[k][i];
        }
        h->energy += load - h->loads[pair[k]];
        h->loads[pair[k]] = load;
    }
    ranks[pair[0]] = y, ranks[pair[1]] = x;
}

/* Swaps two points' ranks in column j, which keeps their own distance, unless the energy would rise
 * by `allowed`. */
static void try_swap(hypercube *h, const size_t pair[2], size_t j, double allowed) {
    double *there = h->squares + pair[0] * h->stride + pair[1];
    double *back = h->squares + pair[1] * h->stride + pair[0];
    const double square = *there, *ranks = h->ranks + j * h->stride;
    double mutual = h->scale / square;
    mutual *= mutual, mutual *= mutual, mutual *= mutual;
    const double most = h->loads[pair[0]] + h->loads[pair[1]] - 2.0 * mutual + allowed;
    *there = *back = APART;
    if (energy_after(h, pair, j, ranks[pair[0]], ranks[pair[1]], h->after, most) < most)
        make_swap(h, pair, j, mutual);
    *there = *back = square;
}

/* Of a few random points, the one with the nearest neighbours: moving others gains little. */
static size_t crowded_point(const hypercube *h, apo_random *random) {
    size_t chosen = apo_random_below(random, h->count);
    for (size_t tries = 1; tries < (h->count < 64 ? 1 : 3); tries++) {
        const size_t other = apo_random_below(random, h->count);
        if (h->loads[other] > h->loads[chosen]) chosen = other;
    }
    return chosen;
}

static apo_status begin(hypercube *h, apo_arena *arena, apo_random *random) {
    const size_t n = h->count, stride = h->stride;
    size_t *order = apo_take(arena, n, sizeof *order);
    h->ranks = apo_take_doubles(arena, h->dim * stride);
    h->squares = apo_take_doubles(arena, n * stride);
    h->loads = apo_take_doubles(arena, n);
    for (size_t k = 0; k < 2; k++) {
        h->before[k] = apo_take_doubles(arena, stride);
        h->after[k] = apo_take_doubles(arena, stride);
    }
    APO_TRY(apo_arena_status(arena));
    for (size_t j = 0; j < h->dim; j++) {
        apo_random_order(random, order, n);
        for (size_t a = 0; a < n; a++) {
            h->ranks[j * stride + a] = (double)order[a];
        }
    }
    for (size_t a = 0; a < n; a++) {
        APO_TRY(apo_check_cancelled(arena->context));
        double *from = h->squares + a * stride;
        for (const double *ranks = h->ranks; ranks < h->ranks + h->dim * stride; ranks += stride) {
            const double own = ranks[a];
            for (size_t b = 0; b < n; b++) {
                from[b] += (own - ranks[b]) * (own - ranks[b]);
            }
        }
        for (size_t b = n; b < stride; b++) {
            from[b] = APART;
        }
        from[a] = APART;
    }
    return APO_OK;
}

static apo_status maximin(apo_arena *arena, size_t n, size_t dim, uint64_t key, double *out) {
    hypercube h = {.loops = APO_PICK(arena->context->isa, apo_energy_loops),
                   .count = n,
                   .dim = dim,
                   .stride = apo_padded(n),
                   .scale = (double)(n * n * dim) / pow((double)n, 2.0 / (double)dim)};
    apo_random random = apo_stream(key, 0);
    APO_TRY(begin(&h, arena, &random));
    const size_t swaps =
        (size_t)fmin(MOST_OPERATIONS / (double)(n * STAGES), 100.0 * (double)(n * dim));
    add_up(&h);
    double least = INFINITY, greatest = h.energy; /* since it was added up */
    for (size_t stage = 0; stage <= STAGES; stage++) {
        APO_TRY(apo_check_cancelled(arena->context));
        for (size_t k = 0; h.energy < least && k < n * dim; k++) {
            out[k] = h.ranks[k % dim * h.stride + k / dim];
        }
        least = fmin(least, h.energy);
        const double temperature =
            HOTTEST * pow(COLDEST / HOTTEST, (double)stage / STAGES) / (double)n;
        for (size_t k = 0; stage < STAGES && k < swaps; k++) {
            const size_t a = crowded_point(&h, &random), b = apo_random_below(&random, n);
            const double allowed = -temperature * h.energy * log(apo_random_uniform(&random));
            if (a != b) try_swap(&h, (size_t[]){a, b}, apo_random_below(&random, dim), allowed);
            if (h.energy < LEAST_LEFT * greatest) add_up(&h), greatest = 0.0;
            if (h.energy > greatest) greatest = h.energy;
        }
    }
    return APO_OK;
}

apo_status apo_maximin(apo_context *context, size_t count, size_t dim, uint64_t key,
                       double *ranks) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = maximin(&arena, count, dim, key, ranks);
    apo_arena_free(&arena);
    return status;
}
