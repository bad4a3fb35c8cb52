#include "gp/shell/holder.h"

/* A box is never taken as smaller, which keeps the rougher profiles' derivatives finite. */
static const double LEAST_Q = 1e-40, GREATEST_Q = 1e60;

/* With more variables the cubic terms would not fit in the cache; they take dim^3 / 2 numbers. */
enum { MOST_SHELL_VARIABLES = 32 };

/* The mean is refined if its margin is above this share of the least deviation that K allows. */
static const double SHARE_OF_DEVIATION = 1e-3;

/* Weights serve until the box's squared size has fallen to this share. */
static const double WEIGHTS_LAST = 0.6;

/* Whether each numeric input of each leaf is constant, or follows a variable of its own there. */
static bool inputs_are_variables(const apo_audit *audit, const apo_affine *inputs) {
    for (size_t l = 0; l < audit->summands.leaf_count; l++) {
        const apo_kernel_node *leaf = audit->summands.leaves[l];
        bool used[APO_MAX_VARIABLES] = {0};
        for (size_t j = 0; j < leaf->input_count; j++) {
            const apo_kernel_input *input = &audit->gp->kernel.inputs[leaf->first_input + j];
            const size_t variable = inputs[input->column].variable;
            if (input->categorical || variable == APO_NO_VARIABLE) continue;
            if (variable == APO_NOT_AFFINE || used[variable]) return false;
            used[variable] = true;
        }
    }
    return true;
}

/* Whether the summands without shells read only constants and categories. */
static bool rest_is_still(const apo_holder *holder) {
    const apo_kernel *rest = &holder->shop.audit->summands.rest;
    for (size_t n = 0; n < rest->node_count; n++) {
        for (size_t j = 0; j < rest->nodes[n].input_count; j++) {
            const apo_kernel_input *input = &rest->inputs[rest->nodes[n].first_input + j];
            if (!input->categorical && holder->inputs[input->column].variable != APO_NO_VARIABLE)
                return false;
        }
    }
    return true;
}

/* Makes each numeric input of the kernel a variable of a frame of its own. */
static void use_own_frame(apo_holder *holder) {
    const apo_audit *audit = holder->shop.audit;
    const apo_kernel *kernel = &audit->gp->kernel;
    apo_frame *frame = holder->own_frame = apo_take(holder->arena, 1, sizeof *frame);
    if (!frame) return;
    for (size_t column = 0; column < kernel->dim; column++) {
        holder->inputs[column] = (apo_affine){column, apo_point(1.0), apo_point(0.0)};
        frame->unit.at[column] = 1.0;
    }
    for (size_t l = 0; l < audit->summands.leaf_count; l++) {
        const apo_kernel_node *leaf = audit->summands.leaves[l];
        for (size_t j = 0; j < leaf->input_count; j++) {
            frame->unit.at[kernel->inputs[leaf->first_input + j].column] =
                ldexp(1.0, ilogb(kernel->parameters[leaf->first_parameter + 1 + j]));
        }
    }
    frame->dim = kernel->dim;
    holder->shop.frame = frame;
    holder->is_rough = !inputs_are_variables(audit, holder->inputs);
}

static size_t column_of(const apo_workshop *part, size_t j) {
    return part->audit->gp->kernel.inputs[part->leaf->first_input + j].column;
}

static void connect_inputs(const apo_holder *holder, apo_workshop *part) {
    for (size_t j = 0; j < part->shell.input_count; j++) {
        apo_shell_input *input = &part->shell.inputs[j];
        const apo_affine *affine = &holder->inputs[column_of(part, j)];
        if (input->categorical || affine->variable >= part->frame->dim) continue;
        input->column = apo_workshop_column(part, part->offsets, 1 + affine->variable);
        input->stretch = apo_middle(affine->slope) * part->frame->unit.at[affine->variable] *
                         input->inverse_scale;
        part->metric.at[affine->variable] = input->stretch * input->stretch;
    }
}

static void give_shell(apo_workshop *shop, apo_arena *arena, const apo_kernel_node *leaf) {
    const apo_gp *gp = shop->audit->gp;
    shop->leaf = leaf;
    shop->shell = apo_shell_in(arena, gp, leaf);
    shop->offsets = apo_take_doubles(arena, (shop->frame->dim + 1) * shop->shell.stride);
    for (size_t i = 0; shop->offsets && i < gp->x.count; i++) {
        shop->offsets[i] = 1.0;
    }
}

