#ifndef APO_STATUS_H
#define APO_STATUS_H
#include "apolune.h"

/* Returns from the calling function if `call` fails. Only for functions that own nothing. */
#define APO_TRY(call)                                                                              \
    do {                                                                                           \
        const apo_status tried_ = (call);                                                          \
        if (tried_ != APO_OK) return tried_;                                                       \
    } while (0)
#endif
