#include "design/polytope.h"
#include "base/linalg.h"
#include "base/random.h"
#include <math.h>
#include <string.h>

enum { ACTIVE_BITS = 64 };

/* A vertex lies on a plane within this share of how much the plane's function varies in the box. */
static const double TOLERANCE = 1e-9;

typedef struct {
    const apo_polytope *polytope;
    apo_vertices now, next;
    double *excess; /* of each vertex over the plane in hand; 0 on it */
    uint64_t last_bit;
} enumeration;

static bool contains(uint64_t set, uint64_t subset) {
    return (set & subset) == subset;
}

/* Two vertices share an edge if no third lies on all the planes that they both lie on. */
static bool are_adjacent(const enumeration *self, size_t a, size_t b) {
    const uint64_t *active = self->now.active, common = active[a] & active[b];
    const size_t planes = (size_t)__builtin_popcountll(common) + self->polytope->equalities;
    if (planes + 1 < self->polytope->free_count) return false;
    for (size_t i = 0; i < self->now.count; i++) {
        if (contains(active[i], common) && i != a && i != b) return false;
    }
    return true;
}

/* Adds the point that lies `share` of the way from vertex a to vertex b. */
static apo_status add_vertex(enumeration *self, size_t a, size_t b, double share, uint64_t bit) {
    if (self->next.count == APO_MOST_VERTICES) return APO_EINVAL;
    const size_t dim = self->polytope->dim;
    const double *from = self->now.points + a * dim, *to = self->now.points + b * dim;
    for (size_t j = 0; j < dim; j++) {
        self->next.points[self->next.count * dim + j] = from[j] + share * (to[j] - from[j]);
    }
    self->next.active[self->next.count++] = (self->now.active[a] & self->now.active[b]) | bit;
    return APO_OK;
}

/* Fills `excess`, and tells whether any vertex lies beyond the plane. */
static bool measure(enumeration *self, const double *plane) {
    const apo_polytope *polytope = self->polytope;
    const size_t dim = polytope->dim;
    double size = 0.0;
    for (size_t j = 0; j < dim; j++) {
        size += fabs(plane[j]) * (polytope->upper[j] - polytope->lower[j]);
    }
    bool is_cut = false;
    for (size_t i = 0; i < self->now.count; i++) {
        const double excess = apo_dot(plane, self->now.points + i * dim, dim) - plane[dim];
        self->excess[i] = fabs(excess) <= TOLERANCE * size ? 0.0 : excess;
        is_cut = is_cut || self->excess[i] > 0.0;
    }
    return is_cut;
}

/* Keeps the vertices that the plane allows, and adds one where it crosses each edge. */
static apo_status cut(enumeration *self, const double *plane, bool is_equality) {
    if (!measure(self, plane) && !is_equality) return APO_OK;
    if (!is_equality) self->last_bit <<= 1;
    if (self->last_bit == 0) return APO_EINVAL;
    const uint64_t bit = is_equality ? 0 : self->last_bit;
    const double *excess = self->excess;
    self->next.count = 0;
    for (size_t a = 0; a < self->now.count; a++) {
        if (excess[a] == 0.0) APO_TRY(add_vertex(self, a, a, 0.0, bit));
    }
    for (size_t a = 0; a < self->now.count; a++) {
        if (excess[a] >= 0.0) continue;
        if (!is_equality) APO_TRY(add_vertex(self, a, a, 0.0, 0));
        for (size_t b = 0; b < self->now.count; b++) {
            if (excess[b] > 0.0 && are_adjacent(self, a, b)) {
                APO_TRY(add_vertex(self, a, b, excess[a] / (excess[a] - excess[b]), bit));
            }
        }
    }
    const apo_vertices spare = self->now;
    self->now = self->next;
    self->next = spare;
    return APO_OK;
}

/* A simplex that holds the box: its lower corner, and a far point along each free variable. */
static void start_simplex(enumeration *self) {
    const apo_polytope *polytope = self->polytope;
    const size_t dim = polytope->dim, count = polytope->free_count + 1;
    self->now.count = count;
    self->last_bit = (uint64_t)1 << polytope->free_count;
    for (size_t k = 0; k < count; k++) {
        double *point = self->now.points + k * dim;
        memcpy(point, polytope->lower, dim * sizeof *point);
        self->now.active[k] = (2 * self->last_bit - 1) ^ ((uint64_t)1 << k);
        if (k == 0) continue;
        const size_t j = polytope->free[k - 1];
        point[j] += (double)count * (polytope->upper[j] - polytope->lower[j]);
    }
}

