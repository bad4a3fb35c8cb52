/* The bounds of one model that are in use along a path of nested boxes. */
#ifndef APO_HOLDER_H
#define APO_HOLDER_H
#include "gp/shell/workshop.h"

/* The outputs of a model, and their bits in a set. */
enum { APO_MEAN, APO_SD, APO_RENEW_MEAN = 1 << APO_MEAN, APO_RENEW_SD = 1 << APO_SD };

typedef struct {
    apo_origin origin;
    apo_mean_bound sides[2]; /* from below and from above, each if wanted */
} apo_held_mean;

typedef struct {
    apo_origin origin;
    apo_sd_bound bound;
} apo_held_sd;

/* Each depth has room for new bounds, and points to those in use, which may be an ancestor's. */
typedef struct {
    apo_held_mean *own_mean;
    apo_held_sd *own_sd;
    apo_weights own_weights;
    const apo_held_mean *mean;
    const apo_held_sd *sd;
} apo_level;

typedef struct {
    apo_arena *arena;
    apo_workshop shop;
    unsigned wanted[APO_MAX_OUTPUTS];
    apo_affine *inputs;   /* in the variables of shop.frame */
    apo_frame *own_frame; /* of the inputs themselves, where they are not simply variables */
    bool is_rough;        /* there are never shell bounds */
    apo_level *levels, *level;
    apo_polynomial scratch, own_sum;
} apo_holder;

/* See apo_model_bounds. The first is in opening.c. */
apo_status apo_holder_open(const apo_model_request *request, apo_arena *arena, void **state,
                           double *metric);
apo_status apo_holder_enter(void *state, size_t depth);

/* Makes new bounds, for the outputs in the bit set `renew`, on the box where the inputs have these
 * ranges. */
apo_status apo_holder_renew(apo_holder *holder, const apo_inputs *inputs, unsigned renew);

/* The offset z of the present frame, or for NULL its centre, as seen from `origin`. */
void apo_offset_from(const apo_holder *holder, const apo_origin *origin, const double *z,
                     double *out);

/* The squared radius of a box, in length scales. */
double apo_holder_q(const apo_holder *holder, const double *radius);
#endif
