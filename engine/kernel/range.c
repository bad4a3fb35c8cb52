#include "kernel/range.h"

/* What input j of a leaf adds to s. */
static apo_interval share(const apo_kernel *kernel, const apo_kernel_node *leaf, size_t j,
                          const apo_interval *box, const apo_interval *other) {
    const apo_kernel_input *input = &kernel->inputs[leaf->first_input + j];
    const double *scales = kernel->parameters + leaf->first_parameter + 1;
    const apo_interval per_scale = apo_reciprocal(apo_point(scales[j])), a = box[input->column];
    if (leaf->kind == APO_LINEAR) {
        const apo_interval offset = apo_point(input->offset),
                           u = apo_times(apo_minus(a, offset), per_scale);
        return other ? apo_times(u, apo_times(apo_minus(other[input->column], offset), per_scale))
                     : apo_squared(u);
    }
    if (!other) return apo_point(0.0);
    apo_interval difference = apo_minus(a, other[input->column]);
    if (leaf->kind == APO_PERIODIC) {
        const apo_interval frequency =
            apo_widened(apo_point(M_PI / scales[leaf->input_count + j]), 2.0 * DBL_EPSILON);
        difference = apo_scaled(2.0, apo_sin_range(apo_times(frequency, difference)));
    } else if (input->categorical) {
        const apo_interval size = apo_absolute(difference);
        difference = (apo_interval){size.lo > 0.0, size.hi > 0.0};
    }
    return apo_squared(apo_times(difference, per_scale));
}

/* Each of these falls as s grows. Rounding the exponent costs its size in roundings. */
static apo_interval profile_at(apo_kernel_kind kind, double alpha, double s) {
    double exponent = 0.5 * s, factor = 1.0;
    if (kind == APO_RATIONAL_QUADRATIC) {
        exponent = alpha * log1p(exponent / alpha);
    } else if (kind <= APO_MATERN52) {
        exponent = sqrt((2.0 * kind + 1.0) * s);
        factor += (kind >= APO_MATERN32 ? exponent : 0.0) +
                  (kind == APO_MATERN52 ? exponent * exponent / 3.0 : 0.0);
    }
    if (exponent > 600.0) return (apo_interval){0.0, isfinite(exponent) ? 1e-250 : 1.0};
    return apo_widened(apo_point(factor * exp(-exponent)), APO_LIBM_ERROR * (1.0 + exponent));
}

static apo_interval leaf_range(const apo_kernel *kernel, const apo_kernel_node *leaf,
                               const apo_interval *a, const apo_interval *b) {
    const double *parameters = kernel->parameters + leaf->first_parameter;
    apo_interval s = apo_point(0.0);
    for (size_t j = 0; j < leaf->input_count; j++) {
        s = apo_plus(s, share(kernel, leaf, j, a, b));
    }
    if (leaf->kind == APO_LINEAR) return apo_scaled(parameters[0], s);
    if (s.hi == 0.0) return apo_point(parameters[0]);
    const double alpha = apo_leaf_alpha(kernel, leaf);
    const apo_interval profile = {profile_at(leaf->kind, alpha, s.hi).lo,
                                  profile_at(leaf->kind, alpha, apo_max(s.lo, 0.0)).hi};
    return apo_scaled(parameters[0], profile);
}

apo_interval apo_kernel_range(const apo_kernel *kernel, const apo_interval *a,
                              const apo_interval *b) {
    apo_interval ranges[APO_MAX_KERNEL_NODES], last = APO_WHOLE;
    for (size_t n = 0; n < kernel->node_count; n++) {
        const apo_kernel_node *node = &kernel->nodes[n];
        if (apo_kernel_is_leaf(node)) {
            last = leaf_range(kernel, node, a, b);
        } else {
            last = (node->kind == APO_SUM ? apo_plus : apo_times)(ranges[node->left],
                                                                  ranges[node->right]);
        }
        ranges[n] = last;
    }
    return last;
}

static apo_interval squared_leaf_distance(const apo_kernel *kernel, const apo_kernel_node *leaf,
                                          const apo_interval *a, const apo_interval *b) {
    const double *parameters = kernel->parameters + leaf->first_parameter;
    if (leaf->kind != APO_LINEAR)
        return apo_scaled(2.0, apo_minus(apo_point(parameters[0]), leaf_range(kernel, leaf, a, b)));
    apo_interval sum = apo_point(0.0);
    for (size_t j = 0; j < leaf->input_count; j++) {
        const size_t column = kernel->inputs[leaf->first_input + j].column;
        sum = apo_plus(sum, apo_squared(apo_divided(apo_minus(a[column], b[column]),
                                                    apo_point(parameters[1 + j]))));
    }
    return apo_scaled(parameters[0], sum);
}

/* Bounds on the length of the features, anywhere in either box, and on their distance. */
typedef struct {
    double length, distance;
} feature_bounds;

static double hypotenuse_above(double a, double b) {
    return apo_root_above(apo_plus(apo_squared(apo_point(a)), apo_squared(apo_point(b))).hi);
}

/* The features of a sum are those of its parts side by side. Those of a product are their tensor
 * product, and f g - f' g' = (f - f') g + f' (g - g'). */
double apo_kernel_distance(const apo_kernel *kernel, const apo_interval *a, const apo_interval *b) {
    feature_bounds bounds[APO_MAX_KERNEL_NODES], last = {INFINITY, INFINITY};
    for (size_t n = 0; n < kernel->node_count; n++) {
        const apo_kernel_node *node = &kernel->nodes[n];
        if (apo_kernel_is_leaf(node)) {
            last.length = apo_root_above(
                apo_hull(leaf_range(kernel, node, a, NULL), leaf_range(kernel, node, b, NULL)).hi);
            last.distance = apo_root_above(squared_leaf_distance(kernel, node, a, b).hi);
        } else {
            const feature_bounds f = bounds[node->left], g = bounds[node->right];
            last = node->kind == APO_SUM
                       ? (feature_bounds){hypotenuse_above(f.length, g.length),
                                          hypotenuse_above(f.distance, g.distance)}
                       : (feature_bounds){
                             apo_up(f.length * g.length),
                             apo_up(apo_up(f.distance * g.length) + apo_up(f.length * g.distance))};
        }
        bounds[n] = last;
    }
    return isnan(last.distance) ? INFINITY : last.distance;
}
