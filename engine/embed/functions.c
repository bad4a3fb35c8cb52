/* Host functions that scripts call. */
#include "embed/guard.h"
#include "embed/queue.h"
#include "embed/stack.h"

enum { REPLY_BYTES = 1 << 16 };

typedef struct {
    apo_function function;
    void *user;
} binding;

/* Takes the arguments as JSON. Gives whether the function succeeded, and its reply. */
static int call_host(lua_State *L) {
    const binding *bound = lua_touserdata(L, lua_upvalueindex(1));
    const char *arguments = luaL_checkstring(L, 1);
    char *reply = lua_newuserdatauv(L, REPLY_BYTES, 0);
    reply[0] = '\0';
    const double left_at = apo_leave_for_host(apo_engine_of(L));
    const apo_status status = bound->function(bound->user, arguments, reply, REPLY_BYTES);
    apo_return_from_host(apo_engine_of(L), left_at);
    apo_grant_grace(apo_engine_of(L));
    reply[REPLY_BYTES - 1] = '\0';
    lua_pushboolean(L, status == APO_OK);
    lua_pushstring(L, status == APO_OK || reply[0] ? reply : apo_status_text(status));
    return 2;
}

static int add_function(lua_State *L) {
    const apo_job *job = lua_touserdata(L, 1);
    apo_push_module(L, "apolune.host.functions");
    lua_pushstring(L, job->name);
    *(binding *)lua_newuserdatauv(L, sizeof(binding), 0) = *(const binding *)job->data;
    lua_pushcclosure(L, call_host, 1);
    lua_call(L, 2, 0);
    return 0;
}

apo_status apo_register(apo_engine *engine, const char *name, apo_function function, void *user) {
    if (!engine || !name || !function) return APO_EINVAL;
    return apo_perform(&(apo_job){
        .engine = engine, .body = add_function, .name = name, .data = &(binding){function, user}});
}
