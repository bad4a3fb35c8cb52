/* A cache of one model's bounds along a path of nested boxes. They are costly and hold on every
 * part of their box, so a box may reuse an ancestor's. */
#ifndef APO_GPBOUND_CACHE_H
#define APO_GPBOUND_CACHE_H
#include "gpbound/workspace.h"

/* The outputs of a model, and their bits in a set. */
enum { APO_MEAN, APO_SD, APO_RENEW_MEAN = 1 << APO_MEAN, APO_RENEW_SD = 1 << APO_SD };

typedef struct {
    apo_origin origin;
    apo_mean_bound sides[2]; /* from below and from above, each if wanted */
    double greatest;         /* at least the prior's deviation on the box */
} apo_cached_mean;

typedef struct {
    apo_origin origin;
    apo_sd_bound bound;
} apo_cached_sd;

/* Each depth has room for new bounds, and points to those in use, which may be an ancestor's. */
typedef struct {
    apo_cached_mean *own_mean;
    apo_cached_sd *own_sd;
    apo_weights own_weights;
    const apo_cached_mean *mean;
    const apo_cached_sd *sd;
} apo_level;

typedef struct {
    apo_arena *arena;
    apo_workspace work;
    unsigned wanted[APO_MAX_OUTPUTS];
    apo_affine *inputs;   /* in the variables of work.frame */
    apo_frame *own_frame; /* of the inputs themselves, where they are not simply variables */
    bool is_rough;        /* only the constant bounds of rough.c apply */
    apo_level *levels, *level;
    apo_polynomial scratch, own_sum;
} apo_bound_cache;

/* See apo_model_bounds. The first is in setup.c. */
apo_status apo_cache_open(const apo_model_request *request, apo_arena *arena, void **state,
                          double *metric);
apo_status apo_cache_enter(void *state, size_t depth);

/* Makes new bounds, for the outputs in the bit set `renew`, on the box where the inputs have these
 * ranges. */
apo_status apo_cache_renew(apo_bound_cache *cache, const apo_inputs *inputs, unsigned renew);

/* The offset z of the present frame, or for NULL its centre, as seen from `origin`. */
void apo_offset_from(const apo_bound_cache *cache, const apo_origin *origin, const double *z,
                     double *out);

/* The squared radius of a box, in length scales. */
double apo_cache_squared_radius(const apo_bound_cache *cache, const double *radius);
#endif
