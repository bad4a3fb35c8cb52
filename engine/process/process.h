/* Other programs, started without a shell. Failures are values of errno. */
#ifndef APO_PROCESS_H
#define APO_PROCESS_H

typedef struct apo_process apo_process;

typedef struct {
    char *const *words; /* ending with NULL; the first is looked up on PATH */
    const char *folder; /* in which it runs; NULL for ours */
    const char *input, *output, *errors;
} apo_invocation;

typedef enum { APO_RUNNING, APO_EXITED, APO_SIGNALLED, APO_VANISHED, APO_PROMPTED } apo_fate;

/* The program leads a process group of its own. On failure *out is NULL. */
int apo_process_start(const apo_invocation *invocation, apo_process **out);

/* Never waits. *code is the exit status or the signal. A process has vanished if the host took its
 * status, as by ignoring SIGCHLD. One that prompts at the terminal is stopped by the system, since
 * its group is in the background; it would wait for ever, so it is killed. */
apo_fate apo_process_fate(apo_process *process, int *code);

/* Signals the whole group. What is left of it is killed once the leader has ended. */
void apo_process_signal(apo_process *process, int signal_number);

/* Kills the group if its leader still runs. Accepts NULL. */
void apo_process_free(apo_process *process);
#endif
