/* Bounds for a sum of kernels. Their features lie side by side. So each leaf has its own shell, the
 * polynomials add up, and so do the squares of the remainders. The rest of the kernel is held at
 * its value at the centre of the box. */
#include "gpbound/workspace.h"

/* If its features move further, the rest is not as good as constant. */
static const double FARTHEST_MOVE = 1e-6;

static const double UPWARD = 1.0 + 1e-12;

static void place_rest(const apo_error_bounds *errors, apo_constant_rest *rest) {
    const apo_gp *gp = errors->gp;
    apo_interval observed[APO_MAX_DIM];
    rest->entry_error = rest->largest = 0.0;
    for (size_t i = 0; i < gp->x.count; i++) {
        apo_observed_box(gp, i, observed);
        const apo_interval covariance =
            apo_scaled_kernel(errors, &errors->summands.rest, rest->centre, observed);
        rest->covariances[i] = apo_middle(covariance);
        rest->entry_error = apo_max(rest->entry_error, apo_reach(covariance, rest->covariances[i]));
        rest->largest = apo_max(rest->largest, apo_magnitude(covariance));
    }
    rest->prior = apo_scaled_kernel(errors, &errors->summands.rest, rest->centre, NULL);
}

bool apo_hold_rest_constant(apo_workspace *work, const apo_interval *inputs) {
    const apo_error_bounds *errors = work->errors;
    const apo_kernel *kernel = &errors->summands.rest;
    apo_constant_rest *rest = &work->rest;
    if (kernel->node_count == 0) return true;
    bool is_point = true;
    for (size_t n = 0; n < kernel->node_count; n++) {
        for (size_t j = 0; j < kernel->nodes[n].input_count; j++) {
            const size_t column = kernel->inputs[kernel->nodes[n].first_input + j].column;
            if (!apo_is_bounded(inputs[column])) return false;
            const double middle = apo_middle(inputs[column]);
            is_point &= inputs[column].lo == middle && inputs[column].hi == middle;
            rest->is_placed &= rest->centre[column].lo == middle;
            rest->centre[column] = apo_point(middle);
        }
    }
    rest->distance =
        is_point ? 0.0
                 : apo_up(apo_kernel_distance(kernel, inputs, rest->centre) / apo_down(errors->sd));
    if (!(rest->distance <= FARTHEST_MOVE)) return false;
    if (!rest->is_placed) place_rest(errors, rest);
    rest->is_placed = true;
    return isfinite(rest->prior.hi + rest->largest + rest->entry_error);
}

void apo_combine_parts(apo_workspace *work) {
    const apo_constant_rest *rest = &work->rest;
    const double rest_length = sqrt(rest->prior.hi) + rest->distance;
    double prior = rest_length * rest_length, displacement = rest->distance * rest->distance;
    double squares[4] = {0};
    for (const apo_workspace *part = work->parts; part < work->parts + work->part_count; part++) {
        prior += part->share;
        displacement += part->share * part->displacement * part->displacement;
        for (size_t m = 0; m < 4; m++) {
            squares[m] += part->share * part->remainders.degree[m] * part->remainders.degree[m];
        }
    }
    work->prior = UPWARD * prior;
    work->displacement = UPWARD * sqrt(displacement);
    for (size_t m = 0; m < 4; m++) {
        work->remainders.degree[m] = UPWARD * sqrt(squares[m] + DBL_MIN);
    }
}

/* A leaf's part of K is at most K, which bounds its norm where that was not measured. */
static apo_expansion expansion_for_part(const apo_expansion *sum, size_t index, double share) {
    apo_expansion own = *sum;
    own.norms[0] = UPWARD * sum->norms[0] / sqrt(share);
    for (size_t a = 0; sum->leaf_norms && a < APO_NORMS; a++) {
        own.norms[a] = sum->leaf_norms[index * APO_NORMS + a];
    }
    return own;
}

void apo_bound_expansion(apo_workspace *work, const apo_expansion *sum, double sign,
                         apo_mean_bound *bound) {
    if (work->parts == work) {
        apo_bound_leaf_expansion(work, sum, sign, bound);
        return;
    }
    const apo_gp *gp = work->errors->gp;
    const apo_constant_rest *rest = &work->rest;
    const bool try_terms = bound->try_terms;
    /* The last term pays for the rounding of the shares. */
    const double each = 4.0 * (apo_sum_error(gp) * rest->largest + rest->entry_error + DBL_EPSILON);
    bound->loss = UPWARD * (each * sum->absolute_sum +
                            (rest->distance > 0.0 ? rest->distance * sum->norms[0] : 0.0));
    bound->from_shell = bound->try_terms = false;
    apo_polynomial_clear(&bound->polynomial,
                         sign * gp->loops->dot(sum->b, rest->covariances, gp->x.count));
    apo_add_constant(&bound->polynomial, -bound->loss);
    for (size_t l = 0; l < work->part_count; l++) {
        apo_workspace *part = &work->parts[l];
        const apo_expansion own = expansion_for_part(sum, l, part->share);
        apo_mean_bound term = {.polynomial = work->term, .try_terms = try_terms};
        apo_bound_leaf_expansion(part, &own, sign, &term);
        work->polynomials->add(&bound->polynomial, part->share, &term.polynomial, NULL);
        bound->loss += part->share * term.loss;
        bound->try_terms |= term.try_terms;
    }
}
