/* Dominance among finite points. Everything in this folder maximizes. */
#ifndef APO_FRONT_H
#define APO_FRONT_H
#include "base/arena.h"

enum { APO_MAX_OBJECTIVES = 32 };

static inline bool apo_covers(const double *a, const double *b, size_t dim) {
    bool covers = true;
    for (size_t j = 0; j < dim; j++) {
        covers &= a[j] >= b[j]; /* leaving early would be a branch that no processor predicts */
    }
    return covers;
}

/* Rank 0 is the front, rank 1 the front of the rest, and so on; equal points share a rank. Ranks
 * beyond `deepest` are not told apart, and are given as `deepest`. */
apo_status apo_pareto_ranks(apo_context *context, apo_rows points, size_t deepest, size_t *ranks);

/* The distinct non-dominated points that beat `reference` in every objective, held by `arena`, in
 * descending lexicographic order. Unless `thins`, dominated points stay, which saves quadratic
 * time. */
apo_status apo_front_above(apo_arena *arena, apo_rows points, const double *reference, bool thins,
                           apo_rows *front);
#endif
