#include "regression/student.h"
#include "base/distribution.h"
#include "expr/enclosure.h"

/* The relative error allowed for apo_t_cdf: over a hundred times what student_test.c lets pass. The
 * absolute part covers a square of t that overflows. */
static const double RELATIVE_ERROR = 1e-9, ABSOLUTE_ERROR = 1e-150;

static apo_interval cdf_range(apo_interval t, double df) {
    const double first = apo_t_cdf(t.lo, df), last = t.lo == t.hi ? first : apo_t_cdf(t.hi, df);
    return (apo_interval){apo_max(0.0, first * (1.0 - RELATIVE_ERROR) - ABSOLUTE_ERROR),
                          apo_min(1.0, last * (1.0 + RELATIVE_ERROR) + ABSOLUTE_ERROR)};
}

/* For df >= 1 the density is below 0.4, so its slope is below 0.8 |t| / (1 + t^2 / 2) < 0.6. */
APO_DEFINE_CURVE(t_cdf, false, cdf_range(x, p), apo_t_pdf(x, p), apo_sigmoid_bend(x, 0.6));

static bool is_bounded(apo_interval df) {
    return df.lo == df.hi && df.lo >= 1.0 && df.lo <= APO_MOST_BOUNDED_DF;
}

static apo_interval t_cdf_range(const apo_inputs *in) {
    return is_bounded(in->ranges[1]) ? cdf_range(in->ranges[0], in->ranges[1].lo)
                                     : (apo_interval){0.0, 1.0};
}

static void t_cdf_relax(const apo_inputs *in, double weight, apo_form *form) {
    form->offset = -INFINITY;
    if (!is_bounded(in->ranges[1])) return;
    const apo_line line =
        apo_relax_curve(&apo_t_cdf_curve, in->ranges[1].lo, weight, in->ranges[0], in->guesses[0]);
    apo_set_plane(form, (apo_plane){{line.slope, 0.0}, line.offset});
}

APO_DEFINE_OPERATION(t_cdf, 2, apo_t_cdf(a, b), apo_t_pdf(a, b), 0.0, APO_BOUNDED_BY(t_cdf));
