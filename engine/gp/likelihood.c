#include "gp/likelihood.h"
#include "base/cholesky.h"
#include "gp/loops.h"
#include <float.h>
#include <math.h>
#include <string.h>

static apo_matrix take_matrix(apo_arena *arena, size_t rows, size_t columns) {
    size_t stride = apo_padded(rows);
    if (stride % 256 == 0) stride += APO_PAD; /* or all columns would share a few cache sets */
    return apo_take_matrix(arena, rows, columns, stride);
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
        .solved = take_matrix(arena, n, parameters),
        .share_count = n < 150   ? 1
                       : n < 600 ? 2
                                 : APO_MOST_SHARES,
    };
    for (size_t s = 0; s < likelihood->share_count; s++) {
        likelihood->shares[s] = (apo_share){
            .scratch = apo_take_doubles(arena, apo_kernel_scratch_size(kernel)),
            .slopes = apo_take_doubles(arena, parameters * APO_CHUNK),
            .half_traces = apo_take_doubles(arena, parameters),
            .products = take_matrix(arena, n, parameters),
        };
    }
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

/* The shares hold equal parts of the triangle. */
static size_t first_column(const apo_likelihood *likelihood, size_t share) {
    const double left = 1.0 - (double)share / (double)likelihood->share_count;
    return (size_t)((double)likelihood->span.count * (1.0 - sqrt(left)));
}

/* Under a deadline a poll reads the clock, which is too slow for every column. */
static apo_status poll_at(const apo_likelihood *likelihood, size_t column) {
    return column % 32 == 0 ? apo_check_cancelled(likelihood->context) : APO_OK;
}

static apo_status for_each_share(apo_likelihood *likelihood, apo_task task) {
    const double n = (double)likelihood->span.count;
    const double flops = n * n * (100.0 + 10.0 * (double)likelihood->hyper.kernel.parameter_count);
    const size_t count = likelihood->share_count;
    return apo_parallel(likelihood->context,
                        apo_workers(likelihood->context, count, flops / (double)count), count, task,
                        likelihood);
}

static apo_status fill_covariance(void *data, size_t share, size_t worker) {
    (void)worker;
    apo_likelihood *likelihood = data;
    const apo_kernel_loops *loops = APO_PICK(likelihood->context->isa, apo_kernel_loops);
    const size_t n = likelihood->data.x.count;
    for (size_t j = first_column(likelihood, share), end = first_column(likelihood, share + 1);
         j < end; j++) {
        APO_TRY(poll_at(likelihood, j));
        const apo_span part = lower_part(likelihood, j);
        double *column = apo_column(likelihood->matrix, j);
        loops->values(&likelihood->hyper.kernel, apo_row(likelihood->data.x, j), part,
                      likelihood->shares[share].scratch, column + part.first);
        const apo_rows loadings = likelihood->data.loadings;
        for (size_t i = j; loadings.dim > 0 && i < n; i++) {
            column[i] += apo_dot(apo_row(loadings, i), apo_row(loadings, j), loadings.dim);
        }
        memset(column + n, 0, (apo_padded(n) - n) * sizeof *column);
        const double given = likelihood->data.noise[j];
        column[j] += apo_noise_of(given, likelihood->hyper.noise_variance) + likelihood->jitter;
        likelihood->diagonal[j] = column[j];
    }
    return APO_OK;
}

static apo_status factorize(apo_likelihood *likelihood) {
    const size_t n = likelihood->data.x.count;
    APO_TRY(for_each_share(likelihood, fill_covariance));
    APO_TRY(apo_factorize(likelihood->context, likelihood->matrix));
    for (size_t j = 0; j < n; j++) {
        const double pivot = apo_column(likelihood->matrix, j)[j];
        if (!apo_pivot_is_sound(pivot * pivot, likelihood->diagonal[j], n)) return APO_ENUMERIC;
    }
    return APO_OK;
}

