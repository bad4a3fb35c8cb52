#include "design/maximin.h"
#include "base/arena.h"
#include "base/random.h"
#include <math.h>
#include <string.h>

enum { STAGES = 50 };
static const double MOST_OPERATIONS = 3e7, HOTTEST = 1.5, COLDEST = 0.003;

typedef struct {
    size_t count, dim;
    double *ranks, *squares; /* squared distances, count by count */
    double scale;            /* of a near pair's squared distance, to keep energies in range */
} hypercube;

/* Falls as distance^-16, so the nearest pairs decide the sum. */
static double energy_of(const hypercube *h, double square) {
    double energy = h->scale / square;
    energy *= energy, energy *= energy;
    return energy * energy;
}

static double total_energy(const hypercube *h) {
    double sum = 0.0;
    for (size_t a = 0; a < h->count; a++) {
        for (size_t b = 0; b < a; b++) {
            sum += energy_of(h, h->squares[a * h->count + b]);
        }
    }
    return sum;
}

/* Swaps two ranks of column j unless the energy would rise by `allowed`, and returns its change. */
static double try_swap(hypercube *h, size_t a, size_t b, size_t j, double allowed) {
    const size_t n = h->count;
    double *ranks = h->ranks + j * n, *from_a = h->squares + a * n, *from_b = h->squares + b * n;
    const double x = ranks[a], y = ranks[b];
    double rise = 0.0;
    for (size_t i = 0; a != b && i < n; i++) {
        if (i == a || i == b) continue;
        const double shift = (y - x) * (x + y - 2.0 * ranks[i]);
        rise += energy_of(h, from_a[i] + shift) - energy_of(h, from_a[i]) +
                energy_of(h, from_b[i] - shift) - energy_of(h, from_b[i]);
    }
    if (!(rise < allowed)) return 0.0;
    for (size_t i = 0; i < n; i++) {
        if (i == a || i == b) continue;
        const double shift = (y - x) * (x + y - 2.0 * ranks[i]);
        h->squares[i * n + a] = from_a[i] += shift;
        h->squares[i * n + b] = from_b[i] -= shift;
    }
    ranks[a] = y, ranks[b] = x;
    return rise;
}

/* Of a few random points, the one with the nearest neighbour: moving others gains little. */
static size_t crowded_point(const hypercube *h, apo_random *random) {
    size_t chosen = 0;
    double least = INFINITY;
    for (size_t tries = 0; tries < (h->count < 64 ? 1 : 3); tries++) {
        const size_t a = apo_random_below(random, h->count);
        const double *from = h->squares + a * h->count;
        for (size_t i = 0; i < h->count; i++) {
            if (i != a && from[i] < least) least = from[i], chosen = a;
        }
    }
    return chosen;
}

static apo_status maximin(apo_arena *arena, size_t n, size_t dim, uint64_t key, double *out) {
    hypercube h = {n, dim, apo_take_doubles(arena, n * dim), apo_take_doubles(arena, n * n),
                   (double)(n * n * dim) / pow((double)n, 2.0 / (double)dim)};
    size_t *order = apo_take(arena, n, sizeof *order);
    APO_TRY(apo_arena_status(arena));
    apo_random random = apo_stream(key, 0);
    for (size_t j = 0; j < dim; j++) {
        APO_TRY(apo_check_cancelled(arena->context));
        double *ranks = h.ranks + j * n;
        apo_random_order(&random, order, n);
        for (size_t a = 0; a < n; a++) {
            ranks[a] = (double)order[a];
        }
        for (size_t a = 0; a < n; a++) {
            for (size_t b = 0; b < n; b++) {
                h.squares[a * n + b] += (ranks[a] - ranks[b]) * (ranks[a] - ranks[b]);
            }
        }
    }
    const size_t swaps =
        (size_t)fmin(MOST_OPERATIONS / (double)(n * STAGES), 100.0 * (double)(n * dim));
    double least = INFINITY;
    for (size_t stage = 0; stage <= STAGES; stage++) {
        APO_TRY(apo_check_cancelled(arena->context));
        double energy = total_energy(&h);
        for (size_t k = 0; energy < least && k < n * dim; k++) {
            out[k] = h.ranks[k % dim * n + k / dim];
        }
        least = fmin(least, energy);
        const double temperature =
            HOTTEST * pow(COLDEST / HOTTEST, (double)stage / STAGES) / (double)n;
        for (size_t k = 0; stage < STAGES && k < swaps; k++) {
            const size_t a = crowded_point(&h, &random);
            const size_t b = apo_random_below(&random, n);
            const double allowed = -temperature * energy * log(apo_random_uniform(&random));
            const double rise = try_swap(&h, a, b, apo_random_below(&random, dim), allowed);
            energy = rise < -0.5 * energy ? total_energy(&h) : energy + rise; /* digits cancel */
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
