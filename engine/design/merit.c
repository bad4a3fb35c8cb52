#include "design/merit.h"
#include <math.h>
#include <string.h>

static const double RIDGE = 1e-6, LEAST_RATIO = 1e-3;

static size_t form_count(const apo_merit *merit) {
    return merit->weights ? 2 : 1;
}

static size_t matrix_bytes(const apo_merit *merit) {
    return merit->size * merit->stride * sizeof(double);
}

apo_status apo_merit_init(apo_merit *merit, apo_arena *arena, size_t columns, apo_plots plots,
                          const double *weights) {
    const size_t size = columns + plots.count, stride = apo_padded(size);
    *merit = (apo_merit){.loops = APO_PICK(arena->context->isa, apo_design_loops),
                         .columns = columns,
                         .size = size,
                         .stride = stride,
                         .plot_precision = plots.count > 0 ? 1.0 / plots.ratio : 0.0,
                         .weights = weights ? apo_take_doubles(arena, size * stride) : NULL,
                         .dependent = apo_take(arena, size, sizeof(bool))};
    for (size_t k = 0; k < 2; k++) {
        merit->scratch[k] = apo_take_doubles(arena, stride);
        merit->forms[k] = (apo_form){.matrix = apo_take_doubles(arena, size * stride),
                                     .saved = apo_take_doubles(arena, size * stride),
                                     .image = apo_take_doubles(arena, stride)};
    }
    APO_TRY(apo_arena_status(arena));
    for (size_t j = 0; weights && merit->weights && j < columns; j++) {
        memcpy(merit->weights + j * stride, weights + j * columns, columns * sizeof *weights);
    }
    return APO_OK;
}

static bool invert(apo_merit *merit, const double *rows, size_t count, double ridge) {
    const apo_matrix a = {merit->forms[0].matrix, merit->size, merit->size, merit->stride};
    memset(a.values, 0, matrix_bytes(merit));
    for (size_t i = 0; i < count; i++) {
        const double *row = rows + i * merit->stride;
        merit->loops->add_outer(a.values, merit->size, 1.0, row, row);
    }
    for (size_t j = 0; j < merit->size; j++) {
        double *diagonal = apo_column(a, j) + j;
        *diagonal += j < merit->columns ? ridge * (*diagonal + 1e-3) : merit->plot_precision;
    }
    return apo_invert_information(a, merit->dependent, &merit->log_determinant) == 0;
}

void apo_merit_reset(apo_merit *merit, const double *rows, size_t count) {
    merit->is_singular = !invert(merit, rows, count, 0.0);
    if (merit->is_singular) invert(merit, rows, count, RIDGE);
    if (!merit->weights) return;
    const double *inverse = merit->forms[0].matrix;
    double *weighted = merit->scratch[0];
    merit->trace = 0.0;
    for (size_t j = 0; j < merit->size; j++) {
        const size_t at = j * merit->stride;
        merit->loops->times(merit->weights, merit->size, inverse + at, weighted);
        merit->loops->times(inverse, merit->size, weighted, merit->forms[1].matrix + at);
        merit->trace += weighted[j];
    }
}

double apo_merit_value(const apo_merit *merit) {
    return merit->weights ? -(double)merit->columns * log(merit->trace) : merit->log_determinant;
}

/* Sherman and Morrison: with u = V f, V loses a u u'; V W V follows, with h = V W V f. */
bool apo_merit_update(apo_merit *merit, const double *row, double sign) {
    const apo_design_loops *loops = merit->loops;
    double *u = merit->scratch[0], *h = merit->scratch[1];
    const double ratio = 1.0 + sign * loops->times(merit->forms[0].matrix, merit->size, row, u);
    if (!(ratio > 1e-12)) return false;
    const double a = sign / ratio;
    merit->log_determinant += log(ratio);
    loops->add_outer(merit->forms[0].matrix, merit->size, -a, u, u);
    if (!merit->weights) return true;
    const double loss = a * loops->times(merit->forms[1].matrix, merit->size, row, h);
    merit->trace -= loss;
    for (size_t i = 0; i < merit->size; i++) {
        h[i] -= 0.5 * loss * u[i];
    }
    loops->add_outer(merit->forms[1].matrix, merit->size, -a, u, h);
    loops->add_outer(merit->forms[1].matrix, merit->size, -a, h, u);
    return true;
}

void apo_merit_focus(apo_merit *merit, const double *row) {
    for (size_t k = 0; k < form_count(merit); k++) {
        apo_form *form = &merit->forms[k];
        form->value = merit->loops->times(form->matrix, merit->size, row, form->image);
    }
}

/* f'Af, f'Ag and g'Ag, for the old row f and the new row g. */
typedef struct {
    double old, mixed, new;
} products;

/* One factor changes few of the columns, and then few entries of the matrix count. */
static products products_of(const apo_merit *merit, const apo_form *form, const apo_change *e) {
    const bool is_sparse = 3 * e->count < merit->size + 12;
    double linear = 0.0, square = 0.0;
    for (size_t k = 0; k < e->count; k++) {
        const size_t j = e->places[k];
        linear += e->values[j] * form->image[j];
        if (!is_sparse) continue;
        const double *column = form->matrix + j * merit->stride;
        double sum = 0.5 * column[j] * e->values[j];
        for (size_t l = 0; l < k; l++) {
            sum += column[e->places[l]] * e->values[e->places[l]];
        }
        square += 2.0 * sum * e->values[j];
    }
    if (!is_sparse)
        square = merit->loops->times(form->matrix, merit->size, e->values, merit->scratch[0]);
    return (products){form->value, form->value + linear, form->value + 2.0 * linear + square};
}

/* Fedorov's (1972) formulas for an exchange of two rows. */
double apo_merit_gain(const apo_merit *merit, const apo_change *change) {
    const products d = products_of(merit, &merit->forms[0], change);
    const double ratio = (1.0 + d.new) * (1.0 - d.old) + d.mixed * d.mixed;
    if (!(ratio > LEAST_RATIO)) return -INFINITY;
    if (!merit->weights) return log(ratio);
    const products w = products_of(merit, &merit->forms[1], change);
    const double fall =
        ((1.0 - d.old) * w.new + 2.0 * d.mixed *w.mixed - (1.0 + d.new) * w.old) / ratio;
    const double left = 1.0 - fall / merit->trace;
    return left > 0.0 ? -(double)merit->columns * log(left) : -INFINITY;
}

void apo_merit_save(apo_merit *merit) {
    for (size_t k = 0; k < form_count(merit); k++) {
        memcpy(merit->forms[k].saved, merit->forms[k].matrix, matrix_bytes(merit));
    }
    merit->saved_log_determinant = merit->log_determinant;
    merit->saved_trace = merit->trace;
}

void apo_merit_restore(apo_merit *merit) {
    for (size_t k = 0; k < form_count(merit); k++) {
        memcpy(merit->forms[k].matrix, merit->forms[k].saved, matrix_bytes(merit));
    }
    merit->log_determinant = merit->saved_log_determinant;
    merit->trace = merit->saved_trace;
}
