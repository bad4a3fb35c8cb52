/* The profiles phi(s) that are mixtures of Gaussians, and how far their shell polynomials can be
 * off on a ball of squared radius q. docs/certificates.md derives the formulas. */
#ifndef APO_REMAINDER_H
#define APO_REMAINDER_H
#include "kernel/kernel.h"

enum { APO_NORMS = 3 };

static inline bool apo_has_shells(apo_kernel_kind kind) {
    return kind <= APO_RATIONAL_QUADRATIC;
}

/* How many of the norms sqrt(sum b_i b_j (-1)^a phi^(a)(s_ij)), for a = 0, 1, 2, are of use. */
static inline size_t apo_norm_count(apo_kernel_kind kind) {
    return kind == APO_MATERN52 ? 3 : kind == APO_MATERN32 ? 2 : 1;
}

typedef struct {
    double phi[3];           /* the profile and its first two derivatives at 2 q, for q above 0 */
    double degree[4];        /* e_n: the error of degree n, for weights of unit norm; rounded up */
    double cubic[APO_NORMS]; /* the same for degree 3, under each norm */

    /* Where |z|^2 = (1 - s) q, the squares of degree[2] and cubic[a] fall by at least s times
     * these. */
    double quadratic_relief, cubic_relief[APO_NORMS];
} apo_remainders;

apo_remainders apo_shell_remainders(apo_kernel_kind kind, double alpha, double q);
#endif
