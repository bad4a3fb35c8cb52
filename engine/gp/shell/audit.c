#include "gp/shell/audit.h"
#include "base/factor.h"
#include "kernel/range.h"
#include <string.h>

/* Keeps the derivatives of the rougher profiles finite, and moves no value by 1e-29. */
static const double NEARLY_ZERO = 1e-60;

/* With less noise than this, the least eigenvalue is worth finding from W. */
static const double LITTLE_NOISE = 1e-10;

/* Covers the rounding of a norm, or of a formula for a margin. */
static const double UPWARD = 1.0 + 1e-9;

static bool has_shells(const apo_kernel *kernel) {
    return kernel->node_count == 1 && apo_has_shells(kernel->nodes[0].kind);
}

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

static void point_box(const double *point, size_t dim, apo_interval *box) {
    for (size_t j = 0; j < dim; j++) {
        box[j] = apo_point(point[j]);
    }
}

static void place_on_observation(const apo_audit *audit, const apo_shell *shell, size_t i) {
    for (size_t j = 0; j < shell->input_count; j++) {
        shell->inputs[j].centre = shell->inputs[j].data[i];
    }
    audit->loops->place(shell, false);
}

/* Leaves row i of K, without noise, in shell->phi[0]. */
static void covariance_row(apo_audit *audit, const apo_shell *shell, size_t i) {
    const apo_gp *gp = audit->gp;
    const double *point = apo_row(gp->x, i);
    if (audit->has_shells) {
        place_on_observation(audit, shell, i);
        return;
    }
    apo_interval own[APO_MAX_DIM], other[APO_MAX_DIM];
    point_box(point, gp->x.dim, own);
    for (size_t k = 0; k < gp->x.count; k++) {
        point_box(apo_row(gp->x, k), gp->x.dim, other);
        const apo_interval entry =
            apo_divided(apo_kernel_range(&gp->kernel, own, other), apo_point(audit->variance));
        shell->phi[0][k] = apo_middle(entry);
        audit->entry_error = apo_max(audit->entry_error, apo_reach(entry, shell->phi[0][k]));
    }
}

static double norm_of(const double *values, size_t count) {
    return UPWARD * sqrt(apo_dot(values, values, count) + DBL_MIN);
}

/* The error of an entry of K times a vector, for each unit of that vector's absolute sum. */
static double row_error(const apo_audit *audit) {
    return apo_sum_error(audit->gp) * audit->largest + audit->entry_error;
}

/* From the first `count` of their squares, as computed. */
static void set_norms(const apo_audit *audit, const double *squares, size_t count,
                      double absolute_sum, double *norms) {
    /* Two nested sums, of derivatives that are at most 25/12. */
    const double error = 5.0 * row_error(audit) * absolute_sum * absolute_sum + DBL_MIN;
    for (size_t a = 0; a < APO_NORMS; a++) {
        const double norm = UPWARD * sqrt(fabs(squares[a]) + error); /* NaN after an overflow */
        norms[a] = a < count && !isnan(norm) ? norm : INFINITY;
    }
}

/* Completes `sum` from its weights, and writes K b. */
static apo_status measure(apo_audit *audit, apo_arena *scratch, apo_kernel_sum *sum,
                          double *product) {
    const apo_gp *gp = audit->gp;
    const apo_shell shell = apo_shell_in(scratch, gp, apo_only_leaf(audit));
    APO_TRY(apo_arena_status(scratch));
    const size_t count = audit->has_shells ? apo_norm_count(shell.kind) : 1;
    double squares[APO_NORMS] = {0};
    for (size_t i = 0; i < gp->x.count; i++) {
        APO_TRY(apo_check_cancelled(scratch->context));
        covariance_row(audit, &shell, i);
        for (size_t a = count; a-- > 0;) {
            product[i] = gp->loops->dot(sum->b, shell.phi[a], gp->x.count);
            squares[a] += sum->b[i] * product[i];
        }
        product[i] += gp->noise[i] / audit->variance * sum->b[i];
    }
    sum->absolute_sum = UPWARD * audit->loops->absolute_sum(&shell, sum->b);
    set_norms(audit, squares, count, sum->absolute_sum, sum->norms);
    return APO_OK;
}

