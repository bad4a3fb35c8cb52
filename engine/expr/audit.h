/* Goes over the evaluation of one point, to tell whether each step was defined and what rounding
 * did to it. Each step's own rounding error is found, and carried on by the slopes of the later
 * steps. That doubles the digits, so 0.1 + 0.2 - 0.3 is seen to be 0, and 1 + 1e-20 - 1 not. */
#ifndef APO_AUDIT_H
#define APO_AUDIT_H
#include "expr/decimal.h"
#include "expr/evaluator.h"

typedef enum { APO_DEFINED, APO_OVERFLOWED, APO_UNDEFINED } apo_fate;

typedef struct {
    double value;
    apo_meaning meaning; /* of the value: what exact arithmetic on the numbers meant would give */
    double size;         /* of all the terms that it came from, in its own units */
    bool is_free;        /* whether it depends on a free coordinate or a model */
    apo_fate fate;       /* of the first step toward it that failed */
} apo_account;

typedef struct {
    apo_evaluator *evaluator;
    apo_account *accounts; /* by term */
    bool sizes_models;     /* whether a model's size counts its inputs, which costs a gradient */
} apo_audit;

apo_status apo_audit_init(apo_audit *audit, apo_arena *arena, apo_evaluator *evaluator);

/* Evaluates the point and audits it. Coordinate j is free if it lies strictly within open[j]: it is
 * then a search's own choice, and no decimal. `open` may be NULL. */
apo_status apo_audit_point(apo_audit *audit, const double *point, const apo_interval *open);

static inline const apo_account *apo_account_of(const apo_audit *audit, size_t result) {
    return &audit->accounts[audit->evaluator->program->results[result]];
}

/* By how much a result is above 0; infinite unless it is defined. It must be at most 0 in exact
 * arithmetic and, if it is free or `as_evaluated`, in the arithmetic of doubles as well. */
double apo_inequality_miss(const apo_account *account, bool as_evaluated);

/* An equality may be missed by this share of its size, and by at most the second. */
#define APO_SLACK 1e-13
#define APO_GREATEST_MISS 5e-7

/* By how much more than it may a result is off 0. A free one may be off by this share of its size,
 * and any other by rounding alone. Unless `is_strict`, terms too large for APO_GREATEST_MISS to
 * show may differ in their last digit. */
double apo_equality_miss(const apo_account *account, double share, bool is_strict);
#endif
