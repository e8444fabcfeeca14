/* Rounds lines of at most DEPTH floats to units. A line is a row of a product's left operand, or a
   column of its right one. Its units are written `width` apart, and its scale is returned.

   Lengths are taken of a span's two halves apart: values 0, 1, 4, 5 ... and values 2, 3, 6, 7 ...
   Those are the ones that meet in a 16-bit sum. */
#pragma once
#include "arithmetic.h"

/* Lines are read in steps of this many values, so a shorter one is padded with zeros. */
enum { GRAIN = 64 };
static const float LEAST_SQUARE = 1e-30f;

#if BITS == 8
typedef uint8_t value;
#elif BITS == 16
typedef uint16_t value;
#else
typedef uint32_t value;
#endif

/* From a line's largest square, and its largest sum of squares. */
INLINE float scale_for(Range range, float square, float squares) {
    const float for_largest = square * (1 / (range.largest * range.largest));
    const float for_longest = range.longest ? squares * (1 / (range.longest * range.longest)) : 0;
    return sqrtf(MAX(for_largest, for_longest) + LEAST_SQUARE);
}

/* The values are in the low BITS bits of the result. */
INLINE units rounded(Range range, floats x, floats factors) {
    if (range.largest) return (units)(x * factors + (ROUNDER + range.zero));
    return BITS == 16 ? ((units)x + 0x8000) >> 16 : (units)x;
}

/* One line, whose values lie side by side. */
INLINE float round_along(Range range, unit *out, int64_t width, const float *x, int64_t k) {
    float padded[DEPTH];
    const int64_t length = CEIL_DIV(k, GRAIN) * GRAIN;
    if (k < length) {
        memset(padded + k, 0, (length - k) * sizeof(float));
        x = memcpy(padded, x, k * sizeof(float));
    }

    /* Measure it. */
    floats top = {0};
    float squares = 0;
    for (int64_t first = 0; range.largest && first < length; first += SPAN) {
        floats sums = {0}, own_top = {0};
        for (int64_t i = first; i < MIN(first + SPAN, length); i += 2 * LANES) {
            const floats a = load(x + i), b = load(x + i + LANES);
            sums += a * a + b * b;
            own_top = larger(own_top, larger(a * a, b * b));
        }
        const four_floats four = folded(sums);
        squares = MAX(squares, MAX(four[0] + four[1], four[2] + four[3]));
        top = larger(top, own_top);
    }
    const float scale = range.largest ? scale_for(range, largest_lane(top), squares) : 1;

    /* Round it, narrow it, and write it out. */
    uint32_t wide[DEPTH];
    value values[DEPTH];
    for (int64_t i = 0; i < length; i += LANES)
        *(stored_units *)(wide + i) = rounded(range, load(x + i), 1 / scale + (floats){0});
    for (int64_t i = 0; i < length; i++) values[i] = (value)wide[i];
#pragma GCC unroll 8
    for (int64_t u = 0; u < CEIL_DIV(k, PER_UNIT); u++)
        memcpy(out + u * width, values + u * PER_UNIT, sizeof(unit));
    return scale;
}

/* LANES lines, one in each lane of x. Their length k is a multiple of four. */
INLINE floats round_across(Range range, unit *out, int64_t width, const floats *x, int64_t k) {
    /* Measure them. */
    floats top = {0}, squares = {0}, scales = 1 + (floats){0};
    for (int64_t first = 0; range.largest && first < k; first += SPAN) {
        floats low = {0}, high = {0};
        for (int64_t i = first; i < MIN(first + SPAN, k); i += 4) {
            const floats a = x[i] * x[i], b = x[i + 1] * x[i + 1];
            const floats c = x[i + 2] * x[i + 2], d = x[i + 3] * x[i + 3];
            low += a + b;
            high += c + d;
            top = larger(top, larger(larger(a, b), larger(c, d)));
        }
        squares = larger(squares, larger(low, high));
    }
    for (int32_t lane = 0; range.largest && lane < LANES; lane++)
        scales[lane] = scale_for(range, top[lane], squares[lane]);

    /* Round them, and join neighbours into units. */
    const floats factors = 1 / scales;
    for (int64_t u = 0; u < k / PER_UNIT; u++) {
        units joined = {0};
        for (int32_t i = 0; i < PER_UNIT; i++)
            joined |= (rounded(range, x[u * PER_UNIT + i], factors) & (value)-1) << (i * BITS);
        *(stored_units *)(out + u * width) = joined;
    }
    return scales;
}

/* Up to MOST_LINES lines that lie side by side, as LANES lines for each of `strips`. The rows of a
   large matrix evict each other from the caches, so each is read only once, here. */
enum { MOST_LINES = 64 };
typedef floats Strips[MOST_LINES / LANES][DEPTH + 16 / LANES];

INLINE int64_t copy_strips(Strips strips, const float *x, int64_t stride, int64_t lines,
                           int64_t k) {
    const int64_t length = CEIL_DIV(k, 4) * 4, whole = lines / LANES;
    for (int64_t i = 0; i < k; i++, x += stride) {
        fetch(x + 8 * stride, lines);
        for (int64_t s = 0; s < whole; s++) strips[s][i] = ((const stored_floats *)x)[s];
        if (lines % LANES) {
            strips[whole][i] = (floats){0};
            memcpy(&strips[whole][i], x + whole * LANES, lines % LANES * sizeof(float));
        }
    }
    for (int64_t s = 0; s < CEIL_DIV(lines, LANES); s++)
        for (int64_t i = k; i < length; i++) strips[s][i] = (floats){0};
    return length;
}