static apo_status measure_leaves(const apo_audit *audit, apo_arena *scratch, apo_kernel_sum *sum) {
    const apo_gp *gp = audit->gp;
    for (size_t l = 0; l < audit->summands.leaf_count; l++) {
        const apo_shell shell = apo_shell_in(scratch, gp, audit->summands.leaves[l]);
        APO_TRY(apo_arena_status(scratch));
        const size_t count = apo_norm_count(shell.kind);
        double squares[APO_NORMS] = {0};
        for (size_t i = 0; i < gp->x.count; i++) {
            APO_TRY(apo_check_cancelled(scratch->context));
            place_on_observation(audit, &shell, i);
            for (size_t a = 0; a < count; a++) {
                squares[a] += sum->b[i] * gp->loops->dot(sum->b, shell.phi[a], gp->x.count);
            }
        }
        set_norms(audit, squares, count, sum->absolute_sum, sum->leaf_norms + l * APO_NORMS);
    }
    return APO_OK;
}

/* For r = y - mean - K b, the exact mean is off by k' K^-1 r, at most |r| sqrt(k(x, x) / lambda).
 */
static double margin_of(const apo_audit *audit, const double *residual, double entry_error) {
    const size_t n = audit->gp->x.count;
    if (n == 0) return 0.0;
    return apo_min(UPWARD * (norm_of(residual, n) + sqrt((double)n) * entry_error) /
                       sqrt(audit->least_eigenvalue),
                   INFINITY);
}

static double largest_deviation(const apo_gp *gp) {
    double largest = 0.0;
    for (size_t i = 0; i < gp->x.count; i++) {
        largest = apo_max(largest, fabs(gp->y[i] - gp->mean));
    }
    return largest;
}

static void pack(apo_audit *audit, apo_panels *panels, apo_matrix source, bool transposed) {
    const size_t n = panels->size = source.rows,
                 height = panels->height = audit->loops->panel_height;
    const size_t rows = n + height;
    double *next = panels->values =
        apo_take_doubles(&((apo_gp *)audit->gp)->arena,
                         panels->shape == APO_FULL ? rows * n : rows * (rows + height) / 2);
    for (size_t row = 0; next && row < n; row += height) {
        for (size_t j = apo_panel_first(panels, row); j < apo_panel_end(panels, row);
             j++, next += height) {
            for (size_t i = row; i < apo_least(row + height, n); i++) {
                next[i - row] = transposed ? apo_column(source, i)[j] : apo_column(source, j)[i];
            }
        }
    }
}

/* The computed W K W' is within 3 row_error |W| 1 1' |W|' of the exact one, entry by entry. */
static apo_status measure_misfit(apo_audit *audit, apo_matrix inverse, apo_matrix covariance,
                                 double *row_sums) {
    const size_t n = inverse.rows;
    apo_context *context = audit->gp->arena.context;
    APO_TRY(apo_triangle_times(context, APO_FROM_LEFT, 1.0, inverse, covariance));
    APO_TRY(apo_triangle_times(context, APO_FROM_RIGHT | APO_TRANSPOSED, 1.0, inverse, covariance));
    for (size_t j = 0; j < n; j++) {
        apo_column(covariance, j)[j] -= 1.0;
        for (size_t i = j; i < n; i++) {
            row_sums[i] += fabs(apo_column(inverse, j)[i]);
        }
    }
    const double spread = norm_of(row_sums, n);
    audit->inverse_norm = norm_of(inverse.values, n * n) * (1.0 + 1e-6);
    audit->misfit = apo_min(norm_of(covariance.values, n * n) * (1.0 + 1e-6) +
                                3.0 * row_error(audit) * spread * spread,
                            INFINITY);
    return APO_OK;
}

