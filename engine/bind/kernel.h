#ifndef APO_BIND_KERNEL_H
#define APO_BIND_KERNEL_H
#include "bind/bind.h"
#include "kernel/kernel.h"

/* Reads the fields `dim`, `nodes` (in postfix order) and `parameters` of the table at `index`. The
 * kernel's memory stays on the stack. */
apo_kernel apo_check_kernel(lua_State *L, int index);
#endif
