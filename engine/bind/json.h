#ifndef APO_BIND_JSON_H
#define APO_BIND_JSON_H
#include "bind/bind.h"

/* write_json(value, null, metatable of objects, is lenient): JSON with sorted keys. Or nil, the
 * path to what cannot be written, what it should be, and what it is. Bytes that are not UTF-8
 * become U+FFFD. If it is lenient, nil, NaN and infinity are null. */
int apo_write_json(lua_State *L);
#endif
