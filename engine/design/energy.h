/* The inner loop of the search for a maximin hypercube. Every instruction set gives the same bits,
 * so that a seed gives one design. */
#ifndef APO_DESIGN_ENERGY_H
#define APO_DESIGN_ENERGY_H
#include "base/isa.h"
#include <stddef.h>

/* Two points swap the ranks x and y of one column. The lists are padded. */
typedef struct {
    size_t count;
    double x, y, scale;
    const double *ranks;      /* that column */
    const double *squares[2]; /* the squared distances from each of the two before the swap */
    double *energies[2];      /* (scale / square)^8 after it */
} apo_swap;

typedef struct {
    /* Fills the energies and returns their sum; or stops, with infinity, once that is past `most`.
     */
    double (*after)(const apo_swap *swap, double most);
} apo_energy_loops;

APO_DECLARE_VARIANTS(apo_energy_loops, apo_energy_loops);
#endif
