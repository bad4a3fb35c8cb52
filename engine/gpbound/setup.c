/* Chooses the kind of bounds that a model can have for its inputs, and allocates the workspace. */
#include "gpbound/cache.h"
#include "gpbound/error_analysis.h"

/* With more variables the cubic terms would not fit in the processor's cache; they take dim^3 / 2
 * numbers. */
enum { MOST_SHELL_VARIABLES = 32 };

/* The mean is refined if its margin is above this share of the least deviation that K allows. */
static const double SHARE_OF_DEVIATION = 1e-3;

/* Whether each numeric input of each leaf is constant, or follows a variable of its own there. */
static bool inputs_are_variables(const apo_error_bounds *errors, const apo_affine *inputs) {
    for (size_t l = 0; l < errors->summands.leaf_count; l++) {
        const apo_kernel_node *leaf = errors->summands.leaves[l];
        bool used[APO_MAX_VARIABLES] = {0};
        for (size_t j = 0; j < leaf->input_count; j++) {
            const apo_kernel_input *input = &errors->gp->kernel.inputs[leaf->first_input + j];
            const size_t variable = inputs[input->column].variable;
            if (input->categorical || variable == APO_NO_VARIABLE) continue;
            if (variable == APO_NOT_AFFINE || used[variable]) return false;
            used[variable] = true;
        }
    }
    return true;
}

/* Whether the summands without shells read only constants and categories. */
static bool rest_is_constant(const apo_bound_cache *cache) {
    const apo_kernel *rest = &cache->work.errors->summands.rest;
    for (size_t n = 0; n < rest->node_count; n++) {
        for (size_t j = 0; j < rest->nodes[n].input_count; j++) {
            const apo_kernel_input *input = &rest->inputs[rest->nodes[n].first_input + j];
            if (!input->categorical && cache->inputs[input->column].variable != APO_NO_VARIABLE)
                return false;
        }
    }
    return true;
}

/* Makes each numeric input of the kernel a variable of a frame of its own. */
static void use_own_frame(apo_bound_cache *cache) {
    const apo_error_bounds *errors = cache->work.errors;
    const apo_kernel *kernel = &errors->gp->kernel;
    apo_frame *frame = cache->own_frame = apo_take(cache->arena, 1, sizeof *frame);
    if (!frame) return;
    for (size_t column = 0; column < kernel->dim; column++) {
        cache->inputs[column] = (apo_affine){column, apo_point(1.0), apo_point(0.0)};
        frame->unit.at[column] = 1.0;
    }
    for (size_t l = 0; l < errors->summands.leaf_count; l++) {
        const apo_kernel_node *leaf = errors->summands.leaves[l];
        for (size_t j = 0; j < leaf->input_count; j++) {
            frame->unit.at[kernel->inputs[leaf->first_input + j].column] =
                ldexp(1.0, ilogb(kernel->parameters[leaf->first_parameter + 1 + j]));
        }
    }
    frame->dim = kernel->dim;
    cache->work.frame = frame;
    cache->is_rough = !inputs_are_variables(errors, cache->inputs);
}

static void connect_inputs(const apo_bound_cache *cache, apo_workspace *part) {
    for (size_t j = 0; j < part->shell.input_count; j++) {
        apo_shell_input *input = &part->shell.inputs[j];
        const apo_affine *affine = &cache->inputs[apo_input_column(part, j)];
        if (input->categorical || affine->variable >= part->frame->dim) continue;
        input->column = apo_workspace_column(part, part->offsets, 1 + affine->variable);
        input->stretch = apo_middle(affine->slope) * part->frame->unit.at[affine->variable] *
                         input->inverse_scale;
        part->metric.at[affine->variable] = input->stretch * input->stretch;
    }
}

static void allocate_shell(apo_workspace *work, apo_arena *arena, const apo_kernel_node *leaf) {
    const apo_gp *gp = work->errors->gp;
    work->leaf = leaf;
    work->shell = apo_shell_in(arena, gp, leaf);
    work->offsets = apo_take_doubles(arena, (work->frame->dim + 1) * work->shell.stride);
    for (size_t i = 0; work->offsets && i < gp->x.count; i++) {
        work->offsets[i] = 1.0;
    }
}

