/* The heavy parts of a training step, forward and backward. nmt/fast/functions.py calls them.

   Threads divide rows among them and never share a sum, so their number changes no result. */
#include "product.h"

/* Rows for each task: as few tasks as fit the blocks, and equally many for each thread. */
INLINE long rows_per_task(long rows, long threads) {
    long tasks = CEIL_DIV(CEIL_DIV(rows, BLOCK_ROWS), threads) * threads;
    return CEIL_DIV(rows, tasks);
}

/* c [m, n] = start + a [m, k] b [k, n]. `start` is absent, a bias (start_row 0) or a matrix. */
void product(long threads, long m, long n, long k, const float *a, long a_m, long a_k, const float *b,
             long b_k, long b_n, const float *start, long start_row, float *c, long c_row) {
    unit *panels = allocate_panels(k, n);
    float *steps = allocate(m * sizeof(float));
    long step = m > 8 * BLOCK_ROWS * threads ? BLOCK_ROWS : rows_per_task(m, threads);
#pragma omp parallel num_threads(threads)
    {
        pack_right(panels, b, b_k, b_n, k, n);
        if (a_k != 1) share_steps(steps, a, a_m, a_k, m, k);
        unit *block = allocate_block(k);
#pragma omp for schedule(dynamic) nowait
        for (long i = 0; i < m; i += step)
            block_product(MIN(step, m - i), n, k, a + i * a_m, a_m, a_k, steps + i, block, panels,
                          start ? start + i * start_row : NULL, start_row, c + i * c_row, c_row);
        free(block);
    }
    free(steps);
    free(panels);
}

/* c [count, m, n] = a b for each of `count` pairs. Each is one thread's, and stays in its cache. */
void products(long threads, long count, long m, long n, long k, const float *a, long a_next, long a_m, long a_k,
              const float *b, long b_next, long b_k, long b_n, float *c) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (long i = 0; i < count; i++)
        product(1, m, n, k, a + i * a_next, a_m, a_k, b + i * b_next, b_k, b_n, NULL, 0, c + i * m * n, n);
}

/* An LSTM layer over time. `gates` [batch, time, 4 size] comes in as the projected inputs and
   leaves as the gates' values, in torch's order: input, forget, candidate, output.
   `constant` [batch, 4 size] is added at every step. `before` receives each step's h(t-1). */
void lstm_forward(long threads, long batch, long time, long size, float *gates, const float *constant,
                  const float *weight, const float *h0, const float *c0, float *before, float *h, float *c) {
    unit *panels = allocate_panels(size, 4 * size);
    long step = rows_per_task(batch, threads), row = time * size;
#pragma omp parallel num_threads(threads)
    {
        pack_right(panels, weight, 1, size, size, 4 * size);
        unit *block = allocate_block(size);
        float steps[BLOCK_ROWS];
#pragma omp for schedule(static) nowait
        for (long first = 0; first < batch; first += step)
            for (long t = 0, rows = MIN(step, batch - first); t < time; t++) {
                long at = first * row + t * size;
                for (long r = 0; r < rows; r++)
                    memcpy(before + at + r * row, t ? h + at + r * row - size : h0 + (first + r) * size, size * 4);
                block_product(rows, 4 * size, size, before + at, row, 1, steps, block, panels, gates + 4 * at,
                              4 * row, gates + 4 * at, 4 * row);
                for (long r = first; r < first + rows; r++, at += row) {
                    float *g = gates + 4 * at;
                    const float *add = constant + r * 4 * size, *old = t ? c + at - size : c0 + r * size;
#pragma omp simd
                    for (long j = 0; j < size; j++) {
                        float input = sigmoid(g[j] + add[j]);
                        float forget = sigmoid(g[size + j] + add[size + j]);
                        float candidate = fast_tanh(g[2 * size + j] + add[2 * size + j]);
                        float output = sigmoid(g[3 * size + j] + add[3 * size + j]);
                        g[j] = input, g[size + j] = forget, g[2 * size + j] = candidate, g[3 * size + j] = output;
                        c[at + j] = forget * old[j] + input * candidate;
                        h[at + j] = output * fast_tanh(c[at + j]);
                    }
                }
            }
        free(block);
    }
    free(panels);
}

/* Backpropagation through time. `gates` is overwritten with the gradient of the projected inputs.
   d_constant, d_h0 and d_c0 come in as zeros. */
