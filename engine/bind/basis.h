#ifndef APO_BIND_BASIS_H
#define APO_BIND_BASIS_H
#include "bind/bind.h"
#include "regression/basis.h"

/* The handle that core.basis made, which lasts while it is on the stack. */
const apo_basis *apo_check_basis(lua_State *L, int index);

void apo_bind_basis(lua_State *L);
#endif
