/* How far the stored weights and inverse factor of a Gaussian process are from the exact ones, by
 * computed residuals and the standard bound on a dot product (Higham, 2002, section 3.1).
 *
 * In this folder the kernel is divided by `variance`, so that a Matern leaf is just its profile. K
 * is that kernel at the observations plus their noise, W the stored approximation of its inverse
 * Cholesky factor, and b the weights of the mean, in the units of y. */
#ifndef APO_AUDIT_H
#define APO_AUDIT_H
#include "bound/interval.h"
#include "gp/gp.h"
#include "gp/shell/loops.h"
#include "kernel/range.h"
#include "kernel/remainder.h"
#include "kernel/summands.h"

/* The function sum b_i k(x, x_i). */
typedef struct {
    double *b;
    double absolute_sum;
    double norms[APO_NORMS]; /* at least those of kernel/remainder.h */
    double *leaf_norms;      /* the same under each leaf of a sum alone, in turn; may be NULL */
} apo_kernel_sum;

typedef struct {
    apo_kernel_sum sum;
    double margin;   /* the exact mean is within this of it, times sqrt(k(x, x)) */
    double rounding; /* the part of the margin that does not come from the residual */
    double drift;    /* likewise the mean with the model's own weights */
} apo_audited_mean;

typedef struct apo_audit {
    const apo_gp *gp;
    const apo_shell_loops *loops;
    bool has_shells;       /* whether the kernel is one leaf, and has them */
    apo_summands summands; /* no leaves where there are only rough bounds */
    double variance, sd;
    double entry_error;      /* of a computed entry of K */
    double largest;          /* entry of K */
    double least_eigenvalue; /* at most that of K; 0 if nothing is known */
    double least_noise;      /* at most that of any observation */
    apo_audited_mean plain, refined;

    bool has_matrices;
    apo_panels inverse, transposed, covariance; /* W, W' and K */
    double inverse_norm;                        /* at least W's Frobenius norm */
    double misfit;                              /* at least the 2-norm of W K W' - I */
} apo_audit;

/* Each adds to what is kept with the model, and is for the calling thread only. */
apo_status apo_audit_of(const apo_gp *gp, const apo_audit **out);
apo_status apo_audit_matrices(const apo_gp *gp);

/* Fills `refined`, by one step of refinement with a residual in extended precision. */
apo_status apo_audit_refine(const apo_gp *gp);

/* Arrays for one leaf of this model, with inputs that have no columns yet; without a leaf there are
 * no inputs. Test the arena afterwards. */
apo_shell apo_shell_in(apo_arena *arena, const apo_gp *gp, const apo_kernel_node *leaf);

static inline const apo_kernel_node *apo_only_leaf(const apo_audit *audit) {
    return audit->has_shells ? audit->gp->kernel.nodes : NULL;
}

/* Observation i, as a box of one point. */
static inline void apo_observed_box(const apo_gp *gp, size_t i, apo_interval *box) {
    for (size_t j = 0; j < gp->x.dim; j++) {
        box[j] = apo_point(apo_row(gp->x, i)[j]);
    }
}

/* As apo_kernel_range for the model's kernel or a part of it, in units of the audit's variance. */
static inline apo_interval apo_scaled_kernel(const apo_audit *audit, const apo_kernel *kernel,
                                             const apo_interval *a, const apo_interval *b) {
    return apo_divided(apo_kernel_range(kernel, a, b), apo_point(audit->variance));
}

/* The relative error of a sum over the observations, with room for making each term. */
static inline double apo_sum_error(const apo_gp *gp) {
    return 0.5 * (double)(gp->x.count + 32) * DBL_EPSILON;
}
#endif
