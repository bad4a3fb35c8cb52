/* Lipschitz bounds, for any kernel and for boxes that hold several levels of a category. Both the
 * mean and the deviation move by at most their norm times the prior deviation of f(x) - f(centre).
 */
#include "gpbound/workspace.h"

static void bound_sd(apo_workspace *work, apo_interval prior, double distance, double greatest,
                     double entry_error, apo_sd_bound *sd) {
    /* k(centre, x_i) <= sqrt(k(centre, centre)) by Cauchy-Schwarz, as k(x_i, x_i) <= 1. */
    const double largest = apo_up(apo_root_above(prior.hi) + entry_error),
                 middle = apo_middle(prior);
    apo_projection projection = apo_project(work, 1, largest, entry_error);
    if (!(projection.error < 0.01 * distance * distance))
        apo_sharpen_projection(work, 1, largest, entry_error, &projection);
    apo_polynomial_clear(&sd->first, middle - work->gram[0]);
    sd->error = apo_up(projection.error + apo_reach(prior, middle) +
                       DBL_EPSILON * fabs(sd->first.constant));
    sd->loss = sd->remainder = distance;
    sd->weights = NULL;
    sd->greatest = INFINITY;
    const double above =
        apo_min(apo_up(sqrt(apo_up(sd->first.constant + sd->error)) + distance), greatest);
    apo_polynomial_clear(&sd->upper, apo_up(above * above));
}

void apo_bound_roughly(apo_workspace *work, const apo_interval *inputs, apo_interval *mean,
                       apo_sd_bound *sd) {
    const apo_error_bounds *errors = work->errors;
    const apo_gp *gp = errors->gp;
    const apo_expansion *sum = &work->mean->sum;
    apo_interval centre[APO_MAX_DIM], observed[APO_MAX_DIM];
    for (size_t j = 0; j < gp->x.dim; j++) {
        centre[j] = apo_point(apo_is_bounded(inputs[j]) ? apo_middle(inputs[j]) : 0.0);
    }
    apo_interval at_centre = apo_point(0.0), by_terms = apo_point(0.0);
    double entry_error = 0.0;
    for (size_t i = 0; i < gp->x.count; i++) {
        apo_observed_box(gp, i, observed);
        const apo_interval covariance = apo_scaled_kernel(errors, &gp->kernel, centre, observed);
        work->covariances[i] = apo_middle(covariance);
        entry_error = apo_max(entry_error, apo_reach(covariance, work->covariances[i]));
        at_centre = apo_plus(at_centre, apo_scaled(sum->b[i], covariance));
        by_terms = apo_plus(by_terms, apo_scaled(sum->b[i], apo_scaled_kernel(errors, &gp->kernel,
                                                                              inputs, observed)));
    }
    const apo_interval prior = apo_scaled_kernel(errors, &gp->kernel, inputs, NULL),
                       centre_prior = apo_scaled_kernel(errors, &gp->kernel, centre, NULL);
    const apo_interval both = apo_plus(prior, centre_prior);
    const double distance = apo_min(
        apo_root_above(
            apo_minus(both, apo_scaled(2.0, apo_scaled_kernel(errors, &gp->kernel, inputs, centre)))
                .hi),
        apo_up(apo_kernel_distance(&gp->kernel, inputs, centre) / apo_down(errors->sd)));
    const double greatest = apo_root_above(prior.hi);

    const apo_interval sides = {-1.0, 1.0};
    const double margin = work->mean->margin +
                          (work->covers_evaluation ? work->mean->refinement_shift +
                                                         4.0 * apo_sum_error(gp) * sum->absolute_sum
                                                   : 0.0);
    *mean = apo_meet(by_terms,
                     apo_plus(at_centre, apo_scaled(distance, apo_scaled(sum->norms[0], sides))));
    *mean = apo_plus(*mean, apo_scaled(apo_up(margin), apo_scaled(greatest, sides)));
    if (sd) bound_sd(work, centre_prior, distance, greatest, entry_error, sd);
}
