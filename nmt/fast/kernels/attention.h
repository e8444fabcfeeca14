/* One head of nmt/models/attention.py, for one query. The decoder and training share it. */
#pragma once
#include "arithmetic.h"

/* `length` keys and values of this width, which lie `stride` apart. */
typedef struct {
    const float *keys, *values;
    int64_t length, width, stride;
} Head;

/* out[t] = scale · x · rows[t]. Loops over whole vectors spare short rows the compiler's set-up. */
INLINE void dots(float *out, float scale, const float *x, const float *rows, Head head) {
    const int64_t whole = head.width / LANES * LANES;
    for (int64_t t = 0; t < head.length; t++, rows += head.stride) {
        floats sums = {0};
        for (int64_t j = 0; j < whole; j += LANES)
            sums += *(const stored_floats *)(x + j) * *(const stored_floats *)(rows + j);
        float sum = sum_of((const float *)&sums, LANES);
        for (int64_t j = whole; j < head.width; j++) sum += x[j] * rows[j];
        out[t] = scale * sum;
    }
}

/* out = Σ weights[t] rows[t], four vectors at a time. */
INLINE void weighted_sum(float *out, const float *weights, const float *rows, Head head) {
    int64_t j = 0;
    for (; j + 4 * LANES <= head.width; j += 4 * LANES) {
        floats sums[4] = {0};
        for (int64_t t = 0; t < head.length; t++)
            for (int32_t v = 0; v < 4; v++)
                sums[v] += weights[t] * ((const stored_floats *)(rows + t * head.stride + j))[v];
        memcpy(out + j, sums, sizeof sums);
    }
    if (j == head.width) return;
    memset(out + j, 0, (head.width - j) * sizeof(float));
    for (int64_t t = 0; t < head.length; t++)
        add_scaled(out + j, weights[t], rows + t * head.stride + j, head.width - j);
}

/* Weighs each source position by its key, then takes the mean of the values. */
static void attend_head(Head head, float scale, const float *query, float *weights,
                        float *context) {
    dots(weights, scale, query, head.keys, head);
    softmax(weights, head.length);
    weighted_sum(context, weights, head.values, head);
}
