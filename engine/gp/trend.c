/* Levenberg-Marquardt steps, damped in proportion to the diagonal so that units play no part. */
#include "gp/trend.h"
#include "base/random.h"
#include "expr/jacobian.h"
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200, MOST_RETREATS = 24, OTHER_STARTS = 4, DRAWS_FOR_A_START = 32 };
static const double TOLERANCE = 1e-7, FREEDOM = 3.0;

/* In spreads of y: the error assumed before there is a covariance, and the largest loading, which
 * is as good as infinite and leaves the covariance well conditioned. */
static const double FIRST_ERROR = 0.05, LARGEST_LOADING = 30.0;

typedef struct {
    const apo_trend_task *task;
    apo_context *context;
    size_t n, count;
    apo_evaluator evaluator;
    double *tangents, *raw, *residuals, *ones; /* the last two are whitened */
    bool offset_is_free;                       /* at the last point evaluated */
    apo_matrix slopes, whitened, curvature, system;
    double *gradient, *step, *origin, *trial, *candidate;
} trend;

static void whiten(const trend *t, const double *vector, double *out) {
    const apo_gp *gp = t->task->gp;
    if (gp) gp->loops->times(gp->inverse, t->n, vector, out);
    for (size_t i = 0; !gp && i < t->n; i++) {
        out[i] = vector[i] / (FIRST_ERROR * t->task->spread);
    }
}

static double best_offset(const trend *t, const double *whitened) {
    return apo_dot(t->ones, whitened, t->n) / apo_dot(t->ones, t->ones, t->n);
}

static void remove_offset(const trend *t, double offset, double *whitened) {
    for (size_t i = 0; i < t->n; i++) {
        whitened[i] -= offset * t->ones[i];
    }
}

static double prior_distance(const apo_trend_prior *prior, double value) {
    if (prior->scale == 0.0) return 0.0;
    return asinh(value / prior->scale) - asinh(prior->centre / prior->scale);
}

static double prior_cost(const trend *t, const double *parameters) {
    double cost = 0.0;
    for (size_t p = 0; p < t->count; p++) {
        const double z = prior_distance(&t->task->priors[p], parameters[p]);
        cost += 0.5 * (FREEDOM + 1.0) * log1p(z * z / FREEDOM);
    }
    return cost;
}

static double clamped(const apo_trend_prior *prior, double value) {
    return fmin(fmax(value, prior->lower), prior->upper);
}

/* Minus the log posterior, or infinity where the formula is undefined. */
static apo_status evaluate(trend *t, const double *parameters, double *cost) {
    APO_TRY(apo_check_cancelled(t->context));
    APO_TRY(apo_evaluate_block(&t->evaluator, parameters, 1));
    for (size_t i = 0; i < t->n; i++) {
        t->raw[i] = t->task->y[i] - apo_result(&t->evaluator, i)[0];
    }
    whiten(t, t->raw, t->residuals);
    const double best = best_offset(t, t->residuals);
    t->offset_is_free = best > t->task->least_offset && best < t->task->greatest_offset;
    remove_offset(t, fmin(fmax(best, t->task->least_offset), t->task->greatest_offset),
                  t->residuals);
    *cost = 0.5 * apo_dot(t->residuals, t->residuals, t->n) + prior_cost(t, parameters);
    if (isnan(*cost)) *cost = INFINITY;
    return APO_OK;
}

/* A central difference within the bounds, for a formula that could not be traced. */
static apo_status difference(trend *t, const double *parameters, size_t p, double *slopes) {
    const apo_trend_prior *prior = &t->task->priors[p];
    const double size = fmax(fabs(parameters[p]), 1e-3 * prior->scale);
    const double reach = 1e-6 * (size > 0.0 ? size : 1.0);
    const double ends[2] = {clamped(prior, parameters[p] - reach),
                            clamped(prior, parameters[p] + reach)};
    memcpy(t->trial, parameters, t->count * sizeof(double));
    for (size_t side = 0; side < 2; side++) {
        t->trial[p] = ends[side];
        APO_TRY(apo_evaluate_block(&t->evaluator, t->trial, 1));
        for (size_t i = 0; i < t->n; i++) {
            const double value = apo_result(&t->evaluator, i)[0];
            slopes[i] = side == 0 ? value : (value - slopes[i]) / (ends[1] - ends[0]);
        }
    }
    return APO_OK;
}

/* After an evaluation at the same parameters. */
static apo_status find_slopes(trend *t, const double *parameters) {
    const bool opaque = t->task->program->opaque;
    if (!opaque) apo_jacobian(&t->evaluator, t->tangents, t->slopes);
    for (size_t p = 0; p < t->count; p++) {
        double *slopes = apo_column(t->slopes, p);
        if (opaque) APO_TRY(difference(t, parameters, p, slopes));
        for (size_t i = 0; i < t->n; i++) {
            if (!isfinite(slopes[i])) slopes[i] = 0.0;
        }
    }
    return APO_OK;
}

