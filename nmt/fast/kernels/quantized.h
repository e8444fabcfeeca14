/* Products of 8-bit activations and 7-bit weights, each row with its own scale.

   Integer sums are exact, so a row's result is the same whatever rows stand beside it. Weights
   have 7 bits because AVX2 adds two products in 16 bits, and 2 * 255 * 63 still fits. */
#include "maths.h"
#if defined(__AVX2__) && !defined(PORTABLE)
#include <immintrin.h>
#define X86 1
#endif

#define PANEL 16
#define GROUP 5
#define CHAINS 4

/* Outputs are padded to whole panels and inputs to fours. */
typedef struct {
    long outputs, inputs;
    const int8_t *weights; /* [panel][inputs / 4][PANEL][4] */
    const float *scales;
    const int32_t *offsets; /* 128 times each row's sum, since activations are stored plus 128 */
} Matrix;

INLINE float quantize(uint8_t *restrict out, const float *restrict x, long n) {
    float top = 1e-20f;
#pragma omp simd reduction(max : top)
    for (long i = 0; i < n; i++) top = MAX(top, fabsf(x[i]));
    float factor = 127 / top;
#pragma omp simd
    for (long i = 0; i < n; i++) out[i] = (int32_t)(x[i] * factor + 128.5f);
    for (long i = n; i % 4; i++) out[i] = 128;
    return top / 127;
}

#ifdef X86
INLINE __m256i add_products(__m256i sum, __m256i x, __m256i w) {
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(x, w), _mm256_set1_epi16(1)));
    __asm__("" : "+x"(sum)); /* Keeps the compiler from regrouping the sums and spilling them. */
    return sum;
}
#endif

INLINE void panel_sums(const int rows, long depth, const uint8_t *x, const int8_t *w, int32_t sums[][PANEL]) {
#if defined(X86) && defined(__AVX512VNNI__)
    __m512i parts[GROUP][CHAINS] = {0}; /* Separate sums, so that no product waits for the last. */
    for (long k = 0; k < depth; k += 4 * CHAINS)
#pragma GCC unroll 4
        for (int c = 0; c < CHAINS; c++, w += 4 * PANEL) {
            if (k + 4 * c >= depth) break;
            __m512i weights = _mm512_loadu_si512(w);
            __builtin_prefetch(w + 2048);
#pragma GCC unroll 5
            for (int r = 0; r < rows; r++) {
                int32_t four;
                memcpy(&four, x + r * depth + k + 4 * c, 4);
                __asm__("vpdpbusd %2, %1, %0" : "+v"(parts[r][c]) : "v"(_mm512_set1_epi32(four)), "v"(weights));
            }
        }
#pragma GCC unroll 5
    for (int r = 0; r < rows; r++)
        _mm512_storeu_si512(sums[r], _mm512_add_epi32(_mm512_add_epi32(parts[r][0], parts[r][1]),
                                                      _mm512_add_epi32(parts[r][2], parts[r][3])));
#elif defined(X86)
    __m256i low[GROUP] = {0}, high[GROUP] = {0};
    for (long k = 0; k < depth; k += 4, w += 4 * PANEL) {
        __m256i first = _mm256_loadu_si256((const __m256i *)w), second = _mm256_loadu_si256((const __m256i *)w + 1);
        __asm__("" : "+x"(first), "+x"(second));
        __builtin_prefetch(w + 1024);
#pragma GCC unroll 5
        for (int r = 0; r < rows; r++) {
            int32_t four;
            memcpy(&four, x + r * depth + k, 4);
            low[r] = add_products(low[r], _mm256_set1_epi32(four), first);
            high[r] = add_products(high[r], _mm256_set1_epi32(four), second);
        }
    }
#pragma GCC unroll 5
    for (int r = 0; r < rows; r++) {
        _mm256_storeu_si256((__m256i *)sums[r], low[r]);
        _mm256_storeu_si256((__m256i *)sums[r] + 1, high[r]);
    }
#else
    memset(sums, 0, rows * sizeof *sums);
    for (long k = 0; k < depth; k += 4, w += 4 * PANEL)
        for (int r = 0; r < rows; r++) {
            const uint8_t *a = x + r * depth + k;
            for (int j = 0; j < PANEL; j++)
                sums[r][j] += a[0] * w[4 * j] + a[1] * w[4 * j + 1] + a[2] * w[4 * j + 2] + a[3] * w[4 * j + 3];
        }
#endif
}

/* y [rows, outputs] += x [rows, inputs] Wᵀ. */
static void multiply(const Matrix *m, long rows, const float *x, float *y) {
    const long depth = CEIL_DIV(m->inputs, 4) * 4;
    uint8_t bytes[GROUP * depth];
    float scales[GROUP];
    for (; rows > 0; rows -= GROUP, x += GROUP * m->inputs, y += GROUP * m->outputs) {
        const long count = MIN(GROUP, rows);
        for (long r = 0; r < count; r++) scales[r] = quantize(bytes + r * depth, x + r * m->inputs, m->inputs);
        for (long first = 0; first < m->outputs; first += PANEL) {
            int32_t sums[GROUP][PANEL];
#define ROWS(n) case n: panel_sums(n, depth, bytes, m->weights + first * depth, sums); break;
            switch (count) { ROWS(1) ROWS(2) ROWS(3) ROWS(4) ROWS(5) }
            for (long r = 0; r < count; r++) {
                float values[PANEL], *out = y + r * m->outputs + first;
#pragma omp simd
                for (long j = 0; j < PANEL; j++)
                    values[j] = (sums[r][j] - m->offsets[first + j]) * m->scales[first + j];
                if (first + PANEL <= m->outputs)
                    add_scaled(out, scales[r], values, PANEL);
                else
                    add_scaled(out, scales[r], values, m->outputs - first);
            }
        }
    }
}
