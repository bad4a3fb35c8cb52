/* Moves a point onto the parts of a region that no random point would meet: equalities, groups with
 * few members present, and axes that do not apply. A mended point may still not be admitted. */
#ifndef APO_MEND_H
#define APO_MEND_H
#include "base/random.h"
#include "solver/region.h"

static inline bool apo_region_needs_mending(const apo_region *region) {
    return region->equalities + region->condition_count + region->group_count > 0;
}

/* Marks the axes that must rest on their lower bound: those that do not apply, and the absent
 * members of a full group. */
void apo_mark_resting(const apo_region *region, const double *point, bool *resting);

/* Changes a point of the domain as little as it can. A group with too many members loses random
 * ones or, if `random` is NULL, the smallest. */
apo_status apo_mend(apo_gate *gate, apo_random *random, double *point);

/* After a move along `axis`, which is kept: one other axis makes up for it in each equality. The
 * same stream picks the same axes. */
apo_status apo_mend_after(apo_gate *gate, apo_random random, size_t axis, double *point);

/* If `axis` is absent from a full group, it takes the place and amount of a random member. */
bool apo_swap_in(const apo_region *region, apo_random *random, size_t axis, double *point);
#endif
