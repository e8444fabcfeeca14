/* The forward pass of the translator of nmt/models: `encode` once for a source, `decode` for each
   step. nmt/fast/decoder.py fills the structures. */
#pragma once
#include "arena.h"
#include "quantized.h"

/* Each of the rows of `out` becomes a copy of x. */
INLINE void repeat(float *out, const float *x, int64_t rows, int64_t n) {
    for (int64_t r = 0; r < rows; r++) memcpy(out + r * n, x, n * sizeof(float));
}

static void layer_norm(const Norm *norm, float *x, int64_t rows, int64_t n) {
    for (int64_t r = 0; r < rows; r++, x += n) {
        standardize(x, n);
#pragma omp simd
        for (int64_t j = 0; j < n; j++) x[j] = x[j] * norm->gain[j] + norm->bias[j];
    }
}

/* ---- The cells of nmt/models/cells.py. a is U x + b_x, and b is W h + b_h. ---- */

INLINE void lstm_step(int64_t n, const float *a, const float *b, float *h, float *c) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float input = sigmoid(a[j] + b[j]);
        const float forget = sigmoid(a[n + j] + b[n + j]);
        const float candidate = fast_tanh(a[2 * n + j] + b[2 * n + j]);
        const float output = sigmoid(a[3 * n + j] + b[3 * n + j]);
        c[j] = forget * c[j] + input * candidate;
        h[j] = output * fast_tanh(c[j]);
    }
}

INLINE void gru_step(int64_t n, const float *a, const float *b, float *h) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float reset = sigmoid(a[j] + b[j]);
        const float update = sigmoid(a[n + j] + b[n + j]);
        const float candidate = fast_tanh(a[2 * n + j] + reset * b[2 * n + j]);
        h[j] = candidate + update * (h[j] - candidate);
    }
}

INLINE void rnn_step(int64_t n, const float *a, const float *b, float *h) {
#pragma omp simd
    for (int64_t j = 0; j < n; j++) h[j] = fast_tanh(a[j] + b[j]);
}

/* One time step of a layer. `from_x` holds the gates' part from the inputs, and `from_h` is room
   for the part from h. */
static void advance(const Layer *layer, int64_t gates, int64_t rows, const float *from_x,
                    float *from_h, float *h, float *c) {
    const int64_t n = layer->hidden.inputs;
    repeat(from_h, layer->hidden_bias, rows, gates * n);
    multiply(&layer->hidden, rows, h, from_h);
    for (int64_t r = 0; r < rows; r++) {
        const float *a = from_x + r * gates * n, *b = from_h + r * gates * n;
        if (gates == LSTM)
            lstm_step(n, a, b, h + r * n, c + r * n);
        else if (gates == GRU)
            gru_step(n, a, b, h + r * n);
        else
            rnn_step(n, a, b, h + r * n);
    }
}

/* ---- The encoder ---- */

/* What decoding needs of a source. */
typedef struct {
    int64_t length;       /* With the end token. */
    float *finals;        /* [layers][size] */
    float *keys, *values; /* [length][size] */
    float *weights;       /* [length]: room for one head's attention */
    /* Biases, plus what the summary adds at every step: [layers][gates size] and [size]. */
    float *constants, *readout_constant;
} Source;

/* The encoder's working memory. */
typedef struct {
    float *x, *outputs, *from_x, *from_h, *state;
} EncoderWork;

/* One layer reads w->x in one direction. Its states are added to w->outputs, and its last to
   `final`: into their own half if it has half the width. */
static void read_source(const Model *m, const Layer *layer, bool backwards, int64_t length,
                        const EncoderWork *w, float *final) {
    const int64_t n = m->size, width = layer->hidden.inputs;
    const int64_t place = backwards ? n - width : 0;
    memset(w->state, 0, 2 * n * sizeof(float));
    repeat(w->from_x, layer->input_bias, length, m->gates * width);
    multiply(&layer->input, length, w->x, w->from_x);
    for (int64_t i = 0; i < length; i++) {
        const int64_t t = backwards ? length - 1 - i : i;
        const float *from_x = w->from_x + t * m->gates * width;
        advance(layer, m->gates, 1, from_x, w->from_h, w->state, w->state + n);
        add_scaled(w->outputs + t * n + place, 1, w->state, width);
    }
    add_scaled(final + place, 1, w->state, width);
}