/* Leaves the gradient of the log posterior, and the Gauss-Newton estimate of its curvature. */
static apo_status derive(trend *t, const double *parameters) {
    APO_TRY(find_slopes(t, parameters));
    for (size_t p = 0; p < t->count; p++) {
        double *column = apo_column(t->whitened, p);
        whiten(t, apo_column(t->slopes, p), column);
        if (t->offset_is_free) remove_offset(t, best_offset(t, column), column);
        t->gradient[p] = apo_dot(column, t->residuals, t->n);
    }
    apo_cross_product(1.0, t->whitened, t->whitened, 0.0, t->curvature);
    for (size_t p = 0; p < t->count; p++) {
        const apo_trend_prior *prior = &t->task->priors[p];
        if (prior->scale == 0.0) continue;
        const double z = prior_distance(prior, parameters[p]);
        const double weight = (FREEDOM + 1.0) / (FREEDOM + z * z);
        const double slope = 1.0 / hypot(parameters[p], prior->scale);
        t->gradient[p] -= weight * z * slope;
        apo_column(t->curvature, p)[p] += weight * slope * slope;
    }
    return APO_OK;
}

static bool solve_step(trend *t, const double *parameters, double damping) {
    memcpy(t->system.values, t->curvature.values, t->count * t->count * sizeof(double));
    for (size_t p = 0; p < t->count; p++) {
        const apo_trend_prior *prior = &t->task->priors[p];
        const bool held = !(apo_column(t->curvature, p)[p] > 0.0) ||
                          (parameters[p] <= prior->lower && t->gradient[p] <= 0.0) ||
                          (parameters[p] >= prior->upper && t->gradient[p] >= 0.0);
        for (size_t q = 0; held && q < t->count; q++) {
            apo_column(t->system, p)[q] = apo_column(t->system, q)[p] = p == q;
        }
        t->step[p] = held ? 0.0 : t->gradient[p];
        apo_column(t->system, p)[p] *= 1.0 + damping;
    }
    if (!apo_cholesky(t->system)) return false;
    apo_cholesky_solve(t->system, t->step);
    return true;
}

/* Takes the trial in place of `parameters` if it is better. */
static apo_status consider_trial(trend *t, double *parameters, double *cost) {
    double reached;
    APO_TRY(evaluate(t, t->trial, &reached));
    if (reached < *cost) {
        *cost = reached;
        memcpy(parameters, t->trial, t->count * sizeof(double));
    }
    return APO_OK;
}

/* The step is tried as it is, and as a step in the logarithms. The two agree to first order, and
 * the valley between a pre-factor and an exponent is straight only in the second. */
static apo_status try_step(trend *t, double *parameters, double *cost) {
    const double *from = memcpy(t->origin, parameters, t->count * sizeof(double));
    for (int in_logs = 0; in_logs < 2; in_logs++) {
        for (size_t p = 0; p < t->count; p++) {
            const double ratio = t->step[p] / from[p];
            const double moved =
                in_logs && fabs(ratio) < 30.0 ? from[p] * exp(ratio) : from[p] + t->step[p];
            t->trial[p] = clamped(&t->task->priors[p], isfinite(moved) ? moved : from[p]);
        }
        APO_TRY(consider_trial(t, parameters, cost));
    }
    return APO_OK;
}

static apo_status descend(trend *t, double *parameters, double *cost) {
    double damping = 1e-4;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        APO_TRY(evaluate(t, parameters, cost));
        if (!isfinite(*cost)) break;
        APO_TRY(derive(t, parameters));
        const double before = *cost;
        for (int retreats = 0; retreats < MOST_RETREATS && !(*cost < before); retreats++) {
            if (solve_step(t, parameters, damping)) {
                const double promised = apo_dot(t->gradient, t->step, t->count);
                if (retreats > 0 && promised < TOLERANCE) return APO_OK;
                APO_TRY(try_step(t, parameters, cost));
            }
            damping = *cost < before ? fmax(0.1 * damping, 1e-14) : 8.0 * damping;
        }
        if (!(*cost < before) || (before - *cost < TOLERANCE && damping < 1e-8)) break;
    }
    return APO_OK;
}

/* A start can be wrong by a tenth, or by so many decades that the formula is flat around it. */
static double draw(const apo_trend_prior *prior, apo_random *random) {
    const double share = apo_random_uniform(random), normal = apo_random_normal(random);
    if (isfinite(prior->upper - prior->lower) && apo_random_below(random, 2)) {
        return prior->lower > 0.0 ? prior->lower * pow(prior->upper / prior->lower, share)
                                  : prior->lower + share * (prior->upper - prior->lower);
    }
    const double shift = 0.1 * pow(100.0, share) * normal;
    return prior->centre == 0.0 ? shift : prior->centre * exp(shift);
}

