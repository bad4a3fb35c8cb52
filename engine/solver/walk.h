/* Points of a region that is too thin to hit by chance: a descent into it, then a random walk. */
#ifndef APO_WALK_H
#define APO_WALK_H
#include "base/random.h"
#include "solver/region.h"

typedef struct {
    apo_gate *gate;
    apo_random *random;
    double point[APO_MAX_DIM];
} apo_walk;

/* Looks for a point that meets the constraints. Finding none proves nothing. */
apo_status apo_walk_enter(apo_walk *walk, apo_context *context, bool *inside);

/* From inside: a point that meets the constraints, but may be taken. In the long run such points
 * are spread like those of plain sampling that meet them. */
apo_status apo_walk_on(apo_walk *walk, double *point);
#endif
