/* To preload: the answer of an NLopt that was built with NLOPT_LUKSAN=OFF. */
#include <nlopt.h>

// NOLINTNEXTLINE(readability-*): NLopt's declaration
nlopt_result nlopt_optimize(nlopt_opt optimizer, double *point, double *value) {
    (void)point, (void)value;
    return nlopt_get_algorithm(optimizer) == NLOPT_LD_LBFGS ? NLOPT_INVALID_ARGS : NLOPT_FAILURE;
}
