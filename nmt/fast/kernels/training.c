/* The heavy parts of a training step, forward and backward. kernels.h says what each takes, and
   nmt/fast/functions.py calls them.

   Threads divide rows among them and never share a sum, so their number changes no result. */
#include "kernels.h"
#include "product.h"

/* Rows for each task: as few tasks as fit the blocks, and equally many for each thread. */
INLINE int64_t rows_per_task(int64_t rows, int64_t threads) {
    const int64_t tasks = CEIL_DIV(CEIL_DIV(rows, BLOCK_ROWS), threads) * threads;
    return CEIL_DIV(rows, tasks);
}

INLINE int32_t finish(Arena *arena) { return release(arena) ? DONE : OUT_OF_MEMORY; }

/* ---- Matrix products ---- */

int32_t product(int64_t threads, int64_t m, int64_t n, int64_t k, const float *a, int64_t a_m,
                int64_t a_k, const float *b, int64_t b_k, int64_t b_n, const float *start,
                int64_t start_row, float *c, int64_t c_row) {
    Arena arena = {0};
    unit *panels = take_panels(&arena, k, n);
    unit *blocks = take_blocks(&arena, k, threads);
    float *steps = TAKE(&arena, float, m);
    if (arena.failed) return finish(&arena);
    const int64_t step = m > 8 * BLOCK_ROWS * threads ? BLOCK_ROWS : rows_per_task(m, threads);
#pragma omp parallel num_threads(threads)
    {
        /* All threads pack b together. Then each takes blocks of a's rows. */
        pack_right(panels, b, b_k, b_n, k, n);
        if (a_k != 1) share_steps(steps, a, a_m, a_k, m, k);
        unit *block = own_block(blocks, k);
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < m; i += step)
            block_product(MIN(step, m - i), n, k, a + i * a_m, a_m, a_k, steps + i, block, panels,
                          start ? start + i * start_row : NULL, start_row, c + i * c_row, c_row);
    }
    return finish(&arena);
}

/* Each pair is one thread's, and stays in its cache. */
int32_t products(int64_t threads, int64_t count, int64_t m, int64_t n, int64_t k, const float *a,
                 int64_t a_next, int64_t a_m, int64_t a_k, const float *b, int64_t b_next,
                 int64_t b_k, int64_t b_n, float *c) {
    int32_t status = DONE;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(| : status)
    for (int64_t i = 0; i < count; i++)
        status |= product(1, m, n, k, a + i * a_next, a_m, a_k, b + i * b_next, b_k, b_n, NULL, 0,
                          c + i * m * n, n);
    return status;
}

/* ---- The LSTM of nmt/models/cells.py ---- */

/* One row's step. `g` comes in as U x + W h, and leaves as the gates' values. */
INLINE void lstm_step(int64_t size, float *g, const float *constant, const float *old_c, float *h,
                      float *c) {
#pragma omp simd
    for (int64_t j = 0; j < size; j++) {
        const float input = sigmoid(g[j] + constant[j]);
        const float forget = sigmoid(g[size + j] + constant[size + j]);
        const float candidate = fast_tanh(g[2 * size + j] + constant[2 * size + j]);
        const float output = sigmoid(g[3 * size + j] + constant[3 * size + j]);
        g[j] = input;
        g[size + j] = forget;
        g[2 * size + j] = candidate;
        g[3 * size + j] = output;
        c[j] = forget * old_c[j] + input * candidate;
        h[j] = output * fast_tanh(c[j]);
    }
}

/* The same step backwards. `g` comes in as the gates' values, and leaves as the gradient of their
   inputs. `later_h` and `later_c` come from step t + 1, and `later_c` is made ready for t - 1. */
INLINE void lstm_step_back(int64_t size, float *g, const float *old_c, const float *c,
                           const float *d_h, const float *later_h, float *later_c) {
#pragma omp simd
    for (int64_t j = 0; j < size; j++) {
        const float input = g[j], forget = g[size + j];
        const float candidate = g[2 * size + j], output = g[3 * size + j];
        const float squashed = fast_tanh(c[j]);
        const float dh = d_h[j] + later_h[j];
        const float dc = later_c[j] + dh * output * (1 - squashed * squashed);
        g[j] = dc * candidate * input * (1 - input);
        g[size + j] = dc * old_c[j] * forget * (1 - forget);
        g[2 * size + j] = dc * input * (1 - candidate * candidate);
        g[3 * size + j] = dh * squashed * output * (1 - output);
        later_c[j] = dc * forget;
    }
}

