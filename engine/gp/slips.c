/* With P the precision matrix once a constant mean is integrated out, the likelihood at its best
 * scale is Q^(-(n - 1) / 2) for Q = y' P y. Adding d to y_i adds 2 d (P y)_i + d^2 P_ii to Q.
 * Slips hide each other, so corrections are made greedily, and the best first few are kept. */
#include "gp/slips.h"
#include <math.h>
#include <string.h>

enum { MOST_POWER = 3 };

typedef struct {
    const apo_gp *gp;
    double *ones; /* K^-1 times them */
    double total; /* the sum of that */
    double *work;
} precision;

/* out = K^-1 x, as W' W x. */
static void solve(const precision *p, const double *x, double *out) {
    p->gp->loops->times(p->gp->inverse, p->gp->x.count, x, p->work);
    p->gp->loops->transposed_times(p->gp->inverse, p->gp->x.count, p->work, out);
}

/* Writes P y, and returns Q. */
static double apply(const precision *p, const double *y, double *centred, double *product) {
    const size_t n = p->gp->x.count;
    double shift = 0.0;
    for (size_t i = 0; i < n; i++) {
        shift += p->ones[i] * (y[i] - y[0]) / p->total;
    }
    for (size_t i = 0; i < n; i++) {
        centred[i] = y[i] - y[0] - shift;
    }
    solve(p, centred, product);
    return apo_dot(centred, product, n);
}

static double moved(const apo_slip_task *task, size_t i, int power) {
    static const double TENS[] = {1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3};
    return task->is_log ? task->y[i] + power * M_LN10 : task->y[i] * TENS[power + MOST_POWER];
}

static apo_status search(const apo_gp *gp, const apo_slip_task *task, apo_arena *arena,
                         double *powers) {
    const size_t n = gp->x.count, padded = apo_padded(n);
    precision p = {gp, apo_take_doubles(arena, padded), 0.0, apo_take_doubles(arena, padded)};
    double *y = apo_take_copy(arena, task->y, n, sizeof *y), *tried = apo_take_doubles(arena, n);
    double *centred = apo_take_doubles(arena, padded), *product = apo_take_doubles(arena, padded);
    double *diagonal = apo_take_doubles(arena, n);
    APO_TRY(apo_arena_status(arena));
    apo_gp_leave_one_out(gp, product, diagonal);
    for (size_t i = 0; i < n; i++) {
        centred[i] = 1.0;
    }
    solve(&p, centred, p.ones);
    p.total = apo_dot(centred, p.ones, n);
    for (size_t i = 0; i < n; i++) {
        diagonal[i] = 1.0 / (diagonal[i] * diagonal[i]) - p.ones[i] * p.ones[i] / p.total;
    }
    const double first = apply(&p, y, centred, product);
    double best_gain = 0.0;
    for (size_t made = 1; made <= task->most; made++) {
        size_t which = n;
        int which_power = 0;
        double least = 0.0;
        for (size_t i = 0; i < n; i++) {
            if (task->movable[i] == 0.0 || tried[i] != 0.0) continue;
            for (int power = -MOST_POWER; power <= MOST_POWER; power++) {
                const double d = moved(task, i, power) - y[i];
                const double change = d * (2.0 * product[i] + d * diagonal[i]);
                if (change < least) {
                    least = change;
                    which = i;
                    which_power = power;
                }
            }
        }
        if (which == n) break;
        tried[which] = which_power;
        y[which] = moved(task, which, which_power);
        const double ratio = first / apply(&p, y, centred, product);
        const double gain = 0.5 * (double)(n - 1) * log(ratio) - task->cost * (double)made;
        if (gain > best_gain) {
            best_gain = gain;
            memcpy(powers, tried, n * sizeof *powers);
        }
    }
    return APO_OK;
}

apo_status apo_find_slips(const apo_gp *gp, const apo_slip_task *task, double *powers) {
    memset(powers, 0, gp->x.count * sizeof *powers);
    if (gp->x.count == 0) return APO_OK;
    apo_arena arena = apo_arena_in(gp->arena.context);
    const apo_status status = search(gp, task, &arena, powers);
    apo_arena_free(&arena);
    return status;
}