static apo_status furnish(apo_holder *holder) {
    apo_workshop *shop = &holder->shop;
    apo_arena *arena = holder->arena;
    give_shell(shop, arena, apo_only_leaf(shop->audit));
    const size_t dim = shop->frame->dim, width = dim + 1, stride = shop->shell.stride;
    const size_t solved = holder->wanted[1] ? width : 1;
    shop->parts = shop;
    shop->part_count = 1;
    shop->share = shop->prior = 1.0;
    shop->covariances = apo_take_doubles(arena, solved * stride);
    shop->whitened = apo_take_doubles(arena, solved * stride);
    shop->weights = apo_take_doubles(arena, solved * stride);
    shop->vectors[0] = apo_take_doubles(arena, stride);
    shop->vectors[1] = apo_take_doubles(arena, stride);
    shop->vectors[2] = apo_take_doubles(arena, stride);
    shop->gram = apo_take_doubles(arena, width * width);
    shop->other_gram = apo_take_doubles(arena, width * width);
    holder->levels = holder->level = apo_take(arena, APO_DEEPEST + 1, sizeof(apo_level));
    holder->scratch = apo_polynomial_in(arena, dim, !holder->is_rough);
    if (holder->own_frame) holder->own_sum = apo_polynomial_in(arena, dim, true);
    return apo_arena_status(arena);
}

/* The metric of a sum only steers the search and shapes the ball. A leaf counts in it as its
 * remainder does, by the root of its share. */
static apo_status furnish_parts(apo_holder *holder) {
    apo_workshop *shop = &holder->shop;
    const apo_audit *audit = shop->audit;
    shop->part_count = audit->summands.leaf_count;
    shop->parts = apo_take(holder->arena, shop->part_count, sizeof *shop->parts);
    shop->term = apo_polynomial_in(holder->arena, shop->frame->dim, true);
    shop->rest.centre = apo_take(holder->arena, audit->gp->x.dim, sizeof(apo_interval));
    shop->rest.covariances = apo_take_doubles(holder->arena, shop->shell.stride);
    APO_TRY(apo_arena_status(holder->arena));
    for (size_t l = 0; l < shop->part_count; l++) {
        apo_workshop *part = &shop->parts[l];
        *part = *shop;
        part->metric = (apo_offsets){0};
        give_shell(part, holder->arena, audit->summands.leaves[l]);
        APO_TRY(apo_arena_status(holder->arena));
        part->share = apo_max(
            audit->gp->kernel.parameters[part->leaf->first_parameter] / audit->variance, DBL_MIN);
        connect_inputs(holder, part);
        for (size_t j = 0; j < shop->frame->dim; j++) {
            shop->metric.at[j] += apo_max(sqrt(part->share), 1e-6) * part->metric.at[j];
        }
    }
    return APO_OK;
}

static apo_status prepare_audit(apo_holder *holder, const apo_model_request *request) {
    const apo_gp *gp = request->payload;
    APO_TRY(apo_audit_of(gp, &holder->shop.audit));
    const apo_audit *audit = holder->shop.audit;
    double precision = request->precision;
    if (holder->wanted[1]) {
        APO_TRY(apo_audit_matrices(gp));
        precision =
            apo_min(SHARE_OF_DEVIATION * sqrt(audit->least_eigenvalue) * audit->sd, precision);
    }
    holder->shop.mean = &audit->plain;
    if (!holder->wanted[0] || !audit->has_shells ||
        audit->plain.margin <= apo_max(precision, 1e-10 * audit->sd))
        return APO_OK;
    APO_TRY(apo_audit_refine(gp));
    if (audit->refined.margin < audit->plain.margin) holder->shop.mean = &audit->refined;
    return APO_OK;
}

