/* An operation of the expression graph: its values, its derivative and its enclosure in one table.
 * Arithmetic, models and Lua callbacks all plug in this way. */
#ifndef APO_OPERATION_H
#define APO_OPERATION_H
#include "base/context.h"

enum {
    APO_BLOCK = 48, /* points evaluated together */
    APO_MAX_OUTPUTS = 2
};

/* One node at work on up to APO_BLOCK points. Each array has room for a whole block. */
typedef struct {
    const void *payload;
    size_t count, arity;
    const double *const *in;
    double *out[APO_MAX_OUTPUTS]; /* NULL where nothing reads that output */
    double *scratch;              /* this node's own, and kept from `values` to `slopes` */
} apo_call;

struct apo_enclosure_call;

typedef struct {
    const char *name;
    size_t arity; /* 0 where the payload decides */
    size_t outputs;

    apo_status (*values)(const apo_call *call);

    /* After `values` at one point: slopes[k] = sum over outputs o of adjoints[o] d out_o / d in_k.
     * NULL marks an opaque operation, which is also run on the calling thread only. */
    void (*slopes)(const apo_call *call, const double *adjoints, double *slopes);

    /* Proven limits of the outputs over a box. NULL where there are none. */
    apo_status (*enclose)(const struct apo_enclosure_call *call);

    /* All optional: doubles of scratch, operations for one point, and ownership of the payload. */
    size_t (*scratch_size)(const void *payload, size_t most_points);
    double (*flops)(const void *payload);
    void (*retain)(const void *payload);
    void (*release)(const void *payload);
} apo_operation;

/* Defines name_values and name_slopes from formulas in the inputs a and b and the result y. */
#define APO_POINTWISE(name, inputs, value, slope_a, slope_b)                                       \
    static apo_status name##_values(const apo_call *call) {                                        \
        const double *first = call->in[0], *last = call->in[(inputs)-1];                           \
        double *restrict out = call->out[0];                                                       \
        for (size_t i = 0, count = call->count; i < count; i++) {                                  \
            const double a = first[i], b = last[i];                                                \
            (void)b;                                                                               \
            out[i] = (value);                                                                      \
        }                                                                                          \
        return APO_OK;                                                                             \
    }                                                                                              \
    static void name##_slopes(const apo_call *call, const double *adjoints, double *slopes) {      \
        const double a = call->in[0][0], b = call->in[(inputs)-1][0], y = call->out[0][0];         \
        (void)a, (void)b, (void)y;                                                                 \
        slopes[0] = adjoints[0] * (slope_a);                                                       \
        if ((inputs) == 2) slopes[1] = adjoints[0] * (slope_b);                                    \
    }

/* Defines the operation apo_op_NAME from such formulas. */
#define APO_DEFINE_OPERATION(NAME, inputs, value, slope_a, slope_b)                                \
    APO_POINTWISE(NAME, inputs, value, slope_a, slope_b)                                           \
    const apo_operation apo_op_##NAME = {.name = #NAME,                                            \
                                         .arity = (inputs),                                        \
                                         .outputs = 1,                                             \
                                         .values = NAME##_values,                                  \
                                         .slopes = NAME##_slopes}
#endif
