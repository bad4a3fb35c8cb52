#include "bound/polynomial.h"
#include "base/vector.h"

enum { CUT_ROUNDS = 4, MOST_PAIRS = APO_MAX_VARIABLES * (APO_MAX_VARIABLES + 1) / 2 };

/* A further round of cuts is tried only if the last left less than this of the box's edges. */
static const double WORTH_ANOTHER_ROUND = 0.93;

/* The variable that each lane holds, for the vector that starts at variable `first`. */
static inline vec lane_variables(size_t first) {
    static const double counting[APO_PAD] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (double)first + VEC(counting);
}

static inline vec unless(vec_mask mask, vec x) {
    return (vec)(~mask & (vec_mask)x);
}

/* sum over k of cube[j, k, lanes] z_k */
static inline vec cube_row_times(const apo_polynomial *p, size_t j, size_t lanes, const double *z) {
    const double *row = p->cube + apo_pair(j, 0) * p->stride + lanes;
    vec before = vec_of(0), after = vec_of(0);
    for (size_t k = 0; k < j; k++, row += p->stride) {
        before += z[k] * VEC(row);
    }
    for (size_t k = j; k < p->dim; k++, row += k * p->stride) {
        after += z[k] * VEC(row);
    }
    return before + after;
}

static void add_cube(apo_polynomial *sum, double weight, const apo_polynomial *p) {
    const size_t count = apo_pair(p->dim, 0) * p->stride;
    const double *cube = p->cube;
    double *total = sum->cube;
    const bool keep = sum->cubic;
    for (size_t i = 0; i < count; i += APO_LANES) {
        vec term = weight * VEC(cube + i);
        if (keep) term += VEC(total + i);
        VEC(total + i) = term;
    }
    sum->cubic = true;
}

static void add(apo_polynomial *sum, double weight, const apo_polynomial *source,
                const double *shift) {
    const apo_polynomial p = *source;
    double *square = sum->square;
    vec moved = vec_of(0);
    for (size_t c = 0; c < p.dim; c += APO_LANES) {
        vec second = vec_of(0), third = vec_of(0);
        for (size_t j = 0; j < p.dim; j++) {
            vec row = VEC(p.square + j * p.stride + c);
            if (shift) second += shift[j] * row;
            if (shift && p.cubic) {
                const vec bend = cube_row_times(&p, j, c, shift);
                third += shift[j] * bend;
                row += 3.0 * bend;
            }
            VEC(square + j * p.stride + c) += weight * row;
        }
        VEC(sum->linear + c) += weight * (VEC(p.linear + c) + 2.0 * second + 3.0 * third);
        if (shift) moved += VEC(shift + c) * (VEC(p.linear + c) + second + third);
    }
    if (p.cubic) add_cube(sum, weight, &p);
    apo_add_constant(sum, apo_product_down(weight, p.constant));
    apo_add_constant(sum, weight * vec_sum(moved));
    sum->size += fabs(weight) * p.size;
}

/* z_j z_k for each pair k <= j, counted twice where they differ. Writes up to a vector too many. */
static void pair_products(size_t dim, const double *z, double *products) {
    for (size_t j = 0; j < dim; products += ++j) {
        for (size_t c = 0; c <= j; c += APO_LANES) {
            const vec product = z[j] * VEC(z + c);
            VEC(products + c) = product + unless(lane_variables(c) == (double)j, product);
        }
    }
}

static inline vec entry(const double *address, bool absolute) {
    const vec loaded = VEC(address);
    if (absolute) return vec_abs(loaded);
    return loaded;
}

/* Four sums side by side, since the time of these short loops is that of their chain of additions.
 */
