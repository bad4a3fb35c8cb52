/* Turns the bounds that are held into the ranges and polynomials that a relaxer asks for. */
#include "gp/shell/bounds.h"
#include "gp/shell/holder.h"
#include <string.h>

/* A tangent at a smaller deviation would be too steep to be of use. */
static const double LEAST_TANGENT = 1e-9;

static void add_held(const apo_holder *holder, apo_polynomial *sum, double weight,
                     const apo_polynomial *p, const apo_origin *origin) {
    if (origin->q == 0.0) {
        apo_add_constant(sum, apo_product_down(weight, p->constant));
        return;
    }
    double shift[APO_MAX_VARIABLES];
    apo_offset_from(holder, origin, NULL, shift);
    bool moved = false;
    for (size_t j = 0; j < p->dim; j++) {
        moved |= shift[j] != 0.0;
    }
    holder->shop.polynomials->add(sum, weight, p, moved ? shift : NULL);
}

static double value_at(const apo_holder *holder, const apo_polynomial *p, const apo_origin *origin,
                       const double *z) {
    double offset[APO_MAX_VARIABLES];
    apo_offset_from(holder, origin, z, offset);
    return holder->shop.polynomials->value(p, offset, NULL);
}

/* At most sign * p on the present box. Leaves that polynomial, in the present frame, in the
 * scratch. */
static double lowest(apo_holder *holder, double sign, const apo_polynomial *p,
                     const apo_origin *origin) {
    apo_polynomial *moved = &holder->scratch;
    apo_polynomial_clear(moved, 0.0);
    add_held(holder, moved, sign, p, origin);
    const double extent =
        origin->q > 0.0 ? holder->shop.polynomials->extent(moved, holder->shop.frame->radius.at)
                        : 0.0;
    return apo_sum_down(moved->constant, -apo_up(extent + apo_rounding(moved)));
}

/* Whether k(x, x) is known to be at most the audit's variance everywhere. */
static bool has_unit_prior(const apo_audit *audit) {
    return audit->gp->stationary && audit->summands.leaf_count > 0;
}

static apo_interval mean_range(apo_holder *holder, double *guess) {
    const apo_workshop *shop = &holder->shop;
    const apo_held_mean *held = holder->level->mean;
    const apo_interval constant = apo_point(shop->audit->gp->mean);
    const double most =
        has_unit_prior(shop->audit)
            ? 1.001 * (shop->mean->sum.norms[0] + shop->mean->margin + shop->mean->drift)
            : INFINITY;
    apo_interval range = {-most, most};
    *guess = constant.lo;
    for (unsigned side = 0; held && side < 2; side++) {
        const bool is_of_use = (holder->wanted[APO_MEAN] & APO_RANGE) || held->origin.q == 0.0;
        if (!is_of_use || !(holder->wanted[APO_MEAN] & (APO_BELOW << side))) continue;
        const double bound = lowest(holder, 1.0, &held->sides[side].polynomial, &held->origin);
        range = apo_meet(
            side == 0 ? (apo_interval){bound, INFINITY} : (apo_interval){-INFINITY, -bound}, range);
        *guess += (side == 0 ? 0.5 : -0.5) * value_at(holder, &held->sides[side].polynomial,
                                                      &held->origin, shop->frame->guess.at);
    }
    return apo_plus(constant, range);
}

/* A seminorm lies above its tangent: deviation >= constant + slopes . z, in units of the audit's
 * sd. */
static double sd_tangent(const apo_holder *holder, const double *z, double *slopes) {
    const apo_held_sd *held = holder->level->sd;
    const apo_sd_bound *bound = &held->bound;
    const size_t dim = bound->first.dim;
    double offset[APO_MAX_VARIABLES];
    apo_offset_from(holder, &held->origin, z, offset);
    const double variance = holder->shop.polynomials->value(&bound->first, offset, slopes);
    const double length = apo_up(sqrt(apo_max(apo_up(variance + 2.0 * bound->error), DBL_MIN)));
    double product = variance - 4.0 * bound->error;
    for (size_t j = 0; j < dim; j++) {
        if (z) product -= 0.5 * slopes[j] * z[j];
        slopes[j] *= 0.5 / length;
    }
    return apo_sum_down(apo_down(product / length), -bound->remainder);
}

