/* No point beats the solver's bound. Local search is off, so that a false bound is not hidden by a
 * good incumbent. */
#include "check.h"
#include "proof/solve.h"
#include "trial.h"
#include <string.h>

enum { SAMPLES = 300, RIVALS = 3, STEPS = 200 };

static double score_at(apo_evaluator *evaluator, const double *point) {
    REQUIRE(apo_evaluate_block(evaluator, point, 1) == APO_OK);
    return apo_max(apo_result(evaluator, 0)[0], -INFINITY);
}

/* The best of a sample, improved by random steps whose length follows their success. */
static void find_rival(trial *t, apo_evaluator *evaluator, double *best) {
    const trial_box domain = trial_domain(t);
    double record = -INFINITY, reach = 0.1, point[TRIAL_DIM];
    for (int i = 0; i < SAMPLES + STEPS; i++) {
        trial_point(t, &domain, point);
        for (size_t j = 0; i >= SAMPLES && j < t->dim; j++) {
            const apo_axis *axis = &t->axes[j];
            const double step = reach * (axis->upper - axis->lower) * trial_between(t, -1, 1);
            point[j] = apo_axis_round(axis, best[j] + step);
        }
        const double score = score_at(evaluator, point);
        if (i >= SAMPLES) reach *= score > record ? 1.5 : 0.9;
        if (i > 0 && score <= record) continue;
        record = score;
        memcpy(best, point, t->dim * sizeof *point);
    }
}

static void check_point(const trial *t, const apo_solution *solution, const double *point) {
    CHECK(exact_is_within(t->program, t->model, point, (apo_interval){-INFINITY, solution->bound}),
          "%s %zu: %.17g beats the bound %.17g after %zu nodes", t->gp ? "model" : "formula",
          t->seed, exact_value(t->program, t->model, point).lo, solution->bound, solution->nodes);
}

static void check_solution(trial *t) {
    const apo_region region = {.domain = {t->axes, t->dim}};
    const apo_solve_plan plan = {
        .region = &region,
        .score = t->program,
        .abs_tol = 1e-9 * (t->gp ? sqrt(t->gp->kernel.parameters[0]) : 1.0),
        .rel_tol = trial_one_in(t, 2) ? 1e-9 : 1e-3,
        .seconds = INFINITY,
        .most_nodes = trial_one_in(t, 3) ? 1 + apo_random_below(&t->random, 40) : 2000,
        .most_bytes = 1 << 24,
        .threads = 1};
    apo_solution solution;
    REQUIRE(apo_solve(&t->context, &plan, &solution) == APO_OK);
    if (solution.found) check_point(t, &solution, solution.point);
    for (size_t i = 0; t->gp && i < t->gp->x.count; i++) {
        check_point(t, &solution, apo_row(t->gp->x, i));
    }
    apo_arena arena = apo_arena_in(&t->context);
    apo_evaluator evaluator;
    REQUIRE(apo_evaluator_init(&evaluator, &arena, t->program) == APO_OK);
    for (int rival = 0; rival < RIVALS; rival++) {
        double point[TRIAL_DIM];
        find_rival(t, &evaluator, point);
        check_point(t, &solution, point);
    }
    apo_arena_free(&arena);
}

static void check_formula(trial *t) {
    trial_formula(t);
    check_solution(t);
}

static void check_model(trial *t) {
    trial_model(t);
    check_solution(t);
}

int main(int argc, char **argv) {
    trial_run(argc, argv, 600, check_formula);
    trial_run(argc, argv, 240, check_model);
    return check_outcome();
}
