#include "proof/seek.h"
#include "base/linalg.h"
#include "base/random.h"
#include "gpbound/operation.h"
#include "solver/polish.h"
#include <string.h>

enum { RESTORING_SWEEPS = 12, DRAWS = 12 };
static const double PRECISION = 1e-4;

/* A step aims inside an inequality by this share of its terms, so that rounding leaves it there. */
static const double INSIDE = 1e-12;

/* A point is nearly feasible within this share of the ranges. */
static const double NEAR = 1e-6;

apo_status apo_seeker_init(apo_seeker *seeker, apo_arena *arena, const apo_problem *problem,
                           bool descends) {
    const apo_region *region = problem->region;
    *seeker = (apo_seeker){.problem = problem,
                           .descends = descends && region->candidates.count == 0,
                           .best.cost = INFINITY};
    if (region->constraints) {
        seeker->held.directions =
            apo_take_doubles(arena, (region->domain.dim + 1) * region->domain.dim);
    }
    APO_TRY(apo_gate_init(&seeker->gate, arena, region));
    APO_TRY(apo_evaluator_init(&seeker->score, arena, problem->score));
    return apo_audit_init(&seeker->score_audit, arena, &seeker->score);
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
static void step_toward(apo_seeker *seeker, size_t constraint, double *gradient, double excess,
                        double *point) {
    const apo_domain *domain = &seeker->problem->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const bool is_blocked =
            gradient[j] * excess > 0.0 ? point[j] <= axis->lower : point[j] >= axis->upper;
        if (!apo_is_continuous(axis) || is_blocked) gradient[j] = 0.0;
    }
    hold(&seeker->held, domain->dim, constraint, gradient);
    const double length = excess / apo_dot(gradient, gradient, domain->dim);
    for (size_t j = 0; isfinite(length) && j < domain->dim; j++) {
        const apo_axis *axis = &domain->axes[j];
        const double moved = point[j] - length * gradient[j] * apo_axis_stretch(axis, point[j]);
        if (gradient[j] != 0.0) point[j] = apo_clamp(moved, axis->lower, axis->upper);
    }
}

/* Leaves one of the slopes of continuous axes, another at each turn. */
static void keep_one_slope(const apo_domain *domain, size_t turn, double *gradient) {
    size_t axes[APO_MAX_VARIABLES], count = 0;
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
static apo_status sweep(apo_seeker *seeker, size_t edge_turn, double *point, verdict *worst) {
    const apo_region *region = seeker->problem->region;
    const apo_domain *domain = &region->domain;
    apo_gate *gate = &seeker->gate;
    bool audited = false;
    *worst = MET;
    for (size_t r = 0; region->constraints && r < region->constraints->result_count; r++) {
        if (!audited) APO_TRY(apo_audit_point(&gate->constraint_audit, point, gate->open));
        audited = true;
        const apo_account *account = apo_account_of(&gate->constraint_audit, r);
        const bool is_equality = r < region->equalities;
        const double miss = apo_gate_miss(gate, r);
        if (miss == 0.0 && !(is_equality && fabs(account->value) > APO_GREATEST_MISS)) continue;
        double gradient[APO_MAX_VARIABLES], change = 0.0;
        apo_gradient(&gate->constraints, r, gradient);
        for (size_t j = 0; j < domain->dim; j++) {
            gradient[j] *= apo_axis_stretch(&domain->axes[j], point[j]);
            change += fabs(gradient[j]);
        }
        if (*worst != MISSED) *worst = miss <= NEAR * change ? NEARLY_MET : MISSED;
        double excess = is_equality ? account->value : miss;
        if (edge_turn > 0) {
            keep_one_slope(domain, edge_turn, gradient);
            seeker->held.count = 0;
        } else if (!is_equality) {
            excess = 1.0001 * excess + INSIDE * account->size;
        }
        step_toward(seeker, r, gradient, excess, point);
        audited = false;
    }
    return APO_OK;
}

static bool only_overflows(const apo_gate *gate) {
    bool overflows = false;
    const apo_program *constraints = gate->region->constraints;
    for (size_t r = 0; constraints && r < constraints->result_count; r++) {
        if (apo_account_of(&gate->constraint_audit, r)->fate == APO_OVERFLOWED) {
            overflows = true;
        } else if (apo_gate_miss(gate, r) > 0.0) {
            return false;
        }
    }
    return overflows;
}

apo_status apo_seek_exactly(apo_seeker *seeker, const double *point, bool *allowed) {
    apo_gate *gate = &seeker->gate;
    APO_TRY(apo_gate_admits(gate, point, allowed));
    seeker->overflowed = !*allowed && only_overflows(gate);
    if (!*allowed) return APO_OK;
    APO_TRY(apo_audit_point(&seeker->score_audit, point, gate->open));
    const apo_account *score = apo_account_of(&seeker->score_audit, 0);
    *allowed = score->fate == APO_DEFINED;
    seeker->overflowed = score->fate == APO_OVERFLOWED;
    if (!*allowed || !isfinite(score->value) || -score->value >= seeker->best.cost) return APO_OK;
    seeker->best.cost = -score->value;
    memcpy(seeker->best.point, point, gate->region->domain.dim * sizeof *point);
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

static apo_status restore(apo_seeker *seeker, bool on_edge, double *point, verdict *worst) {
    seeker->held.count = 0;
    for (size_t turn = 1; *worst != MET && turn <= RESTORING_SWEEPS; turn++) {
        APO_TRY(sweep(seeker, on_edge ? turn : 0, point, worst));
    }
    return APO_OK;
}

static apo_status settle(apo_seeker *seeker, double *point) {
    const apo_domain *domain = &seeker->problem->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        point[j] = apo_axis_round(&domain->axes[j], point[j]);
    }
    verdict worst = MISSED;
    APO_TRY(restore(seeker, false, point, &worst));
    if (worst == NEARLY_MET) APO_TRY(restore(seeker, true, point, &worst));
    if (worst == NEARLY_MET) {
        shorten(domain, point);
        APO_TRY(restore(seeker, true, point, &worst));
    }
    bool allowed;
    return apo_seek_exactly(seeker, point, &allowed);
}

/* Steps and levels are first continuous if `relaxed`, then held at their rounded values. */
static apo_status descend(apo_seeker *seeker, bool relaxed, double *point) {
    const apo_region *region = seeker->problem->region;
    apo_axis axes[APO_MAX_VARIABLES];
    bool is_mixed = false;
    for (size_t j = 0; j < region->domain.dim; j++) {
        axes[j] = region->domain.axes[j];
        if (apo_is_continuous(&axes[j]) || axes[j].categorical || axes[j].lower == axes[j].upper)
            continue;
        is_mixed = true;
        if (!relaxed) axes[j].lower = axes[j].upper = point[j];
    }
    APO_TRY(apo_polish(
        &(apo_polishing){.domain = &(apo_domain){axes, region->domain.dim},
                         .score = &seeker->score,
                         .constraints = region->constraints ? &seeker->gate.constraints : NULL,
                         .equalities = region->equalities,
                         .precision = PRECISION},
        point));
    APO_TRY(settle(seeker, point));
    return relaxed && is_mixed ? descend(seeker, false, point) : APO_OK;
}

apo_status apo_seek_at(apo_seeker *seeker, const double *point) {
    const double before = seeker->best.cost;
    double moving[APO_MAX_VARIABLES];
    memcpy(moving, point, seeker->problem->region->domain.dim * sizeof *point);
    APO_TRY(settle(seeker, moving));
    const bool gains =
        before - seeker->best.cost >
        0.01 * (seeker->best.cost - apo_threshold(seeker->problem, seeker->best.cost));
    return gains && seeker->descends ? descend(seeker, false, moving) : APO_OK;
}

static apo_status descend_from_best(apo_seeker *seeker, double *points, size_t count) {
    APO_TRY(apo_evaluate_block(&seeker->score, points, count));
    const double *scores = apo_result(&seeker->score, 0);
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        if (scores[i] > scores[best] || isnan(scores[best])) best = i;
    }
    return descend(seeker, true, points + best * seeker->problem->region->domain.dim);
}

