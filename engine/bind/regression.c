/* Distributions and least squares. */
#include "base/distribution.h"
#include "bind/basis.h"

static int give(lua_State *L, double value) {
    lua_pushnumber(L, value);
    return 1;
}

static int l_normal_quantile(lua_State *L) {
    return give(L, apo_normal_quantile(luaL_checknumber(L, 1)));
}

static int l_t_cdf(lua_State *L) {
    return give(L, apo_t_cdf(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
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

void apo_bind_regression(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"normal_quantile", l_normal_quantile}, {"t_cdf", l_t_cdf},
        {"t_quantile", l_t_quantile},           {"f_tail", l_f_tail},
        {"f_critical", l_f_critical},           {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    apo_bind_basis(L);
}
