/* Branch-free elementary functions, which compilers turn into vector code inside loops. */
#pragma once
#include "vectors.h"

/* 1.5 * 2^23. Adding it rounds a float, and leaves that integer in the sum's low bits. */
static const float ROUNDER = 12582912.0f;

/* exp(x) = 2^n exp(r), with a Taylor series for the small r. Relative error: under 4e-6.
   The clamp keeps later products clear of denormal numbers, which are slow. */
INLINE float exponential(float x) {
    x = MIN(MAX(x, -50.0f), 50.0f);
    union {
        float value;
        uint32_t bits;
    } power = {x * 1.44269504f + ROUNDER};
    float r = x - (power.value - ROUNDER) * 0.693147181f;
    power.bits = (power.bits + 127) << 23;
    return power.value *
           (1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f))))));
}

INLINE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }
INLINE float fast_tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

/* The approximation by tanh (Hendrycks and Gimpel, 2016), which is within 0.001. */
INLINE float gelu(float x) { return x * sigmoid(1.5957691f * (x + 0.044715f * x * x * x)); }

/* Asks for n floats to be brought into the cache. */
INLINE void fetch(const float *x, int64_t n) {
    for (int64_t i = 0; i < n; i += 16) __builtin_prefetch(x + i);
}

INLINE floats exponentials(floats x) {
    float lanes[LANES];
    memcpy(lanes, &x, sizeof x);
#pragma omp simd
    for (int32_t lane = 0; lane < LANES; lane++) lanes[lane] = exponential(lanes[lane]);
    return load(lanes);
}

/* The values of x [n] from i on, and `fill` beyond its end. */
INLINE floats load_from(const float *x, int64_t i, int64_t n, float fill) {
    return __builtin_expect(i + LANES <= n, 1) ? load(x + i) : load_few(x + i, n - i, fill);
}

INLINE float largest(const float *x, int64_t n) {
    floats top = -INFINITY + (floats){0};
    for (int64_t i = 0; i < n; i += LANES) top = larger(top, load_from(x, i, n, -INFINITY));
    return largest_lane(top);
}

INLINE float sum_of(const float *x, int64_t n) {
    floats sums = {0};
    for (int64_t i = 0; i < n; i += LANES) sums += load_from(x, i, n, 0);
    return sum_of_lanes(sums);
}

INLINE float dot(const float *a, const float *b, int64_t n) {
    floats sums = {0};
    for (int64_t i = 0; i < n; i += LANES) sums += load_from(a, i, n, 0) * load_from(b, i, n, 0);
    return sum_of_lanes(sums);
}

/* y += a x */
INLINE void add_scaled(float *restrict y, float a, const float *restrict x, int64_t n) {
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) *(stored_floats *)(y + i) += a * load(x + i);
    for (; i < n; i++) y[i] += a * x[i];
}

/* `top` is the largest of x. */
INLINE float log_sum_exp(const float *x, int64_t n, float top) {
    floats sums = {0};
    for (int64_t i = 0; i < n; i += LANES)
        sums += exponentials(load_from(x, i, n, -INFINITY) - top);
    return top + logf(sum_of_lanes(sums));
}

/* x has room for whole vectors. */
INLINE void softmax(float *x, int64_t n) {
    const float top = largest(x, n);
    floats sums = {0};
    for (int64_t i = 0; i < n; i += LANES)
        sums += *(stored_floats *)(x + i) = exponentials(load_from(x, i, n, -INFINITY) - top);
    const float factor = 1 / sum_of_lanes(sums);
    for (int64_t i = 0; i < n; i += LANES) *(stored_floats *)(x + i) *= factor;
}

/* Scale x to mean 0 and variance 1, as torch's LayerNorm does, and return the factor used. */
INLINE float standardize(float *x, int64_t n) {
    const float mean = sum_of(x, n) / n;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) x[i] -= mean;
    float factor = 1 / sqrtf(dot(x, x, n) / n + 1e-5f);
#pragma omp simd
    for (int64_t i = 0; i < n; i++) x[i] *= factor;
    return factor;
}
