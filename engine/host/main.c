/* The program `apolune`: a host like any other, written on apolune.h. */
#include "apolune.h"
#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_EXHAUSTED = 3, EXIT_INTERRUPTED = 130 };

static apo_engine *engine;
static volatile sig_atomic_t typing_cancelled, has_hung_up, has_lost_pipe;

static void on_interrupt(int signal_number) {
    if (signal_number == SIGHUP) has_hung_up = true;
    if (signal_number == SIGPIPE) has_lost_pipe = true;
    apo_interrupt(engine); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only sets flags
}

/* The first Ctrl-C or SIGTERM stops the script and its programs; a second one ends the process. */
static void catch_interrupt(bool catching) {
    struct sigaction action = {.sa_handler = catching ? on_interrupt : SIG_DFL,
                               .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* So does the loss of the terminal or of a pipe, which may be signalled again and again. What
     * the parent has ignored, as nohup does, stays so. */
    action.sa_flags = 0;
    const int losses[] = {SIGHUP, SIGPIPE};
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        struct sigaction before;
        sigaction(losses[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) sigaction(losses[i], &action, NULL);
    }
    if (!catching && has_lost_pipe) (void)raise(SIGPIPE); /* to end in silence, as filters do */
}

static void on_interrupt_at_prompt(int signal_number) {
    (void)signal_number;
    typing_cancelled = true;
}

/* Ctrl-C here gives NULL and drops what was typed. It must not end a campaign held in memory. */
static char *prompt(const char *text) {
    typing_cancelled = false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt_at_prompt}, NULL);
    char *line = readline(text);
    if (!line) putchar('\n');
    return line;
}

static int report(apo_status status) {
    if (status == APO_OK) return EXIT_SUCCESS;
    (void)fflush(stdout);
    (void)fprintf(stderr, "apolune: %s\n",
                  *apo_message(engine) ? apo_message(engine) : apo_status_text(status));
    return status == APO_EINVAL       ? EXIT_USAGE
           : status == APO_EEXHAUSTED ? EXIT_EXHAUSTED
           : status == APO_ECANCELLED ? EXIT_INTERRUPTED
                                      : EXIT_FAILURE;
}

/* The statement so far with the next line added, or NULL at the end of the input. */
static char *extend_statement(const char *statement, bool interactive) {
    char *line = NULL, *longer = NULL;
    size_t room = 0;
    if (interactive) line = prompt(statement ? ">> " : "> ");
    const bool has_line = interactive ? line != NULL : getline(&line, &room, stdin) >= 0;
    if (has_line && interactive && *line) add_history(line);
    if (has_line && asprintf(&longer, "%s%s%s", statement ? statement : "", line,
                             interactive ? "\n" : "") < 0) {
        longer = NULL;
    }
    free(line);
    return longer;
}

/* Piped input stops at its first error, as a script would. */
static int read_evaluate_print(void) {
    const bool interactive = isatty(STDIN_FILENO);
    if (interactive) {
        (void)setlocale(LC_CTYPE, ""); /* for editing text such as °C */
        (void)fprintf(stderr, "apolune %s. The library is loaded as apo; Ctrl-D leaves.\n",
                      APO_VERSION);
    }
    apo_status status = apo_evaluate(engine, "apo = require 'apolune'", "stdin");
    char *statement = NULL;
    while (interactive || status == APO_OK || status == APO_EINCOMPLETE) {
        char *longer = extend_statement(status == APO_EINCOMPLETE ? statement : NULL, interactive);
        free(statement);
        statement = longer;
        if (!statement && typing_cancelled) continue;
        if (!statement) break;
        catch_interrupt(true);
        status = apo_evaluate(engine, statement, "stdin");
        catch_interrupt(false);
        if (has_hung_up) break;
        if (status == APO_OK && *apo_message(engine)) puts(apo_message(engine));
        if (interactive && status != APO_EINCOMPLETE) report(status);
    }
    free(statement);
    return interactive ? EXIT_SUCCESS : report(status);
}

static int run_command(int argc, char **argv) {
    catch_interrupt(true);
    const apo_status status = apo_command(engine, argc, argv);
    catch_interrupt(false);
    return report(status);
}

int main(int argc, char **argv) {
    (void)signal(SIGCHLD, SIG_DFL); /* if the parent ignored it, exit statuses would be lost */
    const apo_status status = apo_engine_new(&engine);
    if (status != APO_OK) return report(status);
    const int code = argc > 1 ? run_command(argc, argv) : read_evaluate_print();
    apo_engine_free(engine);
    if (code != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout))) return code;
    (void)fputs("apolune: cannot write to standard output\n", stderr);
    return EXIT_FAILURE;
}