static apo_vertices take_vertices(apo_arena *arena, size_t dim) {
    return (apo_vertices){apo_take_doubles(arena, APO_MOST_VERTICES * dim),
                          apo_take(arena, APO_MOST_VERTICES, sizeof(uint64_t)), 0};
}

apo_status apo_find_vertices(apo_arena *arena, const apo_polytope *polytope, apo_vertices *out) {
    if (polytope->free_count >= ACTIVE_BITS) return APO_EINVAL;
    const size_t dim = polytope->dim;
    enumeration self = {polytope, take_vertices(arena, dim), take_vertices(arena, dim),
                        apo_take_doubles(arena, APO_MOST_VERTICES), 0};
    double *bound = apo_take_doubles(arena, dim + 1);
    APO_TRY(apo_arena_status(arena));
    start_simplex(&self);
    for (size_t i = 0; i < polytope->planes.count; i++) {
        APO_TRY(apo_check_cancelled(arena->context));
        APO_TRY(cut(&self, apo_row(polytope->planes, i), i < polytope->equalities));
    }
    for (size_t k = 0; k < polytope->free_count; k++) {
        const size_t j = polytope->free[k];
        bound[j] = 1.0;
        bound[dim] = polytope->upper[j];
        APO_TRY(apo_check_cancelled(arena->context));
        APO_TRY(cut(&self, bound, false));
        bound[j] = 0.0;
    }
    *out = self.now;
    return APO_OK;
}

void apo_face_centre(apo_vertices vertices, size_t dim, uint64_t face, double *centre) {
    memset(centre, 0, dim * sizeof *centre);
    for (size_t i = 0, count = 0; i < vertices.count; i++) {
        if (!contains(vertices.active[i], face)) continue;
        count++;
        for (size_t j = 0; j < dim; j++) {
            centre[j] += (vertices.points[i * dim + j] - centre[j]) / (double)count;
        }
    }
}

/* The smallest faces that hold `face` and another vertex: those whose active sets are maximal. */
static size_t faces_above(apo_vertices vertices, uint64_t face, uint64_t *above) {
    size_t count = 0;
    for (size_t i = 0; i < vertices.count; i++) {
        const uint64_t joined = face & vertices.active[i];
        bool is_new = joined != face;
        for (size_t k = 0; is_new && k < count; k++) {
            is_new = !contains(above[k], joined);
        }
        if (!is_new) continue;
        size_t kept = 0;
        for (size_t k = 0; k < count; k++) {
            if (!contains(joined, above[k])) above[kept++] = above[k];
        }
        above[kept] = joined;
        count = kept + 1;
    }
    return count;
}

apo_status apo_widen_faces(apo_arena *arena, apo_vertices vertices, uint64_t **faces,
                           size_t *count) {
    uint64_t *above = apo_take(arena, vertices.count, sizeof *above);
    APO_TRY(apo_arena_status(arena));
    size_t most = 0, found = 0;
    for (size_t f = 0; f < *count; f++) {
        most += faces_above(vertices, (*faces)[f], above);
    }
    /* A face is met once from each of its facets. A hash table holds its place in `wider`, plus 1.
     */
    const size_t slot_count = 2 * most + 1;
    size_t *slots = apo_take(arena, slot_count, sizeof *slots);
    uint64_t *wider = apo_take(arena, most, sizeof *wider);
    APO_TRY(apo_arena_status(arena));
    for (size_t f = 0; f < *count; f++) {
        const size_t own = faces_above(vertices, (*faces)[f], above);
        for (size_t k = 0; k < own; k++) {
            size_t slot = apo_subkey(0, above[k]) % slot_count;
            while (slots[slot] && wider[slots[slot] - 1] != above[k]) {
                slot = (slot + 1) % slot_count;
            }
            if (slots[slot]) continue;
            wider[found++] = above[k];
            slots[slot] = found;
        }
    }
    *faces = wider;
    *count = found;
    return APO_OK;
}
