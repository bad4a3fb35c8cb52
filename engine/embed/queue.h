/* Whose turn it is. A waiting caller runs its own job; the engine's thread runs detached ones. */
#ifndef APO_QUEUE_H
#define APO_QUEUE_H
#include "embed/state.h"

/* Runs the job on this thread when its turn comes, and leaves its message with the engine. */
apo_status apo_perform(apo_job *job);
/* The same, but the engine's message stays. */
void apo_perform_quietly(apo_job *job);
/* Hands a job from malloc to the engine's thread. On failure it is freed. */
apo_status apo_detach(apo_job *job);
/* The running job has recorded something, so it is no longer stopped for another or cancelled. */
void apo_commit(apo_engine *engine);
void apo_end_jobs(apo_engine *engine);
#endif
