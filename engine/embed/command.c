/* An engine as the program `apolune`. */
#include "embed/queue.h"
#include "embed/relay.h"
#include "embed/stack.h"

typedef struct {
    int argc;
    char *const *argv;
} command_line;

/* apolune.cli returns a message for arguments that it does not understand or, with a second value,
 * for a space that is used up. */
static int command(lua_State *L) {
    apo_job *job = lua_touserdata(L, 1);
    const command_line *line = job->data;
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, apo_open_relay); /* for apolune serve */
    lua_setfield(L, -2, "apolune.host.relay");
    apo_push_module(L, "apolune.cli");
    lua_newtable(L);
    for (int i = 0; i < line->argc; i++) {
        lua_pushstring(L, line->argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 2);
    if (!lua_isnil(L, -2)) job->status = lua_isnil(L, -1) ? APO_EINVAL : APO_EEXHAUSTED;
    lua_pop(L, 1);
    return 1;
}

apo_status apo_command(apo_engine *engine, int argc, char *const *argv) {
    if (!engine || argc < 1 || !argv) return APO_EINVAL;
    return apo_perform(
        &(apo_job){.engine = engine, .body = command, .data = &(command_line){argc, argv}});
}