static inline vec rows_times(const double *row, size_t stride, const double *z, size_t count,
                             bool absolute) {
    vec sums[4] = {0};
    size_t k = 0;
    for (; k + 4 <= count; k += 4) {
        APO_UNROLL for (size_t s = 0; s < 4; s++) {
            sums[s] += z[k + s] * entry(row + (k + s) * stride, absolute);
        }
    }
    for (; k < count; k++) {
        sums[0] += z[k] * entry(row + k * stride, absolute);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline double quadratic_value(const apo_polynomial *p, const double *z, double *gradient) {
    vec total = vec_of(0);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec bent = rows_times(p->square + c, p->stride, z, p->dim, false);
        if (gradient) VEC(gradient + c) = VEC(p->linear + c) + 2.0 * bent;
        total += (VEC(p->linear + c) + bent) * VEC(z + c);
    }
    return p->constant + vec_sum(total);
}

static double value(const apo_polynomial *p, const double *z, double *gradient) {
    if (!p->cubic) return quadratic_value(p, z, gradient);
    double products[MOST_PAIRS + APO_PAD];
    pair_products(p->dim, z, products);
    vec total = vec_of(0);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        total +=
            rows_times(p->cube + c, p->stride, products, apo_pair(p->dim, 0), false) * VEC(z + c);
    }
    return quadratic_value(p, z, gradient) + vec_sum(total);
}

static double extent(const apo_polynomial *p, const double *radius) {
    double products[MOST_PAIRS + APO_PAD];
    if (p->cubic) pair_products(p->dim, radius, products);
    vec total = vec_of(0);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        vec slope = vec_abs(VEC(p->linear + c)) +
                    rows_times(p->square + c, p->stride, radius, p->dim, true);
        if (p->cubic)
            slope += rows_times(p->cube + c, p->stride, products, apo_pair(p->dim, 0), true);
        total += slope * VEC(radius + c);
    }
    return vec_sum(total);
}

/* The terms z_j^2 L(z), with |L| <= M. Both z_j^2 L >= -z_j^2 M, which is exact at the centre, and
 * z_j^2 L >= h_j^2 L - (h_j^2 - z_j^2) M, which is exact on the faces. */
static void flatten_squares(apo_polynomial *p, size_t j, const double *radius,
                            const double *guess) {
    const double *row = apo_cube_row(p, j, j), squared = radius[j] * radius[j];
    const bool near_face = 2.0 * guess[j] * guess[j] > squared;
    vec reach = vec_of(0);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec factor =
            VEC(row + c) + unless(lane_variables(c) == (double)j, 2.0 * VEC(row + c));
        reach += vec_abs(factor) * VEC(radius + c);
        if (near_face) VEC(p->linear + c) += squared * factor;
    }
    const double most = vec_sum(reach);
    apo_square_row(p, j)[j] += near_face ? most : -most;
    if (near_face) apo_add_constant(p, -squared * most);
}

/* With y = z / h, a product of three different variables is at most (y_j^2 + y_k^2 + y_l^2) / 3. */
static void flatten(apo_polynomial *p, const double *radius, const double *guess) {
    if (!p->cubic) return;
    const size_t dim = p->dim, stride = p->stride;
    double mixed[APO_MAX_VARIABLES];
    for (size_t c = 0; c < dim; c += APO_LANES) {
        const vec variables = lane_variables(c);
        const double *row = p->cube + c;
        vec total = vec_of(0);
        for (size_t j = 0; j < dim; j++, row += stride) {
            vec earlier = vec_of(0);
            for (size_t k = 0; k < j; k++, row += stride) {
                earlier += radius[k] * unless(variables == (double)k, vec_abs(VEC(row)));
            }
            total += radius[j] * unless(variables == (double)j, earlier);
        }
        VEC(mixed + c) = 2.0 * total / VEC(radius + c);
    }
    for (size_t j = 0; j < dim; j++) {
        flatten_squares(p, j, radius, guess);
        if (radius[j] > 0.0) apo_square_row(p, j)[j] -= mixed[j];
    }
    p->cubic = false;
    p->size *= 3.0;
}

/* Where slope t + bend t^2 is least, for left <= t <= right. */
static inline vec lowest_step(vec slope, vec bend, vec left, vec right) {
    const vec vertex = vec_min(vec_max(-0.5 * slope / bend, left), right);
    return vec_choose(bend > 0.0, vertex,
                      vec_choose(slope + bend * (left + right) > 0.0, left, right));
}

