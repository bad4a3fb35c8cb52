/* The exchange's inner loops. Matrices are symmetric and stored whole, with `size` columns that are
 * apo_padded(size) apart; vectors are padded with zeros to the same length. */
#ifndef APO_DESIGN_LOOPS_H
#define APO_DESIGN_LOOPS_H
#include "base/isa.h"
#include <stddef.h>

/* A vector that is 0 except at these places. */
typedef struct {
    const double *values;
    const size_t *places;
    size_t count;
} apo_change;

/* A symmetric 2 by 2 matrix. */
typedef struct {
    double xx, xy, yy;
} apo_pair;

typedef struct {
    /* Sets y = A x, and returns x'y. */
    double (*times)(const double *a, size_t size, const double *x, double *y);
    /* Sets y = A x. */
    void (*times_sparse)(const double *a, size_t size, const apo_change *x, double *y);
    /* Adds (x y) K (x y)' to A. */
    void (*add_pair)(double *a, size_t size, const double *x, const double *y, apo_pair k);
    /* Adds scale x y' to A. */
    void (*add_outer)(double *a, size_t size, double scale, const double *x, const double *y);
} apo_design_loops;

APO_DECLARE_VARIANTS(apo_design_loops, apo_design_loops);
#endif
