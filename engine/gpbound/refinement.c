/* One step of iterative refinement of the mean's weights, with the residual in long double. */
#include "gpbound/residual.h"

static long double extended_profile(const apo_gp *gp, size_t i, size_t k) {
    const apo_kernel *kernel = &gp->kernel;
    const apo_kernel_kind kind = kernel->nodes[0].kind;
    long double s = 0.0L;
    for (size_t j = 0; j < kernel->input_count; j++) {
        const double *column = gp->span.columns[kernel->inputs[j].column];
        const long double difference = kernel->inputs[j].categorical
                                           ? column[i] != column[k]
                                           : (long double)column[i] - column[k];
        const long double scaled = difference / kernel->parameters[1 + j];
        s += scaled * scaled;
    }
    if (kind == APO_SQUARED_EXPONENTIAL) return expl(-0.5L * s);
    const long double alpha = apo_leaf_alpha(kernel, kernel->nodes);
    if (kind == APO_RATIONAL_QUADRATIC) return expl(-alpha * log1pl(0.5L * s / alpha));
    const long double t = sqrtl((2 * kind + 1) * s);
    return (1.0L + (kind >= APO_MATERN32 ? t : 0.0L) +
            (kind == APO_MATERN52 ? t * t / 3.0L : 0.0L)) *
           expl(-t);
}

static apo_status extended_residual(const apo_error_bounds *errors, apo_arena *scratch,
                                    double *residual) {
    const apo_gp *gp = errors->gp;
    const double *b = errors->plain.sum.b;
    long double *sums = apo_take(scratch, gp->x.count, sizeof *sums);
    APO_TRY(apo_arena_status(scratch));
    for (size_t i = 0; i < gp->x.count; i++) {
        APO_TRY(apo_check_cancelled(scratch->context));
        sums[i] = (long double)gp->y[i] - gp->mean -
                  (1.0L + (long double)gp->noise[i] / errors->variance) * b[i];
        for (size_t k = 0; k < i; k++) {
            const long double entry = extended_profile(gp, i, k);
            sums[i] -= entry * b[k];
            sums[k] -= entry * b[i];
        }
    }
    for (size_t i = 0; i < gp->x.count; i++) {
        residual[i] = (double)sums[i];
    }
    return APO_OK;
}

apo_status apo_refine_mean(apo_error_bounds *errors, apo_arena *scratch) {
    const apo_gp *gp = errors->gp;
    const size_t n = gp->x.count, padded = apo_padded(n);
    const apo_expansion *plain = &errors->plain.sum;
    double *residual = apo_take_doubles(scratch, padded),
           *product = apo_take_doubles(scratch, padded);
    apo_expansion correction = {.b = apo_take_doubles(scratch, padded)};
    apo_mean_weights refined = {.sum.b = apo_take_doubles(&((apo_gp *)gp)->arena, padded)};
    APO_TRY(apo_arena_status(&gp->arena));
    APO_TRY(extended_residual(errors, scratch, residual));
    gp->loops->times(gp->inverse, n, residual, product);
    gp->loops->transposed_times(gp->inverse, n, product, correction.b);
    for (size_t i = 0; i < n; i++) {
        correction.b[i] *= errors->variance;
        refined.sum.b[i] = plain->b[i] + correction.b[i];
    }
    APO_TRY(apo_measure_expansion(errors, scratch, &correction, product));
    const double first_size = apo_norm_above(residual, n);
    for (size_t i = 0; i < n; i++) {
        residual[i] -= product[i];
    }
    APO_TRY(apo_measure_expansion(errors, scratch, &refined.sum, product));
    const double extended = 2.0 * (double)(LDBL_EPSILON / DBL_EPSILON) * apo_row_error(errors) *
                            (plain->absolute_sum + apo_largest_deviation(gp));
    const double rounded_weights = DBL_EPSILON * refined.sum.absolute_sum;
    refined.margin =
        rounded_weights +
        apo_mean_error_from(errors, residual,
                            extended + apo_row_error(errors) * correction.absolute_sum +
                                DBL_EPSILON * first_size);
    refined.rounding = rounded_weights;
    refined.refinement_shift = rounded_weights + correction.norms[0];
    errors->refined = refined;
    return APO_OK;
}
