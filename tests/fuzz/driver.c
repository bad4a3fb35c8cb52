/* libFuzzer's entry to the Lua target that APOLUNE_FUZZ names. Use scripts/fuzz. */
#include "embed/queue.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COUNTERS = 1 << 16 };
/* An input may ask for long work, such as a proof. That ends here; a loop in Lua does not. */
static const double SECONDS = 1.0;

static apo_engine *engine;
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];
static uint32_t last_place;

/* Counts steps from one of the library's lines to the next, as the compiler does for C. */
static void count_line(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    if (frame->source[0] != APO_OWN_CHUNK[0]) return;
    const uint32_t function = (uint32_t)frame->srclen * 8191U + (uint32_t)frame->linedefined;
    const uint32_t place = (function * 8191U + (uint32_t)frame->currentline) * 2654435761U >> 16;
    uint8_t *counter = &counters[(place ^ last_place) % COUNTERS];
    *counter += *counter < UINT8_MAX;
    last_place = place >> 1;
}

/* at_path(json, path): what apo_json_text and apo_json_number give. */
static int l_at_path(lua_State *L) {
    const char *json = luaL_checkstring(L, 1), *path = luaL_checkstring(L, 2);
    char *exact = strdup(json), text[64]; /* so that a read past the end is seen */
    const bool is_found = apo_json_text(exact, path, text, sizeof text);
    const double number = apo_json_number(exact, path);
    free(exact);
    lua_pushstring(L, is_found ? text : NULL);
    lua_pushnumber(L, number);
    return 2;
}

static int try_input(lua_State *L) {
    const apo_job *job = lua_touserdata(L, 1);
    lua_getglobal(L, "try");
    lua_pushlstring(L, job->text, *(const size_t *)job->data);
    lua_call(L, 1, 0);
    return 0;
}

static void require_ok(apo_status status) {
    if (status == APO_OK) return;
    (void)fprintf(stderr, "FINDING: %s\n", apo_message(engine));
    abort();
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv) {
    (void)argc, (void)argv;
    require_ok(apo_engine_new(&engine));
    lua_register(engine->L, "at_path", l_at_path);
    require_ok(apo_evaluate(engine, "try, mutate = dofile 'tests/fuzz/harness.lua'", "driver"));
    engine->options.time_limit = SECONDS;
    lua_sethook(engine->L, count_line, LUA_MASKLINE, 0);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Half of the changes are to whole tokens, which keeps more inputs well formed. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    if (seed % 2 == 0) return LLVMFuzzerMutate(bytes, size, room);
    lua_State *L = engine->L;
    lua_getglobal(L, "mutate");
    lua_pushlstring(L, (const char *)bytes, size);
    lua_pushinteger(L, seed);
    lua_call(L, 2, 1);
    const size_t length = apo_least(lua_rawlen(L, -1), room);
    memcpy(bytes, lua_tostring(L, -1), length);
    lua_pop(L, 1);
    return length;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    last_place = 0;
    require_ok(apo_perform(&(apo_job){
        .engine = engine, .body = try_input, .text = (const char *)bytes, .data = &size}));
    return 0;
}
