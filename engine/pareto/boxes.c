/* Boxes are found on a grid of places in each objective's order, so units play no part. Place 0 is
 * the reference, 1 to n the points and n + 1 infinity. Ties get different places, which adds only
 * boxes of no width. */
#include "pareto/boxes.h"
#include "base/random.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BOXES = 4096, SAMPLED_CORNERS = 1024 };

typedef struct {
    double value;
    uint32_t point;
} mark;

typedef struct {
    apo_context *context;
    size_t count, dim;
    uint32_t *places; /* a row for each point, then one for each face of the reference */
    mark *marks;      /* count + 2 for each objective, by place */
} grid;

static const uint32_t *places_of(const grid *g, size_t point) {
    return g->places + point * g->dim;
}

static int ascending(const void *first, const void *second) {
    const mark *a = first, *b = second;
    if (a->value != b->value) return a->value < b->value ? -1 : 1;
    return (a->point > b->point) - (a->point < b->point);
}

static void lay_out(const grid *g, apo_rows front, const double *reference) {
    const size_t n = g->count, dim = g->dim;
    for (size_t j = 0; j < dim; j++) {
        mark *marks = g->marks + j * (n + 2);
        marks[0].value = reference[j];
        marks[n + 1].value = INFINITY;
        for (uint32_t i = 0; i < n; i++) {
            marks[i + 1] = (mark){apo_row(front, i)[j], i};
        }
        qsort(marks + 1, n, sizeof *marks, ascending);
        for (uint32_t place = 1; place <= n; place++) {
            g->places[marks[place].point * dim + j] = place;
        }
        for (size_t face = 0; face < dim; face++) {
            g->places[(n + face) * dim + j] = face == j ? 0 : (uint32_t)n + 1;
        }
    }
}

/* A corner is named by the points that hold it up, one in each objective. This is the lowest place
 * in objective j among the first `count` of them, other than j's own. */
static uint32_t ceiling(const grid *g, const uint32_t *holders, size_t count, size_t j) {
    uint32_t lowest = (uint32_t)g->count + 1;
    for (size_t k = 0; k < count; k++) {
        const uint32_t place = places_of(g, holders[k])[j];
        if (k != j && place < lowest) lowest = place;
    }
    return lowest;
}

/* Writes the corners that remain after adding `point`. Returns their number, or 0 for too many. */
static size_t add_point(const grid *g, uint32_t point, const uint32_t *corners, size_t count,
                        uint32_t *next) {
    const size_t dim = g->dim;
    const uint32_t *places = places_of(g, point);
    size_t made = 0;
    for (const uint32_t *holders = corners; holders < corners + count * dim; holders += dim) {
        bool buried = true;
        for (size_t j = 0; buried && j < dim; j++) {
            buried = places[j] > places_of(g, holders[j])[j];
        }
        for (size_t j = 0; j < (buried ? dim : 1); j++) {
            if (buried && places[j] > ceiling(g, holders, dim, j)) continue;
            if (made == MOST_BOXES) return 0;
            uint32_t *copy = memcpy(next + made++ * dim, holders, dim * sizeof *next);
            if (buried) copy[j] = point;
        }
    }
    return made;
}

/* One box for each corner, after Lacour, Klamroth and Fonseca (2017). None if they are too many. */
static apo_status decompose(const grid *g, uint32_t *corners, uint32_t *spare, apo_boxes *boxes) {
    const size_t dim = g->dim;
    size_t count = 1;
    for (size_t j = 0; j < dim; j++) {
        corners[j] = (uint32_t)(g->count + j);
    }
    for (uint32_t point = 0; count > 0 && point < g->count; point++) {
        APO_TRY(apo_check_cancelled(g->context));
        uint32_t *next = spare;
        count = add_point(g, point, corners, count, next);
        spare = corners;
        corners = next;
    }
    for (const uint32_t *holders = corners; holders < corners + count * dim; holders += dim) {
        apo_side *sides = boxes->sides + boxes->count * dim;
        bool has_width = true;
        for (size_t j = 0; j < dim; j++) {
            const mark *marks = g->marks + j * (g->count + 2);
            sides[j] = (apo_side){places_of(g, holders[j])[j], ceiling(g, holders, j, j)};
            has_width = has_width && marks[sides[j].lower].value < marks[sides[j].upper].value;
        }
        boxes->count += has_width;
    }
    return APO_OK;
}

/* Where a random ray from the reference leaves the dominated region. */
static void cast_ray(const grid *g, apo_random *random, apo_side *sides) {
    double slowness[APO_MAX_OBJECTIVES], reach = 0.0;
    for (size_t j = 0; j < g->dim; j++) {
        slowness[j] = -1.0 / log(apo_random_uniform(random));
    }
    for (size_t i = 0; i < g->count; i++) {
        double leaves = INFINITY;
        for (size_t j = 0; j < g->dim && leaves > reach; j++) {
            leaves = fmin(leaves, places_of(g, i)[j] * slowness[j]);
        }
        if (leaves > reach) reach = leaves;
    }
    for (size_t j = 0; j < g->dim; j++) {
        /* The half keeps rounding from leaving the place inside. */
        sides[j].lower = (uint32_t)fmin(reach / slowness[j] + 0.5, (double)g->count);
    }
}

