/* Times one call on a campaign through one interface, and prints its seconds and the peak MiB.
 *   host lua SCRIPT TEXT                    TEXT is Lua, with the campaign in `c`
 *   host c SCRIPT METHOD JSON
 *   host serve SCRIPT METHOD JSON APOLUNE
 *   host command PROGRAM ARGUMENT...        the whole process
 *   host cancel SCRIPT                      the longest of some cancels, spread over an ask
 * An empty TEXT or METHOD times the opening of the campaign instead. */
#include "apolune.h"
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CANCELS = 10 };

static apo_engine *engine;
static apo_campaign *campaign;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void require(bool condition, const char *what) {
    if (condition) return;
    (void)fprintf(stderr, "host: %s failed: %s\n", what, engine ? apo_message(engine) : "");
    exit(EXIT_FAILURE);
}

static double through_lua(const char *script, const char *text) {
    char opening[1024];
    require(apo_format(opening, sizeof opening, "c = dofile [[%s]]", script), "naming the script");
    require(apo_engine_new(&engine) == APO_OK, "starting");
    double start = now();
    require(apo_evaluate(engine, opening, "bench") == APO_OK, "opening");
    if (*text) start = now();
    if (*text) require(apo_evaluate(engine, text, "bench") == APO_OK, text);
    return now() - start;
}

static double through_c(const char *script, const char *method, const char *parameters) {
    if (!engine)
        require(apo_engine_open(&(apo_options){.grants = APO_GRANT_IO}, &engine) == APO_OK,
                "starting");
    double start = now();
    require(apo_campaign_open(engine, script, &campaign) == APO_OK, "opening");
    if (*method) start = now();
    if (*method) require(apo_request(campaign, method, parameters) == APO_OK, method);
    return now() - start;
}

static void start_process(char **argv, int input, int output, bool is_quiet) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (is_quiet) posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    require(posix_spawn(NULL, argv[0], &actions, NULL, argv, environ) == 0, argv[0]);
    posix_spawn_file_actions_destroy(&actions);
}

static void await_process(const char *name) {
    int status;
    require(wait(&status) > 0 && status == 0, name);
}

static void exchange(FILE *requests, FILE *responses, const char *method, const char *parameters) {
    char *line = NULL;
    size_t room = 0;
    (void)fprintf(requests, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":%s}\n",
                  method, parameters);
    require(fflush(requests) == 0 && getline(&line, &room, responses) > 0, method);
    require(strstr(line, "\"result\":") != NULL, line);
    free(line);
}

static double through_serve(char *program, char *script, const char *method,
                            const char *parameters) {
    int in[2], out[2];
    require(pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0, "piping");
    double start = now();
    start_process((char *[]){program, "serve", script, NULL}, in[0], out[1], false);
    close(out[1]);
    FILE *requests = fdopen(in[1], "w"), *responses = fdopen(out[0], "r");
    require(requests && responses, "piping");
    exchange(requests, responses, "describe", "{}");
    if (*method) start = now();
    if (*method) exchange(requests, responses, method, parameters);
    const double spent = now() - start;
    require(fclose(requests) == 0, "closing");
    await_process("serve");
    require(fclose(responses) == 0, "closing");
    return spent;
}

static double through_command(char **argv) {
    const int nothing = open("/dev/null", O_RDWR);
    require(nothing >= 0, "opening /dev/null");
    const double start = now();
    start_process(argv, nothing, nothing, true);
    await_process(argv[1]);
    return now() - start;
}

static double longest_cancel(const char *script) {
    const double whole = through_c(script, "ask", NULL);
    double longest = 0.0;
    for (int i = 0; i < CANCELS; i++) {
        apo_job *job;
        apo_campaign_close(campaign);
        through_c(script, "", NULL);
        require(apo_start(campaign, "ask", NULL, &job) == APO_OK, "asking");
        (void)apo_wait(job, whole * (i + 0.5) / CANCELS);
        const double start = now();
        apo_cancel(job);
        (void)apo_wait(job, INFINITY);
        longest = fmax(longest, now() - start);
        apo_job_free(job);
    }
    return longest;
}

static double measure(int argc, char **argv) {
    if (argc == 4 && strcmp(argv[1], "lua") == 0) return through_lua(argv[2], argv[3]);
    if (argc == 5 && strcmp(argv[1], "c") == 0) return through_c(argv[2], argv[3], argv[4]);
    if (argc == 6 && strcmp(argv[1], "serve") == 0)
        return through_serve(argv[5], argv[2], argv[3], argv[4]);
    if (argc == 3 && strcmp(argv[1], "cancel") == 0) return longest_cancel(argv[2]);
    require(argc > 3 && strcmp(argv[1], "command") == 0, "reading the arguments");
    return through_command(argv + 2);
}

/* getrusage would count this process's parent too. */
static double own_peak_kib(void) {
    char text[4096] = {0};
    FILE *status = fopen("/proc/self/status", "r");
    require(status && fread(text, 1, sizeof text - 1, status) > 0 && fclose(status) == 0,
            "reading the status");
    const char *field = strstr(text, "VmHWM:");
    return field ? strtod(field + strlen("VmHWM:"), NULL) : NAN;
}

int main(int argc, char **argv) {
    const double seconds = measure(argc, argv);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("%.7f %.1f\n", seconds, (engine ? own_peak_kib() : (double)usage.ru_maxrss) / 1024.0);
    apo_engine_free(engine);
    return 0;
}