/* One sweep of coordinate descent. Most coordinates rest on a face, so it first finds those that
 * would move. A coordinate that ends on a face is exactly on it, which `separate` makes use of. */
static void descend(const apo_polynomial *p, const double *diagonal, const double *lower,
                    const double *upper, double *z) {
    double gradient[APO_MAX_VARIABLES], half_inverse[APO_MAX_VARIABLES], moved[APO_MAX_VARIABLES];
    uint64_t moving = 0;
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        VEC(moved + c) = VEC(z + c) = vec_min(vec_max(VEC(z + c), VEC(lower + c)), VEC(upper + c));
        VEC(half_inverse + c) = 0.5 / VEC(diagonal + c);
    }
    quadratic_value(p, z, gradient);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec step = lowest_step(VEC(gradient + c), VEC(diagonal + c),
                                     VEC(lower + c) - VEC(z + c), VEC(upper + c) - VEC(z + c));
        moving |= vec_greater_bits(vec_abs(step), vec_of(0)) << c;
    }
    for (; moving != 0; moving &= moving - 1) {
        const size_t j = (size_t)__builtin_ctzll(moving);
        const double *row = apo_square_row(p, j), bend = diagonal[j], slope = gradient[j],
                     from = moved[j];
        const double aim =
            bend > 0.0 ? from - slope * half_inverse[j]
                       : -copysign(INFINITY, slope + bend * (lower[j] + upper[j] - 2.0 * from));
        const double best = apo_clamp(aim, lower[j], upper[j]);
        for (size_t c = 0; c < p->dim; c += APO_LANES) {
            VEC(gradient + c) += 2.0 * (best - from) * VEC(row + c);
            VEC(z + c) = vec_choose(lane_variables(c) == (double)j, vec_of(best), VEC(z + c));
        }
    }
}

/* p(z + t) >= value + the sum over variables of slope t + bend t^2, for left <= t <= right. */
typedef struct {
    double slope[APO_MAX_VARIABLES], bend[APO_MAX_VARIABLES], least[APO_MAX_VARIABLES];
    double left[APO_MAX_VARIABLES], right[APO_MAX_VARIABLES];
} parabolas;

/* With w the longest steps, |t_j t_k| <= (t_j^2 w_k / w_j + t_k^2 w_j / w_k) / 2. A product whose
 * sign is known, because z lies on a face in both variables, is dropped if it helps. */
static double separate(const apo_polynomial *p, const double *diagonal, const double *z,
                       const double *lower, const double *upper, parabolas *parts) {
    double longest[APO_MAX_VARIABLES], side[APO_MAX_VARIABLES];
    const double at_z = quadratic_value(p, z, parts->slope);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec left = VEC(parts->left + c) = VEC(lower + c) - VEC(z + c);
        const vec right = VEC(parts->right + c) = VEC(upper + c) - VEC(z + c);
        VEC(longest + c) = vec_max(right, -left) + 1e-100;
        VEC(side + c) = vec_choose(left == 0.0, vec_of(1), unless(right != 0.0, vec_of(-1)));
    }
    vec total = vec_of(0);
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec variables = lane_variables(c), own_side = VEC(side + c);
        vec mixed = vec_of(0);
        for (size_t k = 0; k < p->dim; k++) {
            const vec row = VEC(p->square + k * p->stride + c);
            const vec_mask own = variables == (double)k;
            mixed += longest[k] * unless(own | (row * own_side * side[k] > 0.0), vec_abs(row));
        }
        const vec slope = VEC(parts->slope + c), left = VEC(parts->left + c),
                  right = VEC(parts->right + c);
        const vec bend = VEC(parts->bend + c) = VEC(diagonal + c) - mixed / VEC(longest + c);
        const vec t = lowest_step(slope, bend, left, right);
        total += VEC(parts->least + c) = t * (slope + bend * t);
    }
    return apo_down(apo_down(at_z) + vec_sum(total) - apo_rounding(p));
}

