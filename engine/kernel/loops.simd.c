/* Every built-in leaf but the linear one is variance * profile(s), with s the sum of u_j^2 over its
 * inputs and u_j a difference divided by its length scale. With rate = -2 dk/ds, every derivative
 * is -rate u_j du_j. Sums and products pass adjoints down to the leaves. */
#include "base/vector.h"
#include "kernel/formula.h"

/* Keeps infinity, and so 0 * infinity, out of the profiles. A NaN passes through vec_min. */
static const double FARTHEST = 1e300;

typedef struct {
    double value[APO_CHUNK], distance[APO_CHUNK], rate[APO_CHUNK], adjoint[APO_CHUNK];
} node_arrays;
_Static_assert(sizeof(node_arrays) == sizeof(double) * APO_NODE_ARRAYS * APO_CHUNK, "see kernel.h");

/* One input of one leaf, with everything that does not depend on b. */
typedef struct {
    enum { NUMERIC, LEVEL, CYCLIC, PRODUCT } metric;
    const double *b;
    double a, inverse_scale, offset, frequency;
    size_t column;
} term;

static inline term term_of(const apo_kernel *kernel, const apo_kernel_node *leaf, size_t j,
                           const double *a, apo_span b) {
    const apo_kernel_input *input = &kernel->inputs[leaf->first_input + j];
    const double *scales = kernel->parameters + leaf->first_parameter + 1;
    term t = {.metric = input->categorical ? LEVEL : NUMERIC,
              .b = b.columns[input->column] + b.first,
              .a = a[input->column],
              .inverse_scale = 1.0 / scales[j],
              .offset = input->offset,
              .column = input->column};
    if (leaf->kind == APO_LINEAR) t.metric = PRODUCT;
    if (leaf->kind == APO_PERIODIC) {
        t.metric = CYCLIC;
        t.frequency = M_PI / scales[leaf->input_count + j];
    }
    return t;
}

static inline vec scaled_difference(const term *t, size_t i) {
    const vec difference = t->a - VEC(t->b + i);
    if (t->metric == NUMERIC) return difference * t->inverse_scale;
    if (t->metric == LEVEL)
        return vec_choose(difference != 0.0, vec_of(t->inverse_scale), vec_of(0));
    return 2.0 * t->inverse_scale * vec_sin(t->frequency * difference);
}

/* du/da for a numeric or cyclic input. */
static inline vec difference_slope(const term *t, size_t i) {
    if (t->metric == NUMERIC) return vec_of(t->inverse_scale);
    return 2.0 * t->inverse_scale * t->frequency * vec_cos(t->frequency * (t->a - VEC(t->b + i)));
}

/* What this input adds to s. */
static inline vec share(const term *t, size_t i) {
    if (t->metric == PRODUCT) {
        return (t->a - t->offset) * t->inverse_scale *
               ((VEC(t->b + i) - t->offset) * t->inverse_scale);
    }
    const vec u = scaled_difference(t, i);
    return u * u;
}

/* Half the derivative of that in a. */
static inline vec half_share_slope(const term *t, size_t i) {
    if (t->metric == PRODUCT)
        return 0.5 * t->inverse_scale * ((VEC(t->b + i) - t->offset) * t->inverse_scale);
    return scaled_difference(t, i) * difference_slope(t, i);
}

static void leaf_distances(const apo_kernel *kernel, const apo_kernel_node *leaf, const double *a,
                           apo_span b, double *restrict distance) {
    for (size_t j = 0; j < leaf->input_count; j++) {
        const term t = term_of(kernel, leaf, j, a, b);
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            vec sum = share(&t, i);
            if (j > 0) sum += VEC(distance + i);
            VEC(distance + i) = sum;
        }
    }
}

/* The effect of one category has only two values, and needs one exponential for all points. */
static bool is_effect(const apo_kernel *kernel, const apo_kernel_node *leaf) {
    return leaf->kind == APO_SQUARED_EXPONENTIAL && leaf->input_count == 1 &&
           kernel->inputs[leaf->first_input].categorical;
}

static void effect_values(term t, double variance, size_t count, double *rate, double *value) {
    const vec apart = vec_of(variance * exp(-0.5 * t.inverse_scale * t.inverse_scale));
    for (size_t i = 0; i < count; i += APO_LANES) {
        VEC(value + i) = VEC(rate + i) = vec_choose(VEC(t.b + i) != t.a, apart, vec_of(variance));
    }
}

