#include "expr/graph.h"
#include "base/random.h"
#include "expr/arithmetic.h"
#include <string.h>

enum { FIRST_ROOM = 64, DEEPEST_HOIST = 200 };

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool is_same(const apo_graph *graph, const apo_node *stored, const apo_node *node,
                    const apo_term *arguments) {
    return stored->operation == node->operation && stored->payload == node->payload &&
           bits_of(stored->constant) == bits_of(node->constant) &&
           stored->is_decimal == node->is_decimal && stored->arity == node->arity &&
           (node->arity == 0 || memcmp(graph->arguments + stored->first_argument, arguments,
                                       node->arity * sizeof *arguments) == 0);
}

/* The bucket that holds this node, or the empty one where it belongs. */
static uint32_t *find_bucket(const apo_graph *graph, const apo_node *node,
                             const apo_term *arguments) {
    uint64_t hash =
        apo_subkey((uintptr_t)node->operation ^ (uintptr_t)node->payload, bits_of(node->constant));
    for (size_t k = 0; k < node->arity; k++) {
        hash = apo_subkey(hash, arguments[k]);
    }
    for (;; hash++) {
        uint32_t *bucket = &graph->buckets[hash % (2 * graph->node_room)];
        if (*bucket == 0 || is_same(graph, &graph->nodes[*bucket - 1], node, arguments)) {
            return bucket;
        }
    }
}

/* Outgrown arrays stay in the arena; doubling keeps them below the size of the last. */
static void *enlarged(apo_arena *arena, const void *old, size_t used, size_t room, size_t size) {
    void *larger = apo_take(arena, room, size);
    if (larger && used > 0) memcpy(larger, old, used * size);
    return larger;
}

static apo_status make_node_room(apo_graph *graph, size_t room) {
    apo_arena *arena = &graph->arena;
    apo_node *nodes = enlarged(arena, graph->nodes, graph->node_count, room, sizeof *nodes);
    apo_term *hoisted = enlarged(arena, graph->hoisted, graph->node_count, room, sizeof *hoisted);
    uint32_t *buckets = apo_take(arena, 2 * room, sizeof *buckets);
    APO_TRY(apo_arena_status(arena));
    graph->nodes = nodes;
    graph->hoisted = hoisted;
    graph->buckets = buckets;
    graph->node_room = room;
    for (size_t i = graph->dim; i < graph->node_count; i++) {
        *find_bucket(graph, &nodes[i], graph->arguments + nodes[i].first_argument) =
            (uint32_t)i + 1;
    }
    return APO_OK;
}

static apo_status make_argument_room(apo_graph *graph, size_t room) {
    apo_term *arguments =
        enlarged(&graph->arena, graph->arguments, graph->argument_count, room, sizeof *arguments);
    APO_TRY(apo_arena_status(&graph->arena));
    graph->arguments = arguments;
    graph->argument_room = room;
    return APO_OK;
}

static apo_status intern(apo_graph *graph, apo_node node, const apo_term *arguments,
                         apo_term *out) {
    const size_t argument_count = graph->argument_count + node.arity;
    if (graph->node_count == APO_MAX_NODES || argument_count > APO_MAX_ARGUMENTS) return APO_EINVAL;
    if (graph->node_count == graph->node_room) APO_TRY(make_node_room(graph, 2 * graph->node_room));
    if (argument_count > graph->argument_room)
        APO_TRY(make_argument_room(graph, 2 * argument_count));
    uint32_t *bucket = find_bucket(graph, &node, arguments);
    if (*bucket == 0) {
        node.first_argument = (uint32_t)graph->argument_count;
        for (size_t k = 0; k < node.arity; k++) {
            graph->arguments[graph->argument_count++] = arguments[k];
        }
        if (node.operation && node.operation->retain) node.operation->retain(node.payload);
        graph->nodes[graph->node_count++] = node;
        *bucket = (uint32_t)graph->node_count;
    }
    *out = apo_term_of(*bucket - 1, 0);
    return APO_OK;
}

apo_status apo_graph_new(apo_context *context, size_t dim, apo_graph **out) {
    apo_graph *graph = *out = apo_arena_object(context, sizeof *graph);
    if (!graph) return APO_ENOMEM;
    if (make_argument_room(graph, FIRST_ROOM) != APO_OK ||
        make_node_room(graph, dim + FIRST_ROOM) != APO_OK) {
        apo_graph_free(graph);
        *out = NULL;
        return APO_ENOMEM;
    }
    graph->dim = graph->node_count = dim;
    return APO_OK;
}

