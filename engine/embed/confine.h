/* Takes from the standard library what the host has not granted. */
#ifndef APO_CONFINE_H
#define APO_CONFINE_H
#include <lua.h>

void apo_confine(lua_State *L);
#endif