/* The roots go first, in a loop of their own, so that they overlap instead of waiting for exp. */
static void matern_profile(apo_kernel_kind kind, double variance, apo_span b, node_arrays *own,
                           double *value) {
    const double order = kind == APO_MATERN12 ? 1.0 : kind == APO_MATERN32 ? 3.0 : 5.0;
    for (size_t i = 0; i < b.count; i += APO_LANES) {
        VEC(own->distance + i) =
            vec_sqrt(order * vec_min(vec_of(FARTHEST), VEC(own->distance + i)));
    }
    for (size_t i = 0; i < b.count; i += APO_LANES) {
        VEC(value + i) = vec_exp(-VEC(own->distance + i));
    }
    for (size_t i = 0; i < b.count; i += APO_LANES) {
        const vec t = VEC(own->distance + i), decay = variance * VEC(value + i);
        if (kind == APO_MATERN52) {
            VEC(value + i) = (1.0 + t + t * t * (1.0 / 3.0)) * decay;
            VEC(own->rate + i) = (5.0 / 3.0) * (1.0 + t) * decay;
        } else if (kind == APO_MATERN32) {
            VEC(value + i) = (1.0 + t) * decay;
            VEC(own->rate + i) = 3.0 * decay;
        } else { /* it has a cusp at 0, where the slope is taken as 0 */
            VEC(value + i) = decay;
            VEC(own->rate + i) = vec_choose(t > 0.0, decay / t, vec_of(0));
        }
    }
}

static void leaf_values(const apo_kernel *kernel, const apo_kernel_node *leaf, const double *a,
                        apo_span b, node_arrays *own, double *value) {
    const double variance = kernel->parameters[leaf->first_parameter];
    if (is_effect(kernel, leaf)) {
        effect_values(term_of(kernel, leaf, 0, a, b), variance, b.count, own->rate, value);
        return;
    }
    leaf_distances(kernel, leaf, a, b, own->distance);
    switch (leaf->kind) {
    case APO_CONSTANT:
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            VEC(value + i) = vec_of(variance);
        }
        break;
    case APO_LINEAR:
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            VEC(value + i) = variance * VEC(own->distance + i);
            VEC(own->rate + i) = vec_of(-2.0 * variance);
        }
        break;
    case APO_SQUARED_EXPONENTIAL:
    case APO_PERIODIC:
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            VEC(value + i) = VEC(own->rate + i) = variance * vec_exp(-0.5 * VEC(own->distance + i));
        }
        break;
    case APO_RATIONAL_QUADRATIC:
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            const double alpha = apo_leaf_alpha(kernel, leaf);
            const vec ratio = vec_min(vec_of(FARTHEST), VEC(own->distance + i) * (0.5 / alpha));
            VEC(value + i) = variance * vec_exp(-alpha * vec_log1p(ratio));
            VEC(own->rate + i) = VEC(value + i) / (1.0 + ratio);
        }
        break;
    default: matern_profile(leaf->kind, variance, b, own, value);
    }
}

static apo_formula_row formula_row(const apo_kernel *kernel, size_t n, const double *a, apo_span b,
                                   node_arrays *arrays) {
    return (apo_formula_row){kernel, &kernel->nodes[n], a, b,
                             (double *)(arrays + kernel->node_count)};
}

/* The rate of a custom leaf is the slope of its value in its formula. */
static void custom_values(apo_formula_row row, node_arrays *own, double *value) {
    const double variance = row.kernel->parameters[row.leaf->first_parameter];
    apo_formula_values(&row, value);
    for (size_t i = 0; i < row.b.count; i += APO_LANES) {
        VEC(value + i) *= variance;
        VEC(own->rate + i) = vec_of(variance);
    }
}

/* Fills every node's arrays for one chunk; the root's values go to `out`. */
static void forward(const apo_kernel *kernel, const double *a, apo_span b, node_arrays *arrays,
                    double *out) {
    for (size_t n = 0; n < kernel->node_count; n++) {
        const apo_kernel_node *node = &kernel->nodes[n];
        double *value = n + 1 == kernel->node_count ? out : arrays[n].value;
        if (node->kind == APO_CUSTOM) {
            custom_values(formula_row(kernel, n, a, b, arrays), &arrays[n], value);
            continue;
        }
        if (apo_kernel_is_leaf(node)) {
            leaf_values(kernel, node, a, b, &arrays[n], value);
            continue;
        }
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            const vec left = VEC(arrays[node->left].value + i);
            const vec right = VEC(arrays[node->right].value + i);
            VEC(value + i) = node->kind == APO_SUM ? left + right : left * right;
        }
    }
}

/* Evaluates one chunk, then multiplies each leaf's value and rate by the derivative of the
 * weighted kernel in that leaf. NULL weights are ones. */
static void differentiate(const apo_kernel *kernel, const double *a, apo_span b,
                          node_arrays *arrays, const double *weights) {
    node_arrays *root = &arrays[kernel->node_count - 1];
    forward(kernel, a, b, arrays, root->value);
    if (kernel->node_count == 1 && !weights) return;
    for (size_t i = 0; i < b.count; i += APO_LANES) {
        VEC(root->adjoint + i) = vec_of(1.0);
        if (weights) VEC(root->adjoint + i) = VEC(weights + i);
    }
    for (size_t n = kernel->node_count; n-- > 0;) {
        const apo_kernel_node *node = &kernel->nodes[n];
        node_arrays *own = &arrays[n], *left = &arrays[node->left], *right = &arrays[node->right];
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            const vec adjoint = VEC(own->adjoint + i);
            if (node->kind == APO_SUM) {
                VEC(left->adjoint + i) = VEC(right->adjoint + i) = adjoint;
            } else if (node->kind == APO_PRODUCT) {
                VEC(left->adjoint + i) = adjoint * VEC(right->value + i);
                VEC(right->adjoint + i) = adjoint * VEC(left->value + i);
            } else {
                VEC(own->value + i) *= adjoint;
                VEC(own->rate + i) *= adjoint;
            }
        }
    }
}

