#include "regression/components.h"
#include <math.h>
#include <string.h>

/* A component with a smaller share of the total variance holds only rounding. */
static const double NEGLIGIBLE = 1e-10;

/* An eigenvector has no sign of its own. The margin keeps rounding from choosing between equal
 * sizes. */
static double sign_of_largest(const double *values, size_t count) {
    double largest = 0.0;
    for (size_t i = 0; i < count; i++) {
        if (fabs(values[i]) > (1.0 + 1e-6) * fabs(largest)) largest = values[i];
    }
    return copysign(1.0, largest);
}

/* X'X and X X' have the same eigenvalues, so the smaller is decomposed. The scores are X v for an
 * eigenvector v of the first, and an eigenvector of the second times the root of its eigenvalue. */
static apo_status find_components(apo_arena *arena, apo_matrix data, apo_matrix scores,
                                  size_t *count) {
    const bool is_wide = data.rows < data.columns;
    const size_t size = apo_least(data.rows, data.columns), most = apo_least(size, scores.columns);
    const apo_matrix gram = apo_take_matrix(arena, size, size, size);
    const apo_matrix vectors = apo_take_matrix(arena, size, most, size);
    double *values = apo_take_doubles(arena, size), total = 0.0;
    APO_TRY(apo_arena_status(arena));
    apo_gram(is_wide, 1.0, data, 0.0, gram);
    for (size_t j = 0; j < size; j++) {
        total += apo_column(gram, j)[j];
    }
    APO_TRY(apo_check_cancelled(arena->context));
    APO_TRY(apo_leading_eigen(arena, gram, vectors, values));
    for (size_t k = most; k-- > 0 && values[k] > NEGLIGIBLE * total;) {
        const apo_matrix score = apo_columns_of(scores, (*count)++, 1);
        if (is_wide) {
            memcpy(score.values, apo_column(vectors, k), size * sizeof(double));
        } else {
            apo_matrix_product(false, false, 1.0, data, apo_columns_of(vectors, k, 1), 0.0, score);
        }
        const double scale =
            sign_of_largest(score.values, score.rows) * (is_wide ? sqrt(values[k]) : 1.0);
        for (size_t i = 0; i < score.rows; i++) {
            score.values[i] *= scale;
        }
    }
    return APO_OK;
}

apo_status apo_principal_components(apo_context *context, apo_matrix data, apo_matrix scores,
                                    size_t *count) {
    apo_arena arena = apo_arena_in(context);
    *count = 0;
    const apo_status status = find_components(&arena, data, scores, count);
    apo_arena_free(&arena);
    return status;
}

size_t apo_orthonormalize(apo_rows gram, double least_pivot, double *basis) {
    const size_t size = gram.dim;
    size_t count = 0;
    for (size_t k = 0; k < size; k++) {
        const double *products = apo_row(gram, k);
        double *vector = basis + count * size, left = products[k];
        memset(vector, 0, size * sizeof *vector);
        vector[k] = 1.0;
        for (const double *earlier = basis; earlier < vector; earlier += size) {
            const double share = apo_dot(earlier, products, size);
            for (size_t j = 0; j < size; j++) {
                vector[j] -= share * earlier[j];
            }
            left -= share * share;
        }
        if (!(left > least_pivot * fabs(products[k]))) continue;
        for (size_t j = 0; j < size; j++) {
            vector[j] /= sqrt(left);
        }
        count++;
    }
    return count;
}
