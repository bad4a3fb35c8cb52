/* The vertices and faces of the region that ranges and linear constraints leave, by the double
 * description method (Motzkin and others, 1953). A face is named by its active set: a bit for each
 * inequality that holds with equality all over it. */
#ifndef APO_POLYTOPE_H
#define APO_POLYTOPE_H
#include "base/arena.h"
#include "base/sizes.h"
#include <stdint.h>

enum { APO_MOST_VERTICES = 1500 };

typedef struct {
    const double *lower, *upper; /* of each of `dim` variables */
    size_t dim;
    const size_t *free; /* the variables that move; the others stay at their lower bounds */
    size_t free_count;
    apo_rows planes;   /* dim slopes and a limit: slopes . x <= limit */
    size_t equalities; /* so many of the first planes hold with equality */
} apo_polytope;

typedef struct {
    double *points; /* by rows */
    uint64_t *active;
    size_t count;
} apo_vertices;

/* The result lies in `arena`. APO_EINVAL if it takes more than APO_MOST_VERTICES on the way, or
 * more inequalities than an active set has bits. */
apo_status apo_find_vertices(apo_arena *arena, const apo_polytope *polytope, apo_vertices *out);

/* The mean of the vertices of a face; 0 names the whole polytope. */
void apo_face_centre(apo_vertices vertices, size_t dim, uint64_t face, double *centre);

/* Replaces a list of faces by that of the faces of one dimension more, which lies in `arena`. */
apo_status apo_widen_faces(apo_arena *arena, apo_vertices vertices, uint64_t **faces,
                           size_t *count);
#endif
