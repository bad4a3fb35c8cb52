/* A ball around the incumbent on which the cost is proven to be above the threshold. Boxes close
 * slowly near a flat optimum, where every bound must be exact; one ball takes their place. */
#ifndef APO_BALL_H
#define APO_BALL_H
#include "proof/problem.h"

typedef struct {
    apo_offsets centre; /* in frame coordinates */
    double q;           /* the squared radius under the relaxer's metric; 0 for no ball */
} apo_ball;

/* Replaces `ball` by one around `point`, where the problem allows one and that is a gain. */
apo_status apo_ball_grow(apo_ball *ball, const apo_problem *problem, apo_relaxer *relaxer,
                         const double *point, double threshold);

/* After a forward pass: a quadratic that is 0 or more only inside the ball. */
void apo_ball_bound(const apo_ball *ball, const apo_relaxer *relaxer, apo_polynomial *out);
#endif
