#include "base/random.h"
#include <math.h>

static const uint64_t GOLDEN = 0x9e3779b97f4a7c15U;

static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

uint64_t apo_subkey(uint64_t key, uint64_t part) {
    return mix(mix(key + GOLDEN) + part);
}

uint64_t apo_random_bits(apo_random *random) {
    random->state += GOLDEN;
    return mix(random->state);
}

double apo_random_uniform(apo_random *random) {
    return ((double)(apo_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double apo_random_normal(apo_random *random) {
    const double radius = sqrt(-2.0 * log(apo_random_uniform(random)));
    return radius * cos(2.0 * M_PI * apo_random_uniform(random));
}

size_t apo_random_below(apo_random *random, size_t count) {
    return (size_t)(apo_random_bits(random) % count);
}

void apo_random_order(apo_random *random, size_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = apo_random_below(random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}
