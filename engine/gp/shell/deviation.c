/* Three bounds on the posterior deviation over a box. docs/certificates.md derives them. */
#include "gp/shell/workshop.h"
#include <string.h>

/* The second-order bound costs about three times the first, so it must be this much closer. */
static const double SECOND_ORDER_WINS = 0.9;

/* Rounding may take this share of the remainder before the costlier projection is used. */
static const double ROUNDING_SHARE = 0.1;

/* The variance left of the linear part of the features. Returns its mean over the box's corners. */
static double first_order(const apo_workshop *shop, apo_polynomial *p) {
    const size_t width = p->dim + 1;
    const double *gram = shop->gram, *radius = shop->frame->radius.at;
    const apo_workshop *end = shop->parts + shop->part_count;
    double prior = apo_middle(shop->rest.prior);
    for (const apo_workshop *part = shop->parts; part < end; part++) {
        prior += part->share * part->remainders.phi[0];
    }
    apo_polynomial_clear(p, prior - gram[0]);
    double typical = p->constant;
    for (size_t j = 0; j < p->dim; j++) {
        double *row = apo_square_row(p, j);
        p->linear[j] = -2.0 * gram[1 + j];
        for (size_t k = 0; k < p->dim; k++) {
            row[k] = -gram[(1 + j) * width + 1 + k];
        }
        for (const apo_workshop *part = shop->parts; part < end; part++) {
            row[j] -= 2.0 * part->share * part->remainders.phi[1] * part->metric.at[j];
        }
        typical += row[j] * radius[j] * radius[j];
    }
    p->size = shop->polynomials->extent(p, radius);
    return shop->frame->ball > 0.0 ? p->constant : typical;
}

/* Any weights w give variance <= k(x, x) - 2 w . k(x) + w' K w. These are the best ones for the
 * centre.
 */
static double with_fixed_weights(apo_workshop *shop, apo_projection projection,
                                 apo_polynomial *upper) {
    const apo_audit *audit = shop->audit;
    if (!projection.has_weights) apo_solve_weights(shop, 1);
    const apo_kernel_sum sum = {
        .b = shop->weights,
        .absolute_sum = 1.001 * audit->loops->absolute_sum(&shop->shell, shop->weights),
        .norms = {apo_up(sqrt(apo_max(projection.weight_norm, 0.0))), INFINITY, INFINITY}};
    apo_mean_bound below = {.polynomial = *upper, .try_terms = true};
    apo_bound_kernel_sum(shop, &sum, 1.0, &below);
    *upper = below.polynomial;
    const size_t rows = 1 + upper->dim + (upper->cubic ? apo_pair(upper->dim, 0) : 0);
    for (size_t i = 0; i < rows * upper->stride; i++) {
        upper->linear[i] *= -2.0;
    }
    upper->size *= 2.0;
    upper->constant = apo_up(apo_up(shop->prior + projection.weight_norm) - 2.0 * upper->constant);
    return 2.0 * below.loss;
}

/* Turns rows [j, k][l] that are symmetric in j and k only into a symmetric array. */
static void symmetrize(apo_polynomial *p) {
    for (size_t j = 0; j < p->dim; j++) {
        for (size_t k = 0; k <= j; k++) {
            double *row = apo_cube_row(p, j, k);
            for (size_t l = 0; l <= k; l++) {
                double *second = &apo_cube_row(p, j, l)[k], *third = &apo_cube_row(p, k, l)[j];
                row[l] = *second = *third = (row[l] + *second + *third) * (1.0 / 3.0);
            }
        }
    }
}

/* Adds what the quadratic part of the features changes, under the weights w(z) that are best for
 * their linear part: 2 u phi' + (q^2 + q |z|^2) phi'' - 2 sum_i w_i(z) (phi'_i u + phi''_i p_i^2 /
 * 2). */
static void add_second_order(apo_workshop *part, apo_polynomial *p) {
    const apo_shell_loops *loops = part->audit->loops;
    const apo_shell *shell = &part->shell;
    const size_t dim = p->dim, width = dim + 1;
    const apo_columns weights = {part->weights, width};
    const double share = part->share, *phi = part->remainders.phi;
    double *first = apo_workshop_column(part, part->offsets, 1), radial[APO_MAX_VARIABLES + 1];
    for (size_t j = 0; j < dim; j++) {
        if (part->metric.at[j] == 0.0) continue;
        loops->product(shell, -4.0 * share, shell->phi[2], apo_workshop_column(part, first, j),
                       part->vectors[0]);
        loops->gram(shell, (apo_columns){first, j + 1}, weights, part->vectors[0], part->other_gram,
                    width);
        for (size_t k = 0; k <= j; k++) {
            const double *moments = part->other_gram + k * width;
            double *row = apo_cube_row(p, j, k);
            apo_square_row(p, k)[j] = apo_square_row(p, j)[k] += moments[0];
            for (size_t l = 0; l < dim; l++) {
                row[l] += moments[1 + l];
            }
        }
    }
    loops->product(shell, -2.0 * share, shell->phi[1], part->offsets, part->vectors[0]);
    loops->gram(shell, (apo_columns){part->offsets, 1}, weights, part->vectors[0], radial, width);
    p->constant += 2.0 * share * shell->q * shell->q * phi[2];
    apo_add_radial(part, radial[0] + 2.0 * share * phi[1] + share * shell->q * phi[2], radial + 1,
                   p);
}

