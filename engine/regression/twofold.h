/* Double-double numbers of about 32 digits, each the unevaluated sum of two doubles (Dekker, 1971).
 */
#ifndef APO_TWOFOLD_H
#define APO_TWOFOLD_H
#include <math.h>

typedef struct {
    double high, low;
} apo_twofold;

static inline apo_twofold apo_exact_sum(double a, double b) {
    const double sum = a + b, from_b = sum - a;
    return (apo_twofold){sum, (a - (sum - from_b)) + (b - from_b)};
}

static inline apo_twofold apo_exact_product(double a, double b) {
    const double product = a * b;
#ifdef FP_FAST_FMA
    return (apo_twofold){product, fma(a, b, -product)};
#else
    const double big_a = a * 134217729.0, a1 = big_a - (big_a - a), a2 = a - a1;
    const double big_b = b * 134217729.0, b1 = big_b - (big_b - b), b2 = b - b1;
    return (apo_twofold){product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
#endif
}

/* The error is small beside the operands, not beside a sum in which they cancel. */
static inline apo_twofold apo_twofold_plus(apo_twofold a, apo_twofold b) {
    const apo_twofold sum = apo_exact_sum(a.high, b.high);
    return apo_exact_sum(sum.high, sum.low + (a.low + b.low));
}

static inline apo_twofold apo_twofold_minus(apo_twofold a, apo_twofold b) {
    return apo_twofold_plus(a, (apo_twofold){-b.high, -b.low});
}

static inline apo_twofold apo_twofold_times(apo_twofold a, apo_twofold b) {
    const apo_twofold product = apo_exact_product(a.high, b.high);
    return (apo_twofold){product.high, product.low + (a.high * b.low + a.low * b.high)};
}

/* 1 / sqrt(a), by one Newton step. */
static inline apo_twofold apo_twofold_inverse_root(apo_twofold a) {
    const apo_twofold guess = {1.0 / sqrt(a.high), 0.0};
    const apo_twofold miss = apo_twofold_minus(
        (apo_twofold){1.0, 0.0}, apo_twofold_times(apo_twofold_times(a, guess), guess));
    return apo_exact_sum(guess.high, 0.5 * guess.high * miss.high);
}
#endif