/* At most constant + slopes . z on the present box. */
static double line_minimum(const apo_holder *holder, double constant, const double *slopes) {
    const apo_frame *frame = holder->shop.frame;
    double extent = 0.0;
    for (size_t j = 0; j < frame->dim; j++) {
        if (slopes[j] != 0.0) extent += fabs(slopes[j]) * frame->radius.at[j];
    }
    return apo_sum_down(constant, -extent * (1.0 + 1e-12));
}

/* At least the prior's deviation on the box. With a linear kernel that can be far above 1. */
static double greatest_sd(const apo_holder *holder) {
    if (has_unit_prior(holder->shop.audit)) return 1.0;
    return holder->level->sd ? holder->level->sd->bound.greatest : INFINITY;
}

/* The root of the upper bound's polynomial at z. */
static double upper_root(const apo_holder *holder, const double *z) {
    const apo_held_sd *held = holder->level->sd;
    return apo_max(sqrt(value_at(holder, &held->bound.upper, &held->origin, z)), LEAST_TANGENT);
}

static apo_interval sd_range(apo_holder *holder, double *guess) {
    const apo_held_sd *held = holder->level->sd;
    apo_interval range = {0.0, greatest_sd(holder)};
    *guess = 0.0;
    if (held && ((holder->wanted[APO_SD] & APO_RANGE) || held->origin.q == 0.0)) {
        const apo_sd_bound *bound = &held->bound;
        double slopes[APO_MAX_VARIABLES];
        const double above =
            apo_up(apo_up(sqrt(
                       apo_up(bound->error - lowest(holder, -1.0, &bound->first, &held->origin)))) +
                   bound->remainder);
        range = apo_meet(
            (apo_interval){line_minimum(holder, sd_tangent(holder, NULL, slopes), slopes), above},
            range);
        range.hi =
            apo_min(apo_up(sqrt(-lowest(holder, -1.0, &bound->upper, &held->origin))), range.hi);
        *guess = apo_min(upper_root(holder, holder->shop.frame->guess.at), range.hi);
    }
    *guess *= holder->shop.audit->sd;
    return apo_times(apo_widened(apo_point(holder->shop.audit->sd), DBL_EPSILON), range);
}

static apo_status forward(void *state, const apo_inputs *inputs, unsigned renew,
                          apo_interval *ranges, double *guesses) {
    apo_holder *holder = state;
    APO_TRY(apo_holder_renew(holder, inputs, renew));
    ranges[APO_MEAN] = mean_range(holder, &guesses[APO_MEAN]);
    ranges[APO_SD] = sd_range(holder, &guesses[APO_SD]);
    return APO_OK;
}

static void add_mean(const apo_holder *holder, double weight, apo_polynomial *sum) {
    const apo_held_mean *held = holder->level->mean;
    const unsigned side = weight < 0.0;
    if (!held || !(holder->wanted[APO_MEAN] & (APO_BELOW << side))) {
        sum->constant = -INFINITY;
        return;
    }
    apo_add_constant(sum, apo_product_down(weight, holder->shop.audit->gp->mean));
    add_held(holder, sum, fabs(weight), &held->sides[side].polynomial, &held->origin);
}

/* Adds something below -(linear sd + square sd^2), both weights positive. For any o > 0, sd is at
 * most sd^2 / (2 o) + o / 2. */
static void subtract_sd(const apo_holder *holder, double linear, double square,
                        apo_polynomial *sum) {
    const apo_held_sd *held = holder->level->sd;
    const double upward = 1.0 + 16.0 * DBL_EPSILON;
    const double o = upper_root(holder, holder->shop.frame->guess.at);
    const double greatest = greatest_sd(holder);
    if (!(o < greatest)) {
        const apo_interval sd = {0.0, greatest};
        const apo_interval most =
            apo_plus(apo_scaled(linear, sd), apo_scaled(square, apo_squared(sd)));
        apo_add_constant(sum, -upward * most.hi);
        return;
    }
    apo_add_constant(sum, -upward * linear * 0.5 * o);
    add_held(holder, sum, -upward * (0.5 * linear / o + square), &held->bound.upper, &held->origin);
}

