#include "design/confounding.h"
#include "base/random.h"
#include "base/sizes.h"
#include <math.h>
#include <string.h>

enum { MOST_CANDIDATES = 512, MOST_OPERATIONS = 300000, MOST_STARTS = 30, MOST_GENERATORS = 20 };

/* What confounding an effect costs, relative to one with a factor less. */
static const double LONGER_WORD = 1e-4;

typedef struct {
    size_t runs, count; /* of generators */
    size_t generators[MOST_GENERATORS];
    double *costs; /* by word: the sum over the effects that are aliased with it */
    size_t *group;
    apo_random random;
} search;

static void find_costs(apo_regular_design design, double *costs) {
    costs[0] = 1.0;
    for (size_t j = 0; j < design.factors; j++) {
        for (size_t x = 0; x < design.runs; x++) {
            const size_t y = x ^ design.columns[j];
            if (x >= y) continue;
            const double before = costs[x];
            costs[x] += LONGER_WORD * costs[y];
            costs[y] += LONGER_WORD * before;
        }
    }
}

/* Fills `group` with all products of the generators but one, and returns their number. */
static size_t span(search *self, size_t skipped) {
    size_t size = 1;
    for (size_t g = 0; g < self->count; g++) {
        if (g == skipped) continue;
        for (size_t i = 0; i < size; i++) {
            self->group[size + i] = self->group[i] ^ self->generators[g];
        }
        size *= 2;
    }
    return size;
}

static double cost_of(const search *self, size_t word, size_t first, size_t size) {
    double sum = 0.0;
    for (size_t i = first; i < size; i++) {
        sum += self->costs[word ^ self->group[i]];
    }
    return sum;
}

static size_t random_word(search *self) {
    return 1 + apo_random_below(&self->random, self->runs - 1);
}

/* Replaces one generator at a time by the cheapest, until none changes. Returns the total cost. */
static double descend(search *self) {
    const size_t last = self->runs - 1;
    for (size_t g = 0, settled = 0; settled++ < self->count; g = (g + 1) % self->count) {
        const size_t size = span(self, g);
        double least = cost_of(self, self->generators[g], 0, size);
        for (size_t k = 0; k < apo_least(last, MOST_CANDIDATES); k++) {
            const size_t word = last <= MOST_CANDIDATES || k == 0 ? last - k : random_word(self);
            const double cost = cost_of(self, word, 0, size);
            if (cost < least * (1.0 - 1e-9)) {
                self->generators[g] = word;
                least = cost;
                settled = 1;
            }
        }
    }
    return cost_of(self, 0, 1, span(self, self->count));
}

static apo_status confound(apo_arena *arena, apo_regular_design design, size_t *block_of) {
    if (design.blocks < 2 || design.runs < 2 || design.runs < design.blocks) return APO_EINVAL;
    search self = {.runs = design.runs,
                   .count = (size_t)__builtin_ctzll(design.blocks),
                   .costs = apo_take_doubles(arena, design.runs),
                   .group = apo_take(arena, design.blocks, sizeof(size_t)),
                   .random = apo_stream(design.blocks, 0)};
    APO_TRY(apo_arena_status(arena));
    const size_t starts = MOST_OPERATIONS / design.blocks / apo_least(design.runs, MOST_CANDIDATES);
    find_costs(design, self.costs);
    size_t best[MOST_GENERATORS] = {0};
    double least = INFINITY;
    for (size_t start = 0; start < apo_most(2, apo_least(MOST_STARTS, starts)); start++) {
        APO_TRY(apo_check_cancelled(arena->context));
        for (size_t g = 0; g < self.count; g++) { /* the first start is AB, AC, AD and so on */
            self.generators[g] =
                start == 0 ? (1 | (size_t)2 << g) % design.runs : random_word(&self);
        }
        const double cost = descend(&self);
        if (cost < least) {
            least = cost;
            memcpy(best, self.generators, sizeof best);
        }
    }
    for (size_t i = 0; i < design.runs; i++) {
        block_of[i] = 0;
        for (size_t g = 0; g < self.count; g++) {
            block_of[i] |= (size_t)__builtin_parityll(i & best[g]) << g;
        }
    }
    return APO_OK;
}

apo_status apo_confound_blocks(apo_context *context, apo_regular_design design, size_t *block_of) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = confound(&arena, design, block_of);
    apo_arena_free(&arena);
    return status;
}
