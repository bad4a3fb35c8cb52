#include "kernel/remainder.h"
#include <float.h>
#include <math.h>

enum { TAILS = 9 };

/* A little under the proven 39/40 and 5/8, which pays for all rounding in the reliefs and their
 * use. */
static const double QUADRATIC_RELIEF = 0.97, CUBIC_RELIEF = 0.62;

/* terms[k] = exp(-t) t^k / k!, and tails[m] is their sum from m on: added up, never taken from 1
 * where that would cancel. */
static void poisson(double t, double terms[TAILS], double tails[TAILS]) {
    terms[0] = exp(-t);
    double head = 0.0, tail = 0.0;
    for (int k = 1; k < TAILS; k++) {
        head += terms[k - 1];
        terms[k] = terms[k - 1] * (t / k);
    }
    if (t > TAILS) {
        tail = 1.0 - head;
    } else {
        double term = terms[TAILS - 1];
        for (int k = TAILS; term > 1e-3 * tail || k < 2.0 * t; k++) {
            tail += term;
            term *= t / k;
        }
        tail += 2.0 * term; /* each of the rest is at most half of the one before */
    }
    tails[TAILS - 1] = tail;
    for (int m = TAILS - 2; m >= 0; m--) {
        tails[m] = tails[m + 1] + terms[m];
    }
}

/* In place of each relief, this leaves the mixture's Poisson(2 l q) probability of 3 or of 4. */
static apo_remainders squared_remainders(apo_kernel_kind kind, double t, const double *p,
                                         const double *tail) {
    switch (kind) {
    case APO_MATERN12:
        return (apo_remainders){{p[0], -0.5 * p[0] / t, 0.25 * (p[0] + p[1]) / (t * t * t)},
                                {tail[1], tail[2] + 0.5 * p[1],
                                 tail[3] + 0.375 * p[1] + 0.75 * p[2],
                                 tail[4] + 0.3125 * p[1] + 0.625 * p[2] + 0.875 * p[3]},
                                {0},
                                (p[1] + 2.0 * p[2] + 2.0 * p[3]) / 16.0,
                                {(5.0 * p[1] + 10.0 * p[2] + 12.0 * p[3] + 8.0 * p[4]) / 128.0}};
    case APO_MATERN32:
        return (apo_remainders){
            {p[0] + p[1], -1.5 * p[0], 2.25 * p[0] / t},
            {tail[2], tail[3], tail[4] + 0.25 * p[3], tail[5] + 0.125 * p[3] + 0.5 * p[4]},
            {0, 2.0 * (tail[6] + p[5] / 6.0)},
            0.125 * p[3] + 0.5 * p[4],
            {(3.0 * p[3] + 12.0 * p[4] + 20.0 * p[5]) / 64.0, (5.0 * p[5] + 30.0 * p[6]) / 24.0}};
    case APO_MATERN52:
        return (apo_remainders){
            {p[0] + p[1] + 2.0 / 3.0 * p[2], -5.0 / 6.0 * (p[0] + p[1]), 25.0 / 12.0 * p[0]},
            {tail[3] + p[2] / 3.0, tail[4], tail[5], tail[6] + p[5] / 6.0},
            {0, 2.0 * tail[7], 5.6 * tail[8]},
            5.0 / 6.0 * p[5],
            {(5.0 * p[5] + 30.0 * p[6]) / 48.0, 1.75 * p[7], 5.6 * p[8]}};
    default:
        return (apo_remainders){{p[0], -0.5 * p[0], 0.25 * p[0]},
                                {tail[1], tail[2], tail[3], tail[4]},
                                {0},
                                p[3],
                                {p[4]}};
    }
}

/* The mixture of Poisson counts is negative binomial. The ratio of its successive chances moves
 * steadily toward r, which bounds the tail by a geometric series. */
static apo_remainders rational_remainders(double alpha, double q) {
    enum { TERMS = 24 };
    const double r = q / (alpha + q), slope = 0.5 * (alpha / (alpha + q));
    double p[TERMS + 1] = {exp(-alpha * log1p(q / alpha))}, head = 0.0;
    for (int k = 0; k < TERMS; k++) {
        head += p[k];
        p[k + 1] = p[k] * ((alpha + k) / (alpha + q) * q / (k + 1));
    }
    const double ratio = r * fmax(1.0, (alpha + TERMS) / (TERMS + 1));
    double tail = 1.0 - head + 256.0 * DBL_EPSILON;
    if (ratio < 0.5) tail = fmin(tail, p[TERMS] / (1.0 - ratio) + DBL_MIN);
    apo_remainders squares = {
        .phi = {p[0], -slope * p[0], slope * (0.5 * (alpha + 1.0) / (alpha + q)) * p[0]},
        .quadratic_relief = p[3],
        .cubic_relief = {p[4]}};
    for (int k = TERMS - 1; k > 0; k--) {
        tail += p[k];
        if (k <= 4) squares.degree[k - 1] = tail;
    }
    return squares;
}

static apo_remainders exponential_remainders(apo_kernel_kind kind, double q) {
    const double t = kind == APO_SQUARED_EXPONENTIAL ? q : sqrt((2.0 * kind + 1.0) * 2.0 * q);
    double terms[TAILS], tails[TAILS];
    poisson(t, terms, tails);
    return squared_remainders(kind, t, terms, tails);
}

apo_remainders apo_shell_remainders(apo_kernel_kind kind, double alpha, double q) {
    const double upward = 1.0 + 1e-12;
    apo_remainders remainders = kind == APO_RATIONAL_QUADRATIC ? rational_remainders(alpha, q)
                                                               : exponential_remainders(kind, q);
    for (int n = 0; n < 4; n++) {
        remainders.degree[n] = upward * sqrt(remainders.degree[n]);
    }
    remainders.cubic[0] = remainders.degree[3];
    for (int a = 1; a < APO_NORMS; a++) {
        remainders.cubic[a] = upward * sqrt(remainders.cubic[a]);
    }
    remainders.quadratic_relief *= QUADRATIC_RELIEF;
    for (int a = 0; a < APO_NORMS; a++) {
        remainders.cubic_relief[a] *= CUBIC_RELIEF;
    }
    return remainders;
}
