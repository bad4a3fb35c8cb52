#include "gp/likelihood.h"
#include "gp/loops.h"
#include <float.h>
#include <math.h>
#include <string.h>

static apo_matrix take_matrix(apo_arena *arena, size_t rows, size_t columns) {
    size_t stride = apo_padded(rows);
    if (stride % 256 == 0) stride += APO_PAD; /* or all columns would share a few cache sets */
    return (apo_matrix){apo_take_doubles(arena, stride * columns), rows, columns, stride};
}

apo_status apo_likelihood_init(apo_likelihood *likelihood, apo_arena *arena,
                               const apo_hyperparameters *hyper, apo_observations data) {
    const apo_kernel *kernel = &hyper->kernel;
    const size_t n = data.x.count, parameters = kernel->parameter_count + 1;
    *likelihood = (apo_likelihood){
        .context = arena->context,
        .data = data,
        .span = apo_span_of(arena, data.x),
        .hyper = *hyper,
        .matrix = take_matrix(arena, n, n),
        .alpha = apo_take_doubles(arena, apo_padded(n)),
        .diagonal = apo_take_doubles(arena, n),
        .scratch = apo_take_doubles(arena, apo_kernel_scratch_size(kernel)),
        .slopes = apo_take_doubles(arena, parameters * APO_CHUNK),
        .products = take_matrix(arena, n, parameters),
        .solved = take_matrix(arena, n, parameters),
    };
    likelihood->hyper.kernel = apo_kernel_copy(arena, kernel);
    return apo_arena_status(arena);
}

bool apo_pivot_is_sound(double squared_pivot, double diagonal, size_t n) {
    return squared_pivot > (double)(n + 32) * DBL_EPSILON * diagonal;
}

/* Column j from the vector that holds its diagonal downward. */
static apo_span lower_part(const apo_likelihood *likelihood, size_t j) {
    const size_t first = j / APO_PAD * APO_PAD;
    return (apo_span){likelihood->span.columns, first, likelihood->span.count - first};
}

static void fill_covariance(apo_likelihood *likelihood) {
    const apo_kernel_loops *loops = APO_PICK(likelihood->context->isa, apo_kernel_loops);
    const size_t n = likelihood->data.x.count;
    for (size_t j = 0; j < n; j++) {
        const apo_span part = lower_part(likelihood, j);
        double *column = apo_column(likelihood->matrix, j);
        loops->values(&likelihood->hyper.kernel, apo_row(likelihood->data.x, j), part,
                      likelihood->scratch, column + part.first);
        const apo_rows loadings = likelihood->data.loadings;
        for (size_t i = j; loadings.dim > 0 && i < n; i++) {
            column[i] += apo_dot(apo_row(loadings, i), apo_row(loadings, j), loadings.dim);
        }
        memset(column + n, 0, (apo_padded(n) - n) * sizeof *column);
        const double given = likelihood->data.noise[j];
        column[j] += (given < 0.0 ? likelihood->hyper.noise_variance : given) + likelihood->jitter;
        likelihood->diagonal[j] = column[j];
    }
}

static bool factorize(apo_likelihood *likelihood) {
    const size_t n = likelihood->data.x.count;
    fill_covariance(likelihood);
    if (!apo_cholesky(likelihood->matrix)) return false;
    for (size_t j = 0; j < n; j++) {
        const double pivot = apo_column(likelihood->matrix, j)[j];
        if (!apo_pivot_is_sound(pivot * pivot, likelihood->diagonal[j], n)) return false;
    }
    return true;
}

static apo_status factorize_with_jitter(apo_likelihood *likelihood) {
    likelihood->jitter = 0.0;
    if (factorize(likelihood)) return APO_OK;
    double size = 0.0;
    for (size_t j = 0; j < likelihood->data.x.count; j++) {
        size = fmax(size, likelihood->diagonal[j]);
    }
    likelihood->jitter = APO_LEAST_JITTER * size;
    while (likelihood->jitter > 0.0 && likelihood->jitter < APO_GREATEST_JITTER * size) {
        APO_TRY(apo_check_cancelled(likelihood->context));
        if (factorize(likelihood)) return APO_OK;
        likelihood->jitter *= 10.0;
    }
    return APO_ENUMERIC;
}

/* Generalized least squares, measured from a value near the data so that an offset in y costs no
 * digits. The likelihood is a parabola in the mean, so clamping gives the best allowed one. */
