#include "pareto/front.h"
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    const double *point;
    size_t dim, index, rank;
    bool repeats;
    /* The points of a rank form a list or, in three objectives, a treap ordered by the second. */
    struct entry *earlier, *child[2];
    double highest; /* third objective in this subtree */
} entry;

static int descending(const void *first, const void *second) {
    const entry *a = first, *b = second;
    for (size_t j = 0; j < a->dim; j++) {
        if (a->point[j] != b->point[j]) return a->point[j] > b->point[j] ? -1 : 1;
    }
    return 0;
}

static uint64_t priority(const entry *node) {
    const uint64_t mixed = (node->index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ (mixed >> 32)) * UINT64_C(0xbf58476d1ce4e5b9);
}

static double highest_in(const entry *tree) {
    return tree ? tree->highest : -INFINITY;
}

static entry *refreshed(entry *node) {
    node->highest =
        fmax(node->point[2], fmax(highest_in(node->child[0]), highest_in(node->child[1])));
    return node;
}

/* Recurses to a depth that is logarithmic, whatever the order of the points. */
static entry *inserted(entry *tree, entry *added) { // NOLINT(misc-no-recursion)
    if (!tree) return refreshed(added);
    const bool side = added->point[1] > tree->point[1];
    entry *below = tree->child[side] = inserted(tree->child[side], added);
    if (priority(below) < priority(tree)) return refreshed(tree);
    tree->child[side] = below->child[!side];
    below->child[!side] = refreshed(tree);
    return refreshed(below);
}

static bool tree_covers(const entry *tree, const double *point) {
    while (tree && tree->highest >= point[2]) {
        const bool reaches = tree->point[1] >= point[1];
        if (reaches &&
            (tree->point[2] >= point[2] || (tree->child[1] && tree->child[1]->highest >= point[2])))
            return true;
        tree = tree->child[!reaches];
    }
    return false;
}

static bool is_dominated(const entry *candidate, const entry *latest) {
    if (candidate->dim == 3) return tree_covers(latest, candidate->point);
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
    entry **latest = apo_take(arena, apo_least(points.count, deepest) + 1, sizeof *latest);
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
        latest[next->rank] = next->dim == 3 ? inserted(next->earlier, next) : next;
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
