/* A host that has its own Lua state. */
#include <lauxlib.h>
#include <lualib.h>

#include "apolune.h"

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "apo", luaopen_apolune, true);
    const bool failed =
        luaL_dostring(L, "print(apo.campaign { factors = { apo.integer('n', 1, 6) },"
                         "  responses = { apo.maximize 'y' } }:ask().id)");
    lua_close(L);
    return failed;
}
