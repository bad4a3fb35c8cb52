/* Expansions of second order for the rest of a kernel: the summands that are products, or linear,
 * periodic or constant leaves. Each node of its tree writes the features at z as F0 + F1(z) + F2(z)
 * and a remainder, and sums and products pass these on. docs/certificates.md derives the rules. */
#ifndef APO_GPBOUND_JET_H
#define APO_GPBOUND_JET_H
#include "bound/polynomial.h"

struct apo_workspace;

/* A jet is the inner product of some vector with F0 + F1 + F2. Its coefficients are those of 1, of
 * each z_j and of each z_j z_k with k <= j; and last the constant in F2, which a shell has. */
typedef struct {
    struct apo_workspace *leaf; /* NULL for a sum or product */
    double *observed;           /* jets of the observations' features: a column per coefficient */
    double *own;                /* jets of F0, and of each coefficient of F1, one after another */

    /* On the box, the absolute terms of an observed jet add up to at most `size`, and those of
     * (1, z) . own to `own_size`. Each is off by at most `error` times that. */
    double size, own_size, error;

    double norms[3];      /* at least those of F0, F1 and F2 */
    double remainders[3]; /* at least the distance of the features from F0 + ... + Fm */
    double length;        /* at least the norm of the features */
    bool is_new;          /* whether its jets differ from those of the last box */
} apo_rest_node;

typedef struct {
    apo_rest_node *nodes;
    const apo_rest_node *root;                /* all zero where there is no rest */
    size_t dim, variables[APO_MAX_VARIABLES]; /* the jets' variables, among those of the frame */
    size_t places[APO_MAX_VARIABLES];         /* the inverse of `variables` */
    double *moments;                          /* room for a jet for each entry of (1, z) */
} apo_rest;

/* The number of coefficients of a jet in this many variables, and the place of z_j z_k's. */
static inline size_t apo_jet_width(size_t dim) {
    return 2 + dim + apo_pair(dim, 0);
}

static inline size_t apo_jet_pair(size_t dim, size_t j, size_t k) {
    return 1 + dim + apo_pair(j, k);
}

/* rest.c: expands every node on the box, which its leaves have already. False if constant bounds
 * would do as well. */
bool apo_expand_rest(struct apo_workspace *work);

/* Adds entry `factor` of (1, z) times a jet: `low` times its part from F0 + F1, and `high` times
 * that from F2. Cubic terms are left symmetric in two indices only. */
void apo_add_jet(const apo_rest *rest, const double *jet, size_t factor, double low, double high,
                 apo_polynomial *p);

/* The same for (1, z) . own of the root. */
void apo_add_own_jets(const apo_rest *rest, double low, double high, apo_polynomial *p);

/* rest_leaf.c: expands one leaf. Its jets are kept if the leaf is still placed. */
void apo_expand_leaf(const apo_rest *rest, apo_rest_node *node);

/* About the greatest k(x, x) of a leaf at an observation, for a variance of 1; and the factor by
 * which its metric should count in the search. */
double apo_leaf_scale(const struct apo_workspace *leaf);
double apo_leaf_stiffness(const struct apo_workspace *leaf, size_t input);
#endif
