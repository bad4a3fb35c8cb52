#include "gp/shell/holder.h"

/* A box is never taken as smaller, which keeps the rougher profiles' derivatives finite. */
static const double LEAST_Q = 1e-40, GREATEST_Q = 1e60;

/* Weights serve until the box's squared size has fallen to this share. */
static const double WEIGHTS_LAST = 0.6;

apo_status apo_holder_enter(void *state, size_t depth) {
    apo_holder *holder = state;
    apo_level *level = holder->level = &holder->levels[depth];
    level->mean = depth > 0 ? level[-1].mean : NULL;
    level->sd = depth > 0 ? level[-1].sd : NULL;
    return APO_OK;
}

/* On a ball, a part's squared radius is the whole's times the greatest ratio of their metrics. */
static double squared_radius(const apo_workshop *whole, const apo_workshop *part,
                             const double *radius) {
    const apo_frame *frame = whole->frame;
    double q = 0.0, ratio = part == whole;
    for (size_t j = 0; j < frame->dim; j++) {
        q += part->metric.at[j] * radius[j] * radius[j];
        if (frame->ball > 0.0 && part->metric.at[j] > 0.0)
            ratio = apo_max(ratio, part->metric.at[j] / whole->metric.at[j]);
    }
    return apo_max(LEAST_Q, (frame->ball > 0.0 ? frame->ball * ratio : q) * (1.0 + 1e-13));
}

double apo_holder_q(const apo_holder *holder, const double *radius) {
    return squared_radius(&holder->shop, &holder->shop, radius);
}

void apo_offset_from(const apo_holder *holder, const apo_origin *origin, const double *z,
                     double *out) {
    const apo_frame *frame = holder->shop.frame;
    for (size_t j = 0; j < apo_padded(frame->dim); j++) {
        const bool moves = j < frame->dim && origin->q > 0.0 && holder->shop.metric.at[j] > 0.0;
        out[j] = moves ? (frame->centre.at[j] - origin->centre.at[j]) / frame->unit.at[j] +
                             (z ? z[j] : 0.0)
                       : 0.0;
    }
}

/* Puts one part's shell on the present box. False if shell bounds do not apply to it. */
static bool aim_shell(const apo_holder *holder, apo_workshop *shop, const apo_inputs *inputs) {
    const apo_frame *frame = shop->frame;
    double slip = 0.0, guessed = 0.0;
    for (size_t j = 0; j < shop->shell.input_count; j++) {
        apo_shell_input *input = &shop->shell.inputs[j];
        const apo_affine *affine = &holder->inputs[apo_input_column(shop, j)];
        const size_t variable = affine->variable;
        apo_interval centre = inputs->ranges[apo_input_column(shop, j)];
        if (input->categorical && centre.lo != centre.hi) return false;
        if (input->column) {
            centre = apo_point(frame->centre.at[variable]);
            input->radius = fabs(input->stretch) * frame->radius.at[variable];
            input->guess = input->stretch * frame->guess.at[variable];
            guessed += input->guess * input->guess;
        }
        if (input->column && (affine->slope.lo != 1.0 || affine->slope.hi != 1.0 ||
                              apo_magnitude(affine->offset) > 0.0)) {
            const double travel = frame->unit.at[variable] * frame->radius.at[variable];
            centre = apo_plus(apo_times(affine->slope, centre), affine->offset);
            slip += (affine->slope.hi - affine->slope.lo) * travel * input->inverse_scale;
        }
        input->centre = apo_middle(centre);
        slip += (centre.hi - centre.lo) * input->inverse_scale;
    }
    /* A move of s changes a feature vector by at most sqrt(2 s) for Matern 1/2, else sqrt(3) s. */
    shop->displacement = shop->shell.kind == APO_MATERN12 ? 1.5 * sqrt(slip) : 1.8 * slip;
    shop->shell.q = squared_radius(&holder->shop, shop, frame->radius.at);
    shop->shell.guessed_u = guessed - shop->shell.q;
    shop->placement = APO_UNPLACED;
    if (!(shop->shell.q < GREATEST_Q && isfinite(slip))) return false;
    shop->remainders = apo_shell_remainders(shop->shell.kind, shop->shell.q);
    return true;
}

