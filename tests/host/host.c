/* A host that knows only apolune.h. It prints what each call reports. */
#include "apolune.h"
#include <signal.h>
#include <stdio.h>

static apo_engine *first, *second;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    apo_interrupt(first); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only sets flags
}

static void show(const apo_engine *engine, apo_status status, apo_status expected) {
    printf("%s|%s\n", status == expected ? "as expected" : apo_status_text(status),
           apo_message(engine));
}

static void evaluate(apo_engine *engine, const char *text, apo_status expected) {
    show(engine, apo_evaluate(engine, text, "host"), expected);
}

int main(void) {
    if (apo_engine_new(&first) != APO_OK || apo_engine_new(&second) != APO_OK) return 1;
    evaluate(first,
             "local apo = require 'apolune'\n"
             "local function score(p)"
             "  if stop then stop = false io.popen('kill -INT $PPID'):close() end"
             "  return p.mean + p.sd end\n"
             "c = apo.campaign { factors = { apo.integer('n', 1, 20) }, budget = 9,\n"
             "  strategy = apo.strategy.bayes { acquisition = score },\n"
             "  responses = { apo.minimize 'y' }, evaluate = function(x) return (x.n - 7)^2 end }",
             APO_OK);
    evaluate(first, "c:run().settings.n, #c:runs()", APO_OK);
    evaluate(second, "c", APO_OK);
    evaluate(first, "c:tell('nothing', 1)", APO_ESCRIPT);
    evaluate(first, "if c then", APO_EINCOMPLETE);
    (void)signal(SIGINT, on_interrupt);
    evaluate(first, "stop = true c:ask()", APO_ECANCELLED);
    evaluate(first, "c:ask().id", APO_OK);
    show(NULL, apo_evaluate(NULL, "1", "host"), APO_EINVAL);
    show(second, apo_command(second, 2, (char *[]){"apolune", "runn"}), APO_EINVAL);
    apo_engine_free(first);
    evaluate(second, "require('apolune').version == '" APO_VERSION "'", APO_OK);
    apo_engine_free(second);
    apo_engine_free(NULL);
    return 0;
}
