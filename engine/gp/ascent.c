/* A projected Newton method on the average information matrix. It needs about a quarter of the
 * factorizations that L-BFGS does, since that has to learn the curvature which comes free here. */
#include "gp/ascent.h"
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200, MOST_RETREATS = 12 };
static const double LONGEST_STEP = 2.0; /* in any one logarithm */

apo_status apo_ascent_init(apo_ascent *ascent, apo_arena *arena, const apo_hyperparameters *hyper,
                           apo_observations data, const apo_hyperprior *priors) {
    const size_t count = hyper->kernel.parameter_count + 1;
    *ascent = (apo_ascent){
        .priors = priors,
        .count = count,
        .gradient = apo_take_doubles(arena, count),
        .curvature = apo_take_doubles(arena, count * count),
        .system = apo_take_doubles(arena, count * count),
        .step = apo_take_doubles(arena, count),
        .trial = apo_take_doubles(arena, count),
        .last_step = apo_take_doubles(arena, count),
        .last_gradient = apo_take_doubles(arena, count),
    };
    return apo_likelihood_init(&ascent->likelihood, arena, hyper, data);
}

void apo_set_hyperparameters(apo_hyperparameters *hyper, const apo_hyperprior *priors,
                             const double *logs) {
    const size_t noise = hyper->kernel.parameter_count;
    for (size_t p = 0; p <= noise; p++) {
        if (priors[p].lower == priors[p].upper) continue;
        *(p < noise ? &hyper->kernel.parameters[p] : &hyper->noise_variance) = exp(logs[p]);
    }
}

static apo_status evaluate(apo_ascent *ascent, const double *logs, double *value) {
    apo_likelihood *likelihood = &ascent->likelihood;
    apo_set_hyperparameters(&likelihood->hyper, ascent->priors, logs);
    double log_prior = 0.0;
    for (size_t p = 0; p < ascent->count; p++) {
        const double distance = logs[p] - ascent->priors[p].centre;
        log_prior -= 0.5 * ascent->priors[p].precision * distance * distance;
    }
    const apo_status status = apo_likelihood_evaluate(likelihood);
    *value = status == APO_OK ? likelihood->value + log_prior : -INFINITY;
    return status == APO_ENUMERIC ? APO_OK : status;
}

static apo_status derive(apo_ascent *ascent, const double *logs) {
    APO_TRY(apo_likelihood_derive(&ascent->likelihood, ascent->gradient, ascent->curvature));
    for (size_t p = 0; p < ascent->count; p++) {
        const apo_hyperprior *prior = &ascent->priors[p];
        if (prior->lower == prior->upper) {
            ascent->gradient[p] = 0.0;
            continue;
        }
        ascent->gradient[p] -= prior->precision * (logs[p] - prior->centre);
        ascent->curvature[p * ascent->count + p] += prior->precision;
    }
    return APO_OK;
}

/* The information is only an estimate: one BFGS update makes it agree with the last step. */
static void correct_curvature(apo_ascent *ascent) {
    const size_t count = ascent->count;
    double *expected = ascent->step, *observed = ascent->last_gradient;
    for (size_t p = 0; p < count; p++) {
        expected[p] = apo_dot(ascent->curvature + p * count, ascent->last_step, count);
        observed[p] -= ascent->gradient[p];
    }
    const double expected_bend = apo_dot(expected, ascent->last_step, count);
    const double observed_bend = apo_dot(observed, ascent->last_step, count);
    if (!(expected_bend > 0.0 && observed_bend > 0.0)) return;
    for (size_t p = 0; p < count; p++) {
        for (size_t q = 0; q < count; q++) {
            ascent->curvature[p * count + q] += observed[p] * observed[q] / observed_bend -
                                                expected[p] * expected[q] / expected_bend;
        }
    }
}

static bool is_held(const apo_ascent *ascent, const double *logs, size_t p) {
    return (logs[p] <= ascent->priors[p].lower && ascent->gradient[p] <= 0.0) ||
           (logs[p] >= ascent->priors[p].upper && ascent->gradient[p] >= 0.0);
}

/* Solves for the step. Damping each parameter by its own gradient keeps flat directions, where the
 * information is near zero, from using up the whole length of the step. */
static bool solve_step(apo_ascent *ascent, const double *logs, double damping) {
    const size_t count = ascent->count;
    const apo_matrix system = {ascent->system, count, count, count};
    memcpy(system.values, ascent->curvature, count * count * sizeof(double));
    for (size_t p = 0; p < count; p++) {
        const bool held = is_held(ascent, logs, p);
        for (size_t q = 0; held && q < count; q++) {
            apo_column(system, p)[q] = apo_column(system, q)[p] = p == q;
        }
        ascent->step[p] = held ? 0.0 : ascent->gradient[p];
        double *diagonal = &apo_column(system, p)[p];
        *diagonal = fmax(*diagonal, fabs(ascent->step[p]) / LONGEST_STEP) + damping;
    }
    if (!apo_cholesky(system)) return false;
    apo_cholesky_solve(system, ascent->step);
    for (size_t p = 0; p < count; p++) {
        if (!(fabs(ascent->step[p]) <= LONGEST_STEP * 1.001)) return false;
    }
    return true;
}

/* Leaves the next point to try in `trial`, and returns the gain that the gradient promises. */
static double propose(apo_ascent *ascent, const double *logs, double *damping) {
    while (!solve_step(ascent, logs, *damping)) {
        if (!(*damping < 1e30)) return 0.0;
        *damping = fmax(4.0 * *damping, 1e-3);
    }
    for (size_t p = 0; p < ascent->count; p++) {
        const apo_hyperprior *prior = &ascent->priors[p];
        ascent->trial[p] = fmin(fmax(logs[p] + ascent->step[p], prior->lower), prior->upper);
    }
    return 0.5 * apo_dot(ascent->gradient, ascent->step, ascent->count);
}

apo_status apo_ascent_climb(apo_ascent *ascent, double tolerance, double *logs, double *value) {
    const size_t count = ascent->count;
    APO_TRY(evaluate(ascent, logs, value));
    for (int steps = 0; steps < MOST_STEPS && isfinite(*value); steps++) {
        APO_TRY(derive(ascent, logs));
        if (steps > 0) correct_curvature(ascent);
        double damping = 1e-9, reached = -INFINITY, promised = 0.0;
        for (int retreats = 0; !(reached > *value); retreats++) {
            promised = propose(ascent, logs, &damping);
            if (promised < tolerance || retreats == MOST_RETREATS) return APO_OK;
            APO_TRY(evaluate(ascent, ascent->trial, &reached));
            /* Should this step fail, adding twice the curvature along it cuts it to a third. */
            damping += 4.0 * promised / apo_dot(ascent->step, ascent->step, count);
        }
        for (size_t p = 0; p < count; p++) {
            ascent->last_step[p] = ascent->trial[p] - logs[p];
            ascent->last_gradient[p] = ascent->gradient[p];
            logs[p] = ascent->trial[p];
        }
        *value = reached;
    }
    return APO_OK;
}
