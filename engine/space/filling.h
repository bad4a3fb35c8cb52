/* Points that fill the open unit cube evenly. */
#ifndef APO_FILLING_H
#define APO_FILLING_H
#include "base/arena.h"
#include <stdint.h>

/* Sobol's sequence under a random linear scramble and digital shift (Matousek, 1998). */
typedef struct {
    size_t dim;
    uint32_t drawn;
    uint32_t *directions; /* 32 for each dimension */
    uint32_t *state;
} apo_sobol;

/* For at most APO_MAX_DIM dimensions. */
apo_status apo_sobol_init(apo_sobol *sobol, apo_arena *arena, size_t dim, uint64_t key);
void apo_sobol_next(apo_sobol *sobol, double *point);

/* Writes `count` rows that have one point in each of `count` equal slices of every axis. */
apo_status apo_latin_hypercube(apo_arena *arena, size_t count, size_t dim, uint64_t key,
                               double *rows);
#endif
