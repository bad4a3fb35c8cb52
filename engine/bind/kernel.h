#ifndef APO_BIND_KERNEL_H
#define APO_BIND_KERNEL_H
#include "bind/bind.h"
#include "kernel/kernel.h"

/* Reads the fields `dim`, `nodes` (in postfix order) and `parameters` of the table at `index`. The
 * kernel's memory stays on the stack. */
apo_kernel apo_check_kernel(lua_State *L, int index);

/* inspect_kernel(task), with a kernel and its points `x`: the average variance there, then what the
 * kernel is not, if anything, and two points that show it, if two do. */
int apo_inspect(lua_State *L);
#endif
