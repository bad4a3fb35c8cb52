/* A growing set of points, which tells in constant time whether one counts as the same as another.
 */
#ifndef APO_CROWD_H
#define APO_CROWD_H
#include "base/arena.h"
#include "space/domain.h"

typedef struct apo_resident apo_resident;

typedef struct {
    const apo_domain *domain;
    size_t sorted_axes, bucket_count, used;
    const apo_resident **buckets; /* the last is for points that reach into many cells */
    apo_resident *residents;
} apo_crowd;

/* With room for `most` points. */
apo_status apo_crowd_init(apo_crowd *crowd, apo_arena *arena, const apo_domain *domain,
                          size_t most);

/* The point is not copied. */
void apo_crowd_add(apo_crowd *crowd, const double *point);

/* Whether apo_domain_same holds for this allowed point and any that was added. */
bool apo_crowd_has(const apo_crowd *crowd, const double *point);
#endif
