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

void apo_invert_small_triangle(apo_matrix factor) {
    if (factor.rows == 0) return;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)factor.rows, factor.values,
                        (int)factor.stride);
}

void apo_square_small_triangle(apo_matrix a) {
    if (a.rows == 0) return;
    LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, a.values, (int)a.stride);
}

static enum CBLAS_TRANSPOSE transposed_if(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
}

void apo_apply_triangle(unsigned how, double scale, apo_matrix triangle, apo_matrix b) {
    if (b.rows == 0 || b.columns == 0) return;
    (how & APO_INVERTED ? cblas_dtrsm : cblas_dtrmm)(
        CblasColMajor, how & APO_FROM_RIGHT ? CblasRight : CblasLeft, CblasLower,
        transposed_if(how & APO_TRANSPOSED), CblasNonUnit, (int)b.rows, (int)b.columns, scale,
        triangle.values, (int)triangle.stride, b.values, (int)b.stride);
}

/* BLAS refuses a stride of 0, even for an empty matrix. */
static int stride_of(apo_matrix a) {
    return a.rows > 0 ? (int)a.stride : 1;
}

void apo_gram(bool by_rows, double scale, apo_matrix a, double keep, apo_matrix c) {
    if (c.rows == 0) return;
    cblas_dsyrk(CblasColMajor, CblasLower, transposed_if(!by_rows), (int)c.rows,
                (int)(by_rows ? a.columns : a.rows), scale, a.values, stride_of(a), keep, c.values,
                (int)c.stride);
}

void apo_matrix_product(bool turn_a, bool turn_b, double scale, apo_matrix a, apo_matrix b,
                        double keep, apo_matrix c) {
    if (c.rows == 0 || c.columns == 0) return;
    cblas_dgemm(CblasColMajor, transposed_if(turn_a), transposed_if(turn_b), (int)c.rows,
                (int)c.columns, (int)(turn_a ? a.rows : a.columns), scale, a.values, stride_of(a),
                b.values, stride_of(b), keep, c.values, (int)c.stride);
}

void apo_symmetric_times(apo_matrix a, apo_matrix b, apo_matrix c) {
    if (b.rows == 0 || b.columns == 0) return;
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, (int)b.rows, (int)b.columns, 1.0, a.values,
                (int)a.stride, b.values, (int)b.stride, 0.0, c.values, (int)c.stride);
}

bool apo_eigen(apo_matrix a, double *eigenvalues, double *work) {
    return a.rows == 0 ||
           LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'L', (int)a.rows, a.values, (int)a.stride,
                              eigenvalues, work, 3 * (int)a.rows) == 0;
}

const char *apo_blas_core(void) {
    return openblas_get_corename();
}
