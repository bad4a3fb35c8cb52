#ifndef APO_BIND_PROCESS_H
#define APO_BIND_PROCESS_H
#include "bind/bind.h"

/* Adds what executors need to the table on top of the stack. */
void apo_bind_process(lua_State *L);
#endif
