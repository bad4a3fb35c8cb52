#include "embed/stack.h"
#include <lauxlib.h>

static const char REQUIRE[] = "apolune.require";

void apo_remember_require(lua_State *L) {
    lua_getglobal(L, "require");
    lua_setfield(L, LUA_REGISTRYINDEX, REQUIRE);
}

void apo_push_module(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, REQUIRE);
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
}

void apo_push_joined(lua_State *L, int first) {
    const int last = lua_gettop(L);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    luaL_Buffer values;
    luaL_buffinit(L, &values);
    for (int index = first; index <= last; index++) {
        if (index > first) luaL_addchar(&values, '\t');
        luaL_tolstring(L, index, NULL);
        luaL_addvalue(&values);
    }
    luaL_pushresult(&values);
}
