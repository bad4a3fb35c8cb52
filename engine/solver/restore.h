/* Moves a point onto the constraints that it breaks, by Newton's method on its continuous axes.
 * This also reaches regions with no inside, as where two inequalities together make an equality. */
#ifndef APO_RESTORE_H
#define APO_RESTORE_H
#include "solver/region.h"

/* The constraints that a point was last moved onto, and those moves, made orthogonal. */
typedef struct {
    size_t count, constraints[APO_MAX_DIM];
    double *directions; /* with a row to spare */
} apo_held;

typedef struct {
    apo_gate *gate;
    apo_held held;
    bool found_no_inside; /* whether the last point met the constraints only on their very edge */
} apo_restorer;

apo_status apo_restorer_init(apo_restorer *restorer, apo_arena *arena, apo_gate *gate);

/* For a point of the domain. It may still not be admitted. */
apo_status apo_restore(apo_restorer *restorer, double *point);
#endif