static bool aim_shells(apo_holder *holder, const apo_inputs *inputs) {
    apo_workshop *shop = &holder->shop;
    if (!apo_freeze_rest(shop, inputs->ranges)) return false;
    for (size_t l = 0; l < shop->part_count; l++) {
        if (!aim_shell(holder, &shop->parts[l], inputs)) return false;
    }
    if (shop->parts == shop) return true;
    shop->shell.q = apo_holder_q(holder, shop->frame->radius.at);
    apo_combine_parts(shop);
    return true;
}

static apo_status make_room(apo_holder *holder, unsigned renew) {
    apo_level *level = holder->level;
    apo_arena *arena = holder->arena;
    const size_t dim = holder->shop.frame->dim;
    if ((renew & APO_RENEW_MEAN) && !level->own_mean &&
        (level->own_mean = apo_take(arena, 1, sizeof(apo_held_mean)))) {
        for (unsigned side = 0; side < 2; side++) {
            if (holder->wanted[APO_MEAN] & (APO_BELOW << side))
                level->own_mean->sides[side].polynomial =
                    apo_polynomial_in(arena, dim, !holder->is_rough);
        }
    }
    if ((renew & APO_RENEW_SD) && !level->own_sd &&
        (level->own_sd = apo_take(arena, 1, sizeof(apo_held_sd)))) {
        level->own_sd->bound.first = apo_polynomial_in(arena, dim, false);
        level->own_sd->bound.upper = apo_polynomial_in(arena, dim, !holder->is_rough);
        if (!holder->is_rough && (holder->wanted[APO_SD] & APO_ABOVE))
            level->own_weights = (apo_weights){
                .columns = apo_take_doubles(arena, (dim + 1) * holder->shop.shell.stride),
                .norm = apo_polynomial_in(arena, dim, false)};
    }
    return apo_arena_status(arena);
}

/* The residual r moves the mean by w . r, with w the exact weights of the observations at x. The
 * posterior variance is at least the noise that these let through, so |w| <= sd(x) / sqrt(noise):
 * near the data that is far less than the audit's margin, which allows for any x. */
static double mean_margin(const apo_holder *holder) {
    const apo_workshop *shop = &holder->shop;
    const apo_held_sd *held = holder->level->sd;
    const double length = sqrt(apo_max(shop->prior, 1.0));
    double margin = length * shop->mean->margin;
    if (held) {
        const apo_sd_bound *sd = &held->bound;
        const double most =
            sqrt(fabs(sd->first.constant) + sd->first.size + sd->error) + sd->remainder;
        const double share =
            1.001 * most * sqrt(shop->audit->least_eigenvalue / shop->audit->least_noise);
        margin = apo_min(shop->mean->rounding + share * shop->mean->margin, margin);
    }
    return apo_up(margin + (shop->covers_evaluation ? length * shop->mean->drift : 0.0));
}

/* A shell polynomial is within its remainder on both sides, so one bound gives the other. */
static void mirror(const apo_holder *holder, const apo_mean_bound *below, apo_mean_bound *above) {
    const apo_workshop *shop = &holder->shop;
    *above =
        (apo_mean_bound){above->polynomial, below->loss, true, below->try_terms, below->relief};
    apo_polynomial *p = &above->polynomial;
    const double rounding = DBL_EPSILON * 4.0 * fabs(below->polynomial.constant);
    apo_polynomial_clear(p, -2.0 * apo_up(below->loss + rounding));
    shop->polynomials->add(p, -1.0, &below->polynomial, NULL);
    apo_add_radial(shop, -2.0 * below->relief, NULL, p);
    p->size += 2.0 * below->relief * apo_holder_q(holder, shop->frame->radius.at);
}

static void renew_mean(apo_holder *holder) {
    apo_workshop *shop = &holder->shop;
    const apo_held_mean *before = holder->level->mean;
    apo_mean_bound *sides = holder->level->own_mean->sides;
    const double margin = mean_margin(holder);
    for (unsigned side = 0; side < 2; side++) {
        apo_mean_bound *bound = &sides[side];
        if (!(holder->wanted[APO_MEAN] & (APO_BELOW << side))) continue;
        if (side == 1 && (holder->wanted[APO_MEAN] & APO_BELOW) && sides[0].from_shell) {
            mirror(holder, &sides[0], bound);
            continue;
        }
        bound->try_terms = !before || before->sides[side].try_terms;
        apo_bound_kernel_sum(shop, &shop->mean->sum, side == 0 ? 1.0 : -1.0, bound);
        apo_add_constant(&bound->polynomial, -margin);
        bound->loss += margin;
    }
}

