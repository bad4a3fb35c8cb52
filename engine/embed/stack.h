/* Values that several kinds of job put on Lua's stack. */
#ifndef APO_STACK_H
#define APO_STACK_H
#include <lua.h>

/* Call it before any script runs. */
void apo_remember_require(lua_State *L);

/* Pushes what `require` gives, whatever a script has done to that global. */
void apo_push_module(lua_State *L, const char *name);

/* Pushes the values from `first` to the top as one text, separated by tabs. */
void apo_push_joined(lua_State *L, int first);
#endif