static apo_status make_matrices(apo_audit *audit, apo_arena *scratch) {
    const apo_gp *gp = audit->gp;
    const size_t n = gp->x.count;
    const apo_shell shell = apo_shell_in(scratch, gp, apo_only_leaf(audit));
    const apo_matrix inverse = {apo_take_doubles(scratch, n * n), n, n, n};
    const apo_matrix covariance = {apo_take_doubles(scratch, n * n), n, n, n};
    double *row_sums = apo_take_doubles(scratch, n);
    APO_TRY(apo_arena_status(scratch));
    for (size_t i = 0; i < n; i++) {
        APO_TRY(apo_check_cancelled(scratch->context));
        covariance_row(audit, &shell, i);
        memcpy(apo_column(covariance, i), shell.phi[0], n * sizeof(double));
        apo_column(covariance, i)[i] += gp->noise[i] / audit->variance;
        for (size_t j = 0; j <= i; j++) {
            apo_column(inverse, j)[i] = audit->sd * gp->inverse[apo_packed_row(i) + j];
        }
    }
    audit->inverse.shape = APO_LOWER;
    audit->transposed.shape = APO_UPPER;
    audit->covariance.shape = APO_FULL;
    pack(audit, &audit->inverse, inverse, false);
    pack(audit, &audit->transposed, inverse, true);
    pack(audit, &audit->covariance, covariance, false);
    APO_TRY(apo_arena_status(&gp->arena));
    APO_TRY(measure_misfit(audit, inverse, covariance, row_sums));
    audit->has_matrices = true;
    return APO_OK;
}

static void find_scales(apo_audit *audit) {
    const apo_gp *gp = audit->gp;
    double largest_prior = 0.0, largest_noise = 0.0, least_noise = INFINITY;
    for (size_t i = 0; i < gp->x.count; i++) {
        apo_interval box[APO_MAX_DIM];
        point_box(apo_row(gp->x, i), gp->x.dim, box);
        if (i == 0 || !gp->stationary)
            largest_prior = apo_max(largest_prior, apo_kernel_range(&gp->kernel, box, NULL).hi);
        largest_noise = apo_max(largest_noise, gp->noise[i]);
        least_noise = apo_min(least_noise, gp->noise[i]);
    }
    audit->variance =
        audit->has_shells || largest_prior == 0.0 ? gp->kernel.parameters[0] : largest_prior;
    audit->sd = sqrt(audit->variance);
    audit->largest = UPWARD * (1.0 + largest_noise / audit->variance);
    audit->least_eigenvalue = audit->least_noise = least_noise / audit->variance / UPWARD;
    /* s has a relative error of (inputs + 8) / 2 epsilons, s |phi'| is below 1/2, and the root, the
     * exponential and the polynomial add a few more. */
    const size_t leaves = audit->summands.leaf_count;
    size_t inputs = 0;
    for (size_t l = 0; l < leaves; l++) {
        inputs = apo_most(inputs, audit->summands.leaves[l]->input_count);
    }
    audit->entry_error = leaves > 0 ? (0.25 * (double)inputs + 8.0) * DBL_EPSILON : 0.0;
    /* Adding up the leaves rounds once more for each. */
    if (!audit->has_shells) audit->entry_error += 2.0 * (double)leaves * DBL_EPSILON;
}

static apo_status make_audit(apo_audit *audit, apo_arena *scratch) {
    const apo_gp *gp = audit->gp;
    const size_t n = gp->x.count;
    apo_arena *lasting = &((apo_gp *)gp)->arena;
    /* Without observations nothing says that the leaves' variances add up to at most the audit's.
     */
    if (audit->has_shells || n > 0) audit->summands = apo_summands_of(lasting, &gp->kernel);
    if (!audit->has_shells)
        audit->plain.sum.leaf_norms =
            apo_take_doubles(lasting, audit->summands.leaf_count * APO_NORMS);
    APO_TRY(apo_arena_status(lasting));
    find_scales(audit);
    if (audit->least_eigenvalue < LITTLE_NOISE) {
        APO_TRY(make_matrices(audit, scratch));
        const double from_inverse =
            (1.0 - audit->misfit) / (UPWARD * audit->inverse_norm * audit->inverse_norm);
        audit->least_eigenvalue = apo_max(from_inverse, audit->least_eigenvalue);
    }
    double *residual = apo_take_doubles(scratch, n), *b = audit->plain.sum.b;
    APO_TRY(apo_arena_status(scratch));
    for (size_t i = 0; i < n; i++) {
        b[i] = gp->alpha[i] * audit->variance;
    }
    APO_TRY(measure(audit, scratch, &audit->plain.sum, residual));
    if (!audit->has_shells) APO_TRY(measure_leaves(audit, scratch, &audit->plain.sum));
    for (size_t i = 0; i < n; i++) {
        residual[i] = gp->y[i] - gp->mean - residual[i];
    }
    audit->plain.margin = margin_of(audit, residual,
                                    row_error(audit) * audit->plain.sum.absolute_sum +
                                        DBL_EPSILON * largest_deviation(gp));
    return APO_OK;
}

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
    const long double t = sqrtl((2 * kind + 1) * s);
    return (1.0L + (kind >= APO_MATERN32 ? t : 0.0L) +
            (kind == APO_MATERN52 ? t * t / 3.0L : 0.0L)) *
           expl(-t);
}