/* The summary is the same at every step, so its products are taken once. */
static void feed_summary(const Model *m, Source *s, float *summary) {
    const int64_t n = m->size, wide = m->gates * n;
    repeat(summary, s->finals + (m->layers - 1) * n, 1, n);
    layer_norm(&m->summary_norm, summary, 1, n);
    for (int64_t depth = 0; depth < m->layers; depth++) {
        float *constant = s->constants + depth * wide;
        const bool reads_attention = depth && m->attention;
        repeat(constant, m->decoder[depth].input_bias, 1, wide);
        if (m->feed_summary && !reads_attention)
            multiply(&m->decoder[depth].side, 1, summary, constant);
    }
    repeat(s->readout_constant, m->readout_bias, 1, n);
    if (m->feed_summary && !m->attention)
        multiply(&m->readout_side, 1, summary, s->readout_constant);
}

/* Fills `s` with memory from `arena`. False if memory ran out. */
static bool encode(const Model *m, Arena *arena, const int32_t *tokens, int64_t count, int64_t end,
                   Source *s) {
    const int64_t n = m->size, wide = m->gates * n, length = count + 1;
    *s = (Source){
        .length = length,
        .finals = ZEROS(arena, float, m->layers * n),
        .keys = ZEROS(arena, float, length * n),
        .values = ZEROS(arena, float, length * n),
        .weights = TAKE(arena, float, length),
        .constants = TAKE(arena, float, m->layers * wide),
        .readout_constant = TAKE(arena, float, n),
    };
    Arena scratch = {0};
    const EncoderWork w = {
        .x = TAKE(&scratch, float, length * n),
        .outputs = TAKE(&scratch, float, length * n),
        .from_x = TAKE(&scratch, float, length * wide),
        .from_h = TAKE(&scratch, float, wide),
        .state = TAKE(&scratch, float, 2 * n),
    };
    if (arena->failed || scratch.failed) {
        release(&scratch);
        return false;
    }

    /* Look up the words, last first if the source is reversed. The end token stays last. */
    for (int64_t t = 0; t < count; t++) {
        const int64_t token = tokens[m->reverse_source ? count - 1 - t : t];
        repeat(w.x + t * n, m->embedding + token * n, 1, n);
    }
    repeat(w.x + count * n, m->embedding + end * n, 1, n);

    /* Each layer reads the one below, and is added to it. */
    for (int64_t depth = 0; depth < m->layers; depth++) {
        float *final = s->finals + depth * n;
        memset(w.outputs, 0, length * n * sizeof(float));
        read_source(m, m->forwards + depth, false, length, &w, final);
        if (m->bidirectional) read_source(m, m->backwards + depth, true, length, &w, final);
        add_scaled(w.x, 1, w.outputs, length * n);
        layer_norm(m->encoder_norms + depth, w.x, length, n);
    }

    /* Project what the decoder will read at every step. */
    if (m->attention) {
        multiply(&m->key, length, w.x, s->keys);
        multiply(&m->value, length, w.x, s->values);
    }
    feed_summary(m, s, w.state);
    return release(&scratch);
}

/* ---- The decoder ---- */

/* Hypotheses, of any sentences, that take a step together. */
typedef struct {
    int64_t rows, capacity;
    const Source **sources;
    int32_t *previous;
    float *state; /* [layers][h, c][capacity][size] */
} Batch;

/* A step's working memory, with a row for each hypothesis. */
typedef struct {
    float *x, *from_x, *from_h, *queries, *context, *readout;
} DecoderWork;

static Batch new_batch(const Model *m, Arena *arena, int64_t capacity) {
    return (Batch){
        .capacity = capacity,
        .sources = TAKE(arena, const Source *, capacity),
        .previous = TAKE(arena, int32_t, capacity),
        .state = TAKE(arena, float, 2 * m->layers * capacity * m->size),
    };
}

