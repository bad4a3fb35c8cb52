/* The embedded interpreter behind apolune.h. All Lua work happens inside protected calls. */
#include "bind/bind.h"
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

struct apo_engine {
    lua_State *L; /* between calls, its stack holds the message and nothing else */
    apo_context *context;
    const char *message;
};

typedef struct {
    apo_engine *engine;
    const char *text, *name;
    int argc;
    char *const *argv;
    apo_status status; /* set by a body that fails without raising an error */
} request;

static int describe_error(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    return 1;
}

/* Runs body(request), which returns the message or nothing. */
static apo_status perform(lua_CFunction body, request *job) {
    apo_engine *engine = job->engine;
    lua_State *L = engine->L;
    lua_settop(L, 0);
    lua_pushcfunction(L, describe_error);
    lua_pushcfunction(L, body);
    lua_pushlightuserdata(L, job);
    const int outcome = lua_pcall(L, 1, 1, 1);
    engine->message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    const bool cancelled = engine->context && atomic_exchange(&engine->context->cancelled, false);
    if (cancelled) lua_sethook(L, NULL, 0, 0);
    if (outcome == LUA_OK) return job->status;
    return cancelled ? APO_ECANCELLED : outcome == LUA_ERRMEM ? APO_ENOMEM : APO_ESCRIPT;
}

static int set_up(lua_State *L) {
    request *job = lua_touserdata(L, 1);
    luaL_openlibs(L);
    apo_preload(L);
    job->engine->context = apo_context_of(L);
    return 0;
}

apo_status apo_engine_new(apo_engine **out) {
    apo_engine *engine = calloc(1, sizeof *engine);
    if (engine) engine->L = luaL_newstate();
    const apo_status status =
        engine && engine->L ? perform(set_up, &(request){.engine = engine}) : APO_ENOMEM;
    *out = status == APO_OK ? engine : NULL;
    if (status != APO_OK) apo_engine_free(engine);
    return status;
}

void apo_engine_free(apo_engine *engine) {
    if (engine && engine->L) lua_close(engine->L);
    free(engine);
}

static bool ends_early(const char *syntax_error) {
    static const char mark[] = "<eof>";
    const size_t length = strlen(syntax_error);
    return length >= strlen(mark) && strcmp(syntax_error + length - strlen(mark), mark) == 0;
}

static int evaluate(lua_State *L) {
    request *job = lua_touserdata(L, 1);
    const char *name = lua_pushfstring(L, "=%s", job->name);
    const char *expression = lua_pushfstring(L, "return %s", job->text);
    if (luaL_loadbufferx(L, expression, strlen(expression), name, "t") != LUA_OK &&
        luaL_loadbufferx(L, job->text, strlen(job->text), name, "t") != LUA_OK) {
        job->status = ends_early(lua_tostring(L, -1)) ? APO_EINCOMPLETE : APO_ESCRIPT;
        return 1;
    }
    const int first = lua_gettop(L);
    lua_call(L, 0, LUA_MULTRET);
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
    return 1;
}

apo_status apo_evaluate(apo_engine *engine, const char *text, const char *name) {
    if (!engine || !text || !name) return APO_EINVAL;
    return perform(evaluate, &(request){.engine = engine, .text = text, .name = name});
}

/* apolune.cli returns a message for arguments that it does not understand or, with a second value,
 * for a space that is used up. */
static int command(lua_State *L) {
    request *job = lua_touserdata(L, 1);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "apolune.cli");
    lua_call(L, 1, 1);
    lua_newtable(L);
    for (int i = 0; i < job->argc; i++) {
        lua_pushstring(L, job->argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 2);
    if (!lua_isnil(L, -2)) job->status = lua_isnil(L, -1) ? APO_EINVAL : APO_EEXHAUSTED;
    lua_pop(L, 1);
    return 1;
}

apo_status apo_command(apo_engine *engine, int argc, char *const *argv) {
    if (!engine || argc < 1 || !argv) return APO_EINVAL;
    return perform(command, &(request){.engine = engine, .argc = argc, .argv = argv});
}

const char *apo_message(const apo_engine *engine) {
    return engine ? engine->message : "";
}

/* It stays armed until the call ends, so that a script's pcall cannot swallow it. The library's own
 * Lua code is let run, so that it can finish an update or clean up; its C loops watch the flag. */
static void stop_script(lua_State *L, lua_Debug *frame) {
    if (apo_check_cancelled(apo_context_of(L)) == APO_OK) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    lua_getinfo(L, "S", frame);
    const bool own = strncmp(frame->source, APO_OWN_CHUNK, strlen(APO_OWN_CHUNK)) == 0;
    if (!own) apo_require(L, APO_ECANCELLED);
}

void apo_interrupt(apo_engine *engine) {
    if (!engine) return;
    atomic_store(&engine->context->cancelled, true);
    lua_sethook(engine->L, stop_script, LUA_MASKCOUNT, 1);
}
