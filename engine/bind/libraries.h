/* What the numerical libraries must provide, checked once so that no later call fails unseen. */
#ifndef APO_LIBRARIES_H
#define APO_LIBRARIES_H
#include <lua.h>

/* Raises an error that names what is lacking. */
void apo_require_libraries(lua_State *L);
#endif
