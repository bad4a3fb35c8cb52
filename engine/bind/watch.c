/* Shows an observer the steps of a user's Lua code that no metamethod sees: tests with ==, table
 * keys, and calls of functions such as `type`. trace/watch.lua says what they mean. */
#include "bind/bind.h"
#include <string.h>

#if LUA_VERSION_NUM != 504
#error "this file reads the instructions of Lua 5.4"
#endif

/* Lua has no call that tells a hook which instruction is next. This is the start of its CallInfo
 * (lstate.h), and these are its opcodes (lopcodes.h). Both are private, so can_read_steps tests
 * them on the Lua that is running. */
typedef struct {
    void *function, *top, *previous, *next;
    const uint32_t *next_instruction;
} call_info;
enum {
    OP_GETTABLE = 12,
    OP_SETTABLE = 16,
    OP_EQ = 57,
    OP_EQK = 60,
    OP_EQI = 61,
    IMMEDIATE_0 = 127
};

/* Its user values are the observer, and the watch that this one interrupts. */
typedef struct {
    lua_Hook outer; /* the hook that was there before, which may be the guard over time */
    int outer_mask, outer_count, steps;
    bool is_open, has_run, reads_steps;
    bool is_awake; /* until a user's function is called, only calls are looked at */
} watch;

static const char WATCH[] = "apolune.watch", WATCHES[] = "apolune.watches";
enum { OBSERVER = 1, INTERRUPTED = 2, LATEST = 1 };

static void hook(lua_State *L, lua_Debug *frame);

/* The watches by coroutine. A new coroutine inherits the hook, and with it the latest watch. */
static void push_watches(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, WATCHES);
}

static watch *push_watch(lua_State *L) {
    push_watches(L);
    lua_pushthread(L);
    if (lua_rawget(L, -2) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_rawgeti(L, -1, LATEST);
    }
    lua_remove(L, -2);
    return lua_touserdata(L, -1);
}

static void set_watch(lua_State *L, int index) {
    push_watches(L);
    if (!lua_isnil(L, index)) {
        lua_pushvalue(L, index);
        lua_rawseti(L, -2, LATEST);
    }
    lua_pushthread(L);
    lua_pushvalue(L, index);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

static void note_outer(lua_State *L, watch *self) {
    self->outer = lua_gethook(L);
    self->outer_mask = lua_gethookmask(L);
    self->outer_count = lua_gethookcount(L);
}

static void restore_outer(lua_State *L, const watch *self) {
    lua_sethook(L, self->outer, self->outer_mask, self->outer_count);
}

static void install(lua_State *L, const watch *self) {
    const int mask = LUA_MASKCALL | (self->is_awake ? LUA_MASKRET | LUA_MASKCOUNT : 0);
    lua_sethook(L, hook, self->outer_mask | mask, self->is_awake ? 1 : self->outer_count);
}

/* The outer hook gets the events that it asked for. When it counts, it may set itself anew. */
static void pass_on(lua_State *L, watch *self, lua_Debug *frame) {
    const int event = frame->event == LUA_HOOKTAILCALL ? LUA_HOOKCALL : frame->event;
    if (!(self->outer_mask & (1 << event))) return;
    if (event != LUA_HOOKCOUNT) {
        self->outer(L, frame);
    } else if (!self->is_awake || ++self->steps >= self->outer_count) {
        self->steps = 0;
        restore_outer(L, self);
        self->outer(L, frame);
        note_outer(L, self);
        install(L, self);
    }
}

static bool is_users(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    return *frame->what != 'C' && strncmp(frame->source, APO_OWN_CHUNK, strlen(APO_OWN_CHUNK)) != 0;
}

static void push_slot(lua_State *L, const lua_Debug *frame, int slot) {
    if (!lua_getlocal(L, frame, slot + 1)) lua_pushnil(L);
}

/* Symbols and levels are what matters. */
static bool is_notable(lua_State *L, int index) {
    return lua_type(L, index) == LUA_TUSERDATA || lua_type(L, index) == LUA_TSTRING;
}

/* Calls observer(event, a, b, file, line, function), with the first three on top of the stack. */
static void report(lua_State *L, int watch_index, lua_Debug *frame) {
    if (!is_users(L, frame)) return;
    lua_getiuservalue(L, watch_index, OBSERVER);
    lua_insert(L, -4);
    lua_getinfo(L, "l", frame);
    lua_pushstring(L, frame->short_src);
    lua_pushinteger(L, frame->currentline);
    lua_getinfo(L, "f", frame);
    lua_call(L, 6, 0);
}

static const uint32_t *next_instruction(const lua_Debug *frame) {
    call_info call;
    memcpy(&call, frame->i_ci, sizeof call);
    return call.next_instruction;
}

/* The steps of a known function, which must be read as these instructions. */
static const char SAMPLE[] = "local a, b = {}, 1 local c = a[b] a[b] = b "
                             "if a == b or b == 0.5 or b == 7 then end";
#define INSTRUCTION(opcode, a, k, b, c) ((opcode) | (a) << 7 | (k) << 15 | (b) << 16 | (c) << 24)
static const uint32_t EXPECTED[] = {INSTRUCTION(OP_GETTABLE, 2, 0, 0, 1),
                                    INSTRUCTION(OP_SETTABLE, 0, 0, 1, 1),
                                    INSTRUCTION(OP_EQ, 0, 1, 1, 0), INSTRUCTION(OP_EQK, 1, 1, 0, 0),
                                    INSTRUCTION(OP_EQI, 1, 0, IMMEDIATE_0 + 7, 0)};
enum { EXPECTED_COUNT = sizeof EXPECTED / sizeof *EXPECTED, MOST_SAMPLE_STEPS = 16 };

typedef struct {
    const uint32_t *after[MOST_SAMPLE_STEPS];
    size_t count;
} sample_run;

static void record_step(lua_State *L, lua_Debug *frame) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, SAMPLE);
    sample_run *run = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (run->count < MOST_SAMPLE_STEPS) run->after[run->count++] = next_instruction(frame);
}

