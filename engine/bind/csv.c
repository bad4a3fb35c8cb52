/* Splits text into records and fields with libcsv. Separators, headers and numbers are Lua's. */
#include "bind/bind.h"
#include <csv.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 4, RECORD = 5 }; /* stack indices while parsing */

typedef struct {
    lua_State *L;
    lua_Integer line, first_line, records, fields;
    lua_Integer cells_left;
    bool is_filled; /* whether the record has any text */
} splitting;

static void destroy_parser(void *parser) {
    csv_free(parser);
    free(parser);
}

static const apo_handle_type PARSER = {"apolune.csv", destroy_parser, NULL};

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Also of unbreakable spaces, which spreadsheets and web pages leave. */
static void push_trimmed(lua_State *L, const char *text, size_t length) {
    static const char unbreakable[] = "\xC2\xA0";
    while (length > 0) {
        const size_t pair = length > 1 ? 2 : 0;
        const size_t front = is_space(*text) ? 1 : memcmp(text, unbreakable, pair) ? 0 : pair;
        const size_t back = is_space(text[length - 1])                        ? 1
                            : memcmp(text + length - pair, unbreakable, pair) ? 0
                                                                              : pair;
        if (front + back == 0) break;
        text += front;
        length -= front > 0 ? front : back;
    }
    lua_pushlstring(L, text, length);
}

static void end_field(void *text, size_t length, void *data) {
    splitting *job = data;
    if (--job->cells_left < 0) return;
    push_trimmed(job->L, text, length);
    job->is_filled |= lua_rawlen(job->L, -1) > 0;
    lua_rawseti(job->L, RECORD, ++job->fields);
}

static void end_record(int terminator, void *data) {
    splitting *job = data;
    (void)terminator;
    lua_pushinteger(job->L, job->first_line);
    lua_setfield(job->L, RECORD, "line");
    if (job->is_filled) lua_rawseti(job->L, RECORDS, ++job->records);
    lua_settop(job->L, RECORDS);
    lua_createtable(job->L, (int)job->fields, 1);
    job->fields = 0;
    job->is_filled = false;
    job->first_line = job->line + 1;
}

/* The length of the first line with its ending, which may be LF, CRLF or CR. */
static size_t line_length(const char *text, size_t length) {
    size_t end = 0;
    while (end < length && text[end] != '\n' && text[end] != '\r') {
        end++;
    }
    if (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n') end++;
    return apo_least(end + 1, length);
}

/* split_csv(text, separator, most lines, most cells): a list of the records that are not blank,
 * each a list of trimmed strings with its first `line`. After a misplaced or unclosed quote: the
 * records before it, and that record's line. Past a limit: nothing. */
static int l_split_csv(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length), *separator = luaL_checkstring(L, 2);
    const lua_Integer most_lines = luaL_checkinteger(L, 3), most_cells = luaL_checkinteger(L, 4);
    lua_settop(L, 2);
    void **slot = apo_push_handle(L, &PARSER);
    struct csv_parser *parser = *slot = calloc(1, sizeof *parser);
    if (!parser || csv_init(parser, CSV_STRICT | CSV_STRICT_FINI) != 0) apo_require(L, APO_ENOMEM);
    csv_set_delim(parser, (unsigned char)separator[0]);
    csv_set_blk_size(parser, 1 << 16); /* its buffer grows by this much at a time */
    lua_newtable(L);
    lua_newtable(L);

    splitting job = {.L = L, .first_line = 1, .cells_left = most_cells};
    bool sound = true;
    for (size_t done = 0, part = 0; sound && done < length; done += part) {
        part = line_length(text + done, length - done);
        if (++job.line > most_lines || job.cells_left < 0) return 0;
        if (job.first_line == job.line && (text[done] == '\n' || text[done] == '\r'))
            job.first_line++;
        sound = csv_parse(parser, text + done, part, end_field, end_record, &job) == part;
    }
    sound = sound && csv_fini(parser, end_field, end_record, &job) == 0;
    if (job.cells_left < 0) return 0;
    if (!sound && csv_error(parser) != CSV_EPARSE) apo_require(L, APO_ENOMEM);
    lua_settop(L, RECORDS);
    if (sound) return 1;
    lua_pushinteger(L, job.first_line);
    return 2;
}

/* decode(bytes, encoding): UTF-8 text; or nil, and the text before bytes that mean nothing; or
 * nothing if the encoding is unknown. */
static int l_decode(lua_State *L) {
    size_t left;
    char *bytes = (char *)luaL_checklstring(L, 1, &left);
    const char *encoding = luaL_checkstring(L, 2);
    size_t room = 4 * left;
    char *text = apo_push_scratch(L, room, 1), *end = text;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return 0;
    const bool is_sound = iconv(converter, &bytes, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    lua_pushnil(L);
    lua_pushlstring(L, text, (size_t)(end - text));
    return is_sound ? 1 : 2;
}

void apo_bind_csv(lua_State *L) {
    lua_pushcfunction(L, l_decode);
    lua_setfield(L, -2, "decode");
    lua_pushcfunction(L, l_split_csv);
    lua_setfield(L, -2, "split_csv");
}
