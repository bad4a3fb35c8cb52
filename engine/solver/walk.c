#include "solver/walk.h"
#include "solver/mend.h"
#include <math.h>
#include <string.h>

enum { DESCENTS = 4, TRIES_PER_AXIS = 512, MOVES_PER_AXIS = 16, MOST_SHRINKS = 40 };

/* One coordinate changes alone, or another gives up as much in the user's units: only such a
 * trade can travel along a bound on their sum. */
typedef struct {
    size_t axis, partner;
    double from; /* a uniform number that apo_axis_sample turns into the present value */
    apo_random mending;
} line;

static line draw_line(const apo_walk *walk) {
    const apo_domain *domain = &walk->gate->region->domain;
    const size_t first = apo_random_below(walk->random, domain->dim),
                 second = apo_random_below(walk->random, domain->dim);
    const apo_axis *axis = &domain->axes[first];
    const bool trades = !axis->categorical && !domain->axes[second].categorical &&
                        apo_random_below(walk->random, 2);
    const double value = walk->point[first], size = apo_axis_size(axis);
    const double from =
        axis->levels || (isfinite(size) && !axis->logarithmic)
            ? (apo_axis_index(axis, value) + apo_random_uniform(walk->random)) / size
            : apo_axis_to_unit(axis, value);
    return (line){first, trades ? second : first, from,
                  apo_stream(apo_random_below(walk->random, SIZE_MAX), 0)};
}

/* Goes to `moved` if that misses the constraints by no more than *shortfall, which it updates. */
static apo_status try_point(apo_walk *walk, const line *path, double *moved, double *shortfall,
                            bool *went) {
    double missed;
    APO_TRY(apo_mend_after(walk->gate, path->mending, path->axis, moved));
    APO_TRY(apo_gate_shortfall(walk->gate, moved, &missed));
    *went = missed <= *shortfall;
    if (!*went) return APO_OK;
    *shortfall = missed;
    memcpy(walk->point, moved, walk->gate->region->domain.dim * sizeof *moved);
    return APO_OK;
}

static apo_status try_step(apo_walk *walk, const line *path, double step, double *shortfall,
                           bool *went) {
    const apo_region *region = walk->gate->region;
    const apo_axis *axes = region->domain.axes, *partner = &axes[path->partner];
    double moved[APO_MAX_DIM];
    memcpy(moved, walk->point, region->domain.dim * sizeof *moved);
    if (apo_swap_in(region, walk->random, path->axis, moved)) {
        APO_TRY(try_point(walk, path, moved, shortfall, went));
        *went = true; /* a shorter step would be the same swap */
        return APO_OK;
    }
    *went = false;
    if (!(path->from + step >= 0.0 && path->from + step <= 1.0)) return APO_OK;
    moved[path->axis] = apo_axis_sample(&axes[path->axis], path->from + step);
    if (path->partner != path->axis) {
        const double left = moved[path->partner] + walk->point[path->axis] - moved[path->axis];
        if (left < partner->lower - partner->step / 2 || left > partner->upper + partner->step / 2)
            return APO_OK;
        moved[path->partner] = apo_axis_round(partner, left);
    }
    return try_point(walk, path, moved, shortfall, went);
}

static apo_status descend(apo_walk *walk, apo_context *context, double *least) {
    const apo_domain *domain = &walk->gate->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        walk->point[j] = apo_axis_sample(&domain->axes[j], apo_random_uniform(walk->random));
    }
    APO_TRY(apo_mend(walk->gate, walk->random, walk->point));
    APO_TRY(apo_gate_shortfall(walk->gate, walk->point, least));
    for (size_t tried = 0; *least > 0.0 && tried < TRIES_PER_AXIS * domain->dim; tried++) {
        APO_TRY(apo_check_cancelled(context));
        const line path = draw_line(walk);
        const double reach = exp2(-20.0 * pow(apo_random_uniform(walk->random), 2.0));
        bool went;
        APO_TRY(try_step(walk, &path, reach * apo_random_normal(walk->random), least, &went));
    }
    return APO_OK;
}

apo_status apo_walk_enter(apo_walk *walk, apo_context *context, bool *inside) {
    double shortfall = INFINITY;
    for (int descent = 0; shortfall > 0.0 && descent < DESCENTS; descent++) {
        APO_TRY(descend(walk, context, &shortfall));
    }
    *inside = shortfall == 0.0;
    return APO_OK;
}

/* Slice sampling with shrinkage (Neal, 2003), which keeps the uniform distribution on any set. */
static apo_status slice(apo_walk *walk) {
    const line path = draw_line(walk);
    double low = -path.from, high = 1.0 - path.from, shortfall = 0.0;
    bool went = false;
    for (int shrinks = 0; !went && shrinks < MOST_SHRINKS; shrinks++) {
        const double step = low + (high - low) * apo_random_uniform(walk->random);
        APO_TRY(try_step(walk, &path, step, &shortfall, &went));
        *(step < 0.0 ? &low : &high) = step;
    }
    return APO_OK;
}

apo_status apo_walk_on(apo_walk *walk, double *point) {
    const size_t dim = walk->gate->region->domain.dim;
    for (size_t move = 0; move < MOVES_PER_AXIS * dim; move++) {
        APO_TRY(slice(walk));
    }
    memcpy(point, walk->point, dim * sizeof *point);
    return APO_OK;
}
