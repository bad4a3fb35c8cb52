/* What gpbound/jet.h claims of an expansion, against MPFR. Where the point x is an observation,
 * its jet gives the inner product of its features with their expansion, and so the true remainder.
 */
#include "check.h"
#include "expr/relaxer.h"
#include "gpbound/cache.h"
#include "trial.h"

#define COVERS(t, margin, need)                                                                    \
    CHECK((margin) >= (need), "%zu: %s is %g, under %g", (t)->seed, #margin, (double)(margin),     \
          (double)(need))

static long double covariance(const apo_workspace *work, const double *a, const double *b) {
    MPFR_DECL_INIT(exact, 256);
    exact_covariance(exact, &work->errors->summands.rest, a, b);
    mpfr_div_d(exact, exact, work->errors->variance, MPFR_RNDN);
    return mpfr_get_ld(exact, MPFR_RNDN);
}

/* The part of a jet that has this degree, at z. Its coefficients are `stride` apart. */
static long double part_of(const apo_rest *rest, const double *jet, size_t stride, int degree,
                           const double *z) {
    if (degree == 0) return jet[0];
    long double sum = degree == 2 ? jet[(apo_jet_width(rest->dim) - 1) * stride] : 0.0L;
    for (size_t j = 0; j < rest->dim; j++) {
        const long double factor = z[rest->variables[j]];
        if (degree == 1) sum += factor * jet[(1 + j) * stride];
        for (size_t k = 0; degree == 2 && k <= j; k++) {
            sum += factor * z[rest->variables[k]] * jet[apo_jet_pair(rest->dim, j, k) * stride];
        }
    }
    return sum;
}

/* The inner product of F_a and F_b, for a <= 1. */
static long double inner(const apo_rest *rest, int a, int b, const double *z) {
    if (a == 0) return part_of(rest, rest->root->own, 1, b, z);
    long double sum = 0.0L;
    for (size_t j = 0; j < rest->dim; j++) {
        sum += z[rest->variables[j]] *
               part_of(rest, rest->root->own + (1 + j) * apo_jet_width(rest->dim), 1, b, z);
    }
    return sum;
}

/* Observation 0 is at the corner z. For one leaf, the bound on F2's norm is its value there. */
static void check_remainders(trial *t, const apo_workspace *work, const double *z) {
    const apo_rest *rest = &work->rest;
    const apo_rest_node *root = rest->root;
    const double *x = apo_row(t->gp->x, 0);
    const double rounding = 4.0 * root->error * (root->size + root->own_size);
    long double square = covariance(work, x, x), terms = 0.0L, own_terms = 0.0L;
    COVERS(t, root->length * root->length, square);
    for (int m = 0; m < 3; m++) {
        const long double part = part_of(rest, root->observed, work->shell.stride, m, z),
                          norm = (long double)root->norms[m] * root->norms[m];
        terms += fabsl(part);
        own_terms += fabsl(inner(rest, 0, m, z)) + fabsl(inner(rest, 1, m, z));
        square += (m < 2        ? inner(rest, m, m, z)
                   : root->leaf ? norm * (1.0 - 1e-10)
                                : 0.0L) -
                  2 * part;
        for (int a = 0; a < m; a++) {
            square += 2.0L * inner(rest, a, m, z);
        }
        COVERS(t, root->remainders[m] * root->remainders[m] + rounding, square);
        if (m < 2) COVERS(t, norm + rounding, inner(rest, m, m, z));
    }
    if (!root->leaf) square += (long double)root->norms[2] * root->norms[2];
    COVERS(t, square + rounding + 1e-10 * root->norms[2] * root->norms[2], 0.0L);
    COVERS(t, root->size, terms);
    COVERS(t, root->own_size, own_terms);
}

/* Weights of 0 explain nothing, so the bound on the variance must hold the whole prior. */
static void check_prior(trial *t, apo_bound_cache *cache, const double *z) {
    apo_workspace *work = &cache->work;
    const apo_weights none = {.columns =
                                  apo_take_doubles(cache->arena, (t->dim + 1) * work->shell.stride),
                              .norm = apo_polynomial_in(cache->arena, t->dim, false)};
    apo_sd_bound bound = {.upper = apo_polynomial_in(cache->arena, t->dim, true)};
    REQUIRE(apo_arena_status(cache->arena) == APO_OK);
    apo_bound_to_second_order(work, &none, (apo_offsets){0}.at, &bound);
    const double *x = apo_row(t->gp->x, 0);
    COVERS(t, work->polynomials->value(&bound.upper, z, NULL) + apo_rounding(&bound.upper),
           covariance(work, x, x));
}

