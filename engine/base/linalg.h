/* Every call into BLAS and LAPACK. Matrices are stored by columns, `stride` apart; symmetric and
 * triangular ones use their lower half. All functions accept empty matrices. */
#ifndef APO_LINALG_H
#define APO_LINALG_H
#include "base/arena.h"

typedef struct {
    double *values;
    size_t rows, columns, stride;
} apo_matrix;

/* Zeros; test the arena afterwards. */
static inline apo_matrix apo_take_matrix(apo_arena *arena, size_t rows, size_t columns,
                                         size_t stride) {
    return (apo_matrix){apo_take_doubles(arena, stride * columns), rows, columns, stride};
}

static inline double *apo_column(apo_matrix a, size_t column) {
    return a.values + column * a.stride;
}

static inline apo_matrix apo_rows_of(apo_matrix a, size_t first, size_t count) {
    return (apo_matrix){a.values + first, count, a.columns, a.stride};
}

static inline apo_matrix apo_columns_of(apo_matrix a, size_t first, size_t count) {
    return (apo_matrix){apo_column(a, first), a.rows, count, a.stride};
}

/* Replaces A by L with A = L L'. False unless every pivot is positive and finite. */
bool apo_cholesky(apo_matrix a);

/* Replaces the vector b by (L L')^-1 b. */
void apo_cholesky_solve(apo_matrix factor, double *b);

/* These replace L by L^-1, and by L' L. cholesky.h has faster ones for more than a few rows. */
void apo_invert_small_triangle(apo_matrix factor);
void apo_square_small_triangle(apo_matrix a);

/* Replaces B by scale L B, or by what the flags in `how` make of that. */
enum { APO_FROM_LEFT = 0, APO_FROM_RIGHT = 1, APO_TRANSPOSED = 2, APO_INVERTED = 4 };
void apo_apply_triangle(unsigned how, double scale, apo_matrix triangle, apo_matrix b);

/* C = scale A' A + keep C, or with `by_rows` the same of A A'. */
void apo_gram(bool by_rows, double scale, apo_matrix a, double keep, apo_matrix c);

/* C = scale A B + keep C, where either may be transposed first. */
void apo_matrix_product(bool turn_a, bool turn_b, double scale, apo_matrix a, apo_matrix b,
                        double keep, apo_matrix c);

/* C = A B for symmetric A. */
void apo_symmetric_times(apo_matrix a, apo_matrix b, apo_matrix c);

/* C = scale A' B + keep C. */
static inline void apo_cross_product(double scale, apo_matrix a, apo_matrix b, double keep,
                                     apo_matrix c) {
    apo_matrix_product(true, false, scale, a, b, keep, c);
}

/* Replaces symmetric A by its eigenvectors, and writes their eigenvalues in ascending order. `work`
 * holds 3 numbers for each row. False if that fails, as it may on NaN. */
bool apo_eigen(apo_matrix a, double *eigenvalues, double *work);

/* The greatest vectors.columns eigenvalues of symmetric A in ascending order, and their vectors, at
 * a fraction of the cost of all. A is destroyed, and `eigenvalues` holds a number for each row. */
apo_status apo_leading_eigen(apo_arena *scratch, apo_matrix a, apo_matrix vectors,
                             double *eigenvalues);

/* The name of the processor family whose BLAS code is in use. */
const char *apo_blas_core(void);

static inline double apo_dot(const double *a, const double *b, size_t count) {
    double sum = 0.0;
    for (size_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}
#endif