/* An address is followed only once it is seen to advance as a program counter does. */
static bool is_as_expected(const sample_run *run) {
    if (run->count < EXPECTED_COUNT) return false;
    for (size_t k = 1; k < run->count; k++) {
        const uintptr_t advance = (uintptr_t)run->after[k] - (uintptr_t)run->after[k - 1];
        if (advance != sizeof(uint32_t) && advance != 2 * sizeof(uint32_t)) return false;
    }
    size_t matched = 0;
    for (size_t k = 0; k < run->count && matched < EXPECTED_COUNT; k++) {
        matched += run->after[k][-1] == EXPECTED[matched];
    }
    return matched == EXPECTED_COUNT;
}

static bool can_read_steps(lua_State *L) {
    sample_run run = {0};
    lua_pushlightuserdata(L, &run);
    lua_rawsetp(L, LUA_REGISTRYINDEX, SAMPLE);
    lua_State *thread = lua_newthread(L); /* so that the host's hook stays as it is */
    lua_sethook(thread, record_step, LUA_MASKCOUNT, 1);
    int status = luaL_loadstring(thread, SAMPLE);
    lua_pushvalue(thread, -1); /* keeps the instructions alive */
    if (status == LUA_OK) status = lua_pcall(thread, 0, 0, 0);
    const bool can = status == LUA_OK && is_as_expected(&run);
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, SAMPLE);
    lua_pop(L, 1);
    if (status == LUA_ERRMEM) luaL_error(L, "not enough memory");
    return can;
}

static void see_instruction(lua_State *L, int watch_index, lua_Debug *frame) {
    const uint32_t instruction = next_instruction(frame)[-1];
    const int opcode = (int)(instruction & 0x7F), a = (int)(instruction >> 7 & 0xFF),
              b = (int)(instruction >> 16 & 0xFF), c = (int)(instruction >> 24);
    if (opcode == OP_GETTABLE || opcode == OP_SETTABLE) {
        lua_pushstring(L, opcode == OP_GETTABLE ? "index" : "store");
        push_slot(L, frame, opcode == OP_GETTABLE ? c : b);
        push_slot(L, frame, opcode == OP_GETTABLE ? b : a);
    } else if (opcode == OP_EQK || opcode == OP_EQI) {
        lua_pushstring(L, opcode == OP_EQK ? "constant" : "equal");
        push_slot(L, frame, a);
        lua_pushinteger(L, opcode == OP_EQK ? b + 1 : b - IMMEDIATE_0);
    } else if (opcode == OP_EQ) {
        lua_pushliteral(L, "equal");
        push_slot(L, frame, a);
        push_slot(L, frame, b);
    } else {
        return;
    }
    if (is_notable(L, -2) || (opcode == OP_EQ && is_notable(L, -1))) report(L, watch_index, frame);
}

/* If the function on top of the stack resumes a coroutine, which is its first argument or upvalue,
 * that is watched too. */
static void follow_resume(lua_State *L, int watch_index, const lua_Debug *frame) {
    if (!lua_iscfunction(L, -1)) return;
    if (!lua_getupvalue(L, -1, 1)) push_slot(L, frame, 0);
    lua_State *resumed = lua_tothread(L, -1);
    lua_pop(L, 1);
    if (resumed && lua_gethook(resumed) != hook) install(resumed, lua_touserdata(L, watch_index));
}