/* On a box of one point, nothing but rounding is left. */
static void check_rounding(trial *t, const apo_workspace *work, const double *point) {
    const apo_rest_node *root = work->rest.root;
    const apo_entry_errors entries = apo_entry_errors_of(work);
    const double shell = 2.0 * root->remainders[0] * (1.0 + root->length);
    for (size_t i = 0; i < t->gp->x.count; i++) {
        const long double exact = covariance(work, point, apo_row(t->gp->x, i));
        COVERS(t, root->error * root->size + shell, fabsl(root->observed[i] - exact));
    }
    const long double prior = covariance(work, point, point);
    COVERS(t, root->error * root->own_size + shell, fabsl(root->own[0] - prior));
    COVERS(t, entries.prior, root->error * prior);
}

static bool has_polynomials(apo_relaxer *relaxer, const trial_box *box, const double *guess) {
    const apo_bound_cache *cache = relaxer->states[relaxer->last_model];
    REQUIRE(apo_relaxer_forward(relaxer, box->sides, guess, APO_RENEW_ALL) == APO_OK);
    return cache->level->mean->origin.q > 0.0;
}

static void check_boxes(trial *t, apo_relaxer *relaxer) {
    apo_bound_cache *cache = relaxer->states[relaxer->last_model];
    trial_box box = trial_domain(t);
    double point[TRIAL_DIM] = {0}, z[TRIAL_DIM] = {0};
    trial_point(t, &box, point);
    if (!t->axes[0].categorical) point[0] *= pow(10.0, trial_between(t, -4, 7));
    for (size_t j = 0; j < t->dim; j++) {
        box.sides[j] = apo_point(point[j]);
    }
    if (has_polynomials(relaxer, &box, point)) check_rounding(t, &cache->work, point);

    /* Sometimes the first input is off by `move`, as rounding does to an affine one. */
    const bool is_moved = !t->axes[0].categorical && trial_one_in(t, 4);
    const double width = pow(10.0, trial_between(t, -3, 0)),
                 move = is_moved ? pow(10.0, trial_between(t, -3, -1)) : 0.0;
    cache->inputs[0].offset = (apo_interval){-move, move};
    for (size_t j = 0; j < t->dim; j++) {
        point[j] = apo_row(t->gp->x, 0)[j] - (j == 0 ? move : 0.0);
        const double side = t->axes[j].categorical ? 0.0 : width * trial_between(t, -1, 1);
        box.sides[j] = apo_hull(apo_point(point[j]), apo_point(point[j] + side));
    }
    if (!has_polynomials(relaxer, &box, point)) return;
    for (size_t j = 0; j < t->dim; j++) {
        z[j] = (point[j] - relaxer->frame.centre.at[j]) / relaxer->frame.unit.at[j];
    }
    check_remainders(t, &cache->work, z);
    check_prior(t, cache, z);
}

static void check_model(trial *t) {
    static const apo_kernel_kind kinds[] = {APO_PRODUCT, APO_PRODUCT, APO_SUM, APO_PERIODIC};
    trial_use_unit_axes(t, t->dim);
    if (trial_one_in(t, 4)) t->axes[0] = (apo_axis){.upper = 2.0, .step = 1.0, .categorical = true};
    t->has_trend = trial_one_in(t, 5);
    trial_fit(t, kinds[t->seed % 4], 1e-2);
    trial_compile(t, trial_prediction(t, USE_MEAN, true));
    apo_arena arena = apo_arena_in(&t->context);
    const apo_goal goal = {.term = t->program->results[0], .sign = 1.0};
    apo_analysis analysis;
    apo_relaxer relaxer;
    REQUIRE(apo_analyze(&analysis, &arena, t->program, &goal, 1) == APO_OK);
    REQUIRE(apo_relaxer_init(&relaxer, &arena, &analysis, (double[]){1, 1, 1, 1}, INFINITY,
                             false) == APO_OK);
    const apo_bound_cache *cache = relaxer.states[relaxer.last_model];
    if (cache->work.rest.root->observed) check_boxes(t, &relaxer);
    apo_arena_free(&arena);
}

int main(int argc, char **argv) {
    trial_run(argc, argv, 1200, check_model);
    return check_outcome();
}
