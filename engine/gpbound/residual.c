/* Goes through K a row at a time, for the norms and the residual of some weights. */
#include "gpbound/residual.h"

/* Keeps the derivatives of the rougher profiles finite, and moves no value by 1e-29. */
static const double NEARLY_ZERO = 1e-60;

apo_shell apo_shell_in(apo_arena *arena, const apo_gp *gp, const apo_kernel_node *leaf) {
    const apo_kernel *kernel = &gp->kernel;
    /* An odd number of cache lines, so that columns do not compete for the same sets. */
    const size_t stride =
        (gp->x.count + APO_SHELL_PAD - 1) / APO_SHELL_PAD * APO_SHELL_PAD + APO_PAD;
    const size_t input_count = leaf ? leaf->input_count : 0;
    double *arrays = apo_take_doubles(arena, 11 * stride);
    apo_shell_input *inputs = apo_take(arena, input_count, sizeof *inputs);
    if (!inputs) return (apo_shell){0};
    for (size_t j = 0; j < input_count; j++) {
        const apo_kernel_input *input = &kernel->inputs[leaf->first_input + j];
        inputs[j] = (apo_shell_input){.data = gp->span.columns[input->column],
                                      .inverse_scale =
                                          1.0 / kernel->parameters[leaf->first_parameter + 1 + j],
                                      .categorical = input->categorical};
    }
    return (apo_shell){
        .kind = leaf ? leaf->kind : APO_SUM,
        .alpha = leaf ? apo_leaf_alpha(kernel, leaf) : 0.0,
        .count = apo_padded(gp->x.count),
        .stride = stride,
        .input_count = input_count,
        .inputs = inputs,
        .q = NEARLY_ZERO,
        .distance = arrays,
        .root = arrays + stride,
        .phi = {arrays + 2 * stride, arrays + 3 * stride, arrays + 4 * stride, arrays + 5 * stride},
        .inward = arrays + 6 * stride,
        .outward = arrays + 7 * stride,
        .near = arrays + 8 * stride,
        .far = arrays + 9 * stride,
        .spread = arrays + 10 * stride};
}

static void place_on_observation(const apo_error_bounds *errors, const apo_shell *shell, size_t i) {
    for (size_t j = 0; j < shell->input_count; j++) {
        shell->inputs[j].centre = shell->inputs[j].data[i];
    }
    errors->loops->place(shell, false);
}

void apo_covariance_row(apo_error_bounds *errors, const apo_shell *shell, size_t i) {
    const apo_gp *gp = errors->gp;
    if (errors->has_shells) {
        place_on_observation(errors, shell, i);
        return;
    }
    apo_interval own[APO_MAX_DIM], other[APO_MAX_DIM];
    apo_observed_box(gp, i, own);
    for (size_t k = 0; k < gp->x.count; k++) {
        apo_observed_box(gp, k, other);
        const apo_interval entry = apo_scaled_kernel(errors, &gp->kernel, own, other);
        shell->phi[0][k] = apo_middle(entry);
        errors->entry_error = apo_max(errors->entry_error, apo_reach(entry, shell->phi[0][k]));
    }
}

/* Bounds the first `count` norms from their computed squares. The others are infinite. */
static void set_norms(const apo_error_bounds *errors, const double *squares, size_t count,
                      double absolute_sum, double *norms) {
    /* Each of two nested sums costs one row error, on derivatives that are at most 25/12. */
    const double error = 5.0 * apo_row_error(errors) * absolute_sum * absolute_sum + DBL_MIN;
    for (size_t a = 0; a < APO_NORMS; a++) {
        const double norm = UPWARD * sqrt(fabs(squares[a]) + error); /* NaN after an overflow */
        norms[a] = a < count && !isnan(norm) ? norm : INFINITY;
    }
}

apo_status apo_measure_expansion(apo_error_bounds *errors, apo_arena *scratch, apo_expansion *sum,
                                 double *product) {
    const apo_gp *gp = errors->gp;
    const apo_shell shell = apo_shell_in(scratch, gp, apo_only_leaf(errors));
    APO_TRY(apo_arena_status(scratch));
    const size_t count = errors->has_shells ? apo_norm_count(shell.kind) : 1;
    double squares[APO_NORMS] = {0};
    for (size_t i = 0; i < gp->x.count; i++) {
        APO_TRY(apo_check_cancelled(scratch->context));
        apo_covariance_row(errors, &shell, i);
        for (size_t a = count; a-- > 0;) {
            product[i] = gp->loops->dot(sum->b, shell.phi[a], gp->x.count);
            squares[a] += sum->b[i] * product[i];
        }
        product[i] += gp->noise[i] / errors->variance * sum->b[i];
    }
    sum->absolute_sum = UPWARD * errors->loops->absolute_sum(&shell, sum->b);
    set_norms(errors, squares, count, sum->absolute_sum, sum->norms);
    return APO_OK;
}

apo_status apo_measure_leaves(const apo_error_bounds *errors, apo_arena *scratch,
                              apo_expansion *sum) {
    const apo_gp *gp = errors->gp;
    for (size_t l = 0; l < errors->summands.leaf_count; l++) {
        const apo_shell shell = apo_shell_in(scratch, gp, errors->summands.leaves[l]);
        APO_TRY(apo_arena_status(scratch));
        const size_t count = apo_norm_count(shell.kind);
        double squares[APO_NORMS] = {0};
        for (size_t i = 0; i < gp->x.count; i++) {
            APO_TRY(apo_check_cancelled(scratch->context));
            place_on_observation(errors, &shell, i);
            for (size_t a = 0; a < count; a++) {
                squares[a] += sum->b[i] * gp->loops->dot(sum->b, shell.phi[a], gp->x.count);
            }
        }
        set_norms(errors, squares, count, sum->absolute_sum, sum->leaf_norms + l * APO_NORMS);
    }
    return APO_OK;
}

double apo_mean_error_from(const apo_error_bounds *errors, const double *residual,
                           double entry_error) {
    const size_t n = errors->gp->x.count;
    if (n == 0) return 0.0;
    return apo_min(UPWARD * (apo_norm_above(residual, n) + sqrt((double)n) * entry_error) /
                       sqrt(errors->least_eigenvalue),
                   INFINITY);
}

double apo_largest_deviation(const apo_gp *gp) {
    double largest = 0.0;
    for (size_t i = 0; i < gp->x.count; i++) {
        largest = apo_max(largest, fabs(gp->y[i] - gp->mean));
    }
    return largest;
}
