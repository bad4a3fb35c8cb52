/* Every call into BLAS and LAPACK. Matrices are stored by columns, `stride` apart; symmetric and
 * triangular ones use their lower half. All functions accept empty matrices. */
#ifndef APO_LINALG_H
#define APO_LINALG_H
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double *values;
    size_t rows, columns, stride;
} apo_matrix;

static inline double *apo_column(apo_matrix a, size_t column) {
    return a.values + column * a.stride;
}

/* Replaces A by L with A = L L'. False unless every pivot is positive and finite. */
bool apo_cholesky(apo_matrix a);

/* Replaces the vector b by (L L')^-1 b. */
void apo_cholesky_solve(apo_matrix factor, double *b);

/* Replaces L by L^-1. */
void apo_invert_triangle(apo_matrix factor);

/* Replaces L by (L L')^-1. */
void apo_cholesky_invert(apo_matrix factor);

/* Replaces B by L B. */
void apo_triangle_times(apo_matrix triangle, apo_matrix b);

/* Replaces the square matrix B by L B L'. */
void apo_triangle_sandwich(apo_matrix triangle, apo_matrix b);

/* C = A B for symmetric A. */
void apo_symmetric_times(apo_matrix a, apo_matrix b, apo_matrix c);

/* C = scale A' B + keep C. */
void apo_cross_product(double scale, apo_matrix a, apo_matrix b, double keep, apo_matrix c);

/* C = A' A. */
void apo_gram(apo_matrix a, apo_matrix c);

/* Replaces symmetric A by its eigenvectors, and writes their eigenvalues in ascending order. `work`
 * holds 3 numbers for each row. False if that fails, as it may on NaN. */
bool apo_eigen(apo_matrix a, double *eigenvalues, double *work);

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
