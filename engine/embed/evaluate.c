/* Running Lua text in an engine. */
#include "embed/queue.h"
#include "embed/stack.h"
#include <string.h>

static bool ends_early(const char *syntax_error) {
    static const char mark[] = "<eof>";
    const size_t length = strlen(syntax_error);
    return length >= strlen(mark) && strcmp(syntax_error + length - strlen(mark), mark) == 0;
}

static int evaluate(lua_State *L) {
    apo_job *job = lua_touserdata(L, 1);
    const char *name = lua_pushfstring(L, "=%s", job->name);
    const char *expression = lua_pushfstring(L, "return %s", job->text);
    if (luaL_loadbufferx(L, expression, strlen(expression), name, "t") != LUA_OK &&
        luaL_loadbufferx(L, job->text, strlen(job->text), name, "t") != LUA_OK) {
        job->status = ends_early(lua_tostring(L, -1)) ? APO_EINCOMPLETE : APO_ESCRIPT;
        return 1;
    }
    const int first = lua_gettop(L);
    lua_call(L, 0, LUA_MULTRET);
    apo_push_joined(L, first);
    return 1;
}

apo_status apo_evaluate(apo_engine *engine, const char *text, const char *name) {
    if (!engine || !text || !name) return APO_EINVAL;
    return apo_perform(&(apo_job){.engine = engine, .body = evaluate, .text = text, .name = name});
}