/* Lowers objective j of a free place until a point or the reference holds it up. */
static void settle(const grid *g, size_t j, apo_side *sides) {
    const mark *marks = g->marks + j * (g->count + 2);
    for (; sides[j].lower > 0; sides[j].lower--) {
        const uint32_t *places = places_of(g, marks[sides[j].lower].point);
        bool holds = true;
        for (size_t k = 0; holds && k < g->dim; k++) {
            holds = k == j || places[k] > sides[k].lower;
        }
        if (holds) return;
    }
}

/* The corners on the axes come first, so that a record in any one objective always counts. */
static apo_status sample_corners(const grid *g, apo_boxes *boxes) {
    const size_t dim = g->dim;
    apo_random random = apo_stream(0, 0);
    for (; boxes->count < SAMPLED_CORNERS; boxes->count++) {
        APO_TRY(apo_check_cancelled(g->context));
        apo_side *sides = boxes->sides + boxes->count * dim;
        for (size_t j = 0; j < dim; j++) {
            sides[j] = (apo_side){j == boxes->count ? g->count : 0, g->count + 1};
        }
        if (boxes->count < dim) continue;
        size_t order[APO_MAX_OBJECTIVES];
        apo_random_order(&random, order, dim);
        cast_ray(g, &random, sides);
        for (size_t j = 0; j < dim; j++) {
            settle(g, order[j], sides);
        }
    }
    return APO_OK;
}

/* Turns places into indices of the distinct coordinates that are used. */
static void collect_edges(const grid *g, uint32_t *indices, apo_boxes *boxes) {
    const size_t dim = g->dim, places = g->count + 2;
    size_t count = 0;
    for (size_t j = 0; j < dim; j++) {
        memset(indices, 0, places * sizeof *indices);
        indices[0] = indices[places - 1] = 1;
        for (size_t k = j; k < boxes->count * dim; k += dim) {
            indices[boxes->sides[k].lower] = indices[boxes->sides[k].upper] = 1;
        }
        for (size_t place = 0; place < places; place++) {
            if (!indices[place]) continue;
            const double value = g->marks[j * places + place].value;
            if (place == 0 || value > boxes->edges[count - 1]) boxes->edges[count++] = value;
            indices[place] = (uint32_t)count - 1;
        }
        boxes->starts[j + 1] = count;
        for (size_t k = j; k < boxes->count * dim; k += dim) {
            const apo_side side = boxes->sides[k];
            boxes->sides[k] = (apo_side){indices[side.lower], indices[side.upper]};
        }
    }
}

static apo_status find_boxes(apo_arena *scratch, apo_rows points, const double *reference,
                             apo_boxes *boxes) {
    apo_rows front;
    APO_TRY(apo_front_above(scratch, points, reference, true, &front));
    const size_t n = front.count, dim = points.dim;
    grid g = {.context = scratch->context, .count = n, .dim = dim};
    g.places = apo_take(scratch, (n + dim) * dim, sizeof *g.places);
    g.marks = apo_take(scratch, (n + 2) * dim, sizeof *g.marks);
    /* In three objectives each point adds two corners, and in fewer at most one. */
    const size_t room = dim <= 3 ? apo_least(2 * n + 1, MOST_BOXES) : MOST_BOXES;
    uint32_t *corners = apo_take(scratch, 2 * room * dim, sizeof *corners);
    uint32_t *indices = apo_take(scratch, n + 2, sizeof *indices);
    boxes->sides = apo_take(scratch, room * dim, sizeof *boxes->sides);
    boxes->edges = apo_take_doubles(scratch, (n + 2) * dim);
    APO_TRY(apo_arena_status(scratch));
    lay_out(&g, front, reference);
    APO_TRY(decompose(&g, corners, corners + room * dim, boxes));
    boxes->exact = boxes->count > 0;
    if (!boxes->exact) APO_TRY(sample_corners(&g, boxes));
    collect_edges(&g, indices, boxes);
    return APO_OK;
}

apo_status apo_open_boxes(apo_arena *arena, apo_rows points, const double *reference,
                          apo_boxes *boxes) {
    const size_t dim = points.dim;
    apo_arena scratch = apo_arena_in(arena->context);
    *boxes = (apo_boxes){.dim = dim};
    apo_status status = find_boxes(&scratch, points, reference, boxes);
    if (status == APO_OK) {
        boxes->sides = apo_take_copy(arena, boxes->sides, boxes->count * dim, sizeof(apo_side));
        boxes->edges = apo_take_copy(arena, boxes->edges, boxes->starts[dim], sizeof(double));
        status = apo_arena_status(arena);
    }
    apo_arena_free(&scratch);
    return status;
}
