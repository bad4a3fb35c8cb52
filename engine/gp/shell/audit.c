#include "gp/shell/audit.h"
#include "gp/shell/measure.h"

/* With less noise than this, the least eigenvalue is worth finding from W. */
static const double LITTLE_NOISE = 1e-10;

static bool has_shells(const apo_kernel *kernel) {
    return kernel->node_count == 1 && apo_has_shells(kernel->nodes[0].kind);
}

static void find_scales(apo_audit *audit) {
    const apo_gp *gp = audit->gp;
    double largest_prior = 0.0, largest_noise = 0.0, least_noise = INFINITY;
    for (size_t i = 0; i < gp->x.count; i++) {
        apo_interval box[APO_MAX_DIM];
        apo_observed_box(gp, i, box);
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
    /* Without observations nothing says that the leaves' variances are within the audit's. */
    if (audit->has_shells || n > 0) audit->summands = apo_summands_of(lasting, &gp->kernel);
    if (!audit->has_shells)
        audit->plain.sum.leaf_norms =
            apo_take_doubles(lasting, audit->summands.leaf_count * APO_NORMS);
    APO_TRY(apo_arena_status(lasting));
    find_scales(audit);
    if (audit->least_eigenvalue < LITTLE_NOISE) {
        APO_TRY(apo_make_matrices(audit, scratch));
        const double from_inverse =
            (1.0 - audit->misfit) / (UPWARD * audit->inverse_norm * audit->inverse_norm);
        audit->least_eigenvalue = apo_max(from_inverse, audit->least_eigenvalue);
    }
    double *residual = apo_take_doubles(scratch, n), *b = audit->plain.sum.b;
    APO_TRY(apo_arena_status(scratch));
    for (size_t i = 0; i < n; i++) {
        b[i] = gp->alpha[i] * audit->variance;
    }
    APO_TRY(apo_measure_sum(audit, scratch, &audit->plain.sum, residual));
    if (!audit->has_shells) APO_TRY(apo_measure_leaves(audit, scratch, &audit->plain.sum));
    for (size_t i = 0; i < n; i++) {
        residual[i] = gp->y[i] - gp->mean - residual[i];
    }
    audit->plain.margin = apo_margin_of(audit, residual,
                                        apo_row_error(audit) * audit->plain.sum.absolute_sum +
                                            DBL_EPSILON * apo_largest_deviation(gp));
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
    return gp->audit->has_matrices ? APO_OK : extend_audit(apo_make_matrices, gp->audit);
}

apo_status apo_audit_refine(const apo_gp *gp) {
    return gp->audit->refined.sum.b ? APO_OK : extend_audit(apo_refine_mean, gp->audit);
}
