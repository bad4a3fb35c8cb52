/* The host that interfaces.lua times: interfaces MODE SCRIPT RUNS COUNT APOLUNE. It prints the
 * median and the longest of COUNT times, in milliseconds.
 *   lua, c, serve   asks through that interface, each after a new result
 *   cancel          cancels, spread over the length of an ask */
#include "apolune.h"
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_REPEATS = 1000 };

static apo_engine *engine;
static apo_campaign *campaign;
static FILE *requests, *responses;

static double milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static void require(bool condition) {
    if (condition) return;
    (void)fprintf(stderr, "interfaces: failed: %s\n", apo_message(engine));
    exit(EXIT_FAILURE);
}

static void call(const char *method, const char *parameters) {
    static char line[1 << 12];
    if (campaign) {
        require(apo_request(campaign, method, parameters) == APO_OK);
    } else if (requests) {
        (void)fprintf(requests, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":%s}\n",
                      method, parameters);
        require(fflush(requests) == 0 && fgets(line, sizeof line, responses) &&
                strstr(line, "\"result\""));
    }
}

static void start_server(char *program, char *script) {
    int in[2], out[2];
    posix_spawn_file_actions_t actions;
    require(pipe(in) == 0 && pipe(out) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, in[1]);
    require(posix_spawn(NULL, program, &actions, NULL, (char *[]){program, "serve", script, NULL},
                        environ) == 0);
    close(out[1]);
    requests = fdopen(in[1], "w"), responses = fdopen(out[0], "r");
    require(requests && responses);
}

/* The run is told, so that the next ask must fit again. */
static double time_ask(int turn) {
    char text[96];
    const double start = milliseconds();
    if (campaign || requests) {
        call("ask", "{}");
    } else {
        require(apo_evaluate(engine, "run = c:ask()", "bench") == APO_OK);
    }
    const double spent = milliseconds() - start;
    require(apo_format(text, sizeof text, "{\"id\":\"run-%04d\",\"results\":0.5}", turn));
    call("tell", text);
    if (!campaign && !requests)
        require(apo_evaluate(engine, "c:tell(run, 0.5)", "bench") == APO_OK);
    return spent;
}

/* Negative if the ask ended first. */
static double time_cancel(const char *script, double after) {
    apo_job *job;
    apo_campaign_close(campaign);
    require(apo_campaign_open(engine, script, &campaign) == APO_OK);
    require(apo_start(campaign, "ask", NULL, &job) == APO_OK);
    (void)apo_wait(job, after / 1e3);
    const double start = milliseconds();
    apo_cancel(job);
    const bool was_cancelled = apo_wait(job, INFINITY) == APO_ECANCELLED;
    const double spent = milliseconds() - start;
    apo_job_free(job);
    return was_cancelled ? spent : -1;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static double times[MOST_REPEATS];
    require(argc == 6);
    const char *mode = argv[1];
    const int runs = (int)strtol(argv[3], NULL, 10), count = (int)strtol(argv[4], NULL, 10);
    require(count > 0 && count <= MOST_REPEATS);
    if (strcmp(mode, "serve") == 0) {
        start_server(argv[5], argv[2]);
    } else if (strcmp(mode, "lua") == 0) {
        char text[512];
        require(apo_format(text, sizeof text, "c = dofile [[%s]]", argv[2]));
        require(apo_engine_new(&engine) == APO_OK && apo_evaluate(engine, text, "bench") == APO_OK);
    } else {
        require(apo_engine_open(NULL, &engine) == APO_OK);
        require(apo_campaign_open(engine, argv[2], &campaign) == APO_OK);
    }
    const double whole = time_ask(runs + 1);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        times[kept] = strcmp(mode, "cancel") == 0 ? time_cancel(argv[2], whole * (i + 0.5) / count)
                                                  : time_ask(runs + 2 + i);
        kept += times[kept] >= 0;
    }
    require(kept > 0);
    qsort(times, (size_t)kept, sizeof *times, compare);
    printf("%.4f %.4f\n", times[kept / 2], times[kept - 1]);
    if (requests && fclose(requests) == 0) wait(NULL);
    apo_engine_free(engine);
    return 0;
}
