/* Vectors as wide as the processor's registers.

   Compilers make vector code of a plain loop over a long row. They leave a maximum, and a short
   row, to one value at a time, so those are written with these. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX2__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

/* Compilers keep these in registers. The `stored` ones are for memory. */
typedef float floats __attribute__((vector_size(LANES * 4)));
typedef uint32_t units __attribute__((vector_size(LANES * 4)));
typedef int32_t integers __attribute__((vector_size(LANES * 4)));
typedef float four_floats __attribute__((vector_size(16)));
typedef float stored_floats __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef uint32_t stored_units __attribute__((vector_size(LANES * 4), aligned(4), may_alias));

INLINE int64_t whole_vectors(int64_t n) { return CEIL_DIV(n, LANES) * LANES; }

INLINE floats load(const float *x) { return *(const stored_floats *)x; }

/* The first n < LANES values at x, and `fill` in the other lanes. Nothing beyond them is read. */
INLINE floats load_few(const float *x, int64_t n, float fill) {
    floats v = fill - (floats){0};
#if defined(__AVX512F__)
    return _mm512_mask_loadu_ps(v, (1u << n) - 1, x);
#elif defined(__AVX2__)
    const integers wanted = (integers){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)n;
    return _mm256_blendv_ps(v, _mm256_maskload_ps(x, (__m256i)wanted), (__m256)wanted);
#else
    for (int32_t lane = 0; lane < LANES; lane++)
        if (lane < n) v[lane] = x[lane];
    return v;
#endif
}

INLINE floats larger(floats a, floats b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    const units first = (units)(a > b);
    return (floats)(((units)a & first) | ((units)b & ~first));
#endif
}

/* Lane i of the result is the sum of lanes i, i + 4, and so on. */
INLINE four_floats folded(floats v) {
    four_floats parts[LANES / 4];
    memcpy(parts, &v, sizeof v);
    for (int32_t half = LANES / 8; half; half /= 2)
        for (int32_t i = 0; i < half; i++) parts[i] += parts[i + half];
    return parts[0];
}

INLINE float sum_of_lanes(floats v) {
    const four_floats four = folded(v);
    return (four[0] + four[2]) + (four[1] + four[3]);
}

INLINE float largest_lane(floats v) {
#if defined(__AVX512F__)
    return _mm512_reduce_max_ps(v);
#else
#if defined(__AVX2__)
    v = larger(v, _mm256_permute2f128_ps(v, v, 1));
#endif
    return MAX(MAX(v[0], v[2]), MAX(v[1], v[3]));
#endif
}

/* Bit i tells whether lane i is above the floor. */
INLINE uint32_t lanes_above(floats v, float floor) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(v, _mm512_set1_ps(floor), _CMP_GT_OQ);
#elif defined(__AVX2__)
    return _mm256_movemask_ps((__m256)(v > floor));
#else
    const integers bits = (v > floor) & (integers){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}
