#include "embed/confine.h"
#include "embed/guard.h"
#include "embed/stack.h"

static int print_to_log(lua_State *L) {
    apo_engine *engine = apo_engine_of(L);
    apo_push_joined(L, 1);
    const double left_at = apo_leave_for_host(engine);
    if (engine->options.log) engine->options.log(engine->options.user, lua_tostring(L, -1));
    apo_return_from_host(engine, left_at);
    return 0;
}

void apo_confine(lua_State *L) {
    const unsigned grants = apo_engine_of(L)->options.grants;
    lua_setwarnf(L, NULL, NULL);
    lua_register(L, "print", print_to_log);
    apo_push_module(L, "apolune.host.confine");
    lua_pushboolean(L, (grants & APO_GRANT_IO) != 0);
    lua_pushboolean(L, (grants & APO_GRANT_OS) != 0);
    lua_pushboolean(L, (grants & APO_GRANT_MODULES) != 0);
    lua_call(L, 3, 0);
}
