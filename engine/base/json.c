#include "base/json.h"
#include "apolune.h"
#include "base/number.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

const char *apo_json_skip_space(const char *at) {
    return at + strspn(at, " \t\r\n");
}

static const char *skip_digits(const char *at) {
    const size_t count = strspn(at, DIGITS);
    return count > 0 ? at + count : NULL;
}

const char *apo_json_read_number(const char *at, double *value) {
    const char *end = at + (*at == '-');
    end = *end == '0' ? end + 1 : skip_digits(end);
    if (end && *end == '.') end = skip_digits(end + 1);
    if (end && (*end == 'e' || *end == 'E'))
        end = skip_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
    if (!end || end - at > APO_JSON_LONGEST_NUMBER) return NULL;
    char text[APO_JSON_LONGEST_NUMBER + 1];
    memcpy(text, at, (size_t)(end - at));
    text[end - at] = '\0';
    return apo_parse_number(text, value) ? end : NULL;
}

/* The value of \uXXXX, or -1. */
static long code_unit(const char *at) {
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u' || strnlen(at + 2, 4) < 4) return -1;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

const char *apo_json_read_character(const char *at, char bytes[4], size_t *count) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    *count = 1;
    bytes[0] = *at;
    if (*at != '\\') return (unsigned char)*at < ' ' ? NULL : at + 1;
    const char *escape = at[1] ? strchr(escapes, at[1]) : NULL;
    if (escape) {
        bytes[0] = meanings[escape - escapes];
        return at + 2;
    }
    long code = code_unit(at);
    if (code < 0 || (code >= 0xDC00 && code < 0xE000)) return NULL;
    if (code >= 0xD800 && code < 0xDC00) {
        at += 6;
        const long low = code_unit(at);
        if (low < 0xDC00 || low >= 0xE000) return NULL;
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    *count = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = *count - 1; i > 0; i--, code >>= 6) {
        bytes[i] = (char)(0x80 | (code & 0x3F));
    }
    bytes[0] = (char)(leads[*count] | code);
    return at + 6;
}

static const char *skip_string(const char *at) {
    char bytes[4];
    size_t count;
    for (at++; at && *at != '"';) {
        at = apo_json_read_character(at, bytes, &count);
    }
    return at ? at + 1 : NULL;
}

apo_json_walk apo_json_enter(const char *at) {
    return (apo_json_walk){.at = at + 1, .closer = *at == '{' ? '}' : ']'};
}

bool apo_json_step(apo_json_walk *walk) {
    if (!walk->at) return false;
    const char *at = apo_json_skip_space(walk->at);
    walk->at = *at == walk->closer ? at + 1 : NULL;
    if (walk->at || (walk->count++ > 0 && *at++ != ',')) return false;
    at = apo_json_skip_space(at);
    if (walk->closer == '}') {
        walk->key = at;
        at = *at == '"' ? skip_string(at) : NULL;
        if (!at || *(at = apo_json_skip_space(at)) != ':') return false;
        at = apo_json_skip_space(at + 1);
    }
    walk->at = at;
    return true;
}

const char *apo_json_skip_value(const char *at, int depth) {
    if (*at == '"') return skip_string(at);
    if (strncmp(at, "true", 4) == 0 || strncmp(at, "null", 4) == 0) return at + 4;
    if (strncmp(at, "false", 5) == 0) return at + 5;
    if (*at != '{' && *at != '[') return apo_json_read_number(at, &(double){0});
    if (depth == APO_JSON_DEEPEST) return NULL;
    apo_json_walk walk = apo_json_enter(at);
    while (apo_json_step(&walk)) {
        walk.at = apo_json_skip_value(walk.at, depth + 1);
    }
    return walk.at;
}

/* What follows the member's key or place in the path. A key may itself have slashes. */
static const char *match(const apo_json_walk *walk, const char *path) {
    if (!walk->key) {
        if (strtoull(path, NULL, 10) != walk->count) return NULL;
        path += strspn(path, DIGITS);
    }
    for (const char *at = walk->key ? walk->key + 1 : "\""; *at != '"';) {
        char bytes[4];
        size_t count;
        at = apo_json_read_character(at, bytes, &count);
        if (!at || !*path || strncmp(path, bytes, count) != 0) return NULL;
        path += count;
    }
    return *path == '/' ? path + 1 : *path ? NULL : path;
}

static const char *find(const char *at, const char *path, int depth) {
    if (!at || !path) return NULL;
    at = apo_json_skip_space(at);
    if (!*path) return at;
    if ((*at != '{' && *at != '[') || depth == APO_JSON_DEEPEST) return NULL;
    for (apo_json_walk walk = apo_json_enter(at); apo_json_step(&walk);) {
        const char *found = find(walk.at, match(&walk, path), depth + 1);
        if (found) return found;
        walk.at = apo_json_skip_value(walk.at, depth + 1);
    }
    return NULL;
}

double apo_json_number(const char *json, const char *path) {
    const char *at = find(json, path, 0);
    double value;
    if (!at) return NAN;
    if (strncmp(at, "true", 4) == 0 || strncmp(at, "false", 5) == 0) return *at == 't';
    return apo_json_read_number(at, &value) ? value : NAN;
}

bool apo_json_text(const char *json, const char *path, char *text, size_t room) {
    const char *at = find(json, path, 0), *end = at ? apo_json_skip_value(at, 0) : NULL;
    if (!text || room == 0) return false;
    text[0] = '\0';
    if (!end) return false;
    const bool is_string = *at == '"';
    size_t length = 0;
    for (at += is_string; at && at < end - is_string;) {
        char bytes[4] = {*at};
        size_t count = 1;
        at = is_string ? apo_json_read_character(at, bytes, &count) : at + 1;
        if (length + count >= room) {
            text[0] = '\0';
            return false;
        }
        memcpy(text + length, bytes, count);
        length += count;
    }
    text[length] = '\0';
    return true;
}
