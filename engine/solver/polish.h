/* Gradient ascent on the numeric coordinates of one point, by NLopt. */
#ifndef APO_POLISH_H
#define APO_POLISH_H
#include "expr/evaluator.h"
#include "space/domain.h"

typedef struct {
    const apo_domain *domain;
    apo_evaluator *score;       /* its first result is maximized; not opaque */
    apo_evaluator *constraints; /* every result should end at most 0; NULL for none */
    double precision;           /* stop at steps this short, as a share of each range */
    size_t equalities;          /* this many of the first constraints should end at 0 */
} apo_polishing;

/* Moves `point` to a local optimum. Categorical coordinates stay; steps and levels of the others
 * are ignored. The result may miss a constraint by a little, so round it and test it. */
apo_status apo_polish(const apo_polishing *task, double *point);
#endif
