#include "bind/mixture.h"
#include "bind/array.h"
#include "gp/mixture.h"

enum { MOST_COMPONENTS = 1024 };

void apo_push_skew(lua_State *L, const apo_skew *skew) {
    lua_newtable(L);
    apo_set_number(L, "anchor", skew->anchor);
    apo_set_number(L, "room", skew->room);
    apo_set_number(L, "reach", skew->reach);
    apo_set_number(L, "offset", skew->offset);
    apo_set_number(L, "scale", skew->scale);
}

/* The field `skew` of the table at `index`, which may be absent. */
static apo_skew skew_field(lua_State *L, int index) {
    apo_skew skew = {0};
    if (lua_getfield(L, index, "skew") == LUA_TTABLE) {
        skew = (apo_skew){
            apo_number_field(L, -1, "anchor", 0.0), apo_number_field(L, -1, "room", 0.0),
            apo_number_field(L, -1, "reach", 0.0), apo_number_field(L, -1, "offset", 0.0),
            apo_number_field(L, -1, "scale", 1.0)};
    }
    lua_pop(L, 1);
    return skew;
}

typedef struct {
    apo_rows means, sds;
    double noise_variance;
} prediction;

/* mixture { {weight, means, sds, noise_variance, skew}, ..., is_log, lower, upper, confidence }:
 * the mean and deviation at each point and, with a confidence, the ends of a central interval.
 * Nothing is returned if a component is undefined. */
int apo_mixture_of(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const size_t count = lua_rawlen(L, 1);
    luaL_argcheck(L, 0 < count && count <= MOST_COMPONENTS, 1, "wrong number of components");
    apo_component *components = apo_push_scratch(L, count, sizeof *components);
    prediction *given = apo_push_scratch(L, count, sizeof *given);
    for (size_t m = 0; m < count; m++) {
        luaL_checkstack(L, 8, NULL); /* the arrays stay on the stack */
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)m + 1) == LUA_TTABLE, 1, "not a component");
        const int index = lua_gettop(L);
        components[m] = (apo_component){.weight = apo_number_field(L, index, "weight", 1.0),
                                        .skew = skew_field(L, index)};
        given[m] =
            (prediction){apo_rows_field(L, index, "means", 1), apo_rows_field(L, index, "sds", 1),
                         apo_number_field(L, index, "noise_variance", 0.0)};
        luaL_argcheck(L,
                      given[m].means.count == given[0].means.count &&
                          given[m].sds.count == given[0].means.count,
                      1, "lengths differ");
    }
    const apo_mixture mixture = {components, count, apo_flag_field(L, 1, "is_log"),
                                 apo_number_field(L, 1, "lower", -INFINITY),
                                 apo_number_field(L, 1, "upper", INFINITY)};
    const double confidence = apo_number_field(L, 1, "confidence", 0.0);
    const size_t points = given[0].means.count;
    const int results = confidence > 0.0 ? 4 : 2;
    double *out[4] = {0};
    for (int k = 0; k < results; k++) {
        out[k] = apo_push_vector(L, points);
    }
    for (size_t i = 0; i < points; i++) {
        if (i % 256 == 0) apo_require(L, apo_check_cancelled(apo_context_of(L)));
        for (size_t m = 0; m < count; m++) {
            components[m].mean = given[m].means.values[i];
            components[m].sd = hypot(given[m].sds.values[i], sqrt(given[m].noise_variance));
            if (isnan(components[m].mean + components[m].sd)) return 0;
        }
        apo_mixture_moments(&mixture, &out[0][i], &out[1][i]);
        if (results == 2) continue;
        out[2][i] = apo_mixture_quantile(&mixture, 0.5 - 0.5 * confidence);
        out[3][i] = apo_mixture_quantile(&mixture, 0.5 + 0.5 * confidence);
    }
    return results;
}
