#include "base/arena.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = APO_PAD * sizeof(double) };

struct apo_block {
    struct apo_block *next;
    size_t bytes;
};

static struct apo_block *new_block(apo_context *context, size_t count, size_t size) {
    if (size > 0 && count > context->byte_limit / size) return NULL;
    const size_t bytes = sizeof(struct apo_block) + ALIGNMENT + count * size;
    const size_t held = atomic_fetch_add(&context->bytes, bytes) + bytes;
    struct apo_block *block = held <= context->byte_limit ? calloc(1, bytes) : NULL;
    if (block) {
        block->bytes = bytes;
    } else {
        atomic_fetch_sub(&context->bytes, bytes);
    }
    return block;
}

void *apo_take(apo_arena *arena, size_t count, size_t size) {
    struct apo_block *block = arena->failed ? NULL : new_block(arena->context, count, size);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT);
}

void *apo_take_copy(apo_arena *arena, const void *source, size_t count, size_t size) {
    void *copy = apo_take(arena, count, size);
    if (copy && count > 0) memcpy(copy, source, count * size);
    return copy;
}

void apo_arena_free(apo_arena *arena) {
    apo_context *context = arena->context;
    struct apo_block *block = arena->blocks;
    *arena = apo_arena_in(context);
    while (block) {
        struct apo_block *next = block->next;
        atomic_fetch_sub(&context->bytes, block->bytes);
        free(block);
        block = next;
    }
}

void *apo_arena_object(apo_context *context, size_t size) {
    apo_arena arena = apo_arena_in(context);
    apo_arena *object = apo_take(&arena, 1, size);
    if (object) *object = arena;
    return object;
}
