#include "gp/shell/workshop.h"

/* The greatest size of entry `column` of y = (1, z). */
static double reach_of(const apo_workshop *shop, size_t column) {
    return column == 0 ? 1.0 : shop->frame->radius.at[column - 1];
}

/* How far the computed W B y can be from the exact one. */
static double whitening_error(const apo_audit *audit, double largest, double entry_error) {
    return (apo_sum_error(audit->gp) * largest + entry_error) * sqrt((double)audit->gp->x.count) *
           audit->inverse_norm;
}

/* The relative amount by which rounding w = W' a can raise w' K w. The error d of w has
 * |d| <= gamma |W|_F |a|. The kernel's entries are at most 1, so |K| <= n + the largest noise, and
 * d' K d <= s^2 |a|^2 for the s below. The exact w has w' K w <= 1.5 |a|^2, as the misfit is under
 * 1/2, and 2 sqrt(1.5) < 2.5. */
static double weight_rounding(const apo_audit *audit) {
    const double s = apo_sum_error(audit->gp) * audit->inverse_norm *
                     sqrt((double)audit->gp->x.count + audit->largest);
    return s * (2.5 + s);
}

/* K^-1 = W' (I + E)^-1 W with |E| at most the misfit, which gives the relative error. Both the
 * exact and the computed a = W B y are at most `length` long and they are at most `slip` apart, so
 * their squares differ by 2 length slip. The rest of the 40 is room for a prediction's rounding. */
apo_projection apo_project(apo_workshop *shop, size_t count, double largest, double entry_error) {
    const apo_audit *audit = shop->audit;
    const apo_columns whitened = {shop->whitened, count};
    audit->loops->multiply(&shop->shell, &audit->inverse, (apo_columns){shop->covariances, count},
                           shop->whitened);
    audit->loops->gram(&shop->shell, whitened, whitened, shop->offsets, shop->gram, count);
    const double slip = whitening_error(audit, largest, entry_error);
    double length = slip;
    for (size_t c = 0; c < count; c++) {
        length += reach_of(shop, c) * sqrt(shop->gram[c * count + c]);
    }
    const double relative =
        audit->misfit < 0.5 ? audit->misfit / (1.0 - audit->misfit) + 4.0 * apo_sum_error(audit->gp)
                            : INFINITY;
    const double error = apo_min(1.001 * length * (relative * length + 40.0 * slip), INFINITY);
    const double weight_error =
        apo_min(error + 1.001 * weight_rounding(audit) * length * length, INFINITY);
    return (apo_projection){.error = error, .weight_error = weight_error};
}

void apo_solve_weights(apo_workshop *shop, size_t count) {
    const apo_audit *audit = shop->audit;
    audit->loops->multiply(&shop->shell, &audit->transposed, (apo_columns){shop->whitened, count},
                           shop->weights);
}

double apo_weight_sum(const apo_workshop *shop, size_t count) {
    double sum = 0.0;
    for (size_t c = 0; c < count; c++) {
        sum += reach_of(shop, c) * shop->audit->loops->absolute_sum(
                                       &shop->shell, apo_workshop_column(shop, shop->weights, c));
    }
    return sum;
}

/* For any weights w, with r = b - K w: b' K^-1 b = w' (b + r) + r' K^-1 r. The first part needs no
 * inverse, and the second is at most |r|^2 over the least eigenvalue. */
void apo_sharpen_projection(apo_workshop *shop, size_t count, double largest, double entry_error,
                            apo_projection *projection) {
    const apo_audit *audit = shop->audit;
    const size_t n = audit->gp->x.count;
    const apo_columns weights = {shop->weights, count};
    apo_solve_weights(shop, count);
    audit->loops->multiply(&shop->shell, &audit->covariance, weights, shop->whitened);
    const double weight_sum = apo_weight_sum(shop, count);
    double residual = 0.0;
    for (size_t c = 0; c < count; c++) {
        const double *covariances = apo_workshop_column(shop, shop->covariances, c);
        double *column = apo_workshop_column(shop, shop->whitened, c), squares = 0.0;
        for (size_t i = 0; i < n; i++) {
            const double r = covariances[i] - column[i];
            squares += r * r;
            column[i] = covariances[i] + r;
        }
        residual += reach_of(shop, c) * sqrt(squares);
    }
    audit->loops->gram(&shop->shell, weights, (apo_columns){shop->whitened, count}, shop->offsets,
                       shop->other_gram, count);
    double change = 0.0;
    for (size_t j = 0; j < count; j++) {
        for (size_t k = 0; k < count; k++) {
            const double entry =
                0.5 * (shop->other_gram[j * count + k] + shop->other_gram[k * count + j]);
            change +=
                reach_of(shop, j) * reach_of(shop, k) * fabs(entry - shop->gram[j * count + k]);
            shop->gram[j * count + k] = entry;
        }
    }
    const double unit = apo_sum_error(audit->gp);
    const double row =
        (unit * audit->largest + audit->entry_error) * weight_sum + unit * largest + entry_error;
    residual += sqrt((double)n) * row;
    double error = 10.0 * (unit * largest + entry_error) * weight_sum +
                   2.0 * (row + unit * residual) * weight_sum;
    if (n > 0) error += residual * residual / audit->least_eigenvalue;
    if (shop->covers_evaluation)
        error += 2.0 * (change + whitening_error(audit, largest, entry_error));
    error = apo_min(1.001 * error, INFINITY);
    *projection = (apo_projection){error, error + 2.001 * weight_sum * residual, true};
}
