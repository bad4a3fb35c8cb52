/* Uncorrelated combinations of correlated variables. */
#ifndef APO_COMPONENTS_H
#define APO_COMPONENTS_H
#include "base/linalg.h"

/* Principal component analysis of `data`, whose columns have a mean of 0. Writes the scores of up
 * to scores.columns components, the widest first, and their `count`; those that hold only rounding
 * are left out. The score of greatest size is positive in each. `data` is only read. */
apo_status apo_principal_components(apo_context *context, apo_matrix data, apo_matrix scores,
                                    size_t *count);

/* Gram-Schmidt on the unit vectors, in the inner product that the square matrix `gram` gives. Fills
 * the first rows of the zeroed `basis`, and returns their number. A vector is left out if those
 * before it leave no more than the share `least_pivot` of its squared length. */
size_t apo_orthonormalize(apo_rows gram, double least_pivot, double *basis);
#endif
