/* The region above a reference that no point dominates, as boxes. */
#ifndef APO_BOXES_H
#define APO_BOXES_H
#include "pareto/front.h"
#include <stdint.h>

typedef struct {
    uint32_t lower, upper; /* indices of edges */
} apo_side;

/* If `exact`, the boxes are disjoint and fill the region. Otherwise there would be too many, and
 * each is all that lies above one of a fixed sample of the region's corners: these overlap. Either
 * way, everything above a box's lower corner is in the region. */
typedef struct {
    size_t dim, count;
    bool exact;
    apo_side *sides; /* `dim` for each box */

    /* The distinct coordinates of objective j are edges[starts[j]] to edges[starts[j + 1] - 1],
     * ascending from the reference to infinity. */
    double *edges;
    size_t starts[APO_MAX_OBJECTIVES + 1];
} apo_boxes;

/* The arrays are held by `arena`. */
apo_status apo_open_boxes(apo_arena *arena, apo_rows points, const double *reference,
                          apo_boxes *boxes);
#endif
