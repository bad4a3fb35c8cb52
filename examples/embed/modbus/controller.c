/* controller SCRIPT PORT RUNS: optimizes the flow reactor at 127.0.0.1:PORT, unattended. Each
 * minute it reads the rig, files any results, and takes the present run one step on. It can be
 * killed at any moment, and started again. */
#define _POSIX_C_SOURCE 200809L // NOLINT(*-reserved-identifier,cert-dcl*): for sigaction
#include "registers.h"
#include <apolune.h>
#include <errno.h>
#include <math.h>
#include <modbus.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIES = 3,
    MOST_RUNS = 1000,
    SETPOINTS = 3,
    MINUTES_FOR_ANALYSIS = 60,
    MINUTES_FOR_RUN = 120
};

static modbus_t *bus;
static uint16_t rig[REGISTER_COUNT];
static apo_engine *engine;
static apo_campaign *campaign;
static volatile sig_atomic_t is_stopping;

static int newest;                    /* a run's number is also its sample's */
static int expires_at[MOST_RUNS + 1]; /* 0 unless its analysis is awaited */
static struct {
    int number; /* 0 between runs */
    int setpoints[SETPOINTS];
    bool is_applied;
    double residence;
    int applied_at, steady_minutes;
} run;

/* ---- The rig ---- */

static void reconnect(void) {
    modbus_close(bus); /* so that a stale reply is not taken for the next */
    (void)modbus_connect(bus);
}

static bool read_rig(void) {
    for (int i = 0; i < TRIES; i++, reconnect()) {
        if (modbus_read_registers(bus, 0, REGISTER_COUNT, rig) == REGISTER_COUNT) return true;
    }
    return false;
}

/* Only for writes that do no harm if they arrive twice. */
static bool set(int address, int value) {
    for (int i = 0; i < TRIES; i++) {
        if (modbus_write_register(bus, address, (uint16_t)value) != 1) reconnect();
        if (read_rig() && rig[address] == value) return true;
        printf("register %d did not take %d\n", address, value);
    }
    return false;
}

static bool go_safe(void) {
    run.is_applied = false;
    const bool has_stopped_a = set(SET_PUMP_A, 0), has_stopped_b = set(SET_PUMP_B, 0);
    return set(SET_TEMPERATURE, 0) && has_stopped_a && has_stopped_b;
}

static void require(bool condition, const char *otherwise) {
    if (condition) return;
    (void)fprintf(stderr, "controller: %s\n", otherwise);
    (void)fputs(go_safe() ? "The rig is safe.\n" : "CALL THE OPERATOR: the rig is not safe.\n",
                stderr);
    apo_engine_free(engine);
    exit(EXIT_FAILURE);
}

/* On a real rig, sleep. */
static void wait_a_minute(void) {
    if (modbus_write_register(bus, ADVANCE, 1) != 1) reconnect();
    require(read_rig(), "the rig does not answer");
}

/* ---- The campaign ---- */

/* It returns once the entry is on disk, and goes before a suggestion that is being computed. */
static void record(const char *method, int number, const char *more) {
    char parameters[256];
    require(apo_format(parameters, sizeof parameters, "{\"id\": \"run-%04d\"%s}", number, more),
            "too long");
    const apo_status status = apo_request(campaign, method, parameters);
    require(status == APO_OK, apo_message(engine));
    printf("%5d min  %s %s\n", rig[MINUTE], method, parameters);
}

/* A lost run teaches nothing, and its result is still taken if it comes after all. */
static void lose(int number, const char *reason) {
    char more[128];
    require(apo_format(more, sizeof more, ", \"kind\": \"lost\", \"reason\": \"%s\"", reason),
            "too long");
    record("fail", number, more);
}

/* A second controller is refused here, before it has touched the rig. */
static void take_over(const char *script) {
    apo_status status = apo_engine_open(NULL, &engine);
    if (!status) status = apo_campaign_open(engine, script, &campaign);
    if (!status) status = apo_request(campaign, "take_over", NULL);
    if (status == APO_EBUSY) {
        (void)fprintf(stderr, "controller: %s\n", apo_message(engine));
        apo_engine_free(engine);
        exit(EXIT_FAILURE);
    }
    require(status == APO_OK, engine ? apo_message(engine) : apo_status_text(status));
}

static void recover(void) {
    const apo_status status = apo_request(campaign, "runs", NULL);
    char *runs = status == APO_OK ? strdup(apo_message(engine)) : NULL, path[32], state[16];
    require(runs, apo_message(engine));
    while (apo_format(path, sizeof path, "%d/state", newest + 1) &&
           apo_json_text(runs, path, state, sizeof state)) {
        newest++;
        if (strcmp(state, "pending") == 0 || strcmp(state, "interrupted") == 0)
            lose(newest, "the controller was restarted");
    }
    free(runs);
}

/* A result belongs to its sample, whatever the rig is doing by now. It is acknowledged only once
 * it is stored; telling it twice does nothing. */
static void file_results(void) {
    while (rig[RESULT_SAMPLE]) {
        const int sample = rig[RESULT_SAMPLE];
        char more[64];
        require(apo_format(more, sizeof more, ", \"results\": %.2f", rig[RESULT_YIELD] / 100.0),
                "too long");
        record("tell", sample, more);
        if (sample <= MOST_RUNS) expires_at[sample] = 0;
        require(set(ACKNOWLEDGE, sample), "the analyser does not answer");
    }
}