static DecoderWork new_work(const Model *m, Arena *arena, int64_t capacity) {
    const int64_t n = capacity * m->size, wide = m->gates * n;
    return (DecoderWork){
        .x = TAKE(arena, float, n),
        .from_x = TAKE(arena, float, wide),
        .from_h = TAKE(arena, float, wide),
        .queries = TAKE(arena, float, n),
        .context = TAKE(arena, float, n),
        .readout = TAKE(arena, float, n),
    };
}

/* Adds a row that goes on from row `parent` of `old`, or with no `old`, from the encoder's final
   states. */
static void add_row(const Model *m, Batch *batch, const Source *source, int64_t previous,
                    const Batch *old, int64_t parent) {
    const int64_t n = m->size, row = batch->rows++;
    batch->sources[row] = source;
    batch->previous[row] = previous;
    for (int64_t part = 0; part < 2 * m->layers; part++) {
        const float *from =
            old ? old->state + (part * old->capacity + parent) * n : source->finals + part / 2 * n;
        repeat(batch->state + (part * batch->capacity + row) * n, from, 1, n);
    }
}

/* Fills w->context. For each head, it is softmax(K q / √width) V. */
static void attend(const Model *m, const Batch *batch, const DecoderWork *w) {
    const int64_t n = m->size, width = n / m->heads, rows = batch->rows;
    const float scale = 1 / sqrtf(width);
    memset(w->queries, 0, rows * n * sizeof(float));
    memset(w->context, 0, rows * n * sizeof(float));
    multiply(&m->query, rows, w->x, w->queries);
    for (int64_t at = 0; at < rows * n; at += width) {
        const Source *s = batch->sources[at / n];
        const float *keys = s->keys + at % n, *values = s->values + at % n;
        for (int64_t t = 0; t < s->length; t++)
            s->weights[t] = scale * dot(w->queries + at, keys + t * n, width);
        softmax(s->weights, s->length);
        for (int64_t t = 0; t < s->length; t++)
            add_scaled(w->context + at, s->weights[t], values + t * n, width);
    }
}

/* Advances each row's state by its previous word, and fills w->readout. */
static void decode(const Model *m, Batch *batch, const DecoderWork *w) {
    const int64_t n = m->size, wide = m->gates * n, rows = batch->rows;
    for (int64_t depth = 0; depth < m->layers; depth++) {
        const Layer *layer = m->decoder + depth;
        float *h = batch->state + 2 * depth * batch->capacity * n;
        float *c = h + batch->capacity * n;

        /* The first layer reads the previous word. The others read the layer below, and the
           context. */
        for (int64_t r = 0; r < rows; r++) {
            const int64_t word = batch->previous[r];
            repeat(w->from_x + r * wide, batch->sources[r]->constants + depth * wide, 1, wide);
            if (depth == 0) {
                repeat(w->x + r * n, m->embedding + word * n, 1, n);
                add_scaled(w->from_x + r * wide, 1, m->word_gates + word * wide, wide);
            }
        }
        if (depth) multiply(&layer->input, rows, w->x, w->from_x);
        if (depth && m->attention) multiply(&layer->side, rows, w->context, w->from_x);

        /* The cell, and the residual connection. */
        advance(layer, m->gates, rows, w->from_x, w->from_h, h, c);
        add_scaled(w->x, 1, h, rows * n);
        layer_norm(m->decoder_norms + depth, w->x, rows, n);

        /* The first layer's output queries attention. */
        if (depth == 0 && m->attention) attend(m, batch, w);
    }

    /* The readout, from the top layer and the context. */
    for (int64_t r = 0; r < rows; r++)
        repeat(w->readout + r * n, batch->sources[r]->readout_constant, 1, n);
    multiply(&m->readout, rows, w->x, w->readout);
    if (m->attention) multiply(&m->readout_side, rows, w->context, w->readout);
    for (float *row = w->readout; row < w->readout + rows * n; row += n) {
#pragma omp simd
        for (int64_t j = 0; j < n; j++) row[j] = fast_tanh(row[j]);
    }
    layer_norm(&m->readout_norm, w->readout, rows, n);
}
