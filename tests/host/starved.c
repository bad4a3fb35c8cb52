/* starved STRIDE STRIDE: fails allocations of apolune, Lua and SQLite in turn: every so many while
 * a campaign is opened and first asked, and every so many in calls. Link it with --wrap for malloc,
 * calloc, realloc and strdup. */
#include "hosting.h"
#include <sqlite3.h>
#include <stdatomic.h>

static atomic_long allowed = -1, refused;

/* Lua tries again after collecting, so all fail from the chosen one on. */
static bool fails(void) {
    const long left = allowed;
    if (left > 0) allowed--;
    if (left == 0) refused++;
    return left == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return fails() ? NULL : __real_realloc(block, size);
}

char *__wrap_strdup(const char *text) {
    return fails() ? NULL : __real_strdup(text);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static sqlite3_mem_methods usual;

static void *take_for_sqlite(int size) {
    return fails() ? NULL : usual.xMalloc(size);
}

static void *resize_for_sqlite(void *block, int size) {
    return fails() ? NULL : usual.xRealloc(block, size);
}

static const char *script;

/* Tells whether the sweep goes on. */
static bool judge(const char *what, long turn, apo_status status, const char *message) {
    allowed = -1;
    CHECK(status == APO_OK || (refused > 0 && (status == APO_ENOMEM || status == APO_ESTORE)),
          "%s, allocation %ld: %s: %s", what, turn, apo_status_text(status), message);
    return atomic_exchange(&refused, 0) > 0 && failed_checks < 10;
}

/* The first ask makes what later ones find ready. */
static apo_status open_and_ask(apo_engine *engine) {
    apo_campaign *c;
    apo_status status = apo_campaign_load(engine, script, "script", &c);
    if (status == APO_OK) status = apo_request(c, "import", THREE_ROWS);
    return status == APO_OK ? apo_request(c, "ask", NULL) : status;
}

static long sweep_opening(long stride) {
    for (long turn = 0;; turn += stride) {
        apo_engine *engine;
        (void)remove("c.db");
        allowed = turn;
        apo_status status = apo_engine_open(NULL, &engine);
        if (status == APO_OK) status = open_and_ask(engine);
        const bool goes_on = judge("opening", turn, status, apo_message(engine));
        if (engine) EXPECT(engine, open_and_ask(engine), APO_OK, "\"score\"");
        apo_engine_free(engine);
        if (!goes_on) return turn;
    }
}

/* After each failure the call is made again, and must answer as if nothing had happened. */
static long sweep_call(const char *method, const char *parameters, long stride) {
    apo_engine *engine;
    REQUIRE(apo_engine_open(NULL, &engine) == APO_OK);
    static char expected[1 << 12];
    long turn = -1;
    for (bool goes_on = true; goes_on; turn = turn < 0 ? 0 : turn + stride) {
        (void)remove("c.db");
        apo_campaign *c = load(engine, script);
        REQUIRE(apo_request(c, "import", THREE_ROWS) == APO_OK);
        if (strcmp(method, "tell") == 0) REQUIRE(apo_request(c, "ask", NULL) == APO_OK);
        apo_job *job = NULL;
        allowed = turn;
        apo_status status = apo_start(c, method, parameters, &job);
        if (status == APO_OK) status = apo_wait(job, INFINITY);
        goes_on = judge(method, turn, status, apo_job_message(job)) || turn < 0;
        if (turn < 0) REQUIRE(apo_format(expected, sizeof expected, "%s", apo_job_message(job)));
        apo_job_free(job);
        EXPECT(engine, apo_request(c, method, parameters), APO_OK, expected);
        apo_campaign_close(c);
    }
    apo_engine_free(engine);
    return turn;
}

static void sweep(long opening_stride, long stride) {
    static const char *const scripts[] = {
        CAMPAIGN("strategy = apo.strategy.bayes { initial = 2 }"),
        CAMPAIGN("strategy = apo.strategy.bayes { initial = 2 }, file = 'c.db'")};
    for (size_t i = 0; i < 2; i++) {
        script = scripts[i];
        const long opening = i > 0 ? sweep_opening(opening_stride) : 0;
        const long ask = sweep_call("ask", "{\"key\": \"k\"}", stride);
        const long tell = sweep_call("tell", "{\"id\": \"run-0004\", \"results\": 1}", stride);
        (void)fprintf(stderr, "about %ld allocations to open, %ld to ask, %ld to tell\n", opening,
                      ask, tell);
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual) == SQLITE_OK);
    sqlite3_mem_methods failing = usual;
    failing.xMalloc = take_for_sqlite, failing.xRealloc = resize_for_sqlite;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) == SQLITE_OK);
    sweep(1L << 30, 1L << 30); /* the C library keeps some memory after its first use */
    const size_t before = bytes_in_use();
    sweep(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    const size_t after = bytes_in_use();
    CHECK(after == before, "%zu bytes in use before, and %zu after", before, after);
    return check_outcome();
}