static void raise_to_second_order(apo_workshop *shop, apo_polynomial *p) {
    memset(p->cube, 0, apo_pair(p->dim, 0) * p->stride * sizeof(double));
    for (size_t l = 0; l < shop->part_count; l++) {
        add_second_order(&shop->parts[l], p);
    }
    symmetrize(p);
    p->cubic = true;
    p->size = shop->polynomials->extent(p, shop->frame->radius.at);
}

static void bound_from_above(apo_workshop *shop, apo_projection projection, double typical,
                             apo_sd_bound *bound) {
    const size_t dim = bound->upper.dim, width = dim + 1;
    const apo_remainders *remainders = &shop->remainders;
    const double first = remainders->degree[1], sd = sqrt(typical);
    double chords = 0.0;
    bool has_cusp = false;
    for (const apo_workshop *part = shop->parts; part < shop->parts + shop->part_count; part++) {
        chords += 2.0 * part->share * part->shell.q * part->shell.q * part->remainders.phi[2];
        has_cusp |= part->shell.kind == APO_MATERN12;
    }
    double unexplained = first * first; /* what fixed weights leave beyond the least variance */
    for (size_t j = 0; j < dim; j++) {
        unexplained += shop->gram[(1 + j) * width + 1 + j] * shop->frame->radius.at[j] *
                       shop->frame->radius.at[j];
    }
    const double fixed = sqrt(typical + unexplained + remainders->degree[3]) - sd;
    const double second = remainders->degree[2] + sqrt(typical + chords) - sd;
    const bool on_ball = shop->frame->ball > 0.0;
    if (!on_ball && (has_cusp || fixed < apo_min(second / SECOND_ORDER_WINS, first))) {
        const double loss = with_fixed_weights(shop, projection, &bound->upper);
        bound->upper_remainder = 0.0;
        bound->loss = sqrt(typical + unexplained + apo_max(loss, 0.0)) - sd;
    } else if (on_ball || second < SECOND_ORDER_WINS * first) {
        if (!projection.has_weights) apo_solve_weights(shop, width);
        raise_to_second_order(shop, &bound->upper);
        bound->upper_remainder = remainders->degree[2] + shop->displacement;
        bound->loss = second;
    }
}

/* The covariances of the linear part of the features with the observations. */
static void fill_covariances(apo_workshop *shop, size_t width) {
    const apo_shell_loops *loops = shop->audit->loops;
    const size_t count = shop->shell.count;
    const bool is_sum = shop->parts != shop;
    if (is_sum) {
        memset(shop->covariances, 0, width * shop->shell.stride * sizeof(double));
        memcpy(shop->covariances, shop->rest.covariances, count * sizeof(double));
    }
    for (apo_workshop *part = shop->parts; part < shop->parts + shop->part_count; part++) {
        apo_place_shell(part, false);
        for (size_t c = 0; c < width; c++) {
            if (is_sum && c > 0 && part->metric.at[c - 1] == 0.0) continue;
            double *column = apo_workshop_column(shop, shop->covariances, c);
            loops->product(&part->shell, (c == 0 ? 1.0 : 2.0) * part->share, part->shell.phi[c > 0],
                           apo_workshop_column(part, part->offsets, c),
                           is_sum ? shop->vectors[0] : column);
            for (size_t i = 0; is_sum && i < count; i++) {
                column[i] += shop->vectors[0][i];
            }
        }
    }
}

void apo_bound_sd(apo_workshop *shop, bool wants_upper, apo_sd_bound *bound) {
    const apo_frozen *rest = &shop->rest;
    const size_t width = bound->first.dim + 1;
    fill_covariances(shop, width);
    /* phi + |p| |phi'| <= phi + S |phi'| <= 1, as phi is convex; and the shares add up to at
     * most 1. */
    const double largest = 1.0 + rest->largest, remainder = shop->remainders.degree[1];
    const double entry_error = 2.0 * shop->audit->entry_error * largest + rest->entry_error;
    apo_projection projection = apo_project(shop, width, largest, entry_error);
    double typical = apo_max(first_order(shop, &bound->first), 1e-30);
    if (!(projection.error < ROUNDING_SHARE * remainder * (2.0 * sqrt(typical) + remainder))) {
        apo_sharpen_projection(shop, width, largest, entry_error, &projection);
        typical = apo_max(first_order(shop, &bound->first), 1e-30);
    }
    bound->error = projection.error + 8.0 * entry_error + apo_rounding(&bound->first) +
                   (rest->prior.hi - rest->prior.lo) + entry_error * rest->prior.hi;
    bound->greatest = apo_root_above(shop->prior);
    bound->loss = bound->remainder = bound->upper_remainder = remainder + shop->displacement;
    if (!isfinite(bound->error + bound->first.constant)) {
        /* The sums below would turn a NaN into minus infinity. The prior is all that is known. */
        apo_polynomial_clear(&bound->upper, shop->prior);
        return;
    }
    apo_polynomial_clear(&bound->upper, 2.0 * bound->error - projection.error);
    shop->polynomials->add(&bound->upper, 1.0, &bound->first, NULL);
    if (wants_upper) bound_from_above(shop, projection, typical, bound);
}
