/* Branch-free elementary functions, which compilers turn into vector code inside loops. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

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

INLINE float largest(const float *x, int64_t n) {
    float top = -INFINITY;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < n; i++) top = MAX(top, x[i]);
    return top;
}

INLINE int32_t any_above(const float *x, int64_t n, float floor) {
    int32_t found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < n; i++) found |= x[i] > floor;
    return found;
}

INLINE float sum_of(const float *x, int64_t n) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) sum += x[i];
    return sum;
}

INLINE float dot(const float *a, const float *b, int64_t n) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

/* y += a x */
INLINE void add_scaled(float *restrict y, float a, const float *restrict x, int64_t n) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) y[i] += a * x[i];
}

/* `top` is the largest of x. */
INLINE float log_sum_exp(const float *x, int64_t n, float top) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < n; i++) sum += exponential(x[i] - top);
    return top + logf(sum);
}

INLINE void softmax(float *x, int64_t n) {
    float total = log_sum_exp(x, n, largest(x, n));
#pragma omp simd
    for (int64_t i = 0; i < n; i++) x[i] = exponential(x[i] - total);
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
