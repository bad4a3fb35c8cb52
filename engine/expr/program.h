/* The part of a graph that some results depend on, ready to evaluate. A program is immutable, so
 * threads may share one. */
#ifndef APO_PROGRAM_H
#define APO_PROGRAM_H
#include "expr/graph.h"

typedef struct {
    apo_arena arena;
    size_t dim;
    apo_node *nodes; /* as in the graph: variables first, inputs before their users */
    size_t node_count;
    apo_term *arguments;
    size_t argument_count, widest_arity;
    bool *used; /* by term */
    apo_term *results;
    size_t result_count;
    bool opaque;    /* no gradient, and for the calling thread only */
    bool unbounded; /* an operation has no enclosure, so nothing can be proven */
    double flops;   /* for one point, roughly */
} apo_program;

apo_status apo_program_new(const apo_graph *graph, const apo_term *results, size_t result_count,
                           apo_program **out);
void apo_program_free(apo_program *program); /* accepts NULL */

/* A copy of a program without payloads. It is freed with the arena, and is NULL if that fails. */
const apo_program *apo_program_copy(apo_arena *arena, const apo_program *program);
#endif
