#include "embed/control.h"
#include "embed/guard.h"
#include "embed/queue.h"

/* set_deadline(seconds since the job was submitted); without them it is lifted. */
static int l_set_deadline(lua_State *L) {
    apo_engine *engine = apo_engine_of(L);
    const bool is_set = !lua_isnoneornil(L, 1) && engine->running;
    apo_set_deadline(engine, is_set ? engine->running->submitted + luaL_checknumber(L, 1) : 0.0);
    return 0;
}

/* Whether that deadline has passed, with no other reason to stop. */
static int l_is_late(lua_State *L) {
    const apo_context *context = apo_engine_of(L)->context;
    lua_pushboolean(L, context && context->salvages && apo_is_late(context) && !context->cancelled);
    return 1;
}

static int l_is_stopping(lua_State *L) {
    apo_context *context = apo_engine_of(L)->context;
    lua_pushboolean(L, context && apo_check_cancelled(context) != APO_OK);
    return 1;
}

static int l_was_cut(lua_State *L) {
    lua_pushboolean(L, apo_engine_of(L)->guard.was_cut);
    return 1;
}

static int l_commit(lua_State *L) {
    apo_commit(apo_engine_of(L));
    return 0;
}

static int l_progress(lua_State *L) {
    apo_engine *engine = apo_engine_of(L);
    const char *run = luaL_checkstring(L, 1);
    const double left_at = apo_leave_for_host(engine);
    if (engine->options.progress) engine->options.progress(engine->options.user, run);
    apo_return_from_host(engine, left_at);
    apo_restart_clock(engine);
    apo_require(L, apo_check_cancelled(apo_context_of(L)));
    return 0;
}

int apo_open_control(lua_State *L) {
    static const luaL_Reg functions[] = {{"set_deadline", l_set_deadline},
                                         {"is_late", l_is_late},
                                         {"was_cut", l_was_cut},
                                         {"commit", l_commit},
                                         {"progress", l_progress},
                                         {"is_stopping", l_is_stopping},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    lua_newtable(L);
    for (size_t status = 0; apo_status_names[status]; status++)
        apo_set_count(L, apo_status_names[status], status);
    lua_setfield(L, -2, "status");
    return 1;
}
