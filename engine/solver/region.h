/* The points that may be proposed: those of a domain, or of a list, that meet the constraints and
 * are not taken. */
#ifndef APO_REGION_H
#define APO_REGION_H
#include "expr/evaluator.h"
#include "space/domain.h"

typedef struct {
    apo_domain domain;
    apo_rows candidates;            /* if there are any, no other point is allowed */
    apo_rows taken;                 /* these and all that count as the same are not allowed */
    const apo_program *constraints; /* every result must be at most 0; not opaque; may be NULL */
    const apo_program *filters;     /* the same, but may be opaque */
    size_t equalities; /* this many of the first constraints must be 0; only proofs take any */
    size_t distant;    /* this many of the first taken points are compared in the wide domain */
    apo_domain wide;   /* the same axes with a greater spacing */
} apo_region;

/* The domain that says what counts as the same as taken point number `index`. */
static inline const apo_domain *apo_region_spacing(const apo_region *region, size_t index) {
    return index < region->distant ? &region->wide : &region->domain;
}

/* One thread's means of testing points. */
typedef struct {
    const apo_region *region;
    apo_evaluator constraints, filters;
} apo_gate;

apo_status apo_gate_init(apo_gate *gate, apo_arena *arena, const apo_region *region);

/* For a point of the domain. Constraints must hold exactly, and NaN fails them. */
apo_status apo_gate_admits(apo_gate *gate, const double *point, bool *admitted);

/* By how much the constraints are missed in all. 0 only if they and the filters hold. */
apo_status apo_gate_shortfall(apo_gate *gate, const double *point, double *shortfall);

/* How many points there are before any test: infinity if an axis is continuous. */
double apo_region_size(const apo_region *region);

/* Point number `index` of a region of finite size. */
void apo_region_point(const apo_region *region, size_t index, double *point);

enum {
    APO_MOST_LISTED = 1 << 20, /* a larger product of levels is only ever sampled */
    APO_MOST_SAMPLED = 1 << 18 /* after this many misses, a region is given up as empty */
};

/* Whether finding no point in this region proves that it has none. */
bool apo_region_is_listable(const apo_region *region);
#endif
