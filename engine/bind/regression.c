#include "bind/bind.h"

void apo_bind_regression(lua_State *L) {
    (void)L;
}
