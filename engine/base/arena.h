/* Blocks of memory that are freed together. Take all that is needed, then test `failed` once. */
#ifndef APO_ARENA_H
#define APO_ARENA_H
#include "base/context.h"

typedef struct {
    apo_context *context;
    struct apo_block *blocks;
    bool failed;
} apo_arena;

static inline apo_arena apo_arena_in(apo_context *context) {
    return (apo_arena){.context = context};
}

/* Zeroed and aligned for any vector. NULL once any request has failed. */
void *apo_take(apo_arena *arena, size_t count, size_t size);

/* The same, filled from `source`. */
void *apo_take_copy(apo_arena *arena, const void *source, size_t count, size_t size);

static inline double *apo_take_doubles(apo_arena *arena, size_t count) {
    return apo_take(arena, count, sizeof(double));
}

static inline apo_status apo_arena_status(const apo_arena *arena) {
    return arena->failed ? APO_ENOMEM : APO_OK;
}

/* `arena` may itself lie in one of its blocks. */
void apo_arena_free(apo_arena *arena);

/* A zeroed object whose first member is the arena that holds it. NULL without memory. */
void *apo_arena_object(apo_context *context, size_t size);
#endif