static apo_status factorize_with_jitter(apo_likelihood *likelihood) {
    likelihood->jitter = 0.0;
    apo_status status = factorize(likelihood);
    if (status != APO_ENUMERIC) return status;
    double size = 0.0;
    for (size_t j = 0; j < likelihood->data.x.count; j++) {
        size = fmax(size, likelihood->diagonal[j]);
    }
    likelihood->jitter = APO_LEAST_JITTER * size;
    while (likelihood->jitter > 0.0 && likelihood->jitter < APO_GREATEST_JITTER * size) {
        status = factorize(likelihood);
        if (status != APO_ENUMERIC) return status;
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

static void contract_column(apo_likelihood *likelihood, size_t j, const apo_share *share) {
    const apo_isa isa = likelihood->context->isa;
    const apo_span whole = lower_part(likelihood, j);
    for (size_t done = 0; done < whole.count; done += APO_CHUNK) {
        const apo_span part = {whole.columns, whole.first + done,
                               apo_least(APO_CHUNK, whole.count - done)};
        /* The weights of rows first .. first + 7 are a window on this list. */
        static const double edge[] = {0, 0, 0, 0, 0, 0, 0, 0.5, 1, 1, 1, 1, 1, 1, 1, 1};
        APO_PICK(isa, apo_kernel_loops)
            ->parameter_slopes(&likelihood->hyper.kernel, apo_row(likelihood->data.x, j), part,
                               share->scratch, share->slopes);
        APO_PICK(isa, apo_gp_loops)
            ->contract(&(apo_contraction){
                .slopes = share->slopes,
                .parameter_count = likelihood->hyper.kernel.parameter_count,
                .count = part.count,
                .first_weights = edge + (done > 0 ? APO_PAD : APO_PAD - 1 - (j - whole.first)),
                .inverse = apo_column(likelihood->matrix, j) + part.first,
                .alpha = likelihood->alpha + part.first,
                .alpha_j = likelihood->alpha[j],
                .half_traces = share->half_traces,
                .products = share->products.values + part.first,
                .products_j = share->products.values + j,
                .stride = share->products.stride,
            });
    }
}

static apo_status contract_share(void *data, size_t index, size_t worker) {
    (void)worker;
    apo_likelihood *likelihood = data;
    const apo_share *share = &likelihood->shares[index];
    const size_t count = share->products.columns, noise = count - 1;
    memset(share->half_traces, 0, count * sizeof(double));
    memset(share->products.values, 0, count * share->products.stride * sizeof(double));
    for (size_t j = first_column(likelihood, index), end = first_column(likelihood, index + 1);
         j < end; j++) {
        APO_TRY(poll_at(likelihood, j));
        contract_column(likelihood, j, share);
        if (likelihood->data.noise[j] >= 0.0) continue;
        const double own =
            apo_noise_of(likelihood->data.noise[j], likelihood->hyper.noise_variance);
        share->half_traces[noise] += 0.5 * own * apo_column(likelihood->matrix, j)[j];
        apo_column(share->products, noise)[j] = own * likelihood->alpha[j];
    }
    return APO_OK;
}

static void add_share(const apo_share *share, const apo_share *total) {
    for (size_t p = 0; p < total->products.columns; p++) {
        total->half_traces[p] += share->half_traces[p];
        for (size_t i = 0; i < total->products.rows; i++) {
            apo_column(total->products, p)[i] += apo_column(share->products, p)[i];
        }
    }
}

/* With v_p = dK_p alpha, the gradient is (alpha . v_p - trace(K^-1 dK_p)) / 2 and the information
 * is v_p K^-1 v_q / 2. The mean is at its optimum or at a bound, so it adds nothing to either. */
apo_status apo_likelihood_derive(apo_likelihood *likelihood, double *gradient,
                                 double *information) {
    const apo_share *total = &likelihood->shares[0];
    const apo_matrix inverse = likelihood->matrix, products = total->products;
    const size_t n = inverse.rows, count = products.columns;
    APO_TRY(apo_cholesky_invert(likelihood->context, inverse));
    APO_TRY(for_each_share(likelihood, contract_share));
    for (size_t s = 1; s < likelihood->share_count; s++) {
        add_share(&likelihood->shares[s], total);
    }
    for (size_t p = 0; p < count; p++) {
        gradient[p] =
            0.5 * apo_dot(likelihood->alpha, apo_column(products, p), n) - total->half_traces[p];
    }
    APO_TRY(apo_large_symmetric_times(likelihood->context, inverse, products, likelihood->solved));
    apo_cross_product(0.5, products, likelihood->solved, 0.0,
                      (apo_matrix){information, count, count, count});
    return APO_OK;
}
