/* Under any limit on memory, a call succeeds or gives APO_ENOMEM, and nothing stays allocated. */
#include "check.h"
#include "gp/fit.h"
#include "gp/joint.h"
#include "gp/predict.h"
#include "space/filling.h"

enum { COUNT = 6 };
static const double X[COUNT] = {0.0, 0.2, 0.35, 0.6, 0.8, 1.0}, Y[COUNT] = {1, 3, 2, 5, 4, 4};
static const double NOISE[COUNT] = {-1, -1, -1, -1, -1, -1};
static const apo_observations DATA = {{X, COUNT, 1}, Y, NOISE, {0}};

typedef apo_status (*attempt)(apo_context *context, const apo_gp *gp);

static apo_status fit(apo_context *context, const apo_gp *gp) {
    double parameters[] = {1.0, 0.3};
    apo_hyperparameters hyper = {gp->kernel, 0.1, -10.0, 10.0};
    hyper.kernel.parameters = parameters;
    const apo_hyperprior priors[] = {{-5, 5, 0, 0, 1}, {-5, 5, -1, -1, 1}, {-5, 5, -2, -2, 1}};
    return apo_fit(context, DATA, &(apo_fit_plan){priors, 2, 4, 1e-2, 1}, &hyper);
}

static apo_status released(apo_status status, const apo_gp *made) {
    CHECK((status == APO_OK) == (made != NULL), "the model does not match the status");
    apo_gp_release(made);
    return status;
}

static apo_status build(apo_context *context, const apo_gp *gp) {
    apo_gp *made;
    const apo_status status =
        apo_gp_new(context, &(apo_hyperparameters){gp->kernel, 0.1, 0, 0}, DATA, &made);
    return released(status, made);
}

static apo_status extend(apo_context *context, const apo_gp *gp) {
    (void)context;
    apo_gp *made;
    const apo_status status = apo_gp_extend(gp, DATA, &made);
    return released(status, made);
}

static apo_status predict(apo_context *context, const apo_gp *gp) {
    (void)context;
    double means[COUNT], sds[COUNT];
    return apo_gp_predict(gp, DATA.x, 0.0, means, sds);
}

static apo_status covariance(apo_context *context, const apo_gp *gp) {
    (void)context;
    double matrix[COUNT * COUNT];
    return apo_gp_covariance(gp, DATA.x, matrix);
}

static apo_status sample(apo_context *context, const apo_gp *gp) {
    (void)context;
    double draws[COUNT];
    return apo_gp_sample(gp, DATA.x, Y, 0.0, &(apo_random){1}, 1, draws);
}

static apo_status fill(apo_context *context, const apo_gp *gp) {
    (void)gp;
    apo_arena arena = apo_arena_in(context);
    apo_sobol sobol;
    double rows[COUNT];
    apo_status status = apo_sobol_init(&sobol, &arena, 2, 1);
    if (status == APO_OK) status = apo_latin_hypercube(&arena, COUNT, 1, 1, rows);
    apo_arena_free(&arena);
    return status;
}

/* No block is smaller than the step, so each allocation that sets a new peak fails in turn. */
static void sweep(const char *name, attempt call, apo_context *context, const apo_gp *gp) {
    const size_t held = context->bytes, step = 64, most = 1 << 20;
    apo_status status = APO_ENOMEM;
    for (size_t room = 0; status == APO_ENOMEM && room < most; room += step) {
        context->byte_limit = held + room;
        status = call(context, gp);
        CHECK(room > 0 || status == APO_ENOMEM, "%s ignores the limit", name);
        CHECK(context->bytes == held && gp->owners == 1, "%s leaks with %zu bytes", name, room);
    }
    CHECK(status == APO_OK, "%s: %s", name, apo_status_text(status));
}

int main(void) {
    apo_context context;
    apo_context_init(&context);
    apo_kernel_node leaf = {.kind = APO_MATERN52, .input_count = 1};
    const apo_kernel kernel = {1, &leaf, 1, &(apo_kernel_input){0}, 1, (double[]){1.0, 0.3}, 2};
    apo_gp *gp;
    REQUIRE(apo_gp_new(&context, &(apo_hyperparameters){kernel, 0.1, 0, 0}, DATA, &gp) == APO_OK);
    sweep("fit", fit, &context, gp);
    sweep("build", build, &context, gp);
    sweep("extend", extend, &context, gp);
    sweep("predict", predict, &context, gp);
    sweep("covariance", covariance, &context, gp);
    sweep("sample", sample, &context, gp);
    sweep("fill", fill, &context, gp);
    apo_gp_release(gp);
    CHECK(context.bytes == 0, "the model leaks");
    apo_context_stop_threads(&context);
    return check_outcome();
}
