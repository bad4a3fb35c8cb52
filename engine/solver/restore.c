#include "solver/restore.h"
#include "base/linalg.h"
#include <string.h>

enum { RESTORING_SWEEPS = 12 };

/* A step aims inside an inequality by this share of its terms, so that rounding leaves it there. */
static const double INSIDE = 1e-12;

/* A point is nearly feasible within this share of the ranges. */
static const double NEAR = 1e-6;

apo_status apo_restorer_init(apo_restorer *restorer, apo_arena *arena, apo_gate *gate) {
    const size_t dim = gate->region->domain.dim;
    *restorer = (apo_restorer){.gate = gate};
    if (gate->region->constraints) {
        const size_t most = apo_least(dim, gate->region->constraints->result_count);
        restorer->held.directions = apo_take_doubles(arena, (most + 1) * dim);
    }
    return apo_arena_status(arena);
}

/* Takes from `direction` its parts along those that are held, so that a step along it undoes no
 * earlier one, and holds it too. Starts afresh when a constraint comes back or little is left. */
static void hold(apo_held *held, size_t dim, size_t constraint, double *direction) {
    double *left = held->directions + held->count * dim;
    memcpy(left, direction, dim * sizeof *left);
    bool is_new = held->count < dim;
    for (size_t i = 0; i < held->count; i++) {
        const double *earlier = held->directions + i * dim;
        const double share = apo_dot(left, earlier, dim) / apo_dot(earlier, earlier, dim);
        for (size_t j = 0; j < dim; j++) {
            left[j] -= share * earlier[j];
        }
        is_new &= held->constraints[i] != constraint;
    }
    if (is_new && apo_dot(left, left, dim) > 1e-10 * apo_dot(direction, direction, dim)) {
        memcpy(direction, left, dim * sizeof *left);
    } else {
        held->count = 0;
        memcpy(held->directions, direction, dim * sizeof *left);
    }
    held->constraints[held->count++] = constraint;
}

/* A Newton step toward excess = 0, in unit coordinates and along the axes that are free to move. */
static void step_toward(apo_restorer *restorer, size_t constraint, double *gradient, double excess,
                        double *point) {
    const apo_domain *domain = &restorer->gate->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const bool is_blocked =
            gradient[j] * excess > 0.0 ? point[j] <= axis->lower : point[j] >= axis->upper;
        if (!apo_is_continuous(axis) || is_blocked) gradient[j] = 0.0;
    }
    hold(&restorer->held, domain->dim, constraint, gradient);
    const double length = excess / apo_dot(gradient, gradient, domain->dim);
    for (size_t j = 0; isfinite(length) && j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const double moved = point[j] - length * gradient[j] * apo_axis_stretch(axis, point[j]);
        if (gradient[j] != 0.0) point[j] = apo_clamp(moved, axis->lower, axis->upper);
    }
}

/* Leaves one of the slopes of continuous axes, another at each turn. */
static void keep_one_slope(const apo_domain *domain, size_t turn, double *gradient) {
    size_t axes[APO_MAX_DIM], count = 0;
    for (size_t j = 0; j < domain->dim; j++) {
        if (gradient[j] != 0.0 && apo_is_continuous(&domain->axes[j])) axes[count++] = j;
    }
    for (size_t k = 0; k < count; k++) {
        if (k != turn % count) gradient[axes[k]] = 0.0;
    }
}

typedef enum { MET, NEARLY_MET, MISSED } verdict;

/* Steps toward each constraint that is broken, and tells how the worst was. Where there is no room
 * inside, `edge_turn` counts from 1 the tries to land on the very edge. These move one axis, since
 * a last digit shared among several is lost. */
static apo_status sweep(apo_restorer *restorer, size_t edge_turn, double *point, verdict *worst) {
    const apo_region *region = restorer->gate->region;
    const apo_domain *domain = &region->domain;
    apo_gate *gate = restorer->gate;
    bool is_tracked = false;
    *worst = MET;
    for (size_t r = 0; region->constraints && r < region->constraints->result_count; r++) {
        if (!is_tracked) APO_TRY(apo_track_errors(&gate->constraint_errors, point, gate->interior));
        is_tracked = true;
        const apo_tracked *tracked = apo_tracked_result(&gate->constraint_errors, r);
        const bool is_equality = r < region->equalities;
        const double miss = apo_gate_miss(gate, r);
        if (miss == 0.0 && !(is_equality && fabs(tracked->value) > APO_GREATEST_MISS)) continue;
        double gradient[APO_MAX_DIM], change = 0.0;
        apo_gradient(&gate->constraints, r, gradient);
        for (size_t j = 0; j < domain->dim; j++) {
            gradient[j] *= apo_axis_stretch(&domain->axes[j], point[j]);
            change += fabs(gradient[j]);
        }
        if (*worst != MISSED) *worst = miss <= NEAR * change ? NEARLY_MET : MISSED;
        double excess = is_equality ? tracked->value : miss;
        if (edge_turn > 0) {
            keep_one_slope(domain, edge_turn, gradient);
            restorer->held.count = 0;
        } else if (!is_equality) {
            excess = 1.0001 * excess + INSIDE * tracked->size;
        }
        step_toward(restorer, r, gradient, excess, point);
        is_tracked = false;
    }
    return APO_OK;
}

/* Newton's steps never quite reach a point where a constraint only touches 0, as x^2 <= 0 does.
 * Such a point mostly has few digits. */
static void shorten(const apo_domain *domain, double *point) {
    for (size_t j = 0; j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const double scale = pow(10.0, -ceil(log10(NEAR * apo_axis_stretch(axis, point[j]))));
        if (apo_is_continuous(axis) && isfinite(scale * point[j]))
            point[j] = apo_axis_round(axis, round(point[j] * scale) / scale + 0.0);
    }
}

static apo_status sweep_until_met(apo_restorer *restorer, bool on_edge, double *point,
                                  verdict *worst) {
    restorer->held.count = 0;
    for (size_t turn = 1; *worst != MET && turn <= RESTORING_SWEEPS; turn++) {
        APO_TRY(sweep(restorer, on_edge ? turn : 0, point, worst));
    }
    return APO_OK;
}

apo_status apo_restore(apo_restorer *restorer, double *point) {
    verdict worst = MISSED;
    APO_TRY(sweep_until_met(restorer, false, point, &worst));
    restorer->found_no_inside = worst == NEARLY_MET;
    if (worst == NEARLY_MET) APO_TRY(sweep_until_met(restorer, true, point, &worst));
    if (worst == NEARLY_MET) {
        shorten(&restorer->gate->region->domain, point);
        APO_TRY(sweep_until_met(restorer, true, point, &worst));
    }
    return APO_OK;
}
