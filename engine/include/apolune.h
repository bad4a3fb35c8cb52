/* apolune: plans expensive experiments. This header is the whole C interface.
 *
 * An engine is one Lua interpreter with the apolune library in it. Engines share nothing. Use each
 * from one thread at a time; only apo_interrupt may be called from elsewhere. */
#ifndef APOLUNE_H
#define APOLUNE_H

#ifdef __cplusplus
extern "C" {
#endif

#define APO_VERSION "0.1.0"
#define APO_PUBLIC __attribute__((visibility("default")))

typedef enum {
    APO_OK,
    APO_EINVAL,      /* an argument is not allowed */
    APO_ENOMEM,      /* memory ran out */
    APO_ECANCELLED,  /* apo_interrupt was called */
    APO_ENUMERIC,    /* a computation left the range of floating-point numbers */
    APO_ESTORE,      /* a campaign file could not be read or written */
    APO_ESCRIPT,     /* Lua code raised an error */
    APO_EINCOMPLETE, /* the text given to apo_evaluate stops in the middle of a statement */
    APO_EEXHAUSTED   /* no untried setting is left */
} apo_status;

typedef struct apo_engine apo_engine;

/* A few words on `status`, in static storage. */
APO_PUBLIC const char *apo_status_text(apo_status status);

/* Makes an engine whose scripts have Lua's whole standard library. On failure *out is NULL. */
APO_PUBLIC apo_status apo_engine_new(apo_engine **out);

/* Closes the engine's files and stops its threads. Accepts NULL. */
APO_PUBLIC void apo_engine_free(apo_engine *engine);

/* Runs Lua text, an expression or statements. apo_message then holds its values, separated by
 * tabs, or the error. `name` stands for the text in error messages. */
APO_PUBLIC apo_status apo_evaluate(apo_engine *engine, const char *text, const char *name);

/* Does what the program `apolune` does with these arguments, argv[0] included, and writes to
 * standard output and standard error as that does. After an error, apo_message describes it. */
APO_PUBLIC apo_status apo_command(apo_engine *engine, int argc, char *const *argv);

/* The text that the last call left. Never NULL; valid until the next call on this engine. */
APO_PUBLIC const char *apo_message(const apo_engine *engine);

/* Makes the call in progress return APO_ECANCELLED soon. Safe in a signal handler. */
APO_PUBLIC void apo_interrupt(apo_engine *engine);

#ifdef __cplusplus
}
#endif
#endif
