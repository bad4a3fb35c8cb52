#ifndef APO_BIND_FILE_H
#define APO_BIND_FILE_H
#include "bind/bind.h"

/* Adds the functions that write files to the table on top of the stack. */
void apo_bind_file(lua_State *L);

#endif