void lstm_backward(long threads, long batch, long time, long size, float *gates, const float *weight,
                   const float *c0, const float *c, const float *d_h, float *d_constant, float *d_h0, float *d_c0) {
    unit *panels = allocate_panels(4 * size, size);
    long step = rows_per_task(batch, threads), row = time * size;
#pragma omp parallel num_threads(threads)
    {
        pack_right(panels, weight, size, 1, 4 * size, size);
        unit *block = allocate_block(4 * size);
        float steps[BLOCK_ROWS];
#pragma omp for schedule(static) nowait
        for (long first = 0; first < batch; first += step)
            for (long t = time - 1, rows = MIN(step, batch - first); t >= 0; t--) {
                for (long r = first; r < first + rows; r++) {
                    long at = r * row + t * size;
                    float *g = gates + 4 * at, *later_c = d_c0 + r * size;
                    const float *old = t ? c + at - size : c0 + r * size, *later_h = d_h0 + r * size;
#pragma omp simd
                    for (long j = 0; j < size; j++) {
                        float input = g[j], forget = g[size + j], candidate = g[2 * size + j], output = g[3 * size + j];
                        float squashed = fast_tanh(c[at + j]), dh = d_h[at + j] + later_h[j];
                        float dc = later_c[j] + dh * output * (1 - squashed * squashed);
                        g[j] = dc * candidate * input * (1 - input);
                        g[size + j] = dc * old[j] * forget * (1 - forget);
                        g[2 * size + j] = dc * input * (1 - candidate * candidate);
                        g[3 * size + j] = dh * squashed * output * (1 - output);
                        later_c[j] = dc * forget;
                    }
                    add_scaled(d_constant + r * 4 * size, 1, g, 4 * size);
                }
                block_product(rows, size, 4 * size, gates + 4 * (first * row + t * size), 4 * row, 1, steps, block,
                              panels, NULL, 0, d_h0 + first * size, size);
            }
        free(block);
    }
    free(panels);
}

/* The smoothed cross-entropy of each row of `logits`, which become its gradient. With r_drop,
   rows come in pairs p, q that share a target, and r_drop / 2 · Σ (p - q) log(p / q) is added. */
void cross_entropy(long threads, long rows, long n, float *logits, const long *targets, double smoothing,
                   double r_drop, float *losses) {
    const long group = r_drop ? 2 : 1;
    const float uniform = smoothing / n, half = r_drop / 2;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (long first = 0; first < rows; first += group) {
        float *z = logits + first * n, *y = z + n, totals[2];
        long target = targets[first];
        for (long r = 0; r < group; r++) {
            float *x = z + r * n, sum = 0;
            totals[r] = log_sum_exp(x, n, largest(x, n));
#pragma omp simd reduction(+ : sum)
            for (long j = 0; j < n; j++) sum += x[j];
            losses[first + r] = totals[r] - (1 - smoothing) * x[target] - uniform * sum;
        }
        if (group == 1) {
#pragma omp simd
            for (long j = 0; j < n; j++) z[j] = exponential(z[j] - totals[0]) - uniform;
        } else {
            float p_mean = 0, q_mean = 0; /* of z - y, which is log(p / q) up to a constant */
#pragma omp simd reduction(+ : p_mean, q_mean)
            for (long j = 0; j < n; j++) {
                p_mean += exponential(z[j] - totals[0]) * (z[j] - y[j]);
                q_mean += exponential(y[j] - totals[1]) * (z[j] - y[j]);
            }
            losses[first] += half * (p_mean - q_mean);
#pragma omp simd
            for (long j = 0; j < n; j++) {
                float p = exponential(z[j] - totals[0]), q = exponential(y[j] - totals[1]), gap = z[j] - y[j];
                z[j] = p - uniform + half * (p * (gap - p_mean) + p - q);
                y[j] = q - uniform + half * (q * (q_mean - gap) + q - p);
            }
        }
        for (long r = 0; r < group; r++) z[r * n + target] -= 1 - smoothing;
    }
}

/* Attention for queries [batch, time, size] over keys and values [batch, source, size], of which
   each row has lengths[row]. `weights` is [batch, time, heads, source]; `context` comes as zeros. */
void attention_forward(long threads, long batch, long time, long source, long size, long heads,
                       const long *lengths, const float *queries, const float *keys, const float *values,
                       float *weights, float *context) {
    const long width = size / heads;
    const float scale = 1 / sqrtf(width);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (long b = 0; b < batch; b++)
        for (long i = b * time * heads; i < (b + 1) * time * heads; i++) {
            long memory = b * source * size + i % heads * width;
            float *w = weights + i * source;
            for (long s = 0; s < lengths[b]; s++) w[s] = scale * dot(queries + i * width, keys + memory + s * size, width);
            softmax(w, lengths[b]);
            for (long s = 0; s < lengths[b]; s++) add_scaled(context + i * width, w[s], values + memory + s * size, width);
        }
}

/* d_queries, d_keys and d_values come in as zeros. */
void attention_backward(long threads, long batch, long time, long source, long size, long heads,
                        const long *lengths, const float *queries, const float *keys, const float *values,
                        const float *weights, const float *d_context, float *d_queries, float *d_keys, float *d_values) {
    const long width = size / heads;
    const float scale = 1 / sqrtf(width);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (long b = 0; b < batch; b++)
        for (long i = b * time * heads; i < (b + 1) * time * heads; i++) {
            long memory = b * source * size + i % heads * width;
            const float *w = weights + i * source, *d = d_context + i * width;
            float d_weights[source];
            for (long s = 0; s < lengths[b]; s++) d_weights[s] = dot(d, values + memory + s * size, width);
            float mean = dot(w, d_weights, lengths[b]);
            for (long s = 0; s < lengths[b]; s++) {
                float d_score = scale * w[s] * (d_weights[s] - mean);
                add_scaled(d_values + memory + s * size, w[s], d, width);
                add_scaled(d_keys + memory + s * size, d_score, queries + i * width, width);
                add_scaled(d_queries + i * width, d_score, keys + memory + s * size, width);
            }
        }
}
