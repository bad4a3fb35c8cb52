#include "regression/squares.h"
#include "base/arena.h"

/* The share of the response's sum of squares below which the cross-products cannot see. */
static const double UNRESOLVED = 1e-28;

enum { BLOCK = 256 };

/* Rounds only the running sum's low part, so that the steps overlap. */
static apo_twofold dot(const apo_twofold *a, const apo_twofold *b, size_t from, size_t to) {
    double high = 0.0, low = 0.0;
    for (size_t k = from; k < to; k++) {
        const apo_twofold product = apo_twofold_times(a[k], b[k]);
        const apo_twofold sum = apo_exact_sum(high, product.high);
        high = sum.high;
        low += sum.low + product.low;
    }
    return apo_exact_sum(high, low);
}

/* Cholesky's factor by rows, the response's last, with each diagonal entry inverted. That is 0 for
 * an aliased column, which so drops out of all later rows. */
static apo_status factorize(apo_context *context, const apo_squares_task *task, apo_twofold *factor,
                            apo_squares *out) {
    const size_t p = task->count;
    for (size_t i = 0; i <= p; i++) {
        APO_TRY(apo_check_cancelled(context));
        const size_t own = i < p ? task->columns[i] : task->size - 1;
        const apo_twofold *given = task->moments + own * task->size;
        apo_twofold *row = factor + i * (p + 1);
        for (size_t j = 0; j < i; j++) {
            const apo_twofold *above = factor + j * (p + 1);
            if (above[j].high == 0.0) continue;
            row[j] = apo_twofold_times(
                apo_twofold_minus(given[task->columns[j]], dot(row, above, 0, j)), above[j]);
        }
        apo_twofold left = apo_twofold_minus(given[own], dot(row, row, 0, i));
        if (i == p) {
            out->residual = left.high > UNRESOLVED * given[own].high ? left.high : 0.0;
            break;
        }
        if (task->ridge) left = apo_twofold_plus(left, (apo_twofold){task->ridge[i], 0.0});
        if (left.high > fmax(task->tolerance * task->tolerance * given[own].high, 1e-290)) {
            row[i] = apo_twofold_inverse_root(left);
            out->lengths[i] = sqrt(left.high);
            out->rank++;
        }
    }
    for (size_t j = 0; j < p; j++) {
        out->effects[j] = factor[p * (p + 1) + j].high + factor[p * (p + 1) + j].low;
    }
    return APO_OK;
}

/* Column j of the factor's inverse, and what it gives. */
static void invert_column(const apo_twofold *factor, size_t p, size_t j, apo_twofold *column,
                          apo_squares *out) {
    column[j] = factor[j * (p + 1) + j];
    if (column[j].high == 0.0) return;
    for (size_t i = j + 1; i < p; i++) {
        const apo_twofold *row = factor + i * (p + 1), sum = dot(row, column, j, i);
        column[i] = apo_twofold_times((apo_twofold){-sum.high, -sum.low}, row[i]);
        if (out->lengths[i] == 0.0) apo_column(out->aliases, i)[j] = sum.high;
    }
    out->coefficients[j] = dot(factor + p * (p + 1), column, j, p).high;
    double *root = apo_column(out->root, j);
    for (size_t i = j; i < p; i++) {
        root[i] = column[i].high + column[i].low;
        out->variances[j] += root[i] * root[i];
    }
}

apo_status apo_least_squares(apo_context *context, const apo_squares_task *task, apo_squares *out) {
    const size_t p = task->count;
    apo_arena arena = apo_arena_in(context);
    apo_twofold *factor = apo_take(&arena, (p + 1) * (p + 1), sizeof *factor);
    apo_twofold *column = apo_take(&arena, p, sizeof *column);
    apo_status status = arena.failed ? APO_ENOMEM : factorize(context, task, factor, out);
    for (size_t j = 0; out->coefficients && status == APO_OK && j < p; j++) {
        invert_column(factor, p, j, column, out);
        status = apo_check_cancelled(context);
    }
    apo_arena_free(&arena);
    return status;
}

apo_status apo_linear_predict(apo_context *context, const apo_basis *basis, apo_rows points,
                              const double *coefficients, apo_matrix root, double *means,
                              double *deviations) {
    const size_t p = basis->columns;
    apo_arena arena = apo_arena_in(context);
    double *rows = apo_take_doubles(&arena, p * apo_least(BLOCK, points.count));
    apo_status status = apo_arena_status(&arena);
    for (size_t start = 0; status == APO_OK && start < points.count; start += BLOCK) {
        const apo_matrix block = {rows, p, apo_least(BLOCK, points.count - start), p};
        for (size_t i = 0; i < block.columns; i++) {
            apo_basis_row(basis, apo_row(points, start + i), apo_column(block, i));
            means[start + i] = apo_dot(apo_column(block, i), coefficients, p);
        }
        apo_apply_triangle(APO_FROM_LEFT, 1.0, root, block);
        for (size_t i = 0; i < block.columns; i++) {
            deviations[start + i] = sqrt(apo_dot(apo_column(block, i), apo_column(block, i), p));
        }
        status = apo_check_cancelled(context);
    }
    apo_arena_free(&arena);
    return status;
}

void apo_decorrelate(apo_matrix root, apo_matrix contrasts, double *estimates) {
    const size_t p = contrasts.rows;
    apo_apply_triangle(APO_FROM_LEFT, 1.0, root, contrasts);
    for (size_t j = 0; j < contrasts.columns; j++) {
        double *own = apo_column(contrasts, j);
        for (size_t k = 0; k < j; k++) {
            const double *earlier = apo_column(contrasts, k), along = apo_dot(own, earlier, p);
            for (size_t i = 0; i < p; i++) {
                own[i] -= along * earlier[i];
            }
            estimates[j] -= along * estimates[k];
        }
        const double length = sqrt(apo_dot(own, own, p)), shrink = length > 0.0 ? 1 / length : 0.0;
        for (size_t i = 0; i < p; i++) {
            own[i] *= shrink;
        }
        estimates[j] *= shrink;
    }
}
