/* JSON as Lua values. */
#include "base/json.h"
#include "bind/json.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT = 1, OBJECT_METATABLE, IS_SHALLOW };

typedef struct {
    const char *at; /* the last token that was begun */
    const char *why;
} mistake;

static const char *push_string(lua_State *L, const char *at) {
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    for (at++; at && *at != '"';) {
        size_t count;
        at = apo_json_read_character(at, luaL_prepbuffsize(&text, 4), &count);
        luaL_addsize(&text, count);
    }
    luaL_pushresult(&text);
    return at ? at + 1 : NULL;
}

static const char *push_number(lua_State *L, const char *at) {
    double value;
    const char *end = apo_json_read_number(at, &value);
    if (!end) return NULL;
    char *whole_end;
    errno = 0;
    const long long whole = strtoll(at, &whole_end, 10);
    if (whole_end == end && errno == 0 && (whole != 0 || *at != '-')) {
        lua_pushinteger(L, whole);
    } else {
        lua_pushnumber(L, value);
    }
    return end;
}

static const char *push_value(lua_State *L, const char *at, int depth, mistake *found) {
    found->at = at;
    /* A member that cannot be skipped is entered all the same, to find the mistake. */
    const bool is_skipped = depth > 0 && lua_toboolean(L, IS_SHALLOW);
    const char *end = is_skipped ? apo_json_skip_value(at, depth) : NULL;
    if (end) return lua_pushlstring(L, at, (size_t)(end - at)), end;
    if (*at == '"') return push_string(L, at);
    if (*at == 'n') lua_pushnil(L);
    if (*at == 't' || *at == 'f') lua_pushboolean(L, *at == 't');
    if (*at == 'n' || *at == 't' || *at == 'f') return apo_json_skip_value(at, depth);
    if (*at != '{' && *at != '[') return push_number(L, at);
    if (depth == APO_JSON_DEEPEST) {
        found->why = lua_pushfstring(L, "nesting of more than %d levels", APO_JSON_DEEPEST);
        return NULL;
    }
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_newtable(L);
    if (*at == '{' && lua_istable(L, OBJECT_METATABLE)) {
        lua_pushvalue(L, OBJECT_METATABLE);
        lua_setmetatable(L, -2);
    }
    apo_json_walk walk = apo_json_enter(at);
    while (apo_json_step(&walk)) {
        if (walk.key) {
            push_string(L, walk.key);
        } else {
            lua_pushinteger(L, (lua_Integer)walk.count);
        }
        lua_pushvalue(L, -1);
        if (lua_rawget(L, -3) != LUA_TNIL) {
            *found = (mistake){walk.key, "a repeated key"};
            return NULL;
        }
        lua_pop(L, 1);
        walk.at = push_value(L, walk.at, depth + 1, found);
        if (!walk.at) return NULL;
        found->at = walk.at;
        lua_rawset(L, -3);
    }
    return walk.at;
}

/* parse_json(text, metatable of objects, is shallow): the value, or nil and what is wrong. If
 * it is shallow, the members of the value stay JSON text. */
static int l_parse(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, TEXT, &length);
    lua_settop(L, IS_SHALLOW);
    mistake found = {text, "malformed JSON"};
    const char *end = push_value(L, apo_json_skip_space(text), 0, &found);
    if (end) found.at = apo_json_skip_space(end);
    if (end && found.at == text + length) return 1;
    lua_pushnil(L);
    lua_pushfstring(L, "%s at byte %I", found.why, (lua_Integer)(found.at - text) + 1);
    return 2;
}

void apo_bind_json(lua_State *L) {
    lua_pushcfunction(L, apo_write_json);
    lua_setfield(L, -2, "write_json");
    lua_pushcfunction(L, l_parse);
    lua_setfield(L, -2, "parse_json");
}
