/* Programs, and the posteriors of the models in them, evaluated in MPFR. */
#ifndef APO_TEST_EXACT_H
#define APO_TEST_EXACT_H
#include "bound/interval.h"
#include "expr/program.h"
#include "gp/gp.h"
#include <mpfr.h>

mpfr_t *numbers_new(size_t count, mpfr_prec_t bits);
void numbers_free(mpfr_t *numbers, size_t count);
void subtract_dot(mpfr_t total, mpfr_t *a, mpfr_t *b, size_t count);

void exact_covariance(mpfr_t out, const apo_kernel *kernel, const double *a, const double *b);

typedef struct exact_model exact_model;

exact_model *exact_model_new(const apo_gp *gp);
void exact_model_free(exact_model *model); /* accepts NULL */

/* The doubles next to the program's first result; empty where that is undefined. `model` is that of
 * the one process in the program, or NULL. */
apo_interval exact_value(const apo_program *program, const exact_model *model, const double *point);

/* Whether that result is undefined or within the claim. */
bool exact_is_within(const apo_program *program, const exact_model *model, const double *point,
                     apo_interval claim);
#endif