/* How far the end `right` can move in while the parabola stays at `level` or above. The root is
 * only a proposal: the parabola is tested there, and must be concave or rising from there on. */
static inline vec trimmed(vec slope, vec bend, vec level, vec left, vec right) {
    const vec root = vec_sqrt(vec_max(slope * slope + 4.0 * bend * level, vec_of(0)));
    const vec crossing =
        vec_choose(slope > 0.0, 2.0 * level / (slope + root), 0.5 * (root - slope) / bend);
    const vec t = crossing + 1e-6 * (right - left);
    const vec_mask proven = (t * (slope + bend * t) >= level) &
                            (right * (slope + bend * right) >= level) &
                            ((bend <= 0.0) | (slope + 2.0 * bend * t >= 0.0));
    return vec_choose(proven & (t > left) & (t < right), t, right);
}

static void cut_sides(const apo_polynomial *p, const parabolas *parts, double bound,
                      const double *z, double *lower, double *upper) {
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        const vec slope = VEC(parts->slope + c), bend = VEC(parts->bend + c), at = VEC(z + c);
        const vec left = VEC(parts->left + c), right = VEC(parts->right + c);
        const vec level = VEC(parts->least + c) - bound;
        if (vec_greater_bits(vec_max(left * (slope + bend * left), right * (slope + bend * right)),
                             level) == 0)
            continue;
        const vec new_right = trimmed(slope, bend, level, left, right);
        const vec new_left = -trimmed(-slope, bend, level, -right, -left);
        VEC(upper + c) =
            vec_choose(new_right < right, vec_min(at + new_right, VEC(upper + c)), VEC(upper + c));
        VEC(lower + c) =
            vec_choose(new_left > left, vec_max(at + new_left, VEC(lower + c)), VEC(lower + c));
        VEC(lower + c) = vec_min(VEC(lower + c), VEC(upper + c));
    }
}

static double edges(size_t dim, const double *lower, const double *upper) {
    vec total = vec_of(0);
    for (size_t c = 0; c < dim; c += APO_LANES) {
        total += VEC(upper + c) - VEC(lower + c);
    }
    return vec_sum(total);
}

static double least(const apo_polynomial *p, bool cut, double *lower, double *upper,
                    double *guess) {
    double middle[APO_MAX_VARIABLES], best = -INFINITY;
    double diagonal[APO_MAX_VARIABLES];
    parabolas parts;
    for (size_t c = 0; c < p->dim; c += APO_LANES) {
        vec own = vec_of(0);
        for (size_t k = c; k < apo_least(c + APO_LANES, p->dim); k++) {
            own = vec_choose(lane_variables(c) == (double)k, VEC(apo_square_row(p, k) + c), own);
        }
        VEC(diagonal + c) = own;
    }
    for (int round = 0; round < (cut ? CUT_ROUNDS : 1); round++) {
        const double before = edges(p->dim, lower, upper);
        for (size_t c = 0; c < p->dim; c += APO_LANES) {
            VEC(middle + c) = 0.5 * (VEC(lower + c) + VEC(upper + c));
        }
        for (int about_guess = 0; about_guess < 2; about_guess++) {
            if (about_guess) descend(p, diagonal, lower, upper, guess);
            const double *z = about_guess ? guess : middle;
            const double bound = separate(p, diagonal, z, lower, upper, &parts);
            if (!isfinite(bound + p->size) || bound > 1e300) return best;
            best = apo_max(best, bound);
            if (cut && bound >= 0.0) return bound;
            if (cut) cut_sides(p, &parts, bound, z, lower, upper);
        }
        if (edges(p->dim, lower, upper) >= WORTH_ANOTHER_ROUND * before) break;
    }
    return best;
}

const apo_polynomial_loops APO_VARIANT(apo_polynomial_loops) = {add, value, extent, flatten, least};
