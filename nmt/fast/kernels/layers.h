/* The parts of nmt/models that the encoder and the decoder share, going forward only. */
#pragma once
#include "arena.h"
#include "kernels.h"
#include "product.h"

INLINE void copy(float *out, const float *x, int64_t n) { memcpy(out, x, n * sizeof(float)); }

/* out = start + x [rows, inputs] Wᵀ. */
INLINE void multiply(const Matrix *m, int64_t rows, const float *x, Result out) {
    multiply_packed(rows, m->outputs, m->inputs, (Operand){x, m->inputs, 1}, m->panels, out);
}

/* y = x Wᵀ + bias, where there may be no bias. */
INLINE void project(const Matrix *m, const float *bias, int64_t rows, const float *x, float *y) {
    multiply(m, rows, x, (Result){y, m->outputs, bias, 0});
}

INLINE void linear(const Linear *layer, int64_t rows, const float *x, float *y) {
    project(&layer->weight, layer->bias, rows, x, y);
}

/* y += x Wᵀ. */
INLINE void add_product(const Matrix *m, int64_t rows, const float *x, float *y) {
    multiply(m, rows, x, (Result){y, m->outputs, y, m->outputs});
}

INLINE void embed(const Network *m, int64_t token, float *out) {
    const float scale = sqrtf(m->size), *vector = m->embedding + token * m->size;
#pragma omp simd
    for (int64_t j = 0; j < m->size; j++) out[j] = scale * vector[j];
}

INLINE float logit_of(const Network *m, const float *readout, int64_t token) {
    return dot(readout, m->embedding + token * m->size, m->size) + m->output_bias[token];
}

static void layer_norm(const Norm *norm, float *x, int64_t rows, int64_t n) {
    for (int64_t r = 0; r < rows; r++, x += n) {
        standardize(x, n);
#pragma omp simd
        for (int64_t j = 0; j < n; j++) x[j] = x[j] * norm->gain[j] + norm->bias[j];
    }
}

/* ---- The cells of nmt/models/cells.py. a is U x + b_x, and b is W h + b_h. ---- */

typedef struct {
    float *h, *c;
} State;

INLINE State state_row(State s, int64_t row, int64_t n) {
    return (State){s.h + row * n, s.c + row * n};
}

INLINE void lstm_step(int64_t n, const float *a, const float *b, State old, State new) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float input = sigmoid(a[j] + b[j]);
        const float forget = sigmoid(a[n + j] + b[n + j]);
        const float candidate = fast_tanh(a[2 * n + j] + b[2 * n + j]);
        new.c[j] = forget *old.c[j] + input *candidate;
    }
#pragma omp simd
    for (int64_t j = 0; j < n; j++)
        new.h[j] = sigmoid(a[3 * n + j] + b[3 * n + j]) * fast_tanh(new.c[j]);
}

INLINE void gru_step(int64_t n, const float *a, const float *b, State old, State new) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float reset = sigmoid(a[j] + b[j]);
        const float update = sigmoid(a[n + j] + b[n + j]);
        const float candidate = fast_tanh(a[2 * n + j] + reset * b[2 * n + j]);
        new.h[j] = candidate + update *(old.h[j] - candidate);
    }
}

INLINE void rnn_step(int64_t n, const float *a, const float *b, State new) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) new.h[j] = fast_tanh(a[j] + b[j]);
}

/* One row's step. `old` may be `new` itself. */
static void cell_step(int64_t cell, int64_t n, const float *a, const float *b, State old,
                      State new) {
    if (cell == LSTM) lstm_step(n, a, b, old, new);
    if (cell == GRU) gru_step(n, a, b, old, new);
    if (cell == RNN) rnn_step(n, a, b, new);
}