static apo_span chunk_of(apo_span b, size_t done) {
    return (apo_span){b.columns, b.first + done, apo_least(APO_CHUNK, apo_padded(b.count) - done)};
}

static void values(const apo_kernel *kernel, const double *a, apo_span b, double *scratch,
                   double *out) {
    for (size_t done = 0; done < b.count; done += APO_CHUNK) {
        forward(kernel, a, chunk_of(b, done), (node_arrays *)scratch, out + done);
    }
}

static void leaf_input_slopes(const apo_kernel *kernel, const apo_kernel_node *leaf,
                              const double *a, apo_span b, const double *rate, double *gradient) {
    for (size_t j = 0; j < leaf->input_count; j++) {
        const term t = term_of(kernel, leaf, j, a, b);
        if (t.metric == LEVEL) continue;
        vec sum = vec_of(0);
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            sum += VEC(rate + i) * half_share_slope(&t, i);
        }
        gradient[t.column] -= vec_sum(sum);
    }
}

static void input_slopes(const apo_kernel *kernel, const double *a, apo_span b, double *scratch,
                         const double *weights, double *gradient) {
    node_arrays *arrays = (node_arrays *)scratch;
    for (size_t done = 0; done < b.count; done += APO_CHUNK) {
        const apo_span chunk = chunk_of(b, done);
        differentiate(kernel, a, chunk, arrays, weights + done);
        for (size_t n = 0; n < kernel->node_count; n++) {
            if (kernel->nodes[n].kind == APO_CUSTOM) {
                const apo_formula_row row = formula_row(kernel, n, a, chunk, arrays);
                apo_formula_input_slopes(&row, arrays[n].rate, gradient);
            } else {
                leaf_input_slopes(kernel, &kernel->nodes[n], a, chunk, arrays[n].rate, gradient);
            }
        }
    }
}

/* For the parameters after the variance. */
static void leaf_parameter_slopes(const apo_kernel *kernel, const apo_kernel_node *leaf,
                                  const double *a, apo_span b, const node_arrays *own,
                                  double *restrict scales) {
    double *shapes = scales + leaf->input_count * APO_CHUNK;
    for (size_t j = 0; j < leaf->input_count; j++) {
        const term t = term_of(kernel, leaf, j, a, b);
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            VEC(scales + j * APO_CHUNK + i) = VEC(own->rate + i) * share(&t, i);
        }
        if (t.metric != CYCLIC) continue;
        for (size_t i = 0; i < b.count; i += APO_LANES) {
            VEC(shapes + j * APO_CHUNK + i) = VEC(own->rate + i) * scaled_difference(&t, i) *
                                              difference_slope(&t, i) * (t.a - VEC(t.b + i));
        }
    }
    if (leaf->kind != APO_RATIONAL_QUADRATIC) return;
    const double alpha = apo_leaf_alpha(kernel, leaf);
    for (size_t i = 0; i < b.count; i += APO_LANES) {
        const vec s = VEC(own->distance + i);
        VEC(shapes + i) = 0.5 * s * VEC(own->rate + i) -
                          alpha * vec_log1p(s * (0.5 / alpha)) * VEC(own->value + i);
    }
}

static void parameter_slopes(const apo_kernel *kernel, const double *a, apo_span b, double *scratch,
                             double *out) {
    node_arrays *arrays = (node_arrays *)scratch;
    const apo_span chunk = chunk_of(b, 0);
    differentiate(kernel, a, chunk, arrays, NULL);
    for (size_t n = 0; n < kernel->node_count; n++) {
        const apo_kernel_node *node = &kernel->nodes[n];
        if (!apo_kernel_is_leaf(node)) continue;
        double *own = out + node->first_parameter * APO_CHUNK;
        for (size_t i = 0; i < chunk.count; i += APO_LANES) {
            VEC(own + i) = VEC(arrays[n].value + i);
        }
        if (node->kind == APO_CUSTOM) {
            const apo_formula_row row = formula_row(kernel, n, a, chunk, arrays);
            apo_formula_parameter_slopes(&row, arrays[n].rate, own + APO_CHUNK);
        } else {
            leaf_parameter_slopes(kernel, node, a, chunk, &arrays[n], own + APO_CHUNK);
        }
    }
}

const apo_kernel_loops APO_VARIANT(apo_kernel_loops) = {values, input_slopes, parameter_slopes};
