/* Three bounds on the posterior deviation over a box. docs/certificates.md derives them. */
#include "gpbound/workspace.h"
#include <string.h>

/* The second-order bound costs about three times the first, so it must be this much closer. */
static const double SECOND_ORDER_WINS = 0.9;

/* Rounding may take this share of the remainder before the costlier projection is used. */
static const double ROUNDING_SHARE = 0.1;

/* The variance left of the linear part of the features. Returns its typical value. */
static double first_order(const apo_workspace *work, apo_polynomial *p) {
    apo_linear_prior(work, p);
    apo_add_gram(-1.0, work->gram, p);
    p->size = work->polynomials->extent(p, work->frame->radius.at);
    return apo_typical_variance(work, p);
}

/* Any weights w give variance <= k(x, x) - 2 w . k(x) + w' K w. These are the best ones for the
 * centre. Returns what the bound on w . k(x) loses of the variance. */
static double with_fixed_weights(apo_workspace *work, apo_projection projection,
                                 apo_polynomial *upper) {
    if (!projection.has_weights) apo_solve_weights(work, 1);
    const double weight_norm = work->gram[0] + projection.weight_error;
    const apo_expansion sum = {
        .b = work->weights,
        .absolute_sum = 1.001 * apo_weight_sum(work, 1),
        .norms = {apo_up(sqrt(apo_max(weight_norm, 0.0))), INFINITY, INFINITY}};
    apo_mean_bound below = {.polynomial = *upper, .try_terms = true};
    apo_bound_expansion(work, &sum, 1.0, &below);
    *upper = below.polynomial;
    work->polynomials->scale(upper, -2.0);
    upper->constant = apo_up(apo_up(work->prior + weight_norm) + upper->constant);
    return 2.0 * below.loss;
}

static void keep_weights(apo_workspace *work, apo_projection projection, apo_weights *kept) {
    const size_t width = kept->norm.dim + 1;
    if (!projection.has_weights) apo_solve_weights(work, width);
    memcpy(kept->columns, work->weights, width * work->shell.stride * sizeof(double));
    kept->absolute_sum = 1.001 * apo_weight_sum(work, width);
    apo_polynomial_clear(&kept->norm, 0.0);
    apo_add_gram(1.0, work->gram, &kept->norm);
    kept->norm.constant = apo_up(kept->norm.constant + projection.weight_error);
    kept->norm.size = work->polynomials->extent(&kept->norm, work->frame->radius.at);
}

/* Takes whichever upper bound promises to be closest. False if that is the one of first order. */
static bool bound_more_closely(apo_workspace *work, apo_projection projection, double typical,
                               apo_weights *kept, apo_sd_bound *bound) {
    const size_t dim = bound->upper.dim, width = dim + 1;
    const apo_remainders *remainders = &work->remainders;
    const double first = remainders->degree[1], sd = sqrt(typical);
    bool has_cusp = false;
    for (const apo_workspace *part = work->parts; part < work->parts + work->part_count; part++) {
        has_cusp |= part->shell.kind == APO_MATERN12;
    }
    double unexplained = first * first; /* what fixed weights leave beyond the least variance */
    for (size_t j = 0; j < dim; j++) {
        unexplained += work->gram[(1 + j) * width + 1 + j] * work->frame->radius.at[j] *
                       work->frame->radius.at[j];
    }
    const double fixed = sqrt(typical + unexplained + remainders->degree[3]) - sd;
    const double second = apo_second_order_loss(work, typical);
    const bool on_ball = work->frame->ball > 0.0;
    if (!on_ball && (has_cusp || fixed < apo_min(second / SECOND_ORDER_WINS, first))) {
        const double loss = with_fixed_weights(work, projection, &bound->upper);
        bound->loss = sqrt(typical + unexplained + apo_max(loss, 0.0)) - sd;
        return true;
    }
    if (!on_ball && !(second < SECOND_ORDER_WINS * first)) return false;
    keep_weights(work, projection, kept);
    apo_bound_to_second_order(work, kept, (apo_offsets){0}.at, bound);
    return true;
}

/* The covariances of the linear part of the features with the observations. */
static void fill_covariances(apo_workspace *work, size_t width) {
    const apo_shell_loops *loops = work->errors->loops;
    const size_t count = work->shell.count;
    const bool is_sum = work->parts != work;
    const apo_rest *rest = &work->rest;
    if (is_sum) memset(work->covariances, 0, width * work->shell.stride * sizeof(double));
    for (size_t c = 0; rest->root->observed && c <= rest->dim; c++) {
        memcpy(apo_workspace_column(work, work->covariances, c ? 1 + rest->variables[c - 1] : 0),
               apo_workspace_column(work, rest->root->observed, c), count * sizeof(double));
    }
    for (apo_workspace *part = work->parts; part < work->parts + work->part_count; part++) {
        apo_place_shell(part, false);
        for (size_t c = 0; c < width; c++) {
            if (is_sum && c > 0 && part->metric.at[c - 1] == 0.0) continue;
            double *column = apo_workspace_column(work, work->covariances, c);
            loops->product(&part->shell, (c == 0 ? 1.0 : 2.0) * part->share, part->shell.phi[c > 0],
                           apo_workspace_column(part, part->offsets, c),
                           is_sum ? work->vectors[0] : column);
            for (size_t i = 0; is_sum && i < count; i++) {
                column[i] += work->vectors[0][i];
            }
        }
    }
}

void apo_bound_sd(apo_workspace *work, apo_weights *kept, apo_sd_bound *bound) {
    const size_t width = bound->first.dim + 1;
    const apo_entry_errors entries = apo_entry_errors_of(work);
    const double remainder = work->remainders.degree[1];
    fill_covariances(work, width);
    apo_projection projection = apo_project(work, width, entries.largest, entries.entry);
    double typical = first_order(work, &bound->first);
    if (!(projection.error < ROUNDING_SHARE * remainder * (2.0 * sqrt(typical) + remainder))) {
        apo_sharpen_projection(work, width, entries.largest, entries.entry, &projection);
        typical = first_order(work, &bound->first);
    }
    bound->error = projection.error + entries.prior + apo_rounding(&bound->first);
    bound->greatest = apo_root_above(work->prior);
    bound->loss = bound->remainder = remainder + work->displacement;
    bound->weights = NULL;
    if (!isfinite(bound->error + bound->first.constant)) {
        /* The sums below would turn a NaN into minus infinity. The prior is all that is known. */
        apo_polynomial_clear(&bound->upper, work->prior);
        return;
    }
    if (kept && bound_more_closely(work, projection, typical, kept, bound)) return;
    apo_polynomial_clear(&bound->upper, 2.0 * bound->error - projection.error);
    work->polynomials->add(&bound->upper, 1.0, &bound->first, NULL);
    apo_absorb_remainder(work, bound->remainder, typical, &bound->upper);
}