/* Adds something below linear sd + square sd^2, both weights positive; sd^2 >= 2 s sd - s^2. */
static void add_sd(const apo_holder *holder, double linear, double square, apo_polynomial *sum) {
    const apo_frame *frame = holder->shop.frame;
    double slopes[APO_MAX_VARIABLES];
    const double constant = sd_tangent(holder, frame->guess.at, slopes);
    double s = constant;
    for (size_t j = 0; j < frame->dim; j++) {
        if (slopes[j] != 0.0) s += slopes[j] * frame->guess.at[j];
    }
    if (!(s > 0.0)) return;
    const double weight = apo_below(linear + 2.0 * square * s, 16.0 * DBL_EPSILON);
    apo_add_constant(sum, apo_below(-square * s * s, 16.0 * DBL_EPSILON));
    apo_add_constant(sum, apo_product_down(weight, constant));
    for (size_t j = 0; j < frame->dim; j++) {
        if (slopes[j] == 0.0) continue;
        sum->linear[j] += weight * slopes[j];
        sum->size += weight * fabs(slopes[j]) * frame->radius.at[j];
    }
}

/* A line in the model's inputs below a polynomial in their own frame. */
static void straighten(const apo_holder *holder, apo_polynomial *p, apo_form *form) {
    const apo_frame *frame = holder->own_frame;
    const double *radius = frame->radius.at;
    form->offset = p->constant;
    if (p->size == 0.0) return;
    holder->shop.polynomials->flatten(p, radius, false);
    form->offset = apo_straightened(p, radius);
    for (size_t j = 0; j < p->dim; j++) {
        form->slopes[j] = p->linear[j] / frame->unit.at[j];
        form->offset =
            apo_sum_down(form->offset, apo_product_down(-form->slopes[j], frame->centre.at[j]));
    }
}

static void backward(void *state, const double *weights, double sd_square, apo_polynomial *sum,
                     apo_form *form) {
    apo_holder *holder = state;
    const apo_audit *audit = holder->shop.audit;
    apo_polynomial *target = holder->own_frame ? &holder->own_sum : sum;
    if (holder->own_frame) apo_polynomial_clear(target, 0.0);
    const double linear = weights[APO_SD] * audit->sd, square = sd_square * audit->variance;
    if (weights[APO_MEAN] != 0.0) add_mean(holder, weights[APO_MEAN], target);
    if (holder->level->sd && isfinite(linear + square)) {
        if (linear < 0.0 || square < 0.0)
            subtract_sd(holder, apo_max(-linear, 0.0), apo_max(-square, 0.0), target);
        if (linear > 0.0 || square > 0.0)
            add_sd(holder, apo_max(linear, 0.0), apo_max(square, 0.0), target);
    } else if (linear != 0.0 || square != 0.0) {
        target->constant = -INFINITY;
    }
    if (holder->own_frame) straighten(holder, target, form);
}

static void assess(void *state, const double *weights, double sd_square, const double *radius,
                   apo_quality *qualities) {
    const apo_holder *holder = state;
    const apo_held_mean *mean = holder->level->mean;
    const apo_held_sd *sd = holder->level->sd;
    const double q = holder->own_frame ? INFINITY : apo_holder_q(holder, radius);
    const unsigned side = weights[APO_MEAN] < 0.0;
    memset(qualities, 0, APO_MAX_OUTPUTS * sizeof *qualities);
    if (mean && (holder->wanted[APO_MEAN] & (APO_BELOW << side))) {
        const apo_mean_bound *bound = &mean->sides[side];
        const double share = apo_min(q / mean->origin.q, 1.0), root = sqrt(share),
                     loss = fabs(weights[APO_MEAN]) * bound->loss;
        qualities[APO_MEAN] = (apo_quality){loss, loss * share * root * sqrt(root),
                                            mean->origin.q > 0.0 ? share : 0.0};
    }
    if (sd) {
        const double scale = holder->shop.audit->sd, share = apo_min(q / sd->origin.q, 1.0);
        const double value =
            sd_square == 0.0
                ? 0.0
                : apo_min(upper_root(holder, holder->shop.frame->guess.at), greatest_sd(holder));
        const double weight = (weights[APO_SD] + 2.0 * sd_square * value * scale) * scale;
        const double loss = fabs(weight) * (weight < 0.0 ? sd->bound.loss : sd->bound.remainder);
        qualities[APO_SD] = (apo_quality){loss, loss * share, share};
    }
}

const apo_model_bounds apo_gp_bounds = {apo_holder_open, apo_holder_enter, forward, backward,
                                        assess};
