/* SplitMix64 (Steele, Lea and Flood, 2014). A stream is named by a key, never by a position. */
#ifndef APO_RANDOM_H
#define APO_RANDOM_H
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} apo_random;

/* A new key, unrelated to `key` and to the keys that other parts give. */
uint64_t apo_subkey(uint64_t key, uint64_t part);

static inline apo_random apo_stream(uint64_t key, uint64_t part) {
    return (apo_random){apo_subkey(key, part)};
}

uint64_t apo_random_bits(apo_random *random);
double apo_random_uniform(apo_random *random); /* strictly between 0 and 1 */
double apo_random_normal(apo_random *random);
size_t apo_random_below(apo_random *random, size_t count);

/* Fills `order` with 0 .. count - 1 in random order. */
void apo_random_order(apo_random *random, size_t *order, size_t count);
#endif
