/* What `apolune serve` is built on: a second engine, driven through apolune.h, and the standard
 * streams, which are moved out of the script's reach. */
#include "embed/relay.h"
#include "bind/bind.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, MOST_JOBS = 2048, PATIENCE_MS = 200 };

typedef struct {
    apo_engine *engine;
    apo_campaign *campaign;
    int input, output, bell[2];
    apo_job *jobs[MOST_JOBS];
} relay;

static const apo_handle_type RELAY;

static void ring(void *data) {
    (void)send(((relay *)data)->bell[1], "", 1, MSG_NOSIGNAL); /* if it is full, it has rung */
}

static void log_line(void *data, const char *line) {
    (void)data;
    (void)fprintf(stderr, "%s\n", line);
}

static void destroy(void *data) {
    relay *self = data;
    if (!self) return;
    apo_engine_free(self->engine);
    (void)fflush(stdout);
    if (self->input >= 0) dup2(self->input, STDIN_FILENO);
    if (self->output >= 0) dup2(self->output, STDOUT_FILENO);
    const int descriptors[] = {self->input, self->output, self->bell[0], self->bell[1]};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++) {
        if (descriptors[i] >= 0) close(descriptors[i]);
    }
    free(self);
}

/* By descriptor, so that it holds for io.write, native modules and child processes too. */
static bool take_streams(relay *self) {
    (void)fflush(stdout);
    self->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    self->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const bool taken =
        self->input >= 0 && self->output >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, self->bell) == 0;
    if (nothing >= 0) close(nothing);
    return taken;
}

/* open(path, Lua to run first, seconds, bytes) */
static int l_open(lua_State *L) {
    const char *path = luaL_checkstring(L, 1), *prelude = luaL_checkstring(L, 2);
    apo_options options = {.grants = APO_GRANT_ALL,
                           .time_limit = luaL_checknumber(L, 3),
                           .memory_limit = (size_t)luaL_checkinteger(L, 4),
                           .log = log_line,
                           .wake = ring};
    void **slot = apo_push_handle(L, &RELAY);
    relay *self = options.user = *slot = calloc(1, sizeof *self);
    if (!self) apo_raise(L, "%s", apo_status_text(APO_ENOMEM));
    self->input = self->output = self->bell[0] = self->bell[1] = -1;
    if (!take_streams(self)) apo_raise(L, "cannot use the standard streams: %s", strerror(errno));
    apo_require(L, apo_engine_open(&options, &self->engine));
    if (apo_evaluate(self->engine, prelude, "serve") != APO_OK ||
        apo_campaign_open(self->engine, path, &self->campaign) != APO_OK) {
        apo_raise(L, "%s", apo_message(self->engine));
    }
    return 1;
}

/* start(method, parameters): a ticket. */
static int l_start(lua_State *L) {
    relay *self = apo_check_handle(L, 1, &RELAY);
    lua_Integer ticket = 0;
    while (self->jobs[ticket]) {
        if (++ticket == MOST_JOBS) apo_raise(L, "more than %d calls are open", MOST_JOBS);
    }
    apo_require(L, apo_start(self->campaign, luaL_checkstring(L, 2), luaL_checkstring(L, 3),
                             &self->jobs[ticket]));
    lua_pushinteger(L, ticket);
    return 1;
}

static apo_job **check_ticket(lua_State *L) {
    relay *self = apo_check_handle(L, 1, &RELAY);
    const lua_Integer ticket = luaL_checkinteger(L, 2);
    luaL_argcheck(L, ticket >= 0 && ticket < MOST_JOBS && self->jobs[ticket], 2, "no such ticket");
    return &self->jobs[ticket];
}

static int l_cancel(lua_State *L) {
    apo_cancel(*check_ticket(L));
    return 0;
}

/* collect(ticket): the status and message, once; nothing while the job is pending. */
static int l_collect(lua_State *L) {
    apo_job **job = check_ticket(L);
    const apo_status status = apo_wait(*job, 0.0);
    if (status == APO_PENDING) return 0;
    lua_pushinteger(L, status);
    lua_pushstring(L, apo_job_message(*job));
    apo_job_free(*job);
    *job = NULL;
    return 2;
}

/* wait(wants input): until a job ends or input comes. Gives that input, which is empty at its end.
 */
static int l_wait(lua_State *L) {
    relay *self = apo_check_handle(L, 1, &RELAY);
    struct pollfd watched[] = {{self->bell[0], POLLIN, 0},
                               {lua_toboolean(L, 2) ? self->input : -1, POLLIN, 0}};
    char bytes[READ_BYTES];
    (void)poll(watched, 2, PATIENCE_MS);
    apo_require(L, apo_check_cancelled(apo_context_of(L)));
    if (watched[0].revents) (void)recv(self->bell[0], bytes, sizeof bytes, 0);
    if (!watched[1].revents) return 0;
    const ssize_t count = read(self->input, bytes, sizeof bytes);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
    if (count < 0) apo_raise(L, "cannot read standard input: %s", strerror(errno));
    lua_pushlstring(L, bytes, (size_t)count);
    return 1;
}

static int l_write(lua_State *L) {
    const relay *self = apo_check_handle(L, 1, &RELAY);
    size_t left;
    for (const char *text = luaL_checklstring(L, 2, &left); left > 0;) {
        const ssize_t count = write(self->output, text, left);
        if (count >= 0) {
            text += count;
            left -= (size_t)count;
            continue;
        }
        if (errno != EINTR && errno != EAGAIN)
            apo_raise(L, "cannot write to standard output: %s", strerror(errno));
        apo_require(L, apo_check_cancelled(apo_context_of(L)));
        (void)poll(&(struct pollfd){self->output, POLLOUT, 0}, 1, PATIENCE_MS);
    }
    return 0;
}

static const luaL_Reg METHODS[] = {{"start", l_start}, {"cancel", l_cancel}, {"collect", l_collect},
                                   {"wait", l_wait},   {"write", l_write},   {NULL, NULL}};
static const apo_handle_type RELAY = {"apolune.relay", destroy, METHODS};

int apo_open_relay(lua_State *L) {
    lua_pushcfunction(L, l_open);
    return 1;
}
