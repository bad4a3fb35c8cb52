#include "solver/walk.h"
#include <math.h>

enum { DESCENTS = 4, TRIES_PER_AXIS = 512, MOVES_PER_AXIS = 16, MOST_SHRINKS = 40 };

/* One coordinate changes alone, or another gives up as much in the user's units: only such a
 * trade can travel along a bound on their sum. */
typedef struct {
    size_t axes[2];
    double from[2], rate;
} line;

static line draw_line(const apo_walk *walk) {
    const apo_domain *domain = &walk->gate->region->domain;
    const size_t first = apo_random_below(walk->random, domain->dim),
                 second = apo_random_below(walk->random, domain->dim);
    const apo_axis *a = &domain->axes[first], *b = &domain->axes[second];
    const bool trades = first != second && b->upper > b->lower && apo_random_below(walk->random, 2);
    return (line){{first, second},
                  {walk->unit[first], walk->unit[second]},
                  trades ? -(a->upper - a->lower) / (b->upper - b->lower) : 0.0};
}

/* False if the move leaves the unit cube. */
static bool move_along(apo_walk *walk, const line *path, double step) {
    const double first = path->from[0] + step, second = path->from[1] + step * path->rate;
    if (!(first >= 0.0 && first < 1.0 && second >= 0.0 && second < 1.0)) return false;
    walk->unit[path->axes[1]] = second;
    walk->unit[path->axes[0]] = first;
    return true;
}

static void move_back(apo_walk *walk, const line *path) {
    walk->unit[path->axes[0]] = path->from[0];
    walk->unit[path->axes[1]] = path->from[1];
}

static void read_point(const apo_walk *walk, double *point) {
    const apo_domain *domain = &walk->gate->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        point[j] = apo_axis_sample(&domain->axes[j], walk->unit[j]);
    }
}

static apo_status measure(const apo_walk *walk, double *shortfall) {
    double point[APO_MAX_DIM];
    read_point(walk, point);
    return apo_gate_shortfall(walk->gate, point, shortfall);
}

static apo_status descend(apo_walk *walk, apo_context *context, double *least) {
    const size_t dim = walk->gate->region->domain.dim;
    for (size_t j = 0; j < dim; j++) {
        walk->unit[j] = apo_random_uniform(walk->random);
    }
    APO_TRY(measure(walk, least));
    for (size_t tried = 0; *least > 0.0 && tried < TRIES_PER_AXIS * dim; tried++) {
        APO_TRY(apo_check_cancelled(context));
        const line path = draw_line(walk);
        const double reach = exp2(-20.0 * pow(apo_random_uniform(walk->random), 2.0));
        if (!move_along(walk, &path, reach * apo_random_normal(walk->random))) continue;
        double shortfall;
        APO_TRY(measure(walk, &shortfall));
        if (shortfall <= *least) {
            *least = shortfall;
        } else {
            move_back(walk, &path);
        }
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
    double low = -path.from[0], high = 1.0 - path.from[0];
    for (int shrinks = 0; shrinks < MOST_SHRINKS; shrinks++) {
        const double step = low + (high - low) * apo_random_uniform(walk->random);
        double shortfall = INFINITY;
        if (move_along(walk, &path, step)) APO_TRY(measure(walk, &shortfall));
        if (shortfall == 0.0) return APO_OK;
        *(step < 0.0 ? &low : &high) = step;
    }
    move_back(walk, &path);
    return APO_OK;
}

apo_status apo_walk_on(apo_walk *walk, double *point) {
    for (size_t move = 0; move < MOVES_PER_AXIS * walk->gate->region->domain.dim; move++) {
        APO_TRY(slice(walk));
    }
    read_point(walk, point);
    return APO_OK;
}