/* Sentences are independent, so each thread takes its own rows through all of time. */
int32_t lstm_forward(int64_t threads, int64_t batch, int64_t time, int64_t size, float *gates,
                     const float *constant, const float *weight, const float *h0, const float *c0,
                     float *before, float *h, float *c) {
    Arena arena = {0};
    unit *panels = take_panels(&arena, size, 4 * size);
    unit *blocks = take_blocks(&arena, size, threads);
    if (arena.failed) return finish(&arena);
    const int64_t step = rows_per_task(batch, threads), row = time * size;
#pragma omp parallel num_threads(threads)
    {
        pack_right(panels, weight, 1, size, size, 4 * size);
        unit *block = own_block(blocks, size);
        float steps[BLOCK_ROWS];
#pragma omp for schedule(static) nowait
        for (int64_t first = 0; first < batch; first += step) {
            const int64_t rows = MIN(step, batch - first);
            for (int64_t t = 0; t < time; t++) {
                /* Fetch h(t-1). */
                for (int64_t r = first; r < first + rows; r++) {
                    const int64_t at = r * row + t * size;
                    memcpy(before + at, t ? h + at - size : h0 + r * size, size * sizeof(float));
                }

                /* Add W h(t-1) to the gates. */
                const int64_t top = first * row + t * size;
                block_product(rows, 4 * size, size, before + top, row, 1, steps, block, panels,
                              gates + 4 * top, 4 * row, gates + 4 * top, 4 * row);

                /* Open the gates, and update c and h. */
                for (int64_t r = first; r < first + rows; r++) {
                    const int64_t at = r * row + t * size;
                    const float *old_c = t ? c + at - size : c0 + r * size;
                    lstm_step(size, gates + 4 * at, constant + r * 4 * size, old_c, h + at, c + at);
                }
            }
        }
    }
    return finish(&arena);
}

/* d_h0 and d_c0 carry the gradient from each step to the one before, and so end as the start's. */
int32_t lstm_backward(int64_t threads, int64_t batch, int64_t time, int64_t size, float *gates,
                      const float *weight, const float *c0, const float *c, const float *d_h,
                      float *d_constant, float *d_h0, float *d_c0) {
    Arena arena = {0};
    unit *panels = take_panels(&arena, 4 * size, size);
    unit *blocks = take_blocks(&arena, 4 * size, threads);
    if (arena.failed) return finish(&arena);
    const int64_t step = rows_per_task(batch, threads), row = time * size;
#pragma omp parallel num_threads(threads)
    {
        pack_right(panels, weight, size, 1, 4 * size, size);
        unit *block = own_block(blocks, 4 * size);
        float steps[BLOCK_ROWS];
#pragma omp for schedule(static) nowait
        for (int64_t first = 0; first < batch; first += step) {
            const int64_t rows = MIN(step, batch - first);
            for (int64_t t = time - 1; t >= 0; t--) {
                /* Back through the gates. */
                for (int64_t r = first; r < first + rows; r++) {
                    const int64_t at = r * row + t * size;
                    const float *old_c = t ? c + at - size : c0 + r * size;
                    lstm_step_back(size, gates + 4 * at, old_c, c + at, d_h + at, d_h0 + r * size,
                                   d_c0 + r * size);
                    add_scaled(d_constant + r * 4 * size, 1, gates + 4 * at, 4 * size);
                }

                /* Back through W, to h(t-1). */
                block_product(rows, size, 4 * size, gates + 4 * (first * row + t * size), 4 * row,
                              1, steps, block, panels, NULL, 0, d_h0 + first * size, size);
            }
        }
    }
    return finish(&arena);
}

/* ---- The loss ---- */

/* Turns two passes' logits z and y into their gradients, all but the target's own term, and gives
   the R-Drop term of the loss. `totals` are their log-sum-exps. */
