/* Blocks for a regular two-level design. An effect is a word: its bits name the base factors in its
 * product, as in Yates's order. */
#ifndef APO_CONFOUNDING_H
#define APO_CONFOUNDING_H
#include "base/arena.h"

enum { APO_MOST_REGULAR_RUNS = 1 << 20 };

typedef struct {
    const size_t *columns; /* the word of each factor, from 1 and below `runs` */
    size_t factors;
    size_t runs, blocks; /* powers of 2, with 1 < blocks <= runs */
} apo_regular_design;

/* Searches for block generators that confound only long interactions, and writes the block of each
 * run in standard order, from 0. */
apo_status apo_confound_blocks(apo_context *context, apo_regular_design design, size_t *block_of);
#endif
