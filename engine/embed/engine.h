/* The inside of an engine. All Lua work happens in jobs, one at a time, in protected calls. */
#ifndef APO_ENGINE_H
#define APO_ENGINE_H
#include "bind/bind.h"
#include <locale.h>
#include <pthread.h>

struct apo_job {
    apo_engine *engine;
    lua_CFunction body; /* takes the job, and returns its message or nothing */
    const char *name, *text;
    void *data;
    apo_status status; /* a body sets it to fail without raising an error */
    char *message;
    double submitted;
    bool is_watched;  /* whether it needs the guard even in an engine without limits */
    bool gives_way;   /* whether it can be stopped and begun again */
    bool is_urgent;   /* whether such a job gives way to it */
    bool is_detached; /* whether the engine's thread runs it */

    /* Under the engine's lock. */
    apo_job *next;
    bool is_cancelled, is_displaced, is_committed, is_abandoned, has_ended;
};

/* Belongs to the thread that runs the job. */
typedef struct {
    double limit, deadline, grace; /* by apo_now; 0 for none */
    size_t lua_bytes;
    unsigned patience;
    bool was_cut; /* whether an allocation was refused or a script was stopped */
    locale_t host_locale;
} apo_guard;

struct apo_engine {
    lua_State *L;
    apo_context *context;
    apo_options options;
    bool is_confined;
    atomic_bool is_watching; /* whether the guard's hook is in place */
    atomic_bool is_interrupted;
    apo_guard guard;
    locale_t plain_locale;
    char *message;
    apo_status status; /* that went with the message */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    apo_job *jobs, *running; /* the list has every job that is not freed, oldest first */
    pthread_t runner, worker;
    bool has_worker, is_closing;
};

static inline apo_engine *apo_engine_of(lua_State *L) {
    return *(apo_engine **)lua_getextraspace(L);
}

/* Pushes what `require` gives, whatever a script has done to that global. */
void apo_push_module(lua_State *L, const char *name);

/* Pushes the values from `first` to the top as one text, separated by tabs. */
void apo_push_joined(lua_State *L, int first);

/* queue.c */

/* Runs the job on this thread when its turn comes, and leaves its message with the engine. */
apo_status apo_perform(apo_job *job);
/* The same, but the engine's message stays. */
void apo_perform_quietly(apo_job *job);
/* Hands a job from malloc to the engine's thread. On failure it is freed. */
apo_status apo_detach(apo_job *job);
/* The running job has recorded something, so it is no longer stopped for another or cancelled. */
void apo_commit(apo_engine *engine);
void apo_end_jobs(apo_engine *engine);

/* guard.c */

/* Runs the job's body within the engine's limits, and sets its status and message. */
void apo_run_guarded(apo_job *job);
void apo_limit_memory(apo_engine *engine);
/* Around a call into the host, which has its own locale and takes its own time. */
double apo_leave_for_host(apo_engine *engine);
void apo_return_from_host(apo_engine *engine, double left_at);
/* After a function of the host, puts off a cancel for a moment, once in a job. */
void apo_grant_grace(apo_engine *engine);
int apo_open_control(lua_State *L);

/* confine.c */
void apo_confine(lua_State *L);

/* relay.c */
int apo_open_relay(lua_State *L);
#endif
