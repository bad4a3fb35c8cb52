/* What every long computation is given: memory, threads, instructions and a way to be stopped. */
#ifndef APO_CONTEXT_H
#define APO_CONTEXT_H
#include "base/isa.h"
#include "base/pool.h"
#include "base/sizes.h"
#include "base/status.h"
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    apo_isa isa;
    size_t threads;
    apo_pool *pool;      /* started on first use */
    size_t byte_limit;   /* on all arenas together */
    atomic_size_t bytes; /* now held by arenas */
    atomic_bool cancelled;
} apo_context;

/* Uses the whole machine, unless APOLUNE_THREADS or APOLUNE_SIMD asks for less. */
void apo_context_init(apo_context *context);

/* Stops the threads. The context stays usable, on the calling thread alone. */
void apo_context_stop_threads(apo_context *context);

/* Long loops poll this. */
static inline apo_status apo_check_cancelled(apo_context *context) {
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed) ? APO_ECANCELLED
                                                                           : APO_OK;
}

/* Seconds on a clock that is never set back. */
double apo_now(void);

/* How many threads repay their waking for `tasks` tasks of about `flops` operations each. */
size_t apo_workers(const apo_context *context, size_t tasks, double flops);

/* Runs task(data, index, worker) for every index below `count`, with `worker` below `workers`.
 * One worker means the calling thread. Tasks must not call this again. */
apo_status apo_parallel(apo_context *context, size_t workers, size_t count, apo_task task,
                        void *data);
#endif
