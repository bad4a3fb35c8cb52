#include "regression/hull.h"
#include "base/linalg.h"
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200 };

typedef struct {
    apo_rows points;
    double *columns; /* the same, one coordinate after another */
    double *weights, *heights, *rest;
} hull;

/* The highest point along `rest`, and the lowest of those with any weight. */
static void find_ends(const hull *h, size_t *best, size_t *worst) {
    const size_t count = h->points.count;
    double *restrict heights = h->heights, highest = -INFINITY, lowest = INFINITY;
    memset(heights, 0, count * sizeof *heights);
    for (size_t j = 0; j < h->points.dim; j++) {
        const double slope = h->rest[j], *column = h->columns + j * count;
        for (size_t i = 0; i < count; i++) {
            heights[i] += slope * column[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (heights[i] > highest) highest = heights[i], *best = i;
        if (h->weights[i] > 0.0 && heights[i] < lowest) lowest = heights[i], *worst = i;
    }
}

/* The nearest point of the hull, by Mitchell, Demyanov and Malozemov's shifts of weight between two
 * of its points. However far that gets, the plane leaves every point on one side. */
static void cut_off(const hull *h, const double *corner, double least_gap, double *plane) {
    const size_t dim = h->points.dim;
    memset(h->weights, 0, h->points.count * sizeof(double));
    h->weights[0] = 1.0;
    for (size_t j = 0; j < dim; j++) {
        h->rest[j] = corner[j] - h->points.values[j];
    }
    size_t best = 0, worst = 0;
    double length;
    for (size_t step = 1;; step++) {
        length = sqrt(apo_dot(h->rest, h->rest, dim));
        if (!(length >= least_gap)) return;
        find_ends(h, &best, &worst);
        const double fall = h->heights[best] - h->heights[worst];
        if (fall < 1e-9 || step == MOST_STEPS) break;
        const double *to = apo_row(h->points, best), *from = apo_row(h->points, worst);
        double square = 0.0;
        for (size_t j = 0; j < dim; j++) {
            square += (to[j] - from[j]) * (to[j] - from[j]);
        }
        const double shift = fmin(h->weights[worst], fall / square);
        h->weights[best] += shift, h->weights[worst] -= shift;
        for (size_t j = 0; j < dim; j++) {
            h->rest[j] -= shift * (to[j] - from[j]);
        }
    }
    const double gap = (apo_dot(h->rest, corner, dim) - h->heights[best]) / length;
    if (!(gap >= least_gap)) return;
    for (size_t j = 0; j < dim; j++) {
        plane[j] = h->rest[j] / length;
    }
    plane[dim] = h->heights[best] / length, plane[dim + 1] = gap;
}

static apo_status hull_planes(apo_arena *arena, apo_rows points, apo_rows corners, double least_gap,
                              double *planes) {
    const size_t count = points.count, dim = points.dim;
    const hull h = {points, apo_take_doubles(arena, count * dim), apo_take_doubles(arena, count),
                    apo_take_doubles(arena, count), apo_take_doubles(arena, dim)};
    APO_TRY(apo_arena_status(arena));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < dim; j++) {
            h.columns[j * count + i] = apo_row(points, i)[j];
        }
    }
    for (size_t k = 0; k < corners.count; k++) {
        APO_TRY(apo_check_cancelled(arena->context));
        cut_off(&h, apo_row(corners, k), least_gap, planes + k * (dim + 2));
    }
    return APO_OK;
}

apo_status apo_hull_planes(apo_context *context, apo_rows points, apo_rows corners,
                           double least_gap, double *planes) {
    apo_arena arena = apo_arena_in(context);
    const apo_status status = hull_planes(&arena, points, corners, least_gap, planes);
    apo_arena_free(&arena);
    return status;
}
