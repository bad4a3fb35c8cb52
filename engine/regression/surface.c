#include "regression/surface.h"
#include <string.h>

apo_status apo_surface_new(apo_context *context, const apo_basis *basis, const double *coefficients,
                           apo_matrix root, apo_surface **out) {
    *out = NULL;
    apo_surface *self = apo_arena_object(context, sizeof *self);
    if (!self) return APO_ENOMEM;
    apo_arena *arena = &self->arena;
    const size_t p = basis->columns, count = basis->first[p];
    apo_part *parts = apo_take_copy(arena, basis->parts, count, sizeof *parts);
    for (size_t k = 0; parts && k < count; k++) {
        if (!parts[k].contrast) continue;
        parts[k].contrast =
            apo_take_copy(arena, parts[k].contrast, parts[k].levels, sizeof(double));
    }
    self->owners = 1;
    self->basis = *basis;
    self->basis.first = apo_take_copy(arena, basis->first, p + 1, sizeof(size_t));
    self->basis.parts = parts;
    self->coefficients = apo_take_copy(arena, coefficients, p, sizeof(double));
    self->root = root;
    self->root.values = apo_take_copy(arena, root.values, p * root.stride, sizeof(double));
    if (arena->failed) {
        apo_arena_free(arena);
        return APO_ENOMEM;
    }
    *out = self;
    return APO_OK;
}

static void retain(const void *surface) {
    ((apo_surface *)surface)->owners++;
}

void apo_surface_release(const void *surface) {
    apo_surface *owned = (apo_surface *)surface;
    if (owned && --owned->owners == 0) apo_arena_free(&owned->arena);
}

/* The scratch holds the last point, then a row for each point. */
static size_t scratch_size(const void *payload, size_t most_points) {
    const apo_basis *basis = &((const apo_surface *)payload)->basis;
    return basis->dim + most_points * basis->columns;
}

static apo_matrix rows_of(const apo_call *call) {
    const apo_basis *basis = &((const apo_surface *)call->payload)->basis;
    const apo_matrix rows = {call->scratch + basis->dim, basis->columns, call->count,
                             basis->columns};
    for (size_t i = 0; i < call->count; i++) {
        for (size_t j = 0; j < basis->dim; j++) {
            call->scratch[j] = call->in[j][i];
        }
        apo_basis_row(basis, call->scratch, apo_column(rows, i));
    }
    return rows;
}

static apo_status mean_values(const apo_call *call) {
    const apo_surface *surface = call->payload;
    const apo_matrix rows = rows_of(call);
    for (size_t i = 0; i < call->count; i++) {
        call->out[0][i] = apo_dot(apo_column(rows, i), surface->coefficients, rows.rows);
    }
    return APO_OK;
}

static apo_status variance_values(const apo_call *call) {
    const apo_matrix rows = rows_of(call);
    apo_apply_triangle(APO_FROM_LEFT, 1.0, ((const apo_surface *)call->payload)->root, rows);
    for (size_t i = 0; i < call->count; i++) {
        call->out[0][i] = apo_dot(apo_column(rows, i), apo_column(rows, i), rows.rows);
    }
    return APO_OK;
}

/* Adds `weight` times a column's gradient at `point`. */
static void add_gradient(const apo_basis *basis, size_t column, const double *point, double weight,
                         double *slopes) {
    for (size_t k = basis->first[column]; k < basis->first[column + 1]; k++) {
        apo_part lower = basis->parts[k];
        if (lower.contrast) continue;
        double slope = (double)lower.power--;
        if (lower.power > 0) slope *= apo_part_value(&lower, basis->dim, point);
        for (size_t other = basis->first[column]; other < basis->first[column + 1]; other++) {
            if (other != k) slope *= apo_part_value(&basis->parts[other], basis->dim, point);
        }
        slopes[lower.input] += apo_chain(weight, slope);
        if (lower.minus < basis->dim) slopes[lower.minus] -= apo_chain(weight, slope);
    }
}

static void mean_slopes(const apo_call *call, const double *adjoints, double *slopes) {
    const apo_surface *surface = call->payload;
    memset(slopes, 0, call->arity * sizeof *slopes);
    for (size_t c = 0; c < surface->basis.columns; c++) {
        const double weight = apo_chain(adjoints[0], surface->coefficients[c]);
        add_gradient(&surface->basis, c, call->scratch, weight, slopes);
    }
}

static void variance_slopes(const apo_call *call, const double *adjoints, double *slopes) {
    const apo_surface *surface = call->payload;
    const size_t p = surface->basis.columns;
    const double *image = call->scratch + surface->basis.dim;
    memset(slopes, 0, call->arity * sizeof *slopes);
    for (size_t c = 0; c < p; c++) {
        const double half = apo_dot(apo_column(surface->root, c) + c, image + c, p - c);
        add_gradient(&surface->basis, c, call->scratch, apo_chain(adjoints[0], 2.0 * half), slopes);
    }
}

static double mean_flops(const void *payload) {
    return 8.0 * (double)((const apo_surface *)payload)->basis.columns;
}

static double variance_flops(const void *payload) {
    return mean_flops(payload) + pow((double)((const apo_surface *)payload)->basis.columns, 2.0);
}

#define DEFINE_OPERATION(NAME)                                                                     \
    const apo_operation apo_op_linear_##NAME = {                                                   \
        .name = "linear_" #NAME,                                                                   \
        .outputs = 1,                                                                              \
        .values = NAME##_values,                                                                   \
        .slopes = NAME##_slopes,                                                                   \
        .enclosure = &(const apo_enclosure){.model = &apo_linear_##NAME##_bounds},                 \
        .scratch_size = scratch_size,                                                              \
        .flops = NAME##_flops,                                                                     \
        .retain = retain,                                                                          \
        .release = apo_surface_release}

DEFINE_OPERATION(mean);
DEFINE_OPERATION(variance);
