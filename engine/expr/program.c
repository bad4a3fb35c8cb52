#include "expr/program.h"
#include <string.h>

static bool any_output_used(const bool *used, size_t node) {
    for (size_t output = 0; output < APO_MAX_OUTPUTS; output++) {
        if (used[apo_term_of(node, output)]) return true;
    }
    return false;
}

static apo_term renumbered(const size_t *places, apo_term term) {
    return apo_term_of(places[apo_term_node(term)], apo_term_output(term));
}

static void append_node(apo_program *program, const apo_graph *graph, apo_node node,
                        const size_t *places) {
    const apo_term *arguments = graph->arguments + node.first_argument;
    node.first_argument = (uint32_t)program->argument_count;
    for (size_t k = 0; k < node.arity; k++) {
        program->arguments[program->argument_count++] = renumbered(places, arguments[k]);
    }
    program->nodes[program->node_count++] = node;
    if (!node.operation) return;
    const double pointwise_flops = 50.0;
    program->widest_arity = apo_most(program->widest_arity, node.arity);
    program->opaque |= !node.operation->slopes;
    program->unbounded |= !node.operation->enclosure;
    program->flops += node.operation->flops ? node.operation->flops(node.payload) : pointwise_flops;
    if (node.operation->retain) node.operation->retain(node.payload);
}

static apo_status compile(apo_program *program, apo_arena *scratch, const apo_graph *graph,
                          const apo_term *results) {
    bool *used = apo_take(scratch, graph->node_count * APO_MAX_OUTPUTS, sizeof *used);
    size_t *places = apo_take(scratch, graph->node_count, sizeof *places);
    APO_TRY(apo_arena_status(scratch));
    for (size_t r = 0; r < program->result_count; r++) {
        used[results[r]] = true;
    }
    size_t node_count = graph->dim, argument_count = 0;
    for (size_t i = graph->node_count; i-- > graph->dim;) {
        if (!any_output_used(used, i)) continue;
        for (size_t k = 0; k < graph->nodes[i].arity; k++) {
            used[graph->arguments[graph->nodes[i].first_argument + k]] = true;
        }
        node_count++;
        argument_count += graph->nodes[i].arity;
    }

    program->nodes = apo_take(&program->arena, node_count, sizeof(apo_node));
    program->arguments = apo_take(&program->arena, argument_count, sizeof(apo_term));
    program->used = apo_take(&program->arena, node_count * APO_MAX_OUTPUTS, sizeof(bool));
    program->results = apo_take(&program->arena, program->result_count, sizeof(apo_term));
    APO_TRY(apo_arena_status(&program->arena));
    for (size_t i = 0; i < graph->node_count; i++) {
        if (i >= graph->dim && !any_output_used(used, i)) continue;
        places[i] = program->node_count;
        memcpy(&program->used[apo_term_of(places[i], 0)], &used[apo_term_of(i, 0)],
               APO_MAX_OUTPUTS * sizeof *used);
        append_node(program, graph, graph->nodes[i], places);
    }
    for (size_t r = 0; r < program->result_count; r++) {
        program->results[r] = renumbered(places, results[r]);
    }
    return APO_OK;
}

apo_status apo_program_new(const apo_graph *graph, const apo_term *results, size_t result_count,
                           apo_program **out) {
    apo_program *program = *out = apo_arena_object(graph->arena.context, sizeof *program);
    if (!program) return APO_ENOMEM;
    program->dim = graph->dim;
    program->result_count = result_count;
    apo_arena scratch = apo_arena_in(graph->arena.context);
    const apo_status status = compile(program, &scratch, graph, results);
    apo_arena_free(&scratch);
    if (status != APO_OK) {
        apo_program_free(program);
        *out = NULL;
    }
    return status;
}

const apo_program *apo_program_copy(apo_arena *arena, const apo_program *program) {
    apo_program copy = *program;
    copy.arena = apo_arena_in(arena->context);
    copy.nodes = apo_take_copy(arena, copy.nodes, copy.node_count, sizeof(apo_node));
    copy.arguments = apo_take_copy(arena, copy.arguments, copy.argument_count, sizeof(apo_term));
    copy.used = apo_take_copy(arena, copy.used, copy.node_count * APO_MAX_OUTPUTS, sizeof(bool));
    copy.results = apo_take_copy(arena, copy.results, copy.result_count, sizeof(apo_term));
    return apo_take_copy(arena, &copy, 1, sizeof copy);
}

void apo_program_free(apo_program *program) {
    if (!program) return;
    apo_release_payloads(program->nodes, program->node_count);
    apo_arena_free(&program->arena);
}
