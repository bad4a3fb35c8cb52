#include "base/linalg.h"
#include <cblas.h>
#include <lapacke.h>
#include <math.h>

/* The Makefile links a private OpenBLAS into this object and routes its look-up of
 * OPENBLAS_NUM_THREADS here. So it starts no threads, which would slow small matrices and make
 * results depend on their number, and a host's own copy keeps its settings. */
int __wrap_openblas_num_threads_env(void) { // NOLINT(*-reserved-identifier,cert-dcl*): ld's name
    return 1;
}

bool apo_cholesky(apo_matrix a) {
    if (a.rows == 0) return true;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, a.values, (int)a.stride) != 0) {
        return false;
    }
    for (size_t i = 0; i < a.rows; i++) { /* dpotrf lets NaN and infinity through */
        if (!isfinite(apo_column(a, i)[i])) return false;
    }
    return true;
}

void apo_cholesky_solve(apo_matrix factor, double *b) {
    if (factor.rows == 0) return;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)factor.rows,
                factor.values, (int)factor.stride, b, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, (int)factor.rows,
                factor.values, (int)factor.stride, b, 1);
}

/* OpenBLAS inverts and squares triangles of up to some hundred rows a column at a time. Halving
 * them down to this size moves nearly all of the work into level-3 calls.
 */
enum { SMALL_TRIANGLE = 16 };

typedef struct {
    apo_matrix top, below, bottom;
} halves;

static halves halves_of(apo_matrix a) {
    const size_t top = (a.rows / 2 + 7) / 8 * 8, rest = a.rows - top;
    return (halves){{a.values, top, top, a.stride},
                    {a.values + top, rest, top, a.stride},
                    {apo_column(a, top) + top, rest, rest, a.stride}};
}

static void times_triangle(enum CBLAS_SIDE side, enum CBLAS_TRANSPOSE transpose, double scale,
                           apo_matrix triangle, apo_matrix b) {
    if (b.rows == 0 || b.columns == 0) return;
    cblas_dtrmm(CblasColMajor, side, CblasLower, transpose, CblasNonUnit, (int)b.rows,
                (int)b.columns, scale, triangle.values, (int)triangle.stride, b.values,
                (int)b.stride);
}

void apo_invert_triangle(apo_matrix factor) {
    if (factor.rows <= SMALL_TRIANGLE) {
        if (factor.rows > 0)
            LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)factor.rows, factor.values,
                                (int)factor.stride);
        return;
    }
    const halves parts = halves_of(factor);
    apo_invert_triangle(parts.top);
    apo_invert_triangle(parts.bottom);
    times_triangle(CblasRight, CblasNoTrans, 1.0, parts.top, parts.below);
    times_triangle(CblasLeft, CblasNoTrans, -1.0, parts.bottom, parts.below);
}

/* Replaces L by L' L. */
static void square_triangle(apo_matrix a) {
    if (a.rows <= SMALL_TRIANGLE) {
        if (a.rows > 0)
            LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, a.values, (int)a.stride);
        return;
    }
    const halves parts = halves_of(a);
    square_triangle(parts.top);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)parts.top.rows, (int)parts.below.rows,
                1.0, parts.below.values, (int)a.stride, 1.0, parts.top.values, (int)a.stride);
    times_triangle(CblasLeft, CblasTrans, 1.0, parts.bottom, parts.below);
    square_triangle(parts.bottom);
}

void apo_cholesky_invert(apo_matrix factor) {
    apo_invert_triangle(factor);
    square_triangle(factor);
}

void apo_triangle_times(apo_matrix triangle, apo_matrix b) {
    times_triangle(CblasLeft, CblasNoTrans, 1.0, triangle, b);
}

void apo_triangle_sandwich(apo_matrix triangle, apo_matrix b) {
    apo_triangle_times(triangle, b);
    times_triangle(CblasRight, CblasTrans, 1.0, triangle, b);
}

void apo_symmetric_times(apo_matrix a, apo_matrix b, apo_matrix c) {
    if (b.rows == 0 || b.columns == 0) return;
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, (int)b.rows, (int)b.columns, 1.0, a.values,
                (int)a.stride, b.values, (int)b.stride, 0.0, c.values, (int)c.stride);
}

void apo_cross_product(double scale, apo_matrix a, apo_matrix b, double keep, apo_matrix c) {
    if (c.rows == 0 || c.columns == 0) return;
    const int a_stride = a.rows > 0 ? (int)a.stride : 1, b_stride = b.rows > 0 ? (int)b.stride : 1;
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)c.rows, (int)c.columns, (int)a.rows,
                scale, a.values, a_stride, b.values, b_stride, keep, c.values, (int)c.stride);
}

void apo_gram(apo_matrix a, apo_matrix c) {
    if (c.rows == 0) return;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)c.rows, (int)a.rows, 1.0, a.values,
                a.rows > 0 ? (int)a.stride : 1, 0.0, c.values, (int)c.stride);
}

bool apo_eigen(apo_matrix a, double *eigenvalues, double *work) {
    return a.rows == 0 ||
           LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', (int)a.rows, a.values, (int)a.stride,
                              eigenvalues, work, 3 * (int)a.rows) == 0;
}

const char *apo_blas_core(void) {
    return openblas_get_corename();
}
