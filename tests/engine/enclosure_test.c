/* apo_enclose holds the exact value, on boxes from the whole domain down to points. */
#include "check.h"
#include "expr/arithmetic.h"
#include "trial.h"

static void check_boxes(trial *t, const char *kind) {
    const trial_box domain = trial_domain(t);
    for (int size = 0; size < 6; size++) {
        const double share = size == 5 ? 0.0 : pow(10.0, -trial_between(t, 0, size * size));
        const trial_box box = size == 0 ? domain : trial_shrunk(t, &domain, share);
        const apo_interval range = trial_enclose(t, &box);
        for (int sample = 0; sample < (size == 5 ? 1 : 4); sample++) {
            double point[TRIAL_DIM];
            trial_point(t, &box, point);
            CHECK(exact_is_within(t->program, t->model, point, range),
                  "%s %zu: %.17g is outside [%.17g, %.17g]", kind, t->seed,
                  exact_value(t->program, t->model, point).lo, range.lo, range.hi);
        }
    }
}

static void check_formula(trial *t) {
    trial_formula(t);
    check_boxes(t, "formula");
}

static void check_model(trial *t) {
    trial_model(t);
    check_boxes(t, "model");
}

static void check_far_model(trial *t) {
    trial_far_model(t);
    check_boxes(t, "far model");
}

/* The squares of these weights overflow, which must not leave a NaN for `min` to drop. */
static void check_vast_weights(trial *t) {
    trial_fit_three(t, 1e300, 1e294, (double[]){0.0, 0.1, 0.2}, (double[]){-1e156, -3e156, -4e156});
    const apo_term mean = trial_prediction(t, USE_MEAN, true);
    trial_compile(t, trial_apply(t, &apo_op_min, mean, trial_constant(t, 1.0)));
    check_boxes(t, "vast model");
}

int main(int argc, char **argv) {
    trial_run(argc, argv, 3000, check_formula);
    trial_run(argc, argv, 450, check_model);
    trial_run(argc, argv, 150, check_far_model);
    trial_run(1, argv, 3, check_vast_weights);
    return check_outcome();
}
