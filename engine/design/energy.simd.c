#include "design/energy.h"
#include "base/vector.h"

enum { SUMS = 8 };

static inline vec eighth_power(vec x) {
    x *= x, x *= x, x *= x;
    APO_KEEP_IN_REGISTER(x); /* so that it is not fused with a sum */
    return x;
}

/* The squares and shifts are whole numbers, so exact; one division serves both points. */
static double after(const apo_swap *swap, double most) {
    const apo_swap s = *swap;
    double sums[SUMS] = {0}, total = 0.0;
    for (size_t first = 0; first < s.count; first += SUMS) {
        APO_UNROLL
        for (size_t k = 0; k < SUMS; k += APO_LANES) {
            const size_t i = first + k;
            const vec shift = (s.y - s.x) * (s.x + s.y - 2.0 * VEC(s.ranks + i));
            const vec a = VEC(s.squares[0] + i) + shift, b = VEC(s.squares[1] + i) - shift;
            const vec share = s.scale / (a * b);
            const vec of_a = eighth_power(share * b), of_b = eighth_power(share * a);
            VEC(s.energies[0] + i) = of_a, VEC(s.energies[1] + i) = of_b;
            VEC(sums + k) += of_a + of_b;
            if (vec_greater_bits(VEC(sums + k), vec_of(most))) return INFINITY;
        }
    }
    for (size_t k = 0; k < SUMS; k++) {
        total += sums[k];
    }
    return total;
}

const apo_energy_loops APO_VARIANT(apo_energy_loops) = {after};
