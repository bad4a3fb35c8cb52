/* The module apolune.host.relay. */
#ifndef APO_RELAY_H
#define APO_RELAY_H
#include <lua.h>

int apo_open_relay(lua_State *L);
#endif
