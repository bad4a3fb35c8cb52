/* Holding a job to its memory and time, and stopping it on request. */
#ifndef APO_GUARD_H
#define APO_GUARD_H
#include "embed/state.h"

/* Runs the job's body within the engine's limits, and sets its status and message. */
void apo_run_guarded(apo_job *job);
void apo_limit_memory(apo_engine *engine);
/* Around a call into the host, which has its own locale and takes its own time. */
double apo_leave_for_host(apo_engine *engine);
void apo_return_from_host(apo_engine *engine, double left_at);
/* After a function of the host, puts off a cancel for a moment, once in a job. */
void apo_grant_grace(apo_engine *engine);
/* Gives the running job its whole time limit again. */
void apo_restart_clock(apo_engine *engine);
/* A time by apo_now at which searches give their best so far; 0 lifts it. */
void apo_set_deadline(apo_engine *engine, double deadline);
#endif
