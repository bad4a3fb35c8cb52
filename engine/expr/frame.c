#include "expr/enclosure.h"

/* A radius has room for its own roundings, and for those of scaling it and a distance to the
 * centre: on a box of many length scales, no margin would cover the error of their difference. */
void apo_frame_set(apo_frame *frame, const apo_interval *box, const double *guess) {
    frame->ball = 0.0;
    for (size_t j = 0; j < frame->dim; j++) {
        const double centre = frame->centre.at[j] =
            apo_is_bounded(box[j]) ? apo_middle(box[j]) : 0.0;
        const double per_unit = 1.0 / frame->unit.at[j],
                     reach = apo_max(box[j].hi - centre, centre - box[j].lo);
        const double radius = frame->radius.at[j] =
            reach > 0.0 ? reach * per_unit * (1.0 + 4.0 * DBL_EPSILON) + DBL_MIN : 0.0;
        frame->guess.at[j] = apo_clamp((guess[j] - centre) * per_unit, -radius, radius);
    }
}