static void renew_roughly(apo_holder *holder, const apo_inputs *inputs, unsigned renew) {
    apo_level *level = holder->level;
    apo_interval mean;
    apo_bound_roughly(&holder->shop, inputs->ranges, &mean,
                      renew & APO_RENEW_SD ? &level->own_sd->bound : NULL);
    for (unsigned side = 0; (renew & APO_RENEW_MEAN) && side < 2; side++) {
        apo_mean_bound *bound = &level->own_mean->sides[side];
        if (!(holder->wanted[APO_MEAN] & (APO_BELOW << side))) continue;
        *bound = (apo_mean_bound){bound->polynomial, 0.5 * (mean.hi - mean.lo), false, true, 0.0};
        apo_polynomial_clear(&bound->polynomial, side == 0 ? mean.lo : -mean.hi);
    }
}

static void set_origin(apo_origin *origin, const apo_frame *frame, double q) {
    origin->q = q;
    for (size_t j = 0; j < frame->dim; j++) {
        origin->centre.at[j] = frame->centre.at[j];
    }
}

/* New weights cost n^2 for each variable, and a bound under given ones only n dim^2. */
static bool keeps_weights(const apo_holder *holder) {
    const apo_held_sd *before = holder->level->sd;
    return before && before != holder->level->own_sd && before->bound.weights &&
           !holder->own_frame && !(holder->wanted[APO_SD] & APO_BELOW) &&
           holder->shop.shell.q > WEIGHTS_LAST * before->bound.weights->origin.q;
}

/* Under inherited weights, the bound of first order is the ancestor's, shifted to this box. */
static void renew_sd(apo_holder *holder) {
    apo_workshop *shop = &holder->shop;
    apo_level *level = holder->level;
    apo_sd_bound *bound = &level->own_sd->bound;
    if (!keeps_weights(holder)) {
        set_origin(&level->own_weights.origin, shop->frame, shop->shell.q);
        apo_bound_sd(shop, level->own_weights.columns ? &level->own_weights : NULL, bound);
        return;
    }
    const apo_sd_bound *before = &level->sd->bound;
    double shift[APO_MAX_VARIABLES];
    apo_offset_from(holder, &level->sd->origin, NULL, shift);
    apo_polynomial_clear(&bound->first, 0.0);
    shop->polynomials->add(&bound->first, 1.0, &before->first, shift);
    bound->error = before->error + apo_rounding(&bound->first) +
                   8.0 * DBL_EPSILON * fabs(before->first.constant);
    bound->remainder = before->remainder;
    bound->greatest = before->greatest;
    apo_offset_from(holder, &before->weights->origin, NULL, shift);
    apo_bound_to_second_order(shop, before->weights, shift, bound);
}

apo_status apo_holder_renew(apo_holder *holder, const apo_inputs *inputs, unsigned renew) {
    apo_level *level = holder->level;
    apo_workshop *shop = &holder->shop;
    if (holder->own_frame) {
        apo_frame_set(holder->own_frame, inputs->ranges, inputs->guesses);
        renew = APO_RENEW_MEAN | APO_RENEW_SD;
    }
    if (!level->mean || level->mean->origin.q == 0.0) renew |= APO_RENEW_MEAN;
    if (!level->sd || level->sd->origin.q == 0.0) renew |= APO_RENEW_SD;
    renew &= (holder->wanted[APO_MEAN] ? APO_RENEW_MEAN : 0) |
             (holder->wanted[APO_SD] ? APO_RENEW_SD : 0);
    if (renew == 0) return APO_OK;
    APO_TRY(make_room(holder, renew));

    const bool has_shell = !holder->is_rough && aim_shells(holder, inputs);
    const double q = has_shell ? shop->shell.q : 0.0;
    if (!has_shell) renew_roughly(holder, inputs, renew);
    if (renew & APO_RENEW_SD) {
        if (has_shell) renew_sd(holder);
        set_origin(&level->own_sd->origin, shop->frame, q);
        level->sd = level->own_sd;
    }
    if (renew & APO_RENEW_MEAN) {
        if (has_shell) renew_mean(holder);
        set_origin(&level->own_mean->origin, shop->frame, q);
        level->mean = level->own_mean;
    }
    return APO_OK;
}
