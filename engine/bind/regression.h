/* The parts of apo_bind_regression. */
#ifndef APO_BIND_REGRESSION_H
#define APO_BIND_REGRESSION_H
#include "bind/bind.h"

void apo_bind_distribution(lua_State *L);
void apo_bind_gather(lua_State *L);
void apo_bind_line_search(lua_State *L);
void apo_bind_matrix(lua_State *L);

/* A part of apo_bind_design. */
void apo_bind_polytope(lua_State *L);
#endif