/* Optima often lie on faces, and share coordinates with other optima: draws favour both. */
apo_status apo_seek_randomly(apo_seeker *seeker, uint64_t key) {
    const apo_domain *domain = &seeker->problem->region->domain;
    if (!seeker->descends) return APO_OK;
    apo_random random = apo_stream(key, 0);
    const size_t count = apo_random_below(&random, 3) == 0 ? 1 : DRAWS;
    double points[DRAWS * APO_MAX_VARIABLES];
    for (size_t i = 0; i < count * domain->dim; i++) {
        const size_t j = i % domain->dim;
        const apo_axis *axis = &domain->axes[j];
        const double uniform = apo_random_uniform(&random);
        const bool borrows = i / domain->dim % 2 == 1 && seeker->best.cost < INFINITY &&
                             apo_random_uniform(&random) < 0.6;
        points[i] = borrows ? seeker->best.point[j]
                            : apo_axis_sample(axis, axis->categorical
                                                        ? uniform
                                                        : apo_clamp(1.4 * uniform - 0.2, 0.0, 1.0));
    }
    return descend_from_best(seeker, points, count);
}

/* Beside an observation, since the deviation has no slope on one. */
static void place_near(const apo_problem *problem, const apo_node *node, const double *observed,
                       double *point) {
    const apo_domain *domain = &problem->region->domain;
    for (size_t j = 0; j < domain->dim; j++) {
        point[j] = apo_axis_round(&domain->axes[j], problem->root->sides[j].guess);
    }
    for (size_t k = 0; k < node->arity; k++) {
        const apo_affine input = apo_affine_of(
            &problem->for_tests, problem->program->arguments[node->first_argument + k]);
        if (input.variable >= domain->dim || input.slope.lo * input.slope.hi <= 0.0) continue;
        const apo_axis *axis = &domain->axes[input.variable];
        const double value = (observed[k] - input.offset.lo) / input.slope.lo +
                             1e-5 * problem->widths.at[input.variable];
        point[input.variable] = apo_axis_round(axis, axis->logarithmic ? exp(value) : value);
    }
}

apo_status apo_seek_near_data(apo_seeker *seeker) {
    const apo_program *program = seeker->problem->program;
    for (size_t i = 0; seeker->descends && i < program->node_count; i++) {
        const apo_gp *gp = program->nodes[i].payload;
        if (program->nodes[i].operation != &apo_op_gp || gp->x.count == 0) continue;
        size_t extremes[2] = {0, 0};
        for (size_t k = 1; k < gp->x.count; k++) {
            if (gp->y[k] < gp->y[extremes[0]]) extremes[0] = k;
            if (gp->y[k] > gp->y[extremes[1]]) extremes[1] = k;
        }
        double points[2 * APO_MAX_VARIABLES];
        for (size_t e = 0; e < 2; e++) {
            place_near(seeker->problem, &program->nodes[i], apo_row(gp->x, extremes[e]),
                       points + e * program->dim);
        }
        APO_TRY(descend_from_best(seeker, points, 2));
    }
    return APO_OK;
}
