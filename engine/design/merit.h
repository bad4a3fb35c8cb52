/* A design's merit, the value of its optimality criterion, kept up to date as its runs change.
 *
 * With V the inverse of the information matrix, the merit is log det V^-1 or, given weights W,
 * -p log trace(W V): either way p times the logarithm of an efficiency. Each whole plot is one more
 * column, with a prior precision, so that a run is always one row (Henderson's equations). */
#ifndef APO_MERIT_H
#define APO_MERIT_H
#include "base/arena.h"
#include "design/loops.h"
#include "design/precision.h"

/* A symmetric matrix A, and what it makes of the row f in focus. */
typedef struct {
    double *matrix, *saved;
    double *image; /* A f */
    double value;  /* f' A f */
} apo_form;

typedef struct {
    const apo_design_loops *loops;
    size_t columns, size, stride; /* the model's; with the whole plots; padded */
    double plot_precision;
    double power;      /* 1 for the determinant, p for a trace */
    double *weights;   /* W; NULL for the determinant */
    apo_form forms[2]; /* V, and with weights V W V */
    double log_determinant, trace, saved_log_determinant, saved_trace;
    bool is_singular; /* then a small ridge stands in for what is missing */
    double *scratch[4];
    bool *dependent;
} apo_merit;

/* `weights` is square, with a row for each column of the model, or NULL. */
apo_status apo_merit_init(apo_merit *merit, apo_arena *arena, size_t columns, apo_plots plots,
                          const double *weights);

/* Starts afresh from `count` rows that are `stride` apart, which also clears rounding errors. */
void apo_merit_reset(apo_merit *merit, const double *rows, size_t count);

double apo_merit_value(const apo_merit *merit);

/* Adds a row, for a sign of 1, or takes one away, for -1. False, with nothing changed, if that
 * would leave the matrix nearly singular. Spoils the focus. */
bool apo_merit_update(apo_merit *merit, const double *row, double sign);

/* A change to the design's row that was last put in focus adds `power` times the logarithm of its
 * ratio to the merit. The ratio is 0 if it is unsafe; otherwise it may be made, and the new row is
 * then in focus. */
void apo_merit_focus(apo_merit *merit, const double *row);
double apo_merit_ratio(const apo_merit *merit, const apo_change *change);
void apo_merit_change(apo_merit *merit, const apo_change *change);

void apo_merit_save(apo_merit *merit);
void apo_merit_restore(apo_merit *merit);
#endif
