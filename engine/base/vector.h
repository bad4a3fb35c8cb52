/* The vector type of *.simd.c files, and the only place that knows the instruction sets. */
#ifndef APO_VECTOR_H
#define APO_VECTOR_H
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#if defined(APO_FOR_avx512)
#include <immintrin.h>
#include <sleef.h>
#define APO_LANES 8
#define APO_REGISTERS 32
#define APO_VARIANT(name) name##_avx512
#define APO_INTRINSIC(name) _mm512_##name##_pd
#define APO_SLEEF(name) Sleef_##name##d8_u10avx512f
#elif defined(APO_FOR_avx2)
#include <immintrin.h>
#include <sleef.h>
#define APO_LANES 4
#define APO_REGISTERS 16
#define APO_VARIANT(name) name##_avx2
#define APO_INTRINSIC(name) _mm256_##name##_pd
#define APO_SLEEF(name) Sleef_##name##d4_u10avx2
#else
#define APO_LANES 2
#define APO_REGISTERS 16
#define APO_VARIANT(name) name##_baseline
#endif

typedef double vec __attribute__((vector_size(8 * APO_LANES)));
typedef int64_t vec_mask __attribute__((vector_size(8 * APO_LANES)));
typedef double vec_in_memory __attribute__((vector_size(8 * APO_LANES), aligned(8), may_alias));

/* The vector that starts at `address`, to read or to assign. */
#define VEC(address) (*(vec_in_memory *)(address))
#define APO_UNROLL _Pragma("GCC unroll 16")

/* Stops the compiler from loading a vector again for each of its uses. */
#ifdef APO_SLEEF
#define APO_KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#else
#define APO_KEEP_IN_REGISTER(x) (void)(x)
#endif

static inline vec vec_of(double value) {
    return value - (vec){0};
}

/* Lanes of `yes` where the comparison `mask` holds, of `no` elsewhere. */
static inline vec vec_choose(vec_mask mask, vec yes, vec no) {
    return (vec)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

static inline vec vec_abs(vec x) {
    return (vec)((vec_mask)x & INT64_MAX);
}

static inline double vec_sum(vec x) {
#if APO_LANES == 8
    return _mm512_reduce_add_pd(x);
#elif APO_LANES == 4
    return (x[0] + x[2]) + (x[1] + x[3]);
#else
    return x[0] + x[1];
#endif
}

/* out[k] = vec_sum(x[k]), for a constant count. Four at a time share their shuffles. */
static inline __attribute__((always_inline)) void vec_store_sums(const vec *x, size_t count,
                                                                 double *out) {
    size_t k = 0;
#if APO_LANES == 8
    APO_UNROLL for (; k + 4 <= count; k += 4) {
        const vec first = _mm512_unpacklo_pd(x[k], x[k + 1]) + _mm512_unpackhi_pd(x[k], x[k + 1]);
        const vec second =
            _mm512_unpacklo_pd(x[k + 2], x[k + 3]) + _mm512_unpackhi_pd(x[k + 2], x[k + 3]);
        const vec both =
            _mm512_permutex2var_pd(first, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), second) +
            _mm512_permutex2var_pd(first, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), second);
        _mm256_storeu_pd(out + k, _mm512_castpd512_pd256(both) + _mm512_extractf64x4_pd(both, 1));
    }
#endif
    APO_UNROLL for (; k < count; k++) {
        out[k] = vec_sum(x[k]);
    }
}

/* A bit for each lane in which a is greater than b. */
static inline uint64_t vec_greater_bits(vec a, vec b) {
#if APO_LANES == 8
    return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
#elif APO_LANES == 4
    return (uint64_t)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GT_OQ));
#else
    return (uint64_t)(a[0] > b[0]) | (uint64_t)(a[1] > b[1]) << 1;
#endif
}

#ifdef APO_SLEEF
#define vec_min APO_INTRINSIC(min)
#define vec_max APO_INTRINSIC(max)
#define vec_sqrt APO_INTRINSIC(sqrt)
#define vec_exp APO_SLEEF(exp)
#define vec_log1p APO_SLEEF(log1p)
#define vec_sin APO_SLEEF(sin)
#define vec_cos APO_SLEEF(cos)
#else
static inline vec vec_lanewise(double (*function)(double), vec x) {
    return (vec){function(x[0]), function(x[1])};
}

static inline vec vec_min(vec a, vec b) {
    return vec_choose(a < b, a, b);
}

static inline vec vec_max(vec a, vec b) {
    return vec_choose(a > b, a, b);
}
#define vec_sqrt(x) vec_lanewise(sqrt, x)
#define vec_exp(x) vec_lanewise(exp, x)
#define vec_log1p(x) vec_lanewise(log1p, x)
#define vec_sin(x) vec_lanewise(sin, x)
#define vec_cos(x) vec_lanewise(cos, x)
#endif
#endif