void apo_release_payloads(const apo_node *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const apo_operation *operation = nodes[i].operation;
        if (operation && operation->release) operation->release(nodes[i].payload);
    }
}

void apo_graph_free(apo_graph *graph) {
    if (!graph) return;
    apo_release_payloads(graph->nodes, graph->node_count);
    apo_arena_free(&graph->arena);
}

apo_status apo_graph_constant(apo_graph *graph, double value, apo_term *out) {
    return intern(graph, (apo_node){.constant = value}, NULL, out);
}

apo_status apo_graph_decimal(apo_graph *graph, double value, apo_term *out) {
    const apo_node node = {.constant = value, .is_decimal = apo_decimal_error(value).radius > 0.0};
    return intern(graph, node, NULL, out);
}

apo_status apo_graph_apply(apo_graph *graph, const apo_operation *operation, const void *payload,
                           const apo_term *arguments, size_t arity, apo_term *out) {
    if (arity > APO_MAX_ARGUMENTS) return APO_EINVAL;
    const apo_node node = {.operation = operation, .payload = payload, .arity = (uint32_t)arity};
    return intern(graph, node, arguments, out);
}

static bool branches_are_alike(const apo_graph *graph, const apo_term *branches, size_t count) {
    const apo_node *first = &graph->nodes[apo_term_node(branches[0])];
    for (size_t i = 1; i < count; i++) {
        const apo_node *node = &graph->nodes[apo_term_node(branches[i])];
        if (node->operation != first->operation || node->payload != first->payload ||
            node->arity != first->arity ||
            apo_term_output(branches[i]) != apo_term_output(branches[0])) {
            return false;
        }
    }
    return first->operation && first->operation != &apo_op_select;
}

static apo_status choose(apo_graph *graph, const apo_term *arguments, size_t arity, int depth,
                         apo_term *out);

/* Applies the branches' common operation to a choice of each of their inputs. */
static apo_status hoist(apo_graph *graph, apo_arena *scratch, const apo_term *arguments,
                        size_t arity, int depth, apo_term *out) {
    const apo_node common = graph->nodes[apo_term_node(arguments[1])];
    apo_term *choice = apo_take_copy(scratch, arguments, arity, sizeof *choice);
    apo_term *inputs = apo_take(scratch, common.arity, sizeof *inputs);
    APO_TRY(apo_arena_status(scratch));
    for (size_t k = 0; k < common.arity; k++) {
        for (size_t i = 1; i < arity; i++) {
            choice[i] =
                graph->arguments[graph->nodes[apo_term_node(arguments[i])].first_argument + k];
        }
        APO_TRY(choose(graph, choice, arity, depth + 1, &inputs[k]));
    }
    APO_TRY(apo_graph_apply(graph, common.operation, common.payload, inputs, common.arity, out));
    *out += (apo_term)apo_term_output(arguments[1]);
    return APO_OK;
}

static apo_status choose(apo_graph *graph, const apo_term *arguments, size_t arity, int depth,
                         apo_term *out) {
    size_t equal = 1;
    while (equal < arity && arguments[equal] == arguments[1]) {
        equal++;
    }
    *out = arguments[1];
    if (equal == arity) return APO_OK;
    APO_TRY(apo_graph_apply(graph, &apo_op_select, NULL, arguments, arity, out));
    if (depth == DEEPEST_HOIST || !branches_are_alike(graph, arguments + 1, arity - 1))
        return APO_OK;

    const size_t plain = apo_term_node(*out);
    if (graph->hoisted[plain] == 0) { /* remembered, or shared inputs would cost 2^depth */
        apo_arena scratch = apo_arena_in(graph->arena.context);
        const apo_status status = hoist(graph, &scratch, arguments, arity, depth, out);
        apo_arena_free(&scratch);
        APO_TRY(status);
        graph->hoisted[plain] = *out + 1;
    }
    *out = graph->hoisted[plain] - 1;
    return APO_OK;
}

apo_status apo_graph_select(apo_graph *graph, const apo_term *arguments, size_t arity,
                            apo_term *out) {
    return arity < 2 ? APO_EINVAL : choose(graph, arguments, arity, 0, out);
}
