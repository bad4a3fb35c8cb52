#include "base/context.h"
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* A thread takes about 200 MiB of address space, for its stack, its heap and BLAS. Under a limit,
 * the threads leave more than half of it to the data. */
static size_t threads_that_fit(void) {
    const rlim_t share = (rlim_t)512 << 20;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur / share >= APO_MAX_THREADS)
        return APO_MAX_THREADS;
    return apo_most(1, (size_t)(space.rlim_cur / share));
}

static size_t allowed_threads(void) {
    cpu_set_t processors;
    size_t threads = 1;
    if (sched_getaffinity(0, sizeof processors, &processors) == 0) {
        threads = (size_t)CPU_COUNT(&processors);
    }
    const char *setting = getenv("APOLUNE_THREADS");
    const long asked = setting ? strtol(setting, NULL, 10) : 0;
    if (asked > 0) threads = apo_least(threads, (size_t)asked);
    return apo_least(threads, threads_that_fit());
}

static apo_isa allowed_isa(void) {
    const char *setting = getenv("APOLUNE_SIMD");
    const apo_isa widest = apo_isa_widest();
    for (apo_isa isa = APO_BASELINE; setting && isa < widest; isa++) {
        if (strcmp(setting, apo_isa_name(isa)) == 0) return isa;
    }
    return widest;
}

/* Past the machine's memory the kernel would end the host instead of refusing. */
static size_t physical_bytes(void) {
    const long pages = sysconf(_SC_PHYS_PAGES), page = sysconf(_SC_PAGESIZE);
    const double bytes = (double)pages * (double)page;
    return pages > 0 && bytes < (double)(SIZE_MAX / 2) ? (size_t)bytes : SIZE_MAX / 2;
}

void apo_context_init(apo_context *context) {
    context->isa = allowed_isa();
    context->threads = allowed_threads();
    context->pool = NULL;
    context->pool_is_busy = false;
    context->byte_limit = physical_bytes();
    context->deadline = 0.0;
    context->salvages = false;
    atomic_init(&context->bytes, 0);
    atomic_init(&context->cancelled, false);
}

void apo_context_stop_threads(apo_context *context) {
    apo_pool_free(context->pool);
    context->pool = NULL;
    context->threads = 1;
}

double apo_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

size_t apo_workers(const apo_context *context, size_t tasks, double flops) {
    const double flops_to_repay_a_thread = 2e6;
    const double repaid = (double)tasks * flops / flops_to_repay_a_thread;
    const size_t workers = apo_least(context->threads, tasks);
    return apo_most(1, repaid < (double)workers ? (size_t)repaid : workers);
}

apo_status apo_parallel(apo_context *context, size_t workers, size_t count, apo_task task,
                        void *data) {
    if (workers > 1 && !context->pool) context->pool = apo_pool_new();
    if (workers > 1 && context->pool && !context->pool_is_busy) {
        context->pool_is_busy = true;
        const apo_status status = apo_pool_run(context->pool, workers, count, task, data);
        context->pool_is_busy = false;
        return status;
    }
    for (size_t index = 0; index < count; index++) {
        APO_TRY(task(data, index, 0));
    }
    return APO_OK;
}
