/* From a list of named rows to a coded matrix, without a step in Lua for each cell. */
#include "bind/array.h"
#include "bind/regression.h"
#include "regression/basis.h"
#include <math.h>

enum { ROWS = 1, NAMES, LEVELS, FIRST_NAME };

/* The number under the name at stack index `name` of the row on top, or NaN. The index after the
 * name holds nil, or a table from levels to numbers. */
static double cell_of(lua_State *L, int name, bool has_levels) {
    lua_pushvalue(L, name);
    int type = lua_rawget(L, -2);
    if (has_levels) type = lua_rawget(L, name + 1);
    const double value = type == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
    return value;
}

/* Pushes each name and its levels, and returns their number. */
static size_t push_columns(lua_State *L, size_t least, bool *has_levels) {
    for (int index = ROWS; index <= LEVELS; index++) {
        luaL_checktype(L, index, LUA_TTABLE);
    }
    lua_settop(L, LEVELS);
    const size_t width = lua_rawlen(L, NAMES);
    luaL_argcheck(L, width >= least && width <= APO_MAX_COLUMNS + 1, NAMES, "too few or too many");
    luaL_checkstack(L, 2 * (int)width + LUA_MINSTACK, NULL);
    for (size_t j = 0; j < width; j++) {
        lua_rawgeti(L, NAMES, (lua_Integer)j + 1);
        has_levels[j] = lua_rawgeti(L, LEVELS, (lua_Integer)j + 1) == LUA_TTABLE;
    }
    return width;
}

/* matrix_of(rows, names, levels): a column for each name, or nothing if a cell is no finite number
 * or level. */
static int l_matrix_of(lua_State *L) {
    bool has_levels[APO_MAX_COLUMNS + 1];
    const size_t width = push_columns(L, 1, has_levels), count = lua_rawlen(L, ROWS);
    double *cell = apo_push_matrix(L, count, width);
    for (size_t i = 0; i < count; i++) {
        if (lua_rawgeti(L, ROWS, (lua_Integer)i + 1) != LUA_TTABLE) return 0;
        for (size_t j = 0; j < width; j++) {
            *cell = cell_of(L, FIRST_NAME + 2 * (int)j, has_levels[j]);
            if (!isfinite(*cell++)) return 0;
        }
        lua_pop(L, 1);
    }
    return 1;
}

/* gather(rows, names, levels): a matrix of all names but the last, a vector of the last, the least
 * and greatest of each, and the numbers of the rows in which a cell is no finite number or level.
 */
static int l_gather(lua_State *L) {
    bool has_levels[APO_MAX_COLUMNS + 1];
    const size_t width = push_columns(L, 2, has_levels), count = lua_rawlen(L, ROWS);
    double *points = apo_push_matrix(L, count, width - 1), *y = apo_push_vector(L, count);
    double *least = apo_push_vector(L, width), *greatest = apo_push_vector(L, width);
    lua_newtable(L);
    lua_Integer odd = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_plain = lua_rawgeti(L, ROWS, (lua_Integer)i + 1) == LUA_TTABLE;
        for (size_t j = 0; is_plain && j < width; j++) {
            const double value = cell_of(L, FIRST_NAME + 2 * (int)j, has_levels[j]);
            *(j + 1 < width ? &points[i * (width - 1) + j] : &y[i]) = value;
            least[j] = i == 0 || value < least[j] ? value : least[j];
            greatest[j] = i == 0 || value > greatest[j] ? value : greatest[j];
            is_plain = isfinite(value);
        }
        lua_pop(L, 1);
        if (is_plain) continue;
        lua_pushinteger(L, (lua_Integer)i + 1);
        lua_rawseti(L, -2, ++odd);
    }
    return 5;
}

/* recode(points, codings): each coding is a row of a centre, a half-range and 1 for logarithms. */
static int l_recode(lua_State *L) {
    const apo_rows codings = apo_check_rows(L, 2, 3), points = apo_check_rows(L, 1, codings.count);
    double *coded = apo_push_matrix(L, points.count, points.dim);
    for (size_t i = 0; i < points.count; i++) {
        for (size_t j = 0; j < points.dim; j++) {
            const double value = apo_row(points, i)[j], *coding = apo_row(codings, j);
            coded[i * points.dim + j] =
                ((coding[2] > 0.0 ? log(value) : value) - coding[0]) / coding[1];
        }
    }
    return 1;
}

void apo_bind_gather(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"matrix_of", l_matrix_of}, {"gather", l_gather}, {"recode", l_recode}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
