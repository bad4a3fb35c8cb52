/* Weights for a sum of tests, chosen to make its least value on a box great. Nothing here needs to
 * be rigorous: any weights that are not negative give a valid test. */
#ifndef APO_MULTIPLIERS_H
#define APO_MULTIPLIERS_H
#include "bound/polynomial.h"

/* A linear programme: minimize the first plane where the others are at most 0 and all |y_j| <= 1.
 */
typedef struct {
    size_t dim;
    double *planes; /* a row for each: `dim` slopes, then the value at y = 0 */
    double *multipliers, *scales;
    size_t *owners; /* of each column, then of each row: the plane whose slack it is, or 0 */
} apo_programme;

/* With room for this many planes. Test the arena afterwards. */
apo_programme apo_programme_in(apo_arena *arena, size_t dim, size_t most_planes);

static inline double *apo_plane_at(const apo_programme *programme, size_t index) {
    return programme->planes + index * (programme->dim + 1);
}

/* Sets a multiplier for each of `count` planes, and overwrites them. The first gets 1, or 0 if the
 * others cannot all hold. False if no other gets any. */
bool apo_find_multipliers(apo_programme *programme, size_t count);
#endif