static int expire_and_count_awaited(void) {
    int awaited = 0;
    for (int number = 1; number <= MOST_RUNS; number++) {
        if (expires_at[number] && rig[MINUTE] >= expires_at[number]) {
            lose(number, "no analysis came");
            expires_at[number] = 0;
        }
        awaited += expires_at[number] != 0;
    }
    return awaited;
}

/* The suggestion is computed on the engine's thread, while the loop goes on. */
static void poll_for_run(void) {
    static apo_job *job;
    if (!job)
        require(apo_start(campaign, "ask", "{\"deadline\": 30}", &job) == APO_OK, "cannot ask");
    const apo_status status = apo_wait(job, 0.1);
    if (status == APO_PENDING) return;
    const char *answer = apo_job_message(job);
    char id[16];
    require(status == APO_OK && apo_json_text(answer, "1/id", id, sizeof id), answer);
    newest = run.number = (int)strtol(id + strlen("run-"), NULL, 10);
    run.setpoints[SET_TEMPERATURE] =
        (int)lround(10 * apo_json_number(answer, "1/settings/temperature"));
    run.setpoints[SET_PUMP_A] = (int)lround(100 * apo_json_number(answer, "1/settings/pump_a"));
    run.setpoints[SET_PUMP_B] = (int)lround(100 * apo_json_number(answer, "1/settings/pump_b"));
    run.residence = apo_json_number(answer, "1/settings/residence");
    run.is_applied = false;
    apo_job_free(job);
    job = NULL;
    require(newest <= MOST_RUNS, "the campaign has too many runs");
    record("start", run.number, "");
}

/* ---- A run ---- */

/* Never sent twice: if the reply is lost, the rig is asked whether it happened. */
static void inject(void) {
    if (modbus_write_register(bus, INJECT, (uint16_t)run.number) != 1) reconnect();
    require(read_rig(), "the rig does not answer");
    if (rig[LAST_INJECTED] == run.number) {
        expires_at[run.number] = rig[MINUTE] + MINUTES_FOR_ANALYSIS;
    } else {
        lose(run.number, "the injection did not happen");
    }
}

static void advance_run(void) {
    static int trips_in_a_row;
    if (!run.is_applied) {
        for (int address = 0; address < SETPOINTS; address++) {
            require(set(address, run.setpoints[address]), "a setpoint is refused");
        }
        run.is_applied = true, run.applied_at = rig[MINUTE], run.steady_minutes = 0;
    }
    const bool is_steady = abs(rig[TEMPERATURE] - run.setpoints[SET_TEMPERATURE]) <= 2;
    run.steady_minutes = is_steady ? run.steady_minutes + 1 : 0;
    require(rig[MINUTE] - run.applied_at < MINUTES_FOR_RUN, "the temperature does not settle");
    if (rig[TRIPPED]) {
        require(go_safe(), "the rig does not stop");
        record("fail", run.number, ", \"reason\": \"the pump tripped\"");
        require(++trips_in_a_row <= TRIES && set(FLUSH, 1), "the pump keeps tripping");
        run.number = 0;
    } else if (run.steady_minutes > 2 * run.residence) { /* two reactor volumes */
        inject();
        run.number = trips_in_a_row = 0;
    }
}

static void on_signal(int number) {
    (void)number;
    is_stopping = true;
}

/* Neither a closed terminal nor a closed pipe may end the process while the rig is hot. Under
 * nohup, a hang-up stays ignored. */
static void catch_signals(void) {
    const int numbers[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before, action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static void control(int runs) {
    for (bool was_paused = false; !is_stopping; wait_a_minute()) {
        if (rig[PAUSED] != was_paused)
            printf("%5d min  %s\n", rig[MINUTE], was_paused ? "resumed" : "paused");
        was_paused = rig[PAUSED];
        const bool is_finished = !run.number && newest >= runs;
        if (was_paused || is_finished) require(go_safe(), "the rig does not stop");
        file_results();
        if (expire_and_count_awaited() == 0 && is_finished) return;
        if (was_paused || is_finished) continue;
        if (!run.number) poll_for_run();
        if (run.number) advance_run();
    }
    require(false, "stopped by a signal");
}

int main(int argc, char **argv) {
    const int runs = argc == 4 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (runs < 1 || runs > MOST_RUNS) {
        (void)fprintf(stderr, "usage: controller SCRIPT PORT RUNS, with 1 to %d runs\n", MOST_RUNS);
        return EXIT_FAILURE;
    }
    bus = modbus_new_tcp("127.0.0.1", (int)strtol(argv[2], NULL, 10));
    if (!bus || modbus_set_response_timeout(bus, 5, 0) != 0 || modbus_connect(bus) != 0) {
        (void)fprintf(stderr, "controller: port %s: %s\n", argv[2], modbus_strerror(errno));
        return EXIT_FAILURE;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    catch_signals();
    take_over(argv[1]);
    require(go_safe() && set(FLUSH, 1), "the rig does not stop");
    recover();
    control(runs);
    const apo_status status = apo_request(campaign, "best", NULL);
    require(status == APO_OK, apo_message(engine));
    printf("best %s\n", apo_message(engine));
    apo_engine_free(engine);
    modbus_close(bus);
    modbus_free(bus);
    return EXIT_SUCCESS;
}
