/* A recurrent layer over all of time, forward and backward. Its cells are those of
   nmt/models/cells.py. Sentences are independent, so a task takes its rows through every step.

   A GRU or a plain RNN has no cell state, so its `c` is a copy of h. */
#pragma once
#include "shared_product.h"

/* ---- One row's step. `g` comes in as the gates' inputs, and leaves as their values. ---- */

INLINE void lstm_step(int64_t n, float *g, const float *constant, const float *old_c, float *h,
                      float *c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float input = sigmoid(g[j] + constant[j]);
        const float forget = sigmoid(g[n + j] + constant[n + j]);
        const float candidate = fast_tanh(g[2 * n + j] + constant[2 * n + j]);
        const float output = sigmoid(g[3 * n + j] + constant[3 * n + j]);
        g[j] = input;
        g[n + j] = forget;
        g[2 * n + j] = candidate;
        g[3 * n + j] = output;
        c[j] = forget * old_c[j] + input * candidate;
        h[j] = output * fast_tanh(c[j]);
    }
}

INLINE void gru_step(int64_t n, float *g, const float *constant, const float *from_h,
                     const float *old_c, float *h, float *c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float reset = sigmoid(g[j] + constant[j] + from_h[j]);
        const float update = sigmoid(g[n + j] + constant[n + j] + from_h[n + j]);
        const float candidate =
            fast_tanh(g[2 * n + j] + constant[2 * n + j] + reset * from_h[2 * n + j]);
        g[j] = reset;
        g[n + j] = update;
        g[2 * n + j] = candidate;
        h[j] = c[j] = candidate + update * (old_c[j] - candidate);
    }
}

INLINE void rnn_step(int64_t n, float *g, const float *constant, float *h, float *c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) h[j] = c[j] = g[j] = fast_tanh(g[j] + constant[j]);
}

/* ---- The same steps backwards. `g` comes in as the gates' values, and leaves as the gradient of
   their inputs. `later_h` and `later_c` come from step t + 1, and `later_c` is made ready for
   step t - 1. ---- */

INLINE void lstm_step_back(int64_t n, float *g, const float *old_c, const float *c,
                           const float *d_h, const float *later_h, float *later_c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float input = g[j], forget = g[n + j];
        const float candidate = g[2 * n + j], output = g[3 * n + j];
        const float squashed = fast_tanh(c[j]);
        const float dh = d_h[j] + later_h[j];
        const float dc = later_c[j] + dh * output * (1 - squashed * squashed);
        g[j] = dc * candidate * input * (1 - input);
        g[n + j] = dc * old_c[j] * forget * (1 - forget);
        g[2 * n + j] = dc * input * (1 - candidate * candidate);
        g[3 * n + j] = dh * squashed * output * (1 - output);
        later_c[j] = dc * forget;
    }
}

INLINE void gru_step_back(int64_t n, float *g, float *from_h, const float *old_c, const float *d_h,
                          const float *later_h, float *later_c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float reset = g[j], update = g[n + j], candidate = g[2 * n + j];
        const float dh = d_h[j] + later_h[j] + later_c[j];
        const float d_candidate = dh * (1 - update) * (1 - candidate * candidate);
        g[j] = from_h[j] = d_candidate * from_h[2 * n + j] * reset * (1 - reset);
        g[n + j] = from_h[n + j] = dh * (old_c[j] - candidate) * update * (1 - update);
        g[2 * n + j] = d_candidate;
        from_h[2 * n + j] = d_candidate * reset;
        later_c[j] = dh * update;
    }
}

INLINE void rnn_step_back(int64_t n, float *g, const float *d_h, const float *later_h) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) g[j] = (d_h[j] + later_h[j]) * (1 - g[j] * g[j]);
}

/* ---- Over time ---- */

typedef struct {
    const Recurrence *layer;
    const unit *weight;
    int64_t step;
} Unrolling;

