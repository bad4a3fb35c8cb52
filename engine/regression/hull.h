/* Separating planes between the convex hull of some points and a point outside it. */
#ifndef APO_HULL_H
#define APO_HULL_H
#include "base/arena.h"
#include "base/sizes.h"

/* For each corner, a row of `planes` gets slopes of length 1, the most that they add up to at any
 * of the points, and by how much the corner exceeds that. The row stays as it is if that gap would
 * be below `least_gap`. There is at least one point. */
apo_status apo_hull_planes(apo_context *context, apo_rows points, apo_rows corners,
                           double least_gap, double *planes);
#endif
