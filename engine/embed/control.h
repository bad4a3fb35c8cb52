/* The module apolune.host.control, by which the library's Lua code steers the running job. */
#ifndef APO_CONTROL_H
#define APO_CONTROL_H
#include <lua.h>

int apo_open_control(lua_State *L);
#endif
