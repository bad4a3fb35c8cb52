/* Chooses the kind of bounds that a model can have for its inputs, and makes room for the work. */
#include "gp/shell/holder.h"

/* With more variables the cubic terms would not fit in the cache; they take dim^3 / 2 numbers. */
enum { MOST_SHELL_VARIABLES = 32 };

/* The mean is refined if its margin is above this share of the least deviation that K allows. */
static const double SHARE_OF_DEVIATION = 1e-3;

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

static void connect_inputs(const apo_holder *holder, apo_workshop *part) {
    for (size_t j = 0; j < part->shell.input_count; j++) {
        apo_shell_input *input = &part->shell.inputs[j];
        const apo_affine *affine = &holder->inputs[apo_input_column(part, j)];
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
    const size_t solved = holder->wanted[APO_SD] ? width : 1;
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
    if (holder->wanted[APO_SD]) {
        APO_TRY(apo_audit_matrices(gp));
        precision =
            apo_min(SHARE_OF_DEVIATION * sqrt(audit->least_eigenvalue) * audit->sd, precision);
    }
    holder->shop.mean = &audit->plain;
    if (!holder->wanted[APO_MEAN] || !audit->has_shells ||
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
                     .wanted = {request->wanted[APO_MEAN], request->wanted[APO_SD]},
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