static apo_status explore(trend *t, double *parameters, double *cost) {
    apo_random random = apo_stream(t->task->key, 0);
    for (int start = 0; start < OTHER_STARTS; start++) {
        double reached = INFINITY;
        for (int k = 0; k < DRAWS_FOR_A_START; k++) {
            for (size_t p = 0; p < t->count; p++) {
                t->trial[p] = clamped(&t->task->priors[p], draw(&t->task->priors[p], &random));
            }
            APO_TRY(consider_trial(t, t->candidate, &reached));
        }
        if (isfinite(reached)) APO_TRY(descend(t, t->candidate, &reached));
        if (reached < *cost - 0.01) { /* among equals, the one from the user's start stays */
            *cost = reached;
            memcpy(parameters, t->candidate, t->count * sizeof(double));
        }
    }
    return APO_OK;
}

static apo_status find_loadings(trend *t, const double *parameters, double *loadings) {
    APO_TRY(apo_evaluate_block(&t->evaluator, parameters, 1));
    APO_TRY(find_slopes(t, parameters));
    for (size_t p = 0; p < t->count; p++) {
        double *slopes = apo_column(t->slopes, p);
        const double scale = t->task->priors[p].scale;
        const double size = sqrt(apo_dot(slopes, slopes, t->n) / (double)t->n);
        const double deviation = fmin(scale > 0.0 ? hypot(parameters[p], scale) : INFINITY,
                                      LARGEST_LOADING * t->task->spread / size);
        for (size_t i = 0; i < t->n; i++) {
            loadings[i * t->count + p] = slopes[i] *= isfinite(deviation) ? deviation : 0.0;
        }
        whiten(t, slopes, apo_column(t->whitened, p));
    }
    return APO_OK;
}

/* Laplace's approximation, from the whitened loadings B: half the log determinant of I + B' B. */
static double occam_penalty(const trend *t) {
    apo_cross_product(1.0, t->whitened, t->whitened, 0.0, t->system);
    for (size_t p = 0; p < t->count; p++) {
        apo_column(t->system, p)[p] += 1.0;
    }
    if (!apo_cholesky(t->system)) return 0.0;
    double penalty = 0.0;
    for (size_t p = 0; p < t->count; p++) {
        penalty += log(apo_column(t->system, p)[p]);
    }
    return penalty;
}

static apo_status prepare(trend *t, apo_arena *arena, const apo_trend_task *task) {
    const size_t n = task->program->result_count, count = task->program->dim;
    const size_t padded = apo_padded(n);
    *t = (trend){
        .task = task,
        .context = arena->context,
        .n = n,
        .count = count,
        .tangents = apo_take_doubles(arena, apo_jacobian_scratch_size(task->program)),
        .raw = apo_take_doubles(arena, padded),
        .residuals = apo_take_doubles(arena, padded),
        .ones = apo_take_doubles(arena, padded),
        .slopes = apo_take_matrix(arena, n, count, padded),
        .whitened = apo_take_matrix(arena, n, count, padded),
        .curvature = apo_take_matrix(arena, count, count, count),
        .system = apo_take_matrix(arena, count, count, count),
        .gradient = apo_take_doubles(arena, count),
        .step = apo_take_doubles(arena, count),
        .origin = apo_take_doubles(arena, count),
        .trial = apo_take_doubles(arena, count),
        .candidate = apo_take_doubles(arena, count),
    };
    APO_TRY(apo_evaluator_init(&t->evaluator, arena, task->program));
    for (size_t i = 0; i < n; i++) {
        t->raw[i] = 1.0;
    }
    whiten(t, t->raw, t->ones);
    return APO_OK;
}

static apo_status fit(apo_arena *arena, const apo_trend_task *task, apo_trend_result *result) {
    trend t;
    double first, cost, *parameters = result->parameters;
    APO_TRY(prepare(&t, arena, task));
    APO_TRY(evaluate(&t, parameters, &first));
    APO_TRY(descend(&t, parameters, &cost));
    if (!task->gp) APO_TRY(explore(&t, parameters, &cost));
    APO_TRY(find_loadings(&t, parameters, result->loadings));
    result->gain = cost < first ? first - cost : 0.0;
    result->penalty = prior_cost(&t, parameters) + occam_penalty(&t);
    return APO_OK;
}

apo_status apo_fit_trend(apo_context *context, const apo_trend_task *task,
                         apo_trend_result *result) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = fit(&arena, task, result);
    apo_arena_free(&arena);
    return status;
}
