/* One head of nmt/models/attention.py, for one query. */
#pragma once
#include "maths.h"

/* `count` rows of this width, which lie `stride` apart. */
typedef struct {
    const float *values;
    int64_t count, width, stride;
} Rows;

/* `vectors` vectors of Σ weights[t] rows[t], from column j on. */
INLINE void weighted_vectors(const int32_t vectors, float *out, const float *weights, Rows rows,
                             int64_t j) {
    /* Four rows are summed apart, so that no addition waits for the one before. */
    floats sums[4][2] = {0};
    const float *row = rows.values + j;
    int64_t t = 0;
    for (; t + 4 <= rows.count; t += 4)
        for (int32_t i = 0; i < 4; i++, row += rows.stride)
            for (int32_t v = 0; v < vectors; v++)
                sums[i][v] += weights[t + i] * load(row + v * LANES);
    for (; t < rows.count; t++, row += rows.stride)
        for (int32_t v = 0; v < vectors; v++) sums[0][v] += weights[t] * load(row + v * LANES);
    for (int32_t v = 0; v < vectors; v++)
        ((stored_floats *)(out + j))[v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
}

/* out = Σ weights[t] rows[t] */
INLINE void weighted_sum(float *out, const float *weights, Rows rows) {
    int64_t j = 0;
    for (; j + 2 * LANES <= rows.width; j += 2 * LANES) weighted_vectors(2, out, weights, rows, j);
    for (; j + LANES <= rows.width; j += LANES) weighted_vectors(1, out, weights, rows, j);
    for (; j < rows.width; j++) {
        out[j] = 0;
        for (int64_t t = 0; t < rows.count; t++)
            out[j] += weights[t] * rows.values[t * rows.stride + j];
    }
}

/* Turns rows into columns, times `scale`, and pads them with zeros to whole vectors. A weighted sum
   of the result gives a vector's products with all the rows. `out` is [width][whole vectors]. */
INLINE Rows turned(float *out, Rows rows, float scale) {
    const int64_t padded = whole_vectors(rows.count);
    memset(out, 0, rows.width * padded * sizeof(float));
    for (int64_t t = 0; t < rows.count; t++)
        for (int64_t j = 0; j < rows.width; j++)
            out[j * padded + t] = scale * rows.values[t * rows.stride + j];
    return (Rows){out, rows.width, padded, padded};
}

/* Weighs each source position by its key, then takes the mean of the values. The keys are turned,
   and divided by the root of their width. `weights` has room for whole vectors. */
INLINE void attend_head(Rows keys, Rows values, const float *query, float *weights,
                        float *context) {
    weighted_sum(weights, query, keys);
    softmax(weights, values.count);
    weighted_sum(context, weights, values);
}