INLINE float r_drop_gradient(int64_t n, float *z, float *y, const float *totals, float uniform,
                             float half) {
    float p_mean = 0, q_mean = 0; /* of z - y, which is log(p / q) up to a constant */
#pragma omp simd reduction(+ : p_mean, q_mean)
    for (int64_t j = 0; j < n; j++) {
        p_mean += exponential(z[j] - totals[0]) * (z[j] - y[j]);
        q_mean += exponential(y[j] - totals[1]) * (z[j] - y[j]);
    }
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float p = exponential(z[j] - totals[0]), q = exponential(y[j] - totals[1]);
        const float gap = z[j] - y[j];
        z[j] = p - uniform + half * (p * (gap - p_mean) + p - q);
        y[j] = q - uniform + half * (q * (q_mean - gap) + q - p);
    }
    return half * (p_mean - q_mean);
}

void cross_entropy(int64_t threads, int64_t rows, int64_t n, float *logits, const int64_t *targets,
                   double smoothing, double r_drop, float *losses) {
    const int64_t group = r_drop ? 2 : 1;
    const float uniform = smoothing / n;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t first = 0; first < rows; first += group) {
        const int64_t target = targets[first];
        float *z = logits + first * n, totals[2];

        /* The loss is -Σ q log p, where q is the smoothed target. */
        for (int64_t r = 0; r < group; r++) {
            const float *x = z + r * n;
            float sum = 0;
            totals[r] = log_sum_exp(x, n, largest(x, n));
#pragma omp simd reduction(+ : sum)
            for (int64_t j = 0; j < n; j++) sum += x[j];
            losses[first + r] = totals[r] - (1 - smoothing) * x[target] - uniform * sum;
        }

        /* Its gradient is p - q. */
        if (group == 1) {
#pragma omp simd
            for (int64_t j = 0; j < n; j++) z[j] = exponential(z[j] - totals[0]) - uniform;
        } else {
            losses[first] += r_drop_gradient(n, z, z + n, totals, uniform, r_drop / 2);
        }
        for (int64_t r = 0; r < group; r++) z[r * n + target] -= 1 - smoothing;
    }
}

/* ---- Attention. Each i is one head at one step of one sentence. ---- */

void attention_forward(int64_t threads, int64_t batch, int64_t time, int64_t source, int64_t size,
                       int64_t heads, const int64_t *lengths, const float *queries,
                       const float *keys, const float *values, float *weights, float *context) {
    const int64_t width = size / heads;
    const float scale = 1 / sqrtf(width);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t b = 0; b < batch; b++)
        for (int64_t i = b * time * heads; i < (b + 1) * time * heads; i++) {
            const int64_t memory = b * source * size + i % heads * width;
            float *w = weights + i * source;

            /* Weigh each source position by its key, then take the mean of the values. */
            for (int64_t s = 0; s < lengths[b]; s++)
                w[s] = scale * dot(queries + i * width, keys + memory + s * size, width);
            softmax(w, lengths[b]);
            for (int64_t s = 0; s < lengths[b]; s++)
                add_scaled(context + i * width, w[s], values + memory + s * size, width);
        }
}

void attention_backward(int64_t threads, int64_t batch, int64_t time, int64_t source, int64_t size,
                        int64_t heads, const int64_t *lengths, const float *queries,
                        const float *keys, const float *values, const float *weights,
                        const float *d_context, float *d_queries, float *d_keys, float *d_values) {
    const int64_t width = size / heads;
    const float scale = 1 / sqrtf(width);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t b = 0; b < batch; b++)
        for (int64_t i = b * time * heads; i < (b + 1) * time * heads; i++) {
            const int64_t memory = b * source * size + i % heads * width;
            const float *w = weights + i * source, *d = d_context + i * width;

            /* Back through the mean, to the weights. */
            float d_weights[source];
            for (int64_t s = 0; s < lengths[b]; s++)
                d_weights[s] = dot(d, values + memory + s * size, width);

            /* Back through the softmax, to the keys and the query. */
            const float mean = dot(w, d_weights, lengths[b]);
            for (int64_t s = 0; s < lengths[b]; s++) {
                const float d_score = scale * w[s] * (d_weights[s] - mean);
                add_scaled(d_values + memory + s * size, w[s], d, width);
                add_scaled(d_keys + memory + s * size, d_score, queries + i * width, width);
                add_scaled(d_queries + i * width, d_score, keys + memory + s * size, width);
            }
        }
}
