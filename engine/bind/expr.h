/* Symbols, and the programs that are compiled from them. */
#ifndef APO_BIND_EXPR_H
#define APO_BIND_EXPR_H
#include "bind/bind.h"
#include "expr/program.h"

extern const apo_handle_type apo_graph_type;

/* The number or symbol at `index` as a term of the graph at `graph_index`. */
apo_term apo_check_term(lua_State *L, int index, int graph_index);

/* Applies an operation to the values from stack index `first` up, and pushes one of its outputs: a
 * symbol if any of them is one, else a number. */
void apo_push_applied(lua_State *L, const apo_operation *operation, const void *payload, int first,
                      size_t output);

/* The program at `index`, which must have `dim` variables. Opaque functions in it will be called on
 * this coroutine. */
const apo_program *apo_check_program(lua_State *L, int index, size_t dim);

/* The same for a field of a table; NULL if absent. The program stays on the stack. */
const apo_program *apo_program_field(lua_State *L, int index, const char *name, size_t dim);

int apo_compile(lua_State *L);

/* Pushes the payload for apo_op_opaque that calls the function at `index`. Keep it alive. */
const void *apo_push_opaque(lua_State *L, int index);
extern const apo_operation apo_op_opaque;
#endif