apo_status apo_holder_open(const apo_model_request *request, apo_arena *arena, void **state,
                           double *metric) {
    const apo_gp *gp = request->payload;
    apo_holder *holder = *state = apo_take(arena, 1, sizeof *holder);
    apo_affine *inputs = apo_take_copy(arena, request->inputs, gp->x.dim, sizeof *inputs);
    APO_TRY(apo_arena_status(arena));
    *holder =
        (apo_holder){.arena = arena,
                     .shop = {.polynomials = APO_PICK(arena->context->isa, apo_polynomial_loops),
                              .covers_evaluation = request->covers_evaluation,
                              .frame = request->frame},
                     .wanted = {request->wanted[0], request->wanted[1]},
                     .inputs = inputs};
    APO_TRY(prepare_audit(holder, request));
    const apo_audit *audit = holder->shop.audit;
    holder->is_rough = audit->summands.leaf_count == 0;
    if (!holder->is_rough &&
        (!inputs_are_variables(audit, inputs) || request->frame->dim > MOST_SHELL_VARIABLES)) {
        holder->is_rough = gp->x.dim > MOST_SHELL_VARIABLES;
        if (!holder->is_rough) use_own_frame(holder);
    }
    APO_TRY(furnish(holder));
    if (holder->is_rough) return APO_OK;
    if (audit->has_shells) {
        connect_inputs(holder, &holder->shop);
    } else {
        APO_TRY(furnish_parts(holder));
    }
    if (holder->own_frame || !rest_is_still(holder)) return APO_OK;
    for (size_t j = 0; j < request->frame->dim; j++) {
        metric[j] = holder->shop.metric.at[j];
    }
    return APO_OK;
}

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
        const apo_affine *affine = &holder->inputs[column_of(shop, j)];
        const size_t variable = affine->variable;
        apo_interval centre = inputs->ranges[column_of(shop, j)];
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
    if ((renew & 1U) && !level->own_mean &&
        (level->own_mean = apo_take(arena, 1, sizeof(apo_held_mean)))) {
        for (unsigned side = 0; side < 2; side++) {
            if (holder->wanted[0] & (APO_BELOW << side))
                level->own_mean->sides[side].polynomial =
                    apo_polynomial_in(arena, dim, !holder->is_rough);
        }
    }
    if ((renew & 2U) && !level->own_sd &&
        (level->own_sd = apo_take(arena, 1, sizeof(apo_held_sd)))) {
        level->own_sd->bound.first = apo_polynomial_in(arena, dim, false);
        level->own_sd->bound.upper = apo_polynomial_in(arena, dim, !holder->is_rough);
        if (!holder->is_rough && (holder->wanted[1] & APO_ABOVE))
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

static void renew_mean(apo_holder *holder) {
    apo_workshop *shop = &holder->shop;
    const apo_held_mean *before = holder->level->mean;
    apo_mean_bound *sides = holder->level->own_mean->sides;
    const double margin = mean_margin(holder);
    for (unsigned side = 0; side < 2; side++) {
        apo_mean_bound *bound = &sides[side];
        if (!(holder->wanted[0] & (APO_BELOW << side))) continue;
        if (side == 1 && (holder->wanted[0] & APO_BELOW) &&
            sides[0].from_shell) { /* it has two sides */
            *bound = (apo_mean_bound){bound->polynomial, sides[0].loss, true, sides[0].try_terms,
                                      sides[0].relief};
            apo_polynomial_clear(
                &bound->polynomial,
                -2.0 *
                    apo_up(bound->loss + DBL_EPSILON * 4.0 * fabs(sides[0].polynomial.constant)));
            shop->polynomials->add(&bound->polynomial, -1.0, &sides[0].polynomial, NULL);
            apo_add_radial(shop, -2.0 * bound->relief, NULL, &bound->polynomial);
            bound->polynomial.size +=
                2.0 * bound->relief * apo_holder_q(holder, shop->frame->radius.at);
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
                      renew & 2U ? &level->own_sd->bound : NULL);
    for (unsigned side = 0; (renew & 1U) && side < 2; side++) {
        apo_mean_bound *bound = &level->own_mean->sides[side];
        if (!(holder->wanted[0] & (APO_BELOW << side))) continue;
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
           !holder->own_frame && !(holder->wanted[1] & APO_BELOW) &&
           holder->shop.shell.q > WEIGHTS_LAST * before->bound.weights->origin.q;
}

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
        renew = 3U;
    }
    if (!level->mean || level->mean->origin.q == 0.0) renew |= 1U;
    if (!level->sd || level->sd->origin.q == 0.0) renew |= 2U;
    renew &= (holder->wanted[0] ? 1U : 0U) | (holder->wanted[1] ? 2U : 0U);
    if (renew == 0) return APO_OK;
    APO_TRY(make_room(holder, renew));

    const bool has_shell = !holder->is_rough && aim_shells(holder, inputs);
    const double q = has_shell ? shop->shell.q : 0.0;
    if (!has_shell) renew_roughly(holder, inputs, renew);
    if (renew & 2U) {
        if (has_shell) renew_sd(holder);
        set_origin(&level->own_sd->origin, shop->frame, q);
        level->sd = level->own_sd;
    }
    if (renew & 1U) {
        if (has_shell) renew_mean(holder);
        set_origin(&level->own_mean->origin, shop->frame, q);
        level->mean = level->own_mean;
    }
    return APO_OK;
}