static bool find_lua_caller(lua_State *L, lua_Debug *caller) {
    for (int level = 1; lua_getstack(L, level, caller); level++) {
        lua_getinfo(L, "S", caller);
        if (*caller->what != 'C') return true;
    }
    return false;
}

/* The event is the function's name in `calls` or `returns`, with its first argument or result and
 * each further one in turn. */
static void see_function(lua_State *L, int watch_index, lua_Debug *frame) {
    lua_Debug caller;
    lua_getiuservalue(L, watch_index, OBSERVER);
    lua_getfield(L, -1, frame->event == LUA_HOOKRET ? "returns" : "calls");
    lua_getinfo(L, "fr", frame);
    if (frame->event != LUA_HOOKRET) follow_resume(L, watch_index, frame);
    if (lua_rawget(L, -2) == LUA_TNIL || !find_lua_caller(L, &caller)) return;
    const int event_index = lua_gettop(L), first = frame->ftransfer - 1, count = frame->ntransfer;
    for (int k = 1; k == 1 || k < count; k++) {
        lua_pushvalue(L, event_index);
        if (count > 0) push_slot(L, frame, first);
        if (count > k) push_slot(L, frame, first + k);
        lua_settop(L, event_index + 3);
        report(L, watch_index, &caller);
        lua_settop(L, event_index);
    }
}

static void hook(lua_State *L, lua_Debug *frame) {
    watch *self = push_watch(L);
    const int watch_index = lua_gettop(L);
    self->has_run = true;
    if (!self->is_open) { /* this coroutine has outlived the watch under which it was made */
        restore_outer(L, self);
    } else if (!self->is_awake) {
        self->is_awake = frame->event != LUA_HOOKRET && is_users(L, frame);
        if (self->is_awake) install(L, self);
    } else if (frame->event == LUA_HOOKCOUNT) {
        if (self->reads_steps) see_instruction(L, watch_index, frame);
    } else if (frame->event != LUA_HOOKLINE) {
        see_function(L, watch_index, frame);
    }
    lua_settop(L, watch_index);
    if (self->is_open) pass_on(L, self, frame);
    lua_settop(L, watch_index - 1);
}

static int l_close(lua_State *L) {
    watch *self = luaL_checkudata(L, 1, WATCH);
    if (!self->is_open) return 0;
    self->is_open = false;
    lua_settop(L, 1);
    lua_getiuservalue(L, 1, OBSERVER);
    lua_getiuservalue(L, 1, INTERRUPTED);
    lua_pushnil(L);
    lua_setiuservalue(L, 1, OBSERVER);
    set_watch(L, 3);
    /* Hooks do not run within another hook or a finalizer, and a debugger may have replaced ours.
     */
    lua_pushboolean(L, !self->has_run ||
                           (self->is_awake && (!self->reads_steps || lua_gethook(L) != hook)));
    lua_setfield(L, 2, "missed_steps");
    const watch *interrupted = lua_touserdata(L, 3);
    if (lua_gethook(L) == hook && interrupted) {
        install(L, interrupted);
    } else if (lua_gethook(L) == hook) {
        restore_outer(L, self);
    }
    lua_pushboolean(L, self->is_awake);
    lua_setfield(L, 2, "saw_user");
    return 0;
}

/* watch(observer): a value to be closed. Until then the observer, a table that can be called, sees
 * what this coroutine does. Closing sets its fields saw_user and missed_steps. */
static int l_watch(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    watch *self = lua_newuserdatauv(L, sizeof *self, 2);
    *self = (watch){.is_open = true, .reads_steps = lua_toboolean(L, lua_upvalueindex(1))};
    luaL_setmetatable(L, WATCH);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, 2, OBSERVER);
    note_outer(L, self);
    if (self->outer == hook) {
        *self = *push_watch(L);
        self->is_open = true;
        self->is_awake = self->has_run = false;
        lua_setiuservalue(L, 2, INTERRUPTED);
    }
    set_watch(L, 2);
    install(L, self);
    return 1;
}

void apo_bind_watch(lua_State *L) {
    apo_push_metatable(L, WATCH);
    lua_pushcfunction(L, l_close);
    lua_setfield(L, -2, "__close");
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, WATCHES);
    lua_pop(L, 1);
    lua_pushboolean(L, can_read_steps(L));
    lua_pushcclosure(L, l_watch, 1);
    lua_setfield(L, -2, "watch");
}
