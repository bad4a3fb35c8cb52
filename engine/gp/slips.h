/* Finds readings that would fit the others far better with their decimal point moved. */
#ifndef APO_SLIPS_H
#define APO_SLIPS_H
#include "gp/gp.h"

typedef struct {
    const double *y;       /* the readings, in place of the model's own */
    const double *movable; /* for each: 0 if it must stay as it is */
    bool is_log;           /* whether they are logarithms, so that a moved point adds a constant */
    double cost;           /* minus the logarithm of the prior odds of one slip */
    size_t most;
} apo_slip_task;

/* Writes for each reading the power of ten that corrects it, from -3 to 3; mostly 0. Only the
 * correlations of `gp` count: its mean and scale are fitted anew to each set of corrections. */
apo_status apo_find_slips(const apo_gp *gp, const apo_slip_task *task, double *powers);
#endif
