#include "design/merit.h"
#include <math.h>
#include <string.h>

enum { SPARSE_FROM = 3 };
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
                         .power = weights ? (double)columns : 1.0,
                         .weights = weights ? apo_take_doubles(arena, size * stride) : NULL,
                         .dependent = apo_take(arena, size, sizeof(bool))};
    for (size_t k = 0; k < 2; k++) {
        merit->scratch[k] = apo_take_doubles(arena, stride);
        merit->scratch[k + 2] = apo_take_doubles(arena, stride);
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
    loops->add_pair(merit->forms[1].matrix, merit->size, u, h, (apo_pair){0.0, -a, 0.0});
    return true;
}

void apo_merit_focus(apo_merit *merit, const double *row) {
    for (size_t k = 0; k < form_count(merit); k++) {
        apo_form *form = &merit->forms[k];
        form->value = merit->loops->times(form->matrix, merit->size, row, form->image);
    }
}

/* f'Af, f'Ag and g'Ag, for the old row f and the new row g. Leaves A (g - f) in scratch[k]. */
static inline apo_pair products_of(const apo_merit *merit, size_t k, const apo_change *change) {
    const apo_form *form = &merit->forms[k];
    double linear = 0.0, square = 0.0;
    merit->loops->times_sparse(form->matrix, merit->size, change, merit->scratch[k]);
    for (size_t i = 0; i < change->count; i++) {
        linear += change->values[i] * form->image[change->places[i]];
        square += change->values[i] * merit->scratch[k][change->places[i]];
    }
    return (apo_pair){form->value, form->value + linear, form->value + 2.0 * linear + square};
}

/* Fedorov's (1972) formulas for an exchange of two rows: the determinant's ratio, and that times
 * the fall of the trace. */
static double determinant_ratio(apo_pair d) {
    return (1.0 + d.yy) * (1.0 - d.xx) + d.xy * d.xy;
}

static double scaled_fall(apo_pair d, apo_pair w) {
    return (1.0 - d.xx) * w.yy + 2.0 * d.xy * w.xy - (1.0 + d.yy) * w.xx;
}

/* The same numbers alone. In a large model a change touches few entries of the matrix. */
static inline apo_pair tried_products(const apo_merit *merit, size_t k, const apo_change *change) {
    if (merit->size < SPARSE_FROM * change->count) return products_of(merit, k, change);
    const apo_form *form = &merit->forms[k];
    double linear = 0.0, square = 0.0;
    for (size_t i = 0; i < change->count; i++) {
        const double *column = form->matrix + change->places[i] * merit->stride;
        double sum = 0.5 * column[change->places[i]] * change->values[i];
        for (size_t l = 0; l < i; l++) {
            sum += column[change->places[l]] * change->values[l];
        }
        linear += change->values[i] * form->image[change->places[i]];
        square += sum * change->values[i];
    }
    return (apo_pair){form->value, form->value + linear, form->value + 2.0 * (linear + square)};
}

double apo_merit_ratio(const apo_merit *merit, const apo_change *change) {
    const apo_pair d = tried_products(merit, 0, change);
    const double ratio = determinant_ratio(d);
    if (!(ratio > LEAST_RATIO)) return 0.0;
    if (!merit->weights) return ratio;
    const double before = ratio * merit->trace;
    const double after = before - scaled_fall(d, tried_products(merit, 1, change));
    return after > 0.0 ? before / after : 0.0;
}

/* With Z = U K and H = V W V (f g) + Z U'W U / 2, V W V gains Z H' + H Z'. */
static void follow(apo_merit *merit, const apo_change *change, apo_pair d, apo_pair k) {
    apo_form *form = &merit->forms[1];
    const apo_pair w = products_of(merit, 1, change), both = {0.0, 1.0, 0.0};
    const double *old = merit->forms[0].image, *new = merit->scratch[0];
    double *z[2] = {merit->scratch[2], merit->scratch[3]}, *h[2] = {form->image, merit->scratch[1]};
    for (size_t i = 0; i < merit->size; i++) {
        z[0][i] = k.xx * old[i] + k.xy * new[i];
        z[1][i] = k.xy * old[i] + k.yy * new[i];
        h[1][i] += h[0][i] + 0.5 * (w.xy * z[0][i] + w.yy * z[1][i]);
        h[0][i] += 0.5 * (w.xx * z[0][i] + w.xy * z[1][i]);
    }
    merit->loops->add_pair(form->matrix, merit->size, z[0], h[0], both);
    merit->loops->add_pair(form->matrix, merit->size, z[1], h[1], both);
    merit->trace -= scaled_fall(d, w) / determinant_ratio(d);
    /* The new V g is U c, so the new V W V g is (1 + Z (f g)') V W U c. */
    const double c[2] = {-k.xy, -k.yy};
    const double along[2] = {w.xx * c[0] + w.xy * c[1], w.xy * c[0] + w.yy * c[1]};
    for (size_t i = 0; i < merit->size; i++) {
        h[0][i] = c[0] * h[0][i] + c[1] * h[1][i] + 0.5 * (along[0] * z[0][i] + along[1] * z[1][i]);
    }
    form->value = c[0] * along[0] + c[1] * along[1];
}

/* Woodbury: with U = V (f g), V gains U K U' for a 2 by 2 matrix K. */
void apo_merit_change(apo_merit *merit, const apo_change *change) {
    const apo_design_loops *loops = merit->loops;
    const apo_pair d = products_of(merit, 0, change);
    const double ratio = determinant_ratio(d);
    const apo_pair k = {(1.0 + d.yy) / ratio, -d.xy / ratio, (d.xx - 1.0) / ratio};
    double *old = merit->forms[0].image, *new = merit->scratch[0];
    for (size_t i = 0; i < merit->size; i++) {
        new[i] += old[i];
    }
    loops->add_pair(merit->forms[0].matrix, merit->size, old, new, k);
    merit->log_determinant += log(ratio);
    if (merit->weights) follow(merit, change, d, k);
    /* K U' g = (-k.xy, -k.yy - 1), so V g follows without another product. */
    for (size_t i = 0; i < merit->size; i++) {
        old[i] = -k.xy * old[i] - k.yy * new[i];
    }
    merit->forms[0].value = -k.xy * d.xy - k.yy * d.yy;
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