static apo_status extended_residual(const apo_audit *audit, apo_arena *scratch, double *residual) {
    const apo_gp *gp = audit->gp;
    const double *b = audit->plain.sum.b;
    long double *sums = apo_take(scratch, gp->x.count, sizeof *sums);
    APO_TRY(apo_arena_status(scratch));
    for (size_t i = 0; i < gp->x.count; i++) {
        APO_TRY(apo_check_cancelled(scratch->context));
        sums[i] = (long double)gp->y[i] - gp->mean -
                  (1.0L + (long double)gp->noise[i] / audit->variance) * b[i];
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

static apo_status refine(apo_audit *audit, apo_arena *scratch) {
    const apo_gp *gp = audit->gp;
    const size_t n = gp->x.count, padded = apo_padded(n);
    const apo_kernel_sum *plain = &audit->plain.sum;
    double *residual = apo_take_doubles(scratch, padded),
           *product = apo_take_doubles(scratch, padded);
    apo_kernel_sum correction = {.b = apo_take_doubles(scratch, padded)};
    apo_audited_mean refined = {.sum.b = apo_take_doubles(&((apo_gp *)gp)->arena, padded)};
    APO_TRY(apo_arena_status(&gp->arena));
    APO_TRY(extended_residual(audit, scratch, residual));
    gp->loops->times(gp->inverse, n, residual, product);
    gp->loops->transposed_times(gp->inverse, n, product, correction.b);
    for (size_t i = 0; i < n; i++) {
        correction.b[i] *= audit->variance;
        refined.sum.b[i] = plain->b[i] + correction.b[i];
    }
    APO_TRY(measure(audit, scratch, &correction, product));
    const double first_size = norm_of(residual, n);
    for (size_t i = 0; i < n; i++) {
        residual[i] -= product[i];
    }
    APO_TRY(measure(audit, scratch, &refined.sum, product));
    const double extended = 2.0 * (double)(LDBL_EPSILON / DBL_EPSILON) * row_error(audit) *
                            (plain->absolute_sum + largest_deviation(gp));
    const double rounded_weights = DBL_EPSILON * refined.sum.absolute_sum;
    refined.margin =
        rounded_weights +
        margin_of(audit, residual,
                  extended + row_error(audit) * correction.absolute_sum + DBL_EPSILON * first_size);
    refined.rounding = rounded_weights;
    refined.drift = rounded_weights + correction.norms[0];
    audit->refined = refined;
    return APO_OK;
}

/* A failure leaves the model usable, and the audit as it was. */
static apo_status extend_audit(apo_status (*step)(apo_audit *, apo_arena *), apo_audit *audit) {
    apo_gp *gp = (apo_gp *)audit->gp;
    apo_arena scratch = apo_arena_in(gp->arena.context);
    const apo_status status = gp->arena.failed ? APO_ENOMEM : step(audit, &scratch);
    apo_arena_free(&scratch);
    gp->arena.failed = false;
    return status;
}

apo_status apo_audit_of(const apo_gp *gp, const apo_audit **out) {
    apo_gp *owner = (apo_gp *)gp;
    if (!gp->audit) {
        apo_audit audit = {.gp = gp,
                           .loops = APO_PICK(gp->arena.context->isa, apo_shell_loops),
                           .has_shells = has_shells(&gp->kernel),
                           .plain.sum.b = apo_take_doubles(&owner->arena, apo_padded(gp->x.count))};
        apo_audit *kept = apo_take(&owner->arena, 1, sizeof *kept);
        APO_TRY(extend_audit(make_audit, &audit));
        *kept = audit;
        owner->audit = kept;
    }
    *out = gp->audit;
    return APO_OK;
}

apo_status apo_audit_matrices(const apo_gp *gp) {
    return gp->audit->has_matrices ? APO_OK : extend_audit(make_matrices, gp->audit);
}

apo_status apo_audit_refine(const apo_gp *gp) {
    return gp->audit->refined.sum.b ? APO_OK : extend_audit(refine, gp->audit);
}
