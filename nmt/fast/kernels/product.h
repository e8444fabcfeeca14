/* Matrix products of float32 arrays, for x86 processors with AVX2 or AVX-512.

   Operands are copied into panels that the inner loop reads in order. With BFLOAT16 or INT16 the
   copy also rounds them, so that nothing outside this file handles a 16-bit value. A library's
   product would do, but it prepares code for each new shape, and each batch has a new shape.

   INT16 scales each row of the left operand and each column of the right one to a length of
   32,767. No dot product is then over 2^30 (Cauchy-Schwarz), so 32-bit sums cannot overflow. */
#pragma once
#include <immintrin.h>
#include <omp.h>
#include "arena.h"
#include "maths.h"

#if defined(__AVX512F__) && !INT16
#define LANES 16
#define VECTORS 4
#elif defined(__AVX2__) && defined(__FMA__)
#define LANES 8
#define VECTORS 2
#else
#error "the training kernels need AVX2 or AVX-512"
#endif

#define TILE_ROWS 6
#define TILE_COLUMNS (LANES * VECTORS)
#define BLOCK_ROWS 48
#define BLOCK_DEPTH                                                                                \
    (LANES == 16 ? 128 : 256) /* The part of a panel that stays in the first cache. */

/* Compilers keep only the first of these in registers. The second is for reading and writing
 * memory. */
typedef float vector __attribute__((vector_size(LANES * 4)));
typedef float stored __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
/* Four bytes along the summed axis: one float32, or two 16-bit values. */
typedef float unit __attribute__((may_alias));

#if BFLOAT16
#define UNITS(k) CEIL_DIV(k, 2)
#define SPREAD(u) ((vector)_mm512_set1_ps(u))
#define MULTIPLY_ADD(sum, a, b) _mm512_dpbf16_ps(sum, (__m512bh)(a), (__m512bh)(b))
INLINE __m512 load_up_to(const float *x, int64_t n) {
    return _mm512_maskz_loadu_ps(n >= 16 ? 0xffff : n <= 0 ? 0 : (1 << n) - 1, x);
}
#elif INT16
#define UNITS(k) CEIL_DIV(k, 2)
#define SPREAD(u) ((vector)_mm256_set1_ps(u))
/* In assembly, because compilers reload b for every row and then wait on the loads. */
INLINE vector MULTIPLY_ADD(vector sum, vector a, vector b) {
    vector products;
    __asm__("vpmaddwd %2, %3, %1; vpaddd %1, %0, %0" : "+x"(sum), "=x"(products) : "x"(a), "x"(b));
    return sum;
}
INLINE __m256i round_up_to(const float *x, int64_t n, __m256 factor) {
    __m256i mask =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_cvtps_epi32((n >= 8 ? _mm256_loadu_ps(x) : _mm256_maskload_ps(x, mask)) * factor);
}
#else
#define UNITS(k) (k)
#define SPREAD(u) ((u) - (vector){0})
#define MULTIPLY_ADD(sum, a, b) ((sum) + (a) * (b))
#endif

/* For INT16, the value of one integer step in each of n lines of k values. */
INLINE void find_steps(float *restrict steps, const float *x, int64_t n_stride, int64_t k_stride,
                       int64_t n, int64_t k) {
#if INT16
    for (int64_t j = 0; j < n; j++)
        steps[j] = k_stride == 1 ? dot(x + j * n_stride, x + j * n_stride, k) : 0;
    for (int64_t i = 0; k_stride != 1 && i < k; i++, x += k_stride)
        for (int64_t j = 0; j < n; j++) steps[j] += x[j] * x[j];
    for (int64_t j = 0; j < n; j++) steps[j] = sqrtf(steps[j] + 1e-24f) / 32767;
#endif
}

/* The same, shared among the threads of the enclosing parallel region. */
static void share_steps(float *steps, const float *x, int64_t n_stride, int64_t k_stride, int64_t n,
                        int64_t k) {
#if INT16
    int64_t each = CEIL_DIV(n, 16 * omp_get_num_threads()) * 16;
#pragma omp for schedule(static)
    for (int64_t j = 0; j < n; j += each)
        find_steps(steps + j, x + j * n_stride, n_stride, k_stride, MIN(each, n - j), k);
#endif
}

/* Units from k consecutive values. Up to 7 units after them may be overwritten. */
INLINE void pack_along(unit *out, const float *x, int64_t k, const float *step) {
#if BFLOAT16
    for (int64_t i = 0; i < k; i += 32) {
        __m512bh pairs =
            _mm512_cvtne2ps_pbh(load_up_to(x + i + 16, k - i - 16), load_up_to(x + i, k - i));
        _mm512_mask_storeu_ps(out + i / 2, k - i >= 32 ? 0xffff : (1 << UNITS(k - i)) - 1,
                              (__m512)pairs);
    }
#elif INT16
    __m256 factor = _mm256_set1_ps(1 / *step);
    for (int64_t i = 0; i < k; i += 16) {
        __m256i both = _mm256_packs_epi32(round_up_to(x + i, k - i, factor),
                                          round_up_to(x + i + 8, k - i - 8, factor));
        _mm256_storeu_si256((__m256i *)(out + i / 2), _mm256_permute4x64_epi64(both, 0xd8));
    }
#else
    memcpy(out, x, k * sizeof(float));
#endif
}