static apo_status allocate_workspace(apo_bound_cache *cache) {
    apo_workspace *work = &cache->work;
    apo_arena *arena = cache->arena;
    allocate_shell(work, arena, apo_only_leaf(work->errors));
    const size_t dim = work->frame->dim, width = dim + 1, stride = work->shell.stride;
    const size_t solved = cache->wanted[APO_SD] ? width : 1;
    work->parts = work;
    work->part_count = 1;
    work->share = work->prior = 1.0;
    work->covariances = apo_take_doubles(arena, solved * stride);
    work->whitened = apo_take_doubles(arena, solved * stride);
    work->weights = apo_take_doubles(arena, solved * stride);
    work->vectors[0] = apo_take_doubles(arena, stride);
    work->vectors[1] = apo_take_doubles(arena, stride);
    work->vectors[2] = apo_take_doubles(arena, stride);
    work->gram = apo_take_doubles(arena, width * width);
    work->other_gram = apo_take_doubles(arena, width * width);
    cache->levels = cache->level = apo_take(arena, APO_DEEPEST + 1, sizeof(apo_level));
    cache->scratch = apo_polynomial_in(arena, dim, !cache->is_rough);
    if (cache->own_frame) cache->own_sum = apo_polynomial_in(arena, dim, true);
    return apo_arena_status(arena);
}

/* The metric of a sum only steers the search and shapes the ball. A leaf counts in it as its
 * remainder does, by the root of its share. */
static apo_status allocate_parts(apo_bound_cache *cache) {
    apo_workspace *work = &cache->work;
    const apo_error_bounds *errors = work->errors;
    work->part_count = errors->summands.leaf_count;
    work->parts = apo_take(cache->arena, work->part_count, sizeof *work->parts);
    work->term = apo_polynomial_in(cache->arena, work->frame->dim, true);
    work->rest.centre = apo_take(cache->arena, errors->gp->x.dim, sizeof(apo_interval));
    work->rest.covariances = apo_take_doubles(cache->arena, work->shell.stride);
    APO_TRY(apo_arena_status(cache->arena));
    for (size_t l = 0; l < work->part_count; l++) {
        apo_workspace *part = &work->parts[l];
        *part = *work;
        part->metric = (apo_offsets){0};
        allocate_shell(part, cache->arena, errors->summands.leaves[l]);
        APO_TRY(apo_arena_status(cache->arena));
        part->share = apo_max(
            errors->gp->kernel.parameters[part->leaf->first_parameter] / errors->variance, DBL_MIN);
        connect_inputs(cache, part);
        for (size_t j = 0; j < work->frame->dim; j++) {
            work->metric.at[j] += apo_max(sqrt(part->share), 1e-6) * part->metric.at[j];
        }
    }
    return APO_OK;
}

static apo_status prepare_error_bounds(apo_bound_cache *cache, const apo_model_request *request) {
    const apo_gp *gp = request->payload;
    APO_TRY(apo_error_bounds_of(gp, &cache->work.errors));
    const apo_error_bounds *errors = cache->work.errors;
    double precision = request->precision;
    if (cache->wanted[APO_SD]) {
        APO_TRY(apo_error_bounds_add_matrices(gp));
        precision =
            apo_min(SHARE_OF_DEVIATION * sqrt(errors->least_eigenvalue) * errors->sd, precision);
    }
    cache->work.mean = &errors->plain;
    if (!cache->wanted[APO_MEAN] || !errors->has_shells ||
        errors->plain.margin <= apo_max(precision, 1e-10 * errors->sd))
        return APO_OK;
    APO_TRY(apo_error_bounds_refine(gp));
    if (errors->refined.margin < errors->plain.margin) cache->work.mean = &errors->refined;
    return APO_OK;
}

apo_status apo_cache_open(const apo_model_request *request, apo_arena *arena, void **state,
                          double *metric) {
    const apo_gp *gp = request->payload;
    apo_bound_cache *cache = *state = apo_take(arena, 1, sizeof *cache);
    apo_affine *inputs = apo_take_copy(arena, request->inputs, gp->x.dim, sizeof *inputs);
    APO_TRY(apo_arena_status(arena));
    *cache = (apo_bound_cache){
        .arena = arena,
        .work = {.polynomials = APO_PICK(arena->context->isa, apo_polynomial_loops),
                 .covers_evaluation = request->covers_evaluation,
                 .frame = request->frame},
        .wanted = {request->wanted[APO_MEAN], request->wanted[APO_SD]},
        .inputs = inputs};
    APO_TRY(prepare_error_bounds(cache, request));
    const apo_error_bounds *errors = cache->work.errors;
    cache->is_rough = errors->summands.leaf_count == 0;
    if (!cache->is_rough &&
        (!inputs_are_variables(errors, inputs) || request->frame->dim > MOST_SHELL_VARIABLES)) {
        cache->is_rough = gp->x.dim > MOST_SHELL_VARIABLES;
        if (!cache->is_rough) use_own_frame(cache);
    }
    APO_TRY(allocate_workspace(cache));
    if (cache->is_rough) return APO_OK;
    if (errors->has_shells) {
        connect_inputs(cache, &cache->work);
    } else {
        APO_TRY(allocate_parts(cache));
    }
    if (cache->own_frame || !rest_is_constant(cache)) return APO_OK;
    for (size_t j = 0; j < request->frame->dim; j++) {
        metric[j] = cache->work.metric.at[j];
    }
    return APO_OK;
}
