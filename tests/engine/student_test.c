/* The bounds on t's distribution assume an error below 1e-9. This holds it to 1e-11, against the
 * series for the tail summed in 256 bits. */
#include "base/distribution.h"
#include "base/random.h"
#include "check.h"
#include <math.h>
#include <mpfr.h>

/* With x = df / (df + t^2) and a = df / 2, P(T < -|t|) = I_x(a, 1/2) / 2, and I_x(a, b) is
 * x^a (1 - x)^b / (a B(a, b)) times the sum over n of x^n (a + b)_n / (a + 1)_n. */
static double incomplete_beta(mpfr_t x, double a, double b) {
    mpfr_t term, sum, spare;
    mpfr_inits2(256, term, sum, spare, (mpfr_ptr)NULL);
    mpfr_set_d(term, a, MPFR_RNDN), mpfr_set_d(spare, b, MPFR_RNDN);
    mpfr_pow(sum, x, term, MPFR_RNDN);
    mpfr_beta(term, term, spare, MPFR_RNDN);
    mpfr_div(term, sum, term, MPFR_RNDN);
    mpfr_ui_sub(sum, 1, x, MPFR_RNDN);
    mpfr_pow(sum, sum, spare, MPFR_RNDN);
    mpfr_mul(term, term, sum, MPFR_RNDN);
    mpfr_div_d(term, term, a, MPFR_RNDN);
    mpfr_set(sum, term, MPFR_RNDN);
    for (int n = 0; mpfr_get_exp(term) > mpfr_get_exp(sum) - 80; n++) {
        mpfr_mul(term, term, x, MPFR_RNDN);
        mpfr_mul_d(term, term, a + b + n, MPFR_RNDN);
        mpfr_div_d(term, term, a + 1.0 + n, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
    }
    const double value = mpfr_get_d(sum, MPFR_RNDN);
    mpfr_clears(term, sum, spare, (mpfr_ptr)NULL);
    return value;
}

static double lower_tail(double t, double df) {
    mpfr_t x;
    mpfr_init2(x, 256);
    mpfr_set_d(x, t, MPFR_RNDN);
    mpfr_sqr(x, x, MPFR_RNDN);
    mpfr_add_d(x, x, df, MPFR_RNDN);
    mpfr_d_div(x, df, x, MPFR_RNDN);
    const int is_central = fabs(t) < 2.0; /* where the direct series is slow */
    if (is_central) mpfr_ui_sub(x, 1, x, MPFR_RNDN);
    const double tail = is_central ? 0.5 - 0.5 * incomplete_beta(x, 0.5, 0.5 * df)
                                   : 0.5 * incomplete_beta(x, 0.5 * df, 0.5);
    mpfr_clear(x);
    return tail;
}

int main(void) {
    apo_random random = apo_stream(1, 0);
    for (int trial = 0; trial < 400; trial++) {
        const double df = floor(8.0 * pow(1000.0, apo_random_uniform(&random))) / 8.0;
        const double t = -pow(10.0, 5.0 * pow(apo_random_uniform(&random), 2.0) - 1.0);
        const double exact = lower_tail(t, df), found = apo_t_cdf(t, df);
        CHECK(fabs(found - exact) <= 1e-11 * exact + 1e-300, "t(%g, %g): %.17g, not %.17g", t, df,
              found, exact);
    }
    mpfr_free_cache();
    return check_outcome();
}