/* Units [UNITS(k)][width] from the first n columns of k rows, padded with zeros. */
INLINE void pack_across(unit *out, int64_t width, const float *x, int64_t stride, int64_t k,
                        int64_t n, const float *steps) {
#if BFLOAT16
    static const uint16_t weave[32] = {0,  16, 1,  17, 2,  18, 3,  19, 4,  20, 5,
                                       21, 6,  22, 7,  23, 8,  24, 9,  25, 10, 26,
                                       11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    __m512i order = _mm512_loadu_si512(weave);
    for (int64_t i = 0; i < k; i += 2, out += width, x += 2 * stride)
        for (int64_t j = 0; j < width; j += 16) {
            __builtin_prefetch(x + 16 * stride + j);
            __builtin_prefetch(x + 17 * stride + j);
            __m512 odd = load_up_to(x + stride + j, i + 1 < k ? n - j : 0);
            __m512bh both = _mm512_cvtne2ps_pbh(odd, load_up_to(x + j, n - j));
            _mm512_storeu_si512(out + j, _mm512_permutexvar_epi16(order, (__m512i)both));
        }
#elif INT16
    float factors[BLOCK_ROWS];
    for (int64_t j = 0; j < width; j++) factors[j] = j < n ? 1 / steps[j] : 0;
    for (int64_t i = 0; i < k; i += 2, out += width, x += 2 * stride)
        for (int64_t j = 0; j < width; j += 8) {
            __builtin_prefetch(x + 12 * stride + j);
            __builtin_prefetch(x + 13 * stride + j);
            __m256 factor = _mm256_loadu_ps(factors + j);
            __m256i even = round_up_to(x + j, n - j, factor);
            __m256i odd = round_up_to(x + stride + j, i + 1 < k ? n - j : 0, factor);
            _mm256_storeu_si256((__m256i *)(out + j),
                                _mm256_blend_epi16(even, _mm256_slli_epi32(odd, 16), 0xaa));
        }
#else
    for (int64_t i = 0; i < k; i++, out += width, x += stride) {
        for (int64_t j = 0; j < width; j += 16) __builtin_prefetch(x + 8 * stride + j);
        for (int64_t j = 0; j < width; j++) out[j] = j < n ? x[j] : 0;
    }
#endif
}

/* The panels of a right operand, and after them the steps of its columns. */
#define PADDED(n) (CEIL_DIV(n, TILE_COLUMNS) * TILE_COLUMNS)
#define STEPS(panels, k, n) ((float *)(panels) + PADDED(n) * UNITS(k))
INLINE unit *take_panels(Arena *arena, int64_t k, int64_t n) {
    unit *panels = TAKE(arena, unit, PADDED(n) * (UNITS(k) + 1));
    if (panels) memset(STEPS(panels, k, n), 0, PADDED(n) * sizeof(float));
    return panels;
}

/* The right operand [k, n] as panels [n / TILE_COLUMNS][UNITS(k)][TILE_COLUMNS].
   One of its strides is 1. The threads of the enclosing parallel region share the work. */
static void pack_right(unit *panels, const float *b, int64_t k_stride, int64_t n_stride, int64_t k,
                       int64_t n) {
    float *steps = STEPS(panels, k, n);
    share_steps(steps, b, n_stride, k_stride, n, k);
#pragma omp for collapse(2) schedule(static)
    for (int64_t i = 0; i < k; i += 64)
        for (int64_t j = 0; j < n; j += TILE_COLUMNS) {
            unit *out = panels + j * UNITS(k) + UNITS(i) * TILE_COLUMNS;
            const float *x = b + i * k_stride + j * n_stride;
            int64_t depth = MIN(64, k - i), columns = MIN(TILE_COLUMNS, n - j);
            if (n_stride == 1) {
                pack_across(out, TILE_COLUMNS, x, k_stride, depth, columns, steps + j);
                continue;
            }

            /* The operand is transposed: round its columns, then turn them. */
            unit rows[TILE_COLUMNS][UNITS(64)];
            if (columns < TILE_COLUMNS) memset(rows, 0, sizeof rows);
            for (int64_t c = 0; c < columns; c++)
                pack_along(rows[c], x + c * n_stride, depth, steps + j + c);
            for (int64_t u = 0; u < UNITS(depth); u++)
                for (int64_t c = 0; c < TILE_COLUMNS; c++) out[u * TILE_COLUMNS + c] = rows[c][u];
        }
}

/* c = start + a b for one tile, which stays in registers. No `start` means zero. */
INLINE void tile(const int32_t rows, int64_t depth, const unit *a, int64_t a_row, int64_t a_unit,
                 const unit *b, const float *a_steps, const float *b_steps, const float *start,
                 int64_t start_row, float *c, int64_t c_row) {
    /* Load the start. INT16 adds it at the end, since its sums are integers. */
    vector sums[TILE_ROWS][VECTORS];
#pragma GCC unroll 6
    for (int32_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int32_t v = 0; v < VECTORS; v++) {
            sums[r][v] = start && !INT16 ? (vector)((const stored *)(start + r * start_row))[v]
                                         : (vector){0};
            __builtin_prefetch(c + (r + TILE_ROWS) * c_row + v * LANES);
        }

    /* Multiply and add. */
    for (int64_t u = 0; u < depth; u++, a += a_unit, b += TILE_COLUMNS)
#pragma GCC unroll 6
        for (int32_t r = 0; r < rows; r++) {
            vector spread = SPREAD(a[r * a_row]);
#pragma GCC unroll 4
            for (int32_t v = 0; v < VECTORS; v++)
                sums[r][v] = MULTIPLY_ADD(sums[r][v], spread, ((const stored *)b)[v]);
        }

    /* Store. */
#pragma GCC unroll 6
    for (int32_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int32_t v = 0; v < VECTORS; v++) {
#if INT16
            sums[r][v] = _mm256_cvtepi32_ps((__m256i)sums[r][v]) *
                         (a_steps[r] * ((const stored *)b_steps)[v]);
            if (start) sums[r][v] += ((const stored *)(start + r * start_row))[v];
#endif
            ((stored *)(c + r * c_row))[v] = sums[r][v];
        }
}

static void any_tile(int64_t rows, int64_t columns, int64_t depth, const unit *a, int64_t a_row,
                     int64_t a_unit, const unit *b, const float *a_steps, const float *b_steps,
                     const float *start, int64_t start_row, float *c, int64_t c_row) {
    if (columns < TILE_COLUMNS) { /* The matrix's edge goes through a tile of full width. */
        float whole[TILE_ROWS][TILE_COLUMNS] = {0};
        for (int64_t r = 0; start && r < rows; r++)
            memcpy(whole[r], start + r * start_row, columns * 4);
        any_tile(rows, TILE_COLUMNS, depth, a, a_row, a_unit, b, a_steps, b_steps, *whole,
                 TILE_COLUMNS, *whole, TILE_COLUMNS);
        for (int64_t r = 0; r < rows; r++) memcpy(c + r * c_row, whole[r], columns * 4);
        return;
    }
    /* Each number of rows gets its own code, in which the loops over rows are unrolled. */
#define TILE(n) tile(n, depth, a, a_row, a_unit, b, a_steps, b_steps, start, start_row, c, c_row)
    if (rows == 1) TILE(1);
    if (rows == 2) TILE(2);
    if (rows == 3) TILE(3);
    if (rows == 4) TILE(4);
    if (rows == 5) TILE(5);
    if (rows == 6) TILE(6);
}

/* Room for each thread to pack a block of the left operand's rows. */
#define BLOCK_UNITS(k) (BLOCK_ROWS * (UNITS(k) + 16))
INLINE unit *take_blocks(Arena *arena, int64_t k, int64_t threads) {
    return TAKE(arena, unit, threads * BLOCK_UNITS(k));
}
INLINE unit *own_block(unit *blocks, int64_t k) {
    return blocks + omp_get_thread_num() * BLOCK_UNITS(k);
}

/* c = start + a b for at most BLOCK_ROWS rows of a, one of whose strides is 1.
   `steps` has room for those of a's rows, and already holds them if a is transposed. */
static void block_product(int64_t m, int64_t n, int64_t k, const float *a, int64_t m_stride,
                          int64_t k_stride, float *steps, unit *block, const unit *panels,
                          const float *start, int64_t start_row, float *c, int64_t c_row) {
    /* Pack a's rows. */
    int64_t units = UNITS(k), a_row = 1, a_unit = BLOCK_ROWS;
    if (k_stride == 1) {
        find_steps(steps, a, m_stride, 1, m, k);
        a_row = units + 16; /* The gap keeps rows out of each other's cache sets. */
        a_unit = 1;
        for (int64_t r = 0; r < m; r++)
            pack_along(block + r * a_row, a + r * m_stride, k, steps + r);
    } else {
        pack_across(block, BLOCK_ROWS, a, k_stride, k, m, steps);
    }

    /* For each panel, and each part of it that fits the cache, go through the tiles of rows. */
    for (int64_t j = 0; j < n; j += TILE_COLUMNS)
        for (int64_t u = 0; u < units; u += BLOCK_DEPTH)
            for (int64_t r = 0; r < m; r += TILE_ROWS) {
                float *out = c + r * c_row + j;
                const float *from = u ? out : start ? start + r * start_row + j : NULL;
                any_tile(MIN(TILE_ROWS, m - r), MIN(TILE_COLUMNS, n - j),
                         MIN(BLOCK_DEPTH, units - u), block + r * a_row + u * a_unit, a_row, a_unit,
                         panels + j * units + u * TILE_COLUMNS, steps + r, STEPS(panels, k, n) + j,
                         from, u ? c_row : start_row, out, c_row);
            }
}
