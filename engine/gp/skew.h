/* A monotone warp that takes the skew out of a response. With t the distance from one end of the
 * results in units of `room`, it is log(1 + t) across the results and a straight line on either
 * side of them, so no value is impossible. */
#ifndef APO_SKEW_H
#define APO_SKEW_H
#include <math.h>
#include <stddef.h>

typedef struct {
    double anchor;        /* that end */
    double room;          /* negative if it is the upper end; 0 for no warp at all */
    double reach;         /* the logarithm at which the far straight part begins */
    double offset, scale; /* take the logarithm to the latent scale */
} apo_skew;

/* The latent value, and optionally its derivative. */
static inline double apo_skew_forward(const apo_skew *skew, double y, double *slope) {
    if (slope) *slope = 1.0;
    if (skew->room == 0.0) return y;
    const double t = (y - skew->anchor) / skew->room;
    const double bent = fmin(fmax(t, 0.0), expm1(skew->reach));
    if (slope) *slope = skew->scale / (skew->room * (1.0 + bent));
    return skew->offset + skew->scale * (log1p(bent) + (t - bent) / (1.0 + bent));
}

static inline double apo_skew_inverse(const apo_skew *skew, double latent) {
    if (skew->room == 0.0) return latent;
    const double u = (latent - skew->offset) / skew->scale;
    const double bent = fmin(fmax(u, 0.0), skew->reach);
    return skew->anchor + skew->room * (exp(bent) * (1.0 + u - bent) - 1.0);
}

/* The warp that compresses these results by a factor of exp|strength| from one end to the other:
 * the high ones if `strength` is positive. It keeps their mean and deviation, so priors that are
 * scaled on those still fit. Writes the latent values, and returns the logarithm of the Jacobian.
 */
double apo_skew_results(const double *y, size_t count, double strength, apo_skew *skew,
                        double *latent);
#endif
