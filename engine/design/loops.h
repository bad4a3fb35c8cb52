/* The exchange's inner loops. Matrices are symmetric and stored whole, with `size` columns that are
 * apo_padded(size) apart; vectors are padded with zeros to the same length. */
#ifndef APO_DESIGN_LOOPS_H
#define APO_DESIGN_LOOPS_H
#include "base/isa.h"
#include <stddef.h>

typedef struct {
    /* Sets y = A x, and returns x'y. */
    double (*times)(const double *a, size_t size, const double *x, double *y);
    /* Adds scale x y' to A. */
    void (*add_outer)(double *a, size_t size, double scale, const double *x, const double *y);
} apo_design_loops;

APO_DECLARE_VARIANTS(apo_design_loops, apo_design_loops);
#endif
