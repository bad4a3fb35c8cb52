#include "base/random.h"
#include "bind/bind.h"
#include <math.h>

static const char NAME[] = "apolune.random";

/* key(...): one whole number from any integers and strings. */
static int l_key(lua_State *L) {
    uint64_t key = 0;
    for (int i = 1; i <= lua_gettop(L); i++) {
        if (lua_type(L, i) != LUA_TSTRING) {
            key = apo_subkey(key, (uint64_t)luaL_checkinteger(L, i));
            continue;
        }
        for (const char *letter = lua_tostring(L, i); *letter; letter++) {
            key = apo_subkey(key, (unsigned char)*letter);
        }
    }
    lua_pushinteger(L, (lua_Integer)key);
    return 1;
}

static int l_normal(lua_State *L) {
    lua_pushnumber(L, apo_random_normal(luaL_checkudata(L, 1, NAME)));
    return 1;
}

static lua_Integer check_bound(lua_State *L, int index) {
    int is_whole;
    const lua_Integer bound = lua_tointegerx(L, index, &is_whole);
    if (!is_whole) apo_raise(L, "the bounds of a draw must be whole numbers; uniform takes any");
    return bound;
}

/* Takes the arguments of math.random. */
static int l_draw(lua_State *L) {
    apo_random *random = luaL_checkudata(L, 1, NAME);
    const int bounds = lua_gettop(L) - 1;
    if (bounds == 0) {
        lua_pushnumber(L, apo_random_uniform(random));
        return 1;
    }
    const lua_Integer low = bounds > 1 ? check_bound(L, 2) : 1;
    const lua_Integer high = check_bound(L, bounds > 1 ? 3 : 2);
    const uint64_t span = (uint64_t)high - (uint64_t)low;
    if (low > high || span >= SIZE_MAX / 2) apo_raise(L, "the interval is empty or too large");
    lua_pushinteger(L, low + (lua_Integer)apo_random_below(random, span + 1));
    return 1;
}

static int l_uniform(lua_State *L) {
    const double low = luaL_optnumber(L, 2, 0.0), high = luaL_optnumber(L, 3, 1.0);
    if (low > high || !isfinite(high - low)) apo_raise(L, "the interval is empty or too large");
    lua_pushnumber(L, low + (high - low) * apo_random_uniform(luaL_checkudata(L, 1, NAME)));
    return 1;
}

static int l_random(lua_State *L) {
    static const luaL_Reg methods[] = {{"uniform", l_uniform}, {"normal", l_normal}, {NULL, NULL}};
    const apo_random random = apo_stream((uint64_t)luaL_checkinteger(L, 1), 0);
    *(apo_random *)apo_push_scratch(L, 1, sizeof random) = random;
    if (apo_push_metatable(L, NAME)) {
        lua_pushcfunction(L, l_draw);
        lua_setfield(L, -2, "__call");
        luaL_newlib(L, methods);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    return 1;
}

void apo_bind_random(lua_State *L) {
    static const luaL_Reg functions[] = {{"key", l_key}, {"random", l_random}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
