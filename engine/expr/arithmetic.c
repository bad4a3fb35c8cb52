#include "expr/arithmetic.h"
#include <math.h>
#include <string.h>

APO_DEFINE_OPERATION(add, 2, a + b, 1.0, 1.0);
APO_DEFINE_OPERATION(subtract, 2, a - b, 1.0, -1.0);
APO_DEFINE_OPERATION(multiply, 2, (a * b), b, a);
APO_DEFINE_OPERATION(divide, 2, a / b, 1.0 / b, -y / b);
APO_DEFINE_OPERATION(power, 2, pow(a, b), b == 0.0 ? 0.0 : b * pow(a, b - 1.0),
                     y == 0.0 ? 0.0 : y * log(a));
APO_DEFINE_OPERATION(negate, 1, -a, -1.0, 0.0);
APO_DEFINE_OPERATION(square, 1, (a * a), 2.0 * a, 0.0);
APO_DEFINE_OPERATION(exp, 1, exp(a), y, 0.0);
APO_DEFINE_OPERATION(log, 1, log(a), 1.0 / a, 0.0);
APO_DEFINE_OPERATION(sqrt, 1, sqrt(a), 0.5 / y, 0.0);
APO_DEFINE_OPERATION(sin, 1, sin(a), cos(a), 0.0);
APO_DEFINE_OPERATION(cos, 1, cos(a), -sin(a), 0.0);
APO_DEFINE_OPERATION(tanh, 1, tanh(a), 1.0 - y * y, 0.0);
APO_DEFINE_OPERATION(abs, 1, fabs(a), (a > 0.0) - (a < 0.0), 0.0);
/* Unlike fmin and fmax, these pass a NaN on. */
APO_DEFINE_OPERATION(min, 2, a <= b || isnan(a) ? a : b, a <= b, a > b);
APO_DEFINE_OPERATION(max, 2, a >= b || isnan(a) ? a : b, a >= b, a < b);

/* The input that point i selects, or 0 if its level is none of them. */
static size_t selected(const apo_call *call, size_t i) {
    const double level = call->in[0][i];
    return level >= 0.0 && level < (double)(call->arity - 1) ? (size_t)level + 1 : 0;
}

static apo_status select_values(const apo_call *call) {
    for (size_t i = 0; i < call->count; i++) {
        const size_t branch = selected(call, i);
        call->out[0][i] = branch > 0 ? call->in[branch][i] : NAN;
    }
    return APO_OK;
}

static void select_slopes(const apo_call *call, const double *adjoints, double *slopes) {
    memset(slopes, 0, call->arity * sizeof *slopes);
    slopes[selected(call, 0)] = adjoints[0];
}

const apo_operation apo_op_select = {
    .name = "select", .outputs = 1, .values = select_values, .slopes = select_slopes};
