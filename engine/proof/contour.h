/* For a cost that depends only on one model's mean and deviation, whatever its formula: a proven
 * curve in that plane beyond which the cost is above a threshold. It gives a user's formula what
 * `cut` gives the built-in ones, and pays for the formula's cancellations once instead of in every
 * box. */
#ifndef APO_CONTOUR_H
#define APO_CONTOUR_H
#include "proof/problem.h"

enum { APO_KNOTS = 400 };

typedef struct {
    apo_program
        *formula; /* the score of a mean and a deviation; NULL if the cost is not of this kind */
    apo_term outputs[2]; /* the model's, in the problem's program */
    double threshold;    /* infinite until the curve is drawn */

    /* The cost is at least the threshold where orientation * mean lies above the line through
     * these. */
    double orientation;
    double deviations[APO_KNOTS], heights[APO_KNOTS];
} apo_contour;

/* Finds out whether the cost is of this kind. Free `formula` afterwards. */
apo_status apo_contour_init(apo_contour *contour, apo_arena *arena, const apo_problem *problem);

/* `ranges` must hold the mean and the deviation everywhere. */
apo_status apo_contour_draw(apo_contour *contour, apo_context *context,
                            const apo_interval ranges[2], double threshold);

/* After a forward pass: a polynomial such that the cost is at least the threshold where it is 0 or
 * more. */
void apo_contour_bound(const apo_contour *contour, apo_relaxer *relaxer, apo_polynomial *out);
#endif
