/* The heads of nmt/models/attention.py, for decoding.

   Every step reads all of a source's keys and values again, and those of a batch don't fit the
   cache. So they are kept as bfloat16, in the order in which they are read. */
#pragma once
#include "arithmetic.h"

/* A unit holds a column's values for so many rows. A build that rounds nothing has floats. */
enum { STACKED = BITS == 32 ? 1 : 2 };

/* `count` rows, whose `width` is whole vectors. */
typedef struct {
    unit *units;
    int64_t count, width;
} Stack;

/* What this value of row t adds to its unit. */
INLINE unit stacked(float x, int64_t t) {
    unit bits;
    memcpy(&bits, &x, sizeof bits);
    return STACKED == 1 ? bits : (bits + 0x8000) >> 16 << t % 2 * 16;
}

/* A vector of row t, where `first` is its column in row 0. */
INLINE floats unstacked(const unit *first, int64_t width, int64_t t) {
    const units both = *(const stored_units *)(first + t / STACKED * width);
    return (floats)(STACKED == 1 ? both : t % 2 ? both & 0xffff0000 : both << 16);
}

/* `vectors` vectors of Σ weights[t] rows[t], from column j on. */
INLINE void sum_vectors(const int32_t vectors, float *out, const float *weights, Stack rows,
                        int64_t j) {
    /* Four rows are summed apart, so that no addition waits for the one before. */
    floats sums[4][2] = {0};
    const unit *first = rows.units + j;
    int64_t left = rows.count;
    for (; left >= 4; left -= 4, weights += 4, first += 4 / STACKED * rows.width)
        for (int32_t t = 0; t < 4; t++)
            for (int32_t v = 0; v < vectors; v++)
                sums[t][v] += weights[t] * unstacked(first + v * LANES, rows.width, t);
    for (int64_t t = 0; t < left; t++)
        for (int32_t v = 0; v < vectors; v++)
            sums[0][v] += weights[t] * unstacked(first + v * LANES, rows.width, t);
    for (int32_t v = 0; v < vectors; v++)
        ((stored_floats *)(out + j))[v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
}

/* out = Σ weights[t] rows[t], in whole vectors. */
INLINE void sum_rows(float *out, const float *weights, Stack rows) {
    int64_t j = 0;
    for (; j + 2 * LANES <= rows.width; j += 2 * LANES) sum_vectors(2, out, weights, rows, j);
    if (j < rows.width) sum_vectors(1, out, weights, rows, j);
}

/* A source's `count` heads of this `width`, one after another. */
typedef struct {
    unit *units;
    int64_t count, width, length;
} Heads;

/* A position's key is a column, so a sum of the rows gives a query's products with all keys. Its
   value is a row. */
typedef struct {
    Stack keys, values;
} Head;

INLINE int64_t stack_size(int64_t rows, int64_t columns) {
    return CEIL_DIV(rows, STACKED) * whole_vectors(columns);
}

INLINE int64_t head_size(Heads h) {
    return stack_size(h.width, h.length) + stack_size(h.length, h.width);
}

INLINE Head head_of(Heads h, int64_t index) {
    unit *keys = h.units + index * head_size(h), *values = keys + stack_size(h.width, h.length);
    return (Head){{keys, h.width, whole_vectors(h.length)},
                  {values, h.length, whole_vectors(h.width)}};
}

/* Stores position t in heads that began as zeros. Keys are divided by the root of their width. */
static void store_position(Heads h, int64_t t, const float *key, const float *value) {
    const float scale = 1 / sqrtf(h.width);
    for (int64_t i = 0; i < h.count; i++, key += h.width, value += h.width) {
        const Head head = head_of(h, i);
        unit *column = head.keys.units + t;
        unit *row = head.values.units + t / STACKED * head.values.width;
        for (int64_t j = 0; j < h.width; j += STACKED, column += head.keys.width) {
            const bool has_next = STACKED > 1 && j + 1 < h.width;
            *column = stacked(scale * key[j], 0) | stacked(has_next ? scale * key[j + 1] : 0, 1);
        }
#pragma omp simd
        for (int64_t j = 0; j < h.width; j++) row[j] |= stacked(value[j], t);
    }
}
