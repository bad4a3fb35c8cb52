/* Threads that sleep between jobs. Callers use apo_parallel in context.h. */
#ifndef APO_POOL_H
#define APO_POOL_H
#include "base/status.h"
#include <stddef.h>

typedef struct apo_pool apo_pool;
typedef apo_status (*apo_task)(void *data, size_t index, size_t worker);

apo_pool *apo_pool_new(void);       /* NULL without memory */
void apo_pool_free(apo_pool *pool); /* accepts NULL */

/* The caller is worker 0. After a task fails no further one starts, and its status is returned.
 * If the system refuses a thread, fewer do the work. */
apo_status apo_pool_run(apo_pool *pool, size_t workers, size_t count, apo_task task, void *data);
#endif
