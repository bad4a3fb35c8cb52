#include "gp/skew.h"
#include <string.h>

/* A weaker warp changes nothing that matters, and its formula would lose digits. */
static const double LEAST_STRENGTH = 0.1;

static void summarize(const double *values, size_t count, double *mean, double *sd) {
    double sum = 0.0, squares = 0.0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i] - values[0];
    }
    *mean = values[0] + sum / (double)count;
    for (size_t i = 0; i < count; i++) {
        squares += (values[i] - *mean) * (values[i] - *mean);
    }
    *sd = sqrt(squares / (double)count);
}

double apo_skew_results(const double *y, size_t count, double strength, apo_skew *skew,
                        double *latent) {
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, y[i]);
        greatest = fmax(greatest, y[i]);
    }
    *skew = (apo_skew){0};
    if (fabs(strength) < LEAST_STRENGTH || !(greatest > least)) {
        memcpy(latent, y, count * sizeof *y);
        return 0.0;
    }
    const double side = strength > 0.0 ? 1.0 : -1.0;
    *skew = (apo_skew){.anchor = side > 0.0 ? least : greatest,
                       .room = side * (greatest - least) / expm1(fabs(strength)),
                       .reach = fabs(strength)};
    for (size_t i = 0; i < count; i++) {
        latent[i] = log1p((y[i] - skew->anchor) / skew->room);
    }
    double mean, sd, log_mean, log_sd;
    summarize(y, count, &mean, &sd);
    summarize(latent, count, &log_mean, &log_sd);
    skew->scale = side * sd / log_sd;
    skew->offset = mean - skew->scale * log_mean;
    for (size_t i = 0; i < count; i++) {
        latent[i] = skew->offset + skew->scale * latent[i];
    }
    return (double)count * (log(skew->scale / skew->room) - log_mean);
}
