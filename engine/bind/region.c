#include "bind/region.h"
#include "bind/array.h"
#include "bind/expr.h"
#include <math.h>

/* The axis is on top of the stack; its levels are left above it. */
static apo_axis check_axis(lua_State *L) {
    const int index = lua_gettop(L);
    apo_axis axis = {.lower = apo_number_field(L, index, "lower", 0.0),
                     .upper = apo_number_field(L, index, "upper", 0.0),
                     .step = apo_number_field(L, index, "step", 0.0),
                     .decimal_scale = apo_number_field(L, index, "decimal_scale", 0.0),
                     .spacing = apo_number_field(L, index, "spacing", 0.0),
                     .categorical = apo_flag_field(L, index, "categorical"),
                     .logarithmic = apo_flag_field(L, index, "log")};
    const apo_rows levels = apo_rows_field(L, index, "levels", 1);
    if (levels.count > 0) {
        axis.levels = levels.values;
        axis.level_count = levels.count;
        axis.lower = levels.values[0];
        axis.upper = levels.values[levels.count - 1];
    }
    if (!(axis.lower <= axis.upper && isfinite(axis.upper - axis.lower) && axis.step >= 0.0 &&
          isfinite(axis.step)) ||
        (axis.categorical && !axis.levels) || (axis.logarithmic && axis.lower <= 0.0)) {
        apo_raise(L, "malformed axis");
    }
    return axis;
}

static apo_domain widened(lua_State *L, const apo_domain *domain, double spacing) {
    apo_axis *axes = apo_push_scratch(L, domain->dim, sizeof *axes);
    for (size_t j = 0; j < domain->dim; j++) {
        axes[j] = domain->axes[j];
        if (!axes[j].levels) axes[j].spacing = fmax(axes[j].spacing, spacing);
    }
    return (apo_domain){axes, domain->dim};
}

apo_region apo_check_region(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    lua_getfield(L, index, "axes");
    luaL_checktype(L, -1, LUA_TTABLE);
    const int list = lua_gettop(L);
    const size_t dim = lua_rawlen(L, list);
    luaL_argcheck(L, dim >= 1 && dim <= APO_MAX_DIM, index, "too few or too many axes");
    apo_axis *axes = apo_push_scratch(L, dim, sizeof *axes);
    for (size_t j = 0; j < dim; j++) {
        lua_rawgeti(L, list, (lua_Integer)j + 1);
        axes[j] = check_axis(L);
    }
    apo_region region = {.domain = {axes, dim},
                         .candidates = apo_rows_field(L, index, "candidates", dim),
                         .taken = apo_rows_field(L, index, "taken", dim),
                         .constraints = apo_program_field(L, index, "constraints", dim),
                         .equalities = apo_count_field(L, index, "equalities", 0, APO_MAX_NODES),
                         .filters = apo_program_field(L, index, "filters", dim)};
    region.distant = apo_count_field(L, index, "distant", 0, region.taken.count);
    if (region.distant > 0)
        region.wide = widened(L, &region.domain, apo_number_field(L, index, "distance", 0.0));
    luaL_argcheck(L,
                  region.equalities <= (region.constraints ? region.constraints->result_count : 0),
                  index, "too many equalities");
    luaL_argcheck(L, !region.constraints || !region.constraints->opaque, index,
                  "opaque constraints");
    return region;
}
