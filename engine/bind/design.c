#include "bind/bind.h"

void apo_bind_design(lua_State *L) {
    (void)L;
}
