#include "pareto/front.h"
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    const double *point;
    size_t dim, index, rank;
    bool repeats;
    const struct entry *earlier; /* of the same rank */
} entry;

static int descending(const void *first, const void *second) {
    const entry *a = first, *b = second;
    for (size_t j = 0; j < a->dim; j++) {
        if (a->point[j] != b->point[j]) return a->point[j] > b->point[j] ? -1 : 1;
    }
    return 0;
}

static bool is_dominated(const entry *candidate, const entry *latest) {
    for (const entry *other = latest; other; other = other->earlier) {
        if (apo_covers(other->point + 1, candidate->point + 1, candidate->dim - 1)) return true;
        if (candidate->dim <= 2) break; /* the latest is highest in the second objective */
    }
    return false;
}

/* In sorted order only earlier points can dominate. A point that one rank dominates is dominated by
 * every better rank too, so bisection finds its own. */
static apo_status rank_sorted(apo_arena *arena, apo_rows points, size_t deepest, entry **out) {
    entry *entries = *out = apo_take(arena, points.count, sizeof *entries);
    const entry **latest = apo_take(arena, apo_least(points.count, deepest) + 1, sizeof *latest);
    if (!entries || !latest) return APO_ENOMEM;
    for (size_t i = 0; i < points.count; i++) {
        entries[i] = (entry){.point = apo_row(points, i), .dim = points.dim, .index = i};
    }
    qsort(entries, points.count, sizeof *entries, descending);
    for (size_t i = 0, ranks = 0; i < points.count; i++) {
        APO_TRY(apo_check_cancelled(arena->context));
        entry *next = &entries[i];
        next->repeats = i > 0 && descending(next - 1, next) == 0;
        if (next->repeats) {
            next->rank = next[-1].rank;
            continue;
        }
        for (size_t worst = apo_least(ranks, deepest); next->rank < worst;) {
            const size_t middle = (next->rank + worst) / 2;
            if (is_dominated(next, latest[middle])) {
                next->rank = middle + 1;
            } else {
                worst = middle;
            }
        }
        next->earlier = latest[next->rank];
        latest[next->rank] = next;
        ranks = apo_most(ranks, next->rank + 1);
    }
    return APO_OK;
}

apo_status apo_pareto_ranks(apo_context *context, apo_rows points, size_t deepest, size_t *ranks) {
    apo_arena arena = apo_arena_in(context);
    entry *entries;
    const apo_status status = rank_sorted(&arena, points, deepest, &entries);
    for (size_t i = 0; status == APO_OK && i < points.count; i++) {
        ranks[entries[i].index] = entries[i].rank;
    }
    apo_arena_free(&arena);
    return status;
}

static bool beats(const double *point, const double *reference, size_t dim) {
    for (size_t j = 0; j < dim; j++) {
        if (point[j] <= reference[j]) return false;
    }
    return true;
}

apo_status apo_front_above(apo_arena *arena, apo_rows points, const double *reference, bool thins,
                           apo_rows *front) {
    const size_t dim = points.dim;
    entry *entries;
    APO_TRY(rank_sorted(arena, points, thins ? 1 : 0, &entries));
    double *values = apo_take_doubles(arena, points.count * dim);
    if (!values) return APO_ENOMEM;
    *front = (apo_rows){values, 0, dim};
    for (const entry *next = entries; next < entries + points.count; next++) {
        if (next->rank > 0 || next->repeats || !beats(next->point, reference, dim)) continue;
        memcpy(values + front->count++ * dim, next->point, dim * sizeof *values);
    }
    return APO_OK;
}
