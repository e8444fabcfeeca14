/* Products of 8-bit activations and 7-bit weights, each row with its own scale.

   Integer sums are exact, so a row's result is the same whatever rows stand beside it. Weights
   have 7 bits because AVX2 adds two products in 16 bits, and 2 * 255 * 63 still fits. */
#pragma once
#include "kernels.h"
#include "maths.h"
#if defined(__AVX2__) && !defined(PORTABLE)
#include <immintrin.h>
#define X86 1
#endif

enum { GROUP = 5 };  /* Rows whose sums for a panel fit in registers. */
enum { BLOCK = 40 }; /* Rows that use a panel while it is in the nearest cache. */

/* Stores x as bytes, plus 128 and padded to a multiple of four, and gives the value of one step. */
INLINE float quantize(uint8_t *restrict out, const float *restrict x, int64_t n) {
    float top = 1e-20f;
#pragma omp simd reduction(max : top)
    for (int64_t i = 0; i < n; i++) top = MAX(top, fabsf(x[i]));
    float factor = 127 / top;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) out[i] = (int32_t)(x[i] * factor + 128.5f);
    for (int64_t i = n; i % 4; i++) out[i] = 128;
    return top / 127;
}

#ifdef X86
INLINE __m256i add_products(__m256i sum, __m256i x, __m256i w) {
    sum =
        _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(x, w), _mm256_set1_epi16(1)));
    __asm__("" : "+x"(sum)); /* Keeps the compiler from regrouping the sums and spilling them. */
    return sum;
}
#endif

/* The integer sums of a few rows with one panel, in the best instructions that there are. */
INLINE void panel_sums(const int32_t rows, int64_t depth, const uint8_t *x, const int8_t *w,
                       int32_t sums[][PANEL]) {
#if defined(X86) && defined(__AVX512VNNI__)
    __m512i parts[GROUP][4] = {0};
    for (int64_t k = 0; k < depth; k += 4, w += 4 * PANEL) {
        __m512i weights[4];
#pragma GCC unroll 4
        for (int32_t c = 0; c < 4; c++) {
            weights[c] = _mm512_loadu_si512(w + 64 * c);
            __builtin_prefetch(w + 64 * c + 2048);
        }
#pragma GCC unroll 5
        for (int32_t r = 0; r < rows; r++) {
            int32_t four;
            memcpy(&four, x + r * depth + k, 4);
#pragma GCC unroll 4
            for (int32_t c = 0; c < 4; c++)
                __asm__("vpdpbusd %2, %1, %0"
                        : "+v"(parts[r][c])
                        : "v"(_mm512_set1_epi32(four)), "v"(weights[c]));
        }
    }
#pragma GCC unroll 20
    for (int32_t i = 0; i < 4 * rows; i++)
        _mm512_storeu_si512(sums[i / 4] + i % 4 * 16, parts[i / 4][i % 4]);
#elif defined(X86)
    for (int32_t part = 0; part < PANEL; part += 16) {
        __m256i low[GROUP] = {0}, high[GROUP] = {0};
        for (int64_t k = 0; k < depth; k += 4) {
            const __m256i *at = (const __m256i *)(w + k * PANEL + 4 * part);
            __m256i first = _mm256_loadu_si256(at), second = _mm256_loadu_si256(at + 1);
            __asm__("" : "+x"(first), "+x"(second));
            __builtin_prefetch(w + (PANEL + part) * depth +
                               16 * k); /* A quarter of the next panel. */
#pragma GCC unroll 5
            for (int32_t r = 0; r < rows; r++) {
                int32_t four;
                memcpy(&four, x + r * depth + k, 4);
                low[r] = add_products(low[r], _mm256_set1_epi32(four), first);
                high[r] = add_products(high[r], _mm256_set1_epi32(four), second);
            }
        }
#pragma GCC unroll 5
        for (int32_t r = 0; r < rows; r++) {
            _mm256_storeu_si256((__m256i *)(sums[r] + part), low[r]);
            _mm256_storeu_si256((__m256i *)(sums[r] + part) + 1, high[r]);
        }
    }
#else
    memset(sums, 0, rows * sizeof *sums);
    for (int64_t k = 0; k < depth; k += 4, w += 4 * PANEL)
        for (int32_t r = 0; r < rows; r++) {
            const uint8_t *a = x + r * depth + k;
            for (int32_t j = 0; j < PANEL; j++)
                sums[r][j] += a[0] * w[4 * j] + a[1] * w[4 * j + 1] + a[2] * w[4 * j + 2] +
                              a[3] * w[4 * j + 3];
        }
#endif
}

/* Each number of rows gets its own code, in which the loops over rows are unrolled. */
INLINE void group_sums(int64_t rows, int64_t depth, const uint8_t *x, const int8_t *w,
                       int32_t sums[][PANEL]) {
    if (rows == 1) panel_sums(1, depth, x, w, sums);
    if (rows == 2) panel_sums(2, depth, x, w, sums);
    if (rows == 3) panel_sums(3, depth, x, w, sums);
    if (rows == 4) panel_sums(4, depth, x, w, sums);
    if (rows == 5) panel_sums(5, depth, x, w, sums);
}

/* out += the first `n` sums of the panel that starts at output `first`, as floats. */
INLINE void add_sums(const Matrix *m, int64_t first, const int32_t *sums, float scale,
                     float *restrict out, int64_t n) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++)
        out[j] += scale * ((sums[j] - m->offsets[first + j]) * m->scales[first + j]);
}

/* y [rows, outputs] += x [rows, inputs] Wᵀ. */
static void multiply(const Matrix *m, int64_t rows, const float *x, float *y) {
    const int64_t depth = CEIL_DIV(m->inputs, 4) * 4;
    for (; rows > 0; rows -= BLOCK, x += BLOCK * m->inputs, y += BLOCK * m->outputs) {
        const int64_t block = MIN(BLOCK, rows);

        /* Round a block of rows. */
        uint8_t bytes[block * depth];
        float scales[BLOCK];
        for (int64_t r = 0; r < block; r++)
            scales[r] = quantize(bytes + r * depth, x + r * m->inputs, m->inputs);

        /* Take it past each panel, a group of rows at a time. */
        for (int64_t first = 0; first < m->outputs; first += PANEL)
            for (int64_t top = 0; top < block; top += GROUP) {
                const int64_t count = MIN(GROUP, block - top);
                int32_t sums[GROUP][PANEL] __attribute__((aligned(64)));
                group_sums(count, depth, bytes + top * depth, m->weights + first * depth, sums);
                for (int64_t r = 0; r < count; r++) {
                    float *out = y + (top + r) * m->outputs + first;
                    if (first + PANEL <= m->outputs)
                        add_sums(m, first, sums[r], scales[top + r], out, PANEL);
                    else
                        add_sums(m, first, sums[r], scales[top + r], out, m->outputs - first);
                }
            }
    }
}
