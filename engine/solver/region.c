#include "solver/region.h"
#include <float.h>
#include <math.h>
#include <string.h>

apo_status apo_gate_init(apo_gate *gate, apo_arena *arena, const apo_region *region) {
    *gate = (apo_gate){.region = region};
    if (region->constraints) {
        APO_TRY(apo_evaluator_init(&gate->constraints, arena, region->constraints));
    }
    if (region->filters) APO_TRY(apo_evaluator_init(&gate->filters, arena, region->filters));
    if (region->equalities > 0)
        gate->directions = apo_take_doubles(arena, region->equalities * region->domain.dim);
    return apo_arena_status(arena);
}

double apo_equality_slack(const apo_domain *domain, apo_evaluator *constraints, size_t result,
                          const double *point, double *gradient) {
    double change = 0.0;
    apo_gradient(constraints, result, gradient);
    for (size_t j = 0; j < domain->dim; j++) {
        const double size = fabs(point[j]) + apo_axis_stretch(&domain->axes[j], point[j]);
        if (isfinite(gradient[j])) change += fabs(gradient[j]) * size;
    }
    return 1e-13 * change;
}

/* Adds up by how much each result is above 0 or, for the first `equalities`, off it. */
static apo_status add_misses(const apo_gate *gate, apo_evaluator *tests, size_t equalities,
                             const double *point, double *total) {
    if (*total > 0.0 || !tests->program) return APO_OK;
    APO_TRY(apo_evaluate_block(tests, point, 1));
    for (size_t r = 0; r < tests->program->result_count; r++) {
        double excess = apo_result(tests, r)[0], gradient[APO_MAX_DIM];
        if (r < equalities) {
            const double slack =
                apo_equality_slack(&gate->region->domain, tests, r, point, gradient);
            excess = fabs(excess) - slack;
        }
        if (!(excess <= 0.0)) *total += isnan(excess) ? INFINITY : excess;
    }
    return APO_OK;
}

size_t apo_group_present(const apo_group *group, const double *point) {
    size_t count = 0;
    for (size_t k = 0; k < group->count; k++) {
        count += point[(size_t)group->axes[k]] > 0.0;
    }
    return count;
}

/* How many more ingredients are present than their groups allow. */
static double count_surplus(const apo_region *region, const double *point) {
    size_t surplus = 0;
    for (size_t g = 0; g < region->group_count; g++) {
        const apo_group *group = &region->groups[g];
        surplus += apo_most(apo_group_present(group, point), group->most) - group->most;
    }
    return (double)surplus;
}

bool apo_region_narrows_out(const apo_region *region, const double *point) {
    for (size_t j = 0; region->candidates.count > 0 && j < region->domain.dim; j++) {
        const apo_axis *axis = &region->domain.axes[j];
        if (axis->narrowed && (axis->levels ? apo_axis_round(axis, point[j]) != point[j]
                                            : point[j] < axis->lower || point[j] > axis->upper))
            return true;
    }
    return false;
}

apo_status apo_gate_admits(apo_gate *gate, const double *point, bool *admitted) {
    const apo_region *region = gate->region;
    double missed = apo_region_narrows_out(region, point) + count_surplus(region, point);
    APO_TRY(add_misses(gate, &gate->constraints, region->equalities, point, &missed));
    for (size_t i = 0; missed == 0.0 && i < region->taken.count; i++) {
        missed = apo_domain_same(apo_region_spacing(region, i), point, apo_row(region->taken, i));
    }
    APO_TRY(add_misses(gate, &gate->filters, 0, point, &missed));
    *admitted = missed == 0.0;
    return APO_OK;
}

apo_status apo_gate_shortfall(apo_gate *gate, const double *point, double *shortfall) {
    *shortfall = 0.0;
    APO_TRY(add_misses(gate, &gate->constraints, gate->region->equalities, point, shortfall));
    if (*shortfall == 0.0) *shortfall = count_surplus(gate->region, point);
    if (*shortfall > 0.0) return APO_OK;
    APO_TRY(add_misses(gate, &gate->filters, 0, point, shortfall));
    *shortfall = fmin(*shortfall, DBL_MIN);
    return APO_OK;
}

double apo_region_size(const apo_region *region) {
    const size_t listed = region->candidates.count;
    return listed > 0 ? (double)listed : apo_domain_size(&region->domain);
}

void apo_region_point(const apo_region *region, size_t index, double *point) {
    if (region->candidates.count > 0) {
        memcpy(point, apo_row(region->candidates, index), region->domain.dim * sizeof *point);
    } else {
        apo_domain_point(&region->domain, index, point);
    }
}

bool apo_region_is_listable(const apo_region *region) {
    return region->candidates.count > 0 || apo_region_size(region) <= APO_MOST_LISTED;
}
