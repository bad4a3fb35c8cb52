/* A graph node that calls a Lua function on plain numbers. */
#include "bind/expr.h"

/* A table with weak values, from each payload's address to the payload. */
static const char PAYLOADS[] = "apolune.opaque";

/* A userdata whose user value is the function. */
typedef struct {
    apo_runtime *runtime;
} opaque;

const void *apo_push_opaque(lua_State *L, int index) {
    opaque *payload = lua_newuserdatauv(L, sizeof *payload, 1);
    payload->runtime = apo_runtime_of(L);
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, 1);
    if (!luaL_getsubtable(L, LUA_REGISTRYINDEX, PAYLOADS)) {
        lua_newtable(L);
        lua_pushliteral(L, "v");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
    }
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, payload);
    lua_pop(L, 1);
    return payload;
}

static int call_on_each_point(lua_State *L) {
    const apo_call *call = lua_touserdata(L, 1);
    luaL_checkstack(L, (int)call->arity + LUA_MINSTACK, NULL);
    lua_getfield(L, LUA_REGISTRYINDEX, PAYLOADS);
    if (lua_rawgetp(L, -1, call->payload) != LUA_TUSERDATA) apo_raise(L, "this program is closed");
    lua_getiuservalue(L, -1, 1);
    for (size_t i = 0; i < call->count; i++) {
        lua_pushvalue(L, -1);
        for (size_t k = 0; k < call->arity; k++) {
            lua_pushnumber(L, call->in[k][i]);
        }
        lua_call(L, (int)call->arity, 1);
        if (lua_type(L, -1) != LUA_TNUMBER) {
            apo_raise(L, "an opaque function must return a number, got %s", luaL_typename(L, -1));
        }
        call->out[0][i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    return 0;
}

/* An error stays on the stack while the C code above cleans up; apo_require raises it again. */
static apo_status values(const apo_call *call) {
    apo_runtime *runtime = ((const opaque *)call->payload)->runtime;
    lua_State *L = runtime->caller;
    if (!lua_checkstack(L, 2)) return APO_ENOMEM;
    lua_pushcfunction(L, call_on_each_point);
    lua_pushlightuserdata(L, (void *)call);
    const int outcome = lua_pcall(L, 1, 0, 0);
    runtime->caller = L; /* the function may have run a program on another coroutine */
    return outcome == LUA_OK ? APO_OK : APO_ESCRIPT;
}

const apo_operation apo_op_opaque = {.name = "opaque", .outputs = 1, .values = values};
