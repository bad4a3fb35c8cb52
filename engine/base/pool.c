#include "base/pool.h"
#include "base/sizes.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

struct apo_pool {
    pthread_mutex_t lock;
    pthread_cond_t wake, done;
    pthread_t threads[APO_MAX_THREADS];
    size_t thread_count;
    size_t seats;   /* threads that may still join this job; also the next worker number */
    size_t working; /* threads that have joined it and not left */
    bool closing;
    apo_task task;
    void *data;
    size_t count;
    atomic_size_t next;
    _Atomic apo_status status;
};

static void take_tasks(apo_pool *pool, size_t worker) {
    while (pool->status == APO_OK) {
        const size_t index = atomic_fetch_add(&pool->next, 1);
        if (index >= pool->count) return;
        const apo_status status = pool->task(pool->data, index, worker);
        if (status != APO_OK) pool->status = status;
    }
}

static void *serve(void *argument) {
    apo_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->seats == 0) {
            pthread_cond_wait(&pool->wake, &pool->lock);
            continue;
        }
        const size_t worker = pool->seats--;
        pool->working++;
        pthread_mutex_unlock(&pool->lock);
        take_tasks(pool, worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->working == 0) pthread_cond_signal(&pool->done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* New threads block every signal, so that the host's handlers run on the host's threads. */
static void grow(apo_pool *pool, size_t thread_count) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->thread_count < thread_count &&
           pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0) {
        pool->thread_count++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

apo_pool *apo_pool_new(void) {
    apo_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pthread_cond_init(&pool->done, NULL);
    return pool;
}

void apo_pool_free(apo_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    pthread_cond_destroy(&pool->wake);
    pthread_cond_destroy(&pool->done);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

apo_status apo_pool_run(apo_pool *pool, size_t workers, size_t count, apo_task task, void *data) {
    const size_t helpers = apo_least(workers, APO_MAX_THREADS) - 1;
    if (pool->thread_count < helpers) grow(pool, helpers);
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->data = data;
    pool->count = count;
    pool->next = 0;
    pool->status = APO_OK;
    pool->seats = helpers;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);

    take_tasks(pool, 0);

    pthread_mutex_lock(&pool->lock);
    pool->seats = 0;
    while (pool->working > 0) {
        pthread_cond_wait(&pool->done, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return pool->status;
}
