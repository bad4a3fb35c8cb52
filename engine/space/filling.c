#include "space/filling.h"
#include "base/random.h"

enum { BITS = 32 };

static const uint16_t NUMBERS[] = {
#include "space/sobol_numbers.inc"
};

/* Bratley and Fox's recurrence. Returns the next dimension's numbers. */
static const uint16_t *expand_directions(const uint16_t *numbers, uint32_t *directions) {
    const uint32_t polynomial = *numbers++;
    const int degree = BITS - 1 - __builtin_clz(polynomial);
    for (int k = 0; k < BITS; k++) {
        if (k < degree) {
            directions[k] = (uint32_t)*numbers++ << (BITS - 1 - k);
            continue;
        }
        directions[k] = directions[k - degree] >> degree;
        for (int back = 1; back <= degree; back++) {
            if (polynomial >> (degree - back) & 1U) directions[k] ^= directions[k - back];
        }
    }
    return numbers;
}

/* Each digit flips a random choice of the less significant ones, which keeps the net property. */
static void scramble(apo_random *random, uint32_t *directions) {
    uint32_t flips[BITS];
    for (int bit = 0; bit < BITS; bit++) {
        const uint32_t own = 1U << bit;
        flips[bit] = own | ((uint32_t)apo_random_bits(random) & (own - 1));
    }
    for (int k = 0; k < BITS; k++) {
        uint32_t scrambled = 0;
        for (uint32_t rest = directions[k]; rest != 0; rest &= rest - 1) {
            scrambled ^= flips[__builtin_ctz(rest)];
        }
        directions[k] = scrambled;
    }
}

apo_status apo_sobol_init(apo_sobol *sobol, apo_arena *arena, size_t dim, uint64_t key) {
    *sobol = (apo_sobol){.dim = dim};
    sobol->directions = apo_take(arena, dim * BITS, sizeof(uint32_t));
    sobol->state = apo_take(arena, dim, sizeof(uint32_t));
    APO_TRY(apo_arena_status(arena));
    const uint16_t *numbers = NUMBERS;
    for (size_t j = 0; j < dim; j++) {
        uint32_t *directions = sobol->directions + j * BITS;
        for (int k = 0; k < BITS; k++) {
            directions[k] = 1U << (BITS - 1 - k);
        }
        if (j > 0) numbers = expand_directions(numbers, directions);
        apo_random random = apo_stream(key, j);
        scramble(&random, directions);
        sobol->state[j] = (uint32_t)apo_random_bits(&random);
    }
    return APO_OK;
}

void apo_sobol_next(apo_sobol *sobol, double *point) {
    const int gray_bit = __builtin_ctz(++sobol->drawn | 1U << (BITS - 1));
    for (size_t j = 0; j < sobol->dim; j++) {
        point[j] = (sobol->state[j] + 0.5) * 0x1p-32;
        sobol->state[j] ^= sobol->directions[j * BITS + (size_t)gray_bit];
    }
}

apo_status apo_latin_hypercube(apo_arena *arena, size_t count, size_t dim, uint64_t key,
                               double *rows) {
    size_t *slices = apo_take(arena, count, sizeof *slices);
    APO_TRY(apo_arena_status(arena));
    for (size_t j = 0; j < dim; j++) {
        apo_random random = apo_stream(key, j);
        apo_random_order(&random, slices, count);
        for (size_t i = 0; i < count; i++) {
            rows[i * dim + j] = ((double)slices[i] + apo_random_uniform(&random)) / (double)count;
        }
    }
    return APO_OK;
}
