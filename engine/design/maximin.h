/* Latin hypercubes whose nearest points lie far apart (Morris and Mitchell, 1995). */
#ifndef APO_MAXIMIN_H
#define APO_MAXIMIN_H
#include "base/context.h"
#include <stdint.h>

enum { APO_MOST_MAXIMIN_RUNS = 2000 };

/* Writes `count` rows, at least 2, in which each column holds 0 to count - 1 once. */
apo_status apo_maximin(apo_context *context, size_t count, size_t dim, uint64_t key, double *ranks);
#endif