static void forward_task(const void *job, int64_t index) {
    const Unrolling *u = job;
    const Recurrence *l = u->layer;
    const int64_t n = l->size, wide = l->cell * n, time = l->time;
    const int64_t first = index * u->step, last = MIN(first + u->step, l->batch);
    for (int64_t t = 0; t < time; t++) {
        /* Fetch h(t-1). */
        for (int64_t r = first; r < last; r++) {
            const int64_t at = (r * time + t) * n;
            memcpy(l->before + at, t ? l->h + at - n : l->h0 + r * n, n * sizeof(float));
        }

        /* Multiply it by W. */
        const int64_t top = first * time + t;
        Result out = {l->from_h + top * wide, time * wide, l->gates + top * wide, time * wide};
        if (l->cell == GRU) out = (Result){out.c, out.c_row, l->hidden_bias, 0};
        multiply_packed(last - first, wide, n, (Operand){l->before + top * n, time * n, 1},
                        u->weight, out);

        /* Open the gates, and update the state. */
        for (int64_t r = first; r < last; r++) {
            const int64_t at = r * time + t;
            float *g = l->gates + at * wide, *h = l->h + at * n, *c = l->c + at * n;
            const float *constant = l->constant + r * l->constant_row;
            const float *old_c = t ? c - n : l->c0 + r * n;
            if (l->cell == LSTM) lstm_step(n, g, constant, old_c, h, c);
            if (l->cell == GRU) gru_step(n, g, constant, l->from_h + at * wide, old_c, h, c);
            if (l->cell == RNN) rnn_step(n, g, constant, h, c);
        }
    }
}

/* d_h0 and d_c0 carry the gradient from each step to the one before, and so end as the start's. */
static void backward_task(const void *job, int64_t index) {
    const Unrolling *u = job;
    const Recurrence *l = u->layer;
    const int64_t n = l->size, wide = l->cell * n, time = l->time;
    const int64_t first = index * u->step, last = MIN(first + u->step, l->batch);
    for (int64_t t = time - 1; t >= 0; t--) {
        /* Back through the gates. */
        for (int64_t r = first; r < last; r++) {
            const int64_t at = r * time + t;
            float *g = l->gates + at * wide, *later_h = l->d_h0 + r * n, *later_c = l->d_c0 + r * n;
            const float *c = l->c + at * n, *d_h = l->d_h + at * n;
            const float *old_c = t ? c - n : l->c0 + r * n;
            if (l->cell == LSTM) lstm_step_back(n, g, old_c, c, d_h, later_h, later_c);
            if (l->cell == GRU)
                gru_step_back(n, g, l->from_h + at * wide, old_c, d_h, later_h, later_c);
            if (l->cell == RNN) rnn_step_back(n, g, d_h, later_h);
            add_scaled(l->d_constant + r * wide, 1, g, wide);
        }

        /* Back through W, to h(t-1). */
        const Operand gradient = {l->from_h + (first * time + t) * wide, time * wide, 1};
        multiply_packed(last - first, n, wide, gradient, u->weight,
                        (Result){l->d_h0 + first * n, n, NULL, 0});
    }
}

static int32_t unroll(const Threads *threads, const Recurrence *l, Task task, Operand weight,
                      int64_t k, int64_t n) {
    Arena arena = {0};
    const Unrolling job = {l, packed(threads, &arena, weight, k, n),
                           rows_per_task(l->batch, threads)};
    if (job.weight) run_tasks(threads, CEIL_DIV(l->batch, job.step), task, &job);
    return finish(&arena);
}

int32_t recur_forward(const Threads *threads, const Recurrence *l) {
    const Operand transposed = {l->weight, l->size, 1};
    return unroll(threads, l, forward_task, transposed, l->size, l->cell * l->size);
}

int32_t recur_backward(const Threads *threads, const Recurrence *l) {
    const Operand weight = {l->weight, 1, l->size};
    return unroll(threads, l, backward_task, weight, l->cell * l->size, l->size);
}
