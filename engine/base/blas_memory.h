/* The address space that BLAS works in. */
#ifndef APO_BLAS_MEMORY_H
#define APO_BLAS_MEMORY_H
#include <stdbool.h>

enum { APO_BLAS_MEBIBYTES = 128 }; /* for each call in progress; little of it is ever touched */

/* Once this has succeeded in a process, no function of linalg.h can lack memory. */
bool apo_reserve_blas_memory(void);
#endif
