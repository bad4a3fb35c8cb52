#include "base/distribution.h"
#include "bind/array.h"
#include "bind/expr.h"
#include "bind/regression.h"
#include "regression/joint.h"
#include "regression/student.h"

static int give(lua_State *L, double value) {
    lua_pushnumber(L, value);
    return 1;
}

static int l_normal_quantile(lua_State *L) {
    return give(L, apo_normal_quantile(luaL_checknumber(L, 1)));
}

/* t_cdf(t, df), where t may be a symbol. */
static int l_t_cdf(lua_State *L) {
    luaL_checknumber(L, 2);
    lua_settop(L, 2);
    apo_push_applied(L, &apo_op_t_cdf, NULL, 1, 0);
    return 1;
}

static int l_t_quantile(lua_State *L) {
    return give(L, apo_t_quantile(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
}

/* f_tail(f, df1, df2, noncentrality) */
static int l_f_tail(lua_State *L) {
    return give(L, apo_noncentral_f_tail(luaL_checknumber(L, 1), luaL_checknumber(L, 2),
                                         luaL_checknumber(L, 3), luaL_optnumber(L, 4, 0.0)));
}

static int l_f_critical(lua_State *L) {
    return give(
        L, apo_f_critical(luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3)));
}

/* joint_probabilities(rows, count): a row has `count` lower tails, as many upper ones, and then the
 * matrix of correlations. */
static int l_joint_probabilities(lua_State *L) {
    const size_t count = (size_t)luaL_checkinteger(L, 2);
    luaL_argcheck(L, count >= 1 && count <= APO_MAX_JOINT, 2, "too few or too many variables");
    const apo_rows rows = apo_check_rows(L, 1, count * (count + 2));
    double *out = apo_push_vector(L, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        const double *row = apo_row(rows, i);
        apo_require(L, apo_check_cancelled(apo_context_of(L)));
        out[i] = apo_joint_probability(row, row + count, row + 2 * count, count);
    }
    return 1;
}

void apo_bind_distribution(lua_State *L) {
    static const luaL_Reg functions[] = {{"normal_quantile", l_normal_quantile},
                                         {"t_cdf", l_t_cdf},
                                         {"t_quantile", l_t_quantile},
                                         {"f_tail", l_f_tail},
                                         {"f_critical", l_f_critical},
                                         {"joint_probabilities", l_joint_probabilities},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
