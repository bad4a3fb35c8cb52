/* The line for a curve lies below it all along an interval. A curve's values at points, which
 * enclosure_test.c compares with MPFR, stand in for the exact ones. */
#include "acquisition/normal_bounds.h"
#include "check.h"
#include "trial.h"

enum { STEPS = 32 };

static void check_line(trial *t) {
    static const apo_curve *const curves[] = {
        &apo_square_curve,        &apo_reciprocal_curve, &apo_power_curve,
        &apo_exp_curve,           &apo_log_curve,        &apo_sqrt_curve,
        &apo_sin_curve,           &apo_cos_curve,        &apo_tanh_curve,
        &apo_abs_curve,           &apo_normal_pdf_curve, &apo_normal_cdf_curve,
        &apo_log_normal_cdf_curve};
    const apo_curve *curve = curves[t->seed % (sizeof curves / sizeof *curves)];
    const double exponent = round(trial_between(t, -5, 5)), weight = trial_between(t, -3, 3);
    const double scale = pow(10.0, trial_between(t, -2, 1.3));
    const apo_interval x = {scale * trial_between(t, -1, 0.2), scale * trial_between(t, 0.2, 1)};
    const apo_line line = apo_relax_curve(curve, exponent, weight, x, trial_between(t, x.lo, x.hi));
    for (int step = 0; step <= STEPS; step++) {
        const apo_interval at = apo_point(apo_min(x.lo + (x.hi - x.lo) * step / STEPS, x.hi));
        const apo_interval value = curve->range(at, exponent);
        if (apo_is_empty(value)) continue;
        CHECK(apo_sum_down(line.offset, apo_scaled(line.slope, at).lo) <=
                  apo_scaled(weight, value).hi,
              "curve %zu: the line is above it at %.17g", t->seed, at.lo);
    }
}

static apo_interval either_way(apo_interval x, double parameter) {
    (void)x, (void)parameter;
    return (apo_interval){-2.0, 2.0};
}

/* No curve above bends one way at its full rate while its stated bend has both signs. */
static void check_sag(void) {
    apo_curve loose = apo_square_curve;
    loose.bend = either_way;
    const apo_line line = apo_relax_curve(&loose, 0.0, 1.0, (apo_interval){1.0, 3.0}, 2.0);
    CHECK(line.slope > 0.0 && 2.0 * line.slope + line.offset <= 4.0, "a chord sags too little");
}

int main(int argc, char **argv) {
    trial_run(argc, argv, 13000, check_line);
    check_sag();
    return check_outcome();
}
