/* Optimal designs: coordinate exchange (Meyer and Nachtsheim, 1995) under simulated annealing. */
#ifndef APO_EXCHANGE_H
#define APO_EXCHANGE_H
#include "design/precision.h"
#include <stdint.h>

typedef struct {
    const apo_basis *basis;
    apo_rows points; /* every run; the choices overwrite their inputs in all but the fixed ones */
    size_t fixed;    /* so many of the first stay as they are */
    apo_plots plots; /* the free runs of a whole plot follow one another; the ratio is finite */
    const apo_choice *choices; /* each has an option; no two have an input in common */
    size_t choice_count;
    const double *weights; /* as in merit.h */
    const size_t *start;   /* picks to climb from; if NULL, random ones are annealed first */
    size_t starts, sweeps; /* both at least 1 */
    size_t enough;         /* the search ends early once so many starts are as good as the best */
    uint64_t key;
} apo_exchange_task;

/* picks[i * choice_count + g] becomes the option that free run i takes of choice g. A run leaves
 * the class that it starts in only with its whole plot, and only if the choice is hard. The merit
 * is that of merit.h, or -infinity if no design was found that estimates the model. */
apo_status apo_exchange(apo_context *context, const apo_exchange_task *task, size_t *picks,
                        double *merit);
#endif
