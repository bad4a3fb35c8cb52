/* Space-filling points of a region: a first design, or feasible samples. */
#ifndef APO_SPREAD_H
#define APO_SPREAD_H
#include "solver/region.h"

typedef struct {
    uint64_t key;
    size_t hypercube; /* the sequence opens with a Latin hypercube of this size, then is Sobol's */
    size_t skipped;   /* how many of its points earlier calls used */
    double margin;    /* the share of a range, at each end, that the hypercube leaves out */
} apo_sequence;

/* Writes up to `count` different admitted points; fewer only if no more can be found. */
apo_status apo_spread(apo_context *context, const apo_region *region, apo_sequence sequence,
                      size_t count, double *points, size_t *found);
#endif