static void fit_mean(apo_likelihood *likelihood) {
    const size_t n = likelihood->data.x.count;
    const double *y = likelihood->data.y;
    double shift = 0.0, origin = n > 0 ? y[0] : 0.0;
    if (n > 0 && likelihood->hyper.least_mean < likelihood->hyper.greatest_mean) {
        double *weights = likelihood->alpha, total = 0.0;
        for (size_t i = 0; i < n; i++) {
            weights[i] = 1.0;
        }
        apo_cholesky_solve(likelihood->matrix, weights);
        for (size_t i = 0; i < n; i++) {
            total += weights[i];
            shift += weights[i] * (y[i] - origin);
        }
        shift /= total;
    }
    likelihood->mean =
        fmin(fmax(origin + shift, likelihood->hyper.least_mean), likelihood->hyper.greatest_mean);
}

apo_status apo_likelihood_evaluate(apo_likelihood *likelihood) {
    APO_TRY(apo_check_cancelled(likelihood->context));
    APO_TRY(factorize_with_jitter(likelihood));
    fit_mean(likelihood);
    const size_t n = likelihood->data.x.count;
    for (size_t i = 0; i < n; i++) {
        likelihood->alpha[i] = likelihood->data.y[i] - likelihood->mean;
    }
    apo_cholesky_solve(likelihood->matrix, likelihood->alpha);
    double value = -0.5 * (double)n * log(2.0 * M_PI);
    for (size_t i = 0; i < n; i++) {
        value -= 0.5 * likelihood->alpha[i] * (likelihood->data.y[i] - likelihood->mean) +
                 log(apo_column(likelihood->matrix, i)[i]);
    }
    likelihood->value = value;
    return isfinite(value) ? APO_OK : APO_ENUMERIC;
}

static void contract_column(apo_likelihood *likelihood, size_t j, double *half_traces) {
    const apo_isa isa = likelihood->context->isa;
    const apo_span whole = lower_part(likelihood, j);
    for (size_t done = 0; done < whole.count; done += APO_CHUNK) {
        const apo_span part = {whole.columns, whole.first + done,
                               apo_least(APO_CHUNK, whole.count - done)};
        /* The weights of rows first .. first + 7 are a window on this list. */
        static const double edge[] = {0, 0, 0, 0, 0, 0, 0, 0.5, 1, 1, 1, 1, 1, 1, 1, 1};
        APO_PICK(isa, apo_kernel_loops)
            ->parameter_slopes(&likelihood->hyper.kernel, apo_row(likelihood->data.x, j), part,
                               likelihood->scratch, likelihood->slopes);
        APO_PICK(isa, apo_gp_loops)
            ->contract(&(apo_contraction){
                .slopes = likelihood->slopes,
                .parameter_count = likelihood->hyper.kernel.parameter_count,
                .count = part.count,
                .first_weights = edge + (done > 0 ? APO_PAD : APO_PAD - 1 - (j - whole.first)),
                .inverse = apo_column(likelihood->matrix, j) + part.first,
                .alpha = likelihood->alpha + part.first,
                .alpha_j = likelihood->alpha[j],
                .half_traces = half_traces,
                .products = likelihood->products.values + part.first,
                .products_j = likelihood->products.values + j,
                .stride = likelihood->products.stride,
            });
    }
}

/* With v_p = dK_p alpha, the gradient is (alpha . v_p - trace(K^-1 dK_p)) / 2 and the information
 * is v_p K^-1 v_q / 2. The mean is at its optimum or at a bound, so it adds nothing to either. */
apo_status apo_likelihood_derive(apo_likelihood *likelihood, double *gradient,
                                 double *information) {
    const apo_matrix inverse = likelihood->matrix, products = likelihood->products;
    const size_t n = inverse.rows, count = products.columns, noise = count - 1;
    apo_cholesky_invert(inverse);
    APO_TRY(apo_check_cancelled(likelihood->context));
    double *half_traces = memset(gradient, 0, count * sizeof *gradient);
    memset(products.values, 0, count * products.stride * sizeof(double));
    for (size_t j = 0; j < n; j++) {
        contract_column(likelihood, j, half_traces);
        if (likelihood->data.noise[j] >= 0.0) continue;
        half_traces[noise] += 0.5 * likelihood->hyper.noise_variance * apo_column(inverse, j)[j];
        apo_column(products, noise)[j] = likelihood->hyper.noise_variance * likelihood->alpha[j];
    }
    for (size_t p = 0; p < count; p++) {
        gradient[p] = 0.5 * apo_dot(likelihood->alpha, apo_column(products, p), n) - half_traces[p];
    }
    apo_symmetric_times(inverse, products, likelihood->solved);
    apo_cross_product(0.5, products, likelihood->solved, 0.0,
                      (apo_matrix){information, count, count, count});
    return APO_OK;
}
