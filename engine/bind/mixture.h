/* The bindings of a posterior that is a mixture. gp.c registers them. */
#ifndef APO_BIND_MIXTURE_H
#define APO_BIND_MIXTURE_H
#include "bind/bind.h"
#include "gp/skew.h"

void apo_push_skew(lua_State *L, const apo_skew *skew);
int apo_mixture_of(lua_State *L);
#endif
