/* The translator of nmt/models, for one sentence. nmt/fast/decoder.py fills these structures. */
#include "quantized.h"

enum { RNN = 1, GRU = 3, LSTM = 4 }; /* A cell's number of gates. */

typedef struct { const float *gain, *bias; } Norm;

/* `side` reads the summary or the context; it has no inputs in a layer that sees neither. */
typedef struct {
    Matrix input, side, hidden;
    const float *input_bias, *hidden_bias;
} Layer;

typedef struct {
    long gates, size, layers, heads, vocabulary, choices;
    long reverse_source, feed_summary, bidirectional, attention;
    const float *embedding;
    const float *word_gates; /* The first decoder layer's `input`, applied to every word. */
    const Layer *forwards, *backwards, *decoder;
    const Norm *encoder_norms, *decoder_norms;
    Norm summary_norm, readout_norm;
    Matrix query, key, value, readout, readout_side;
    const float *readout_bias;
    Matrix output; /* Its weights are plain rows, from which each sentence gathers panels. */
    const float *output_bias;
    const uint16_t *lexicon; /* [vocabulary][choices] */
    const uint8_t *standing; /* For each token: NEVER, SOMETIMES or ALWAYS on the shortlist. */
} Model;

/* All that one sentence allocates, to be freed together. */
typedef struct { void *blocks[48]; long count; } Arena;

static void *zeros(Arena *arena, long count, long size) {
    return arena->blocks[arena->count++] = memset(allocate(count * size), 0, count * size);
}
#define NEW(type, count) ((type *)zeros(arena, count, sizeof(type)))

INLINE void repeat(float *out, const float *x, long rows, long n) {
    for (long r = 0; r < rows; r++) memcpy(out + r * n, x, n * sizeof(float));
}

static void normalize(const Norm *norm, float *x, long rows, long n) {
    for (; rows--; x += n) {
        standardize(x, n);
#pragma omp simd
        for (long j = 0; j < n; j++) x[j] = x[j] * norm->gain[j] + norm->bias[j];
    }
}

/* One time step. `given` holds the gates' part from the inputs; `own` is room for that from h. */
static void advance(const Layer *layer, long gates, long rows, const float *given, float *own, float *h, float *c) {
    const long n = layer->hidden.inputs;
    repeat(own, layer->hidden_bias, rows, gates * n);
    multiply(&layer->hidden, rows, h, own);
    for (const float *a = given, *b = own; rows--; a += gates * n, b += gates * n, h += n, c += n)
        if (gates == LSTM) {
#pragma omp simd
            for (long j = 0; j < n; j++) {
                c[j] = sigmoid(a[n + j] + b[n + j]) * c[j] + sigmoid(a[j] + b[j]) * hyperbolic(a[2 * n + j] + b[2 * n + j]);
                h[j] = sigmoid(a[3 * n + j] + b[3 * n + j]) * hyperbolic(c[j]);
            }
        } else if (gates == GRU) {
#pragma omp simd
            for (long j = 0; j < n; j++) {
                float candidate = hyperbolic(a[2 * n + j] + sigmoid(a[j] + b[j]) * b[2 * n + j]);
                h[j] = candidate + sigmoid(a[n + j] + b[n + j]) * (h[j] - candidate);
            }
        } else {
#pragma omp simd
            for (long j = 0; j < n; j++) h[j] = hyperbolic(a[j] + b[j]);
        }
}

/* What decoding needs of the source, and its working memory. */
typedef struct {
    long length;
    float *finals, *keys, *values, *weights;
    float *constants, *readout_constant; /* Biases, plus what the summary adds at every step. */
    float *x, *given, *own, *queries, *context, *readout;
} Source;

static Source encode(const Model *m, Arena *arena, const int32_t *tokens, long count, long end, long beam) {
    const long n = m->size, wide = m->gates * n, length = count + 1, most = MAX(length, beam);
    Source s = {length, NEW(float, m->layers * n), NEW(float, length * n), NEW(float, length * n), NEW(float, length),
                NEW(float, m->layers * wide), NEW(float, n), NEW(float, most * n), NEW(float, most * wide),
                NEW(float, beam * wide), NEW(float, beam * n), NEW(float, beam * n), NEW(float, beam * n)};
    float *outputs = NEW(float, length * n), *state = NEW(float, 2 * n), *summary = NEW(float, n);
    for (long t = 0; t < length; t++)
        repeat(s.x + t * n, m->embedding + n * (t == count ? end : tokens[m->reverse_source ? count - 1 - t : t]), 1, n);
    for (long depth = 0; depth < m->layers; depth++) {
        memset(outputs, 0, length * n * sizeof(float));
        for (long back = 0; back <= m->bidirectional; back++) {
            const Layer *layer = (back ? m->backwards : m->forwards) + depth;
            const long width = layer->hidden.inputs, place = back * (n - width);
            memset(state, 0, 2 * n * sizeof(float));
            repeat(s.given, layer->input_bias, length, m->gates * width);
            multiply(&layer->input, length, s.x, s.given);
            for (long i = 0; i < length; i++) {
                long t = back ? length - 1 - i : i;
                advance(layer, m->gates, 1, s.given + t * m->gates * width, s.own, state, state + n);
                add_scaled(outputs + t * n + place, 1, state, width);
            }
            add_scaled(s.finals + depth * n + place, 1, state, width);
        }
        add_scaled(s.x, 1, outputs, length * n);
        normalize(m->encoder_norms + depth, s.x, length, n);
    }
    if (m->attention) multiply(&m->key, length, s.x, s.keys), multiply(&m->value, length, s.x, s.values);
    repeat(summary, s.finals + (m->layers - 1) * n, 1, n);
    normalize(&m->summary_norm, summary, 1, n);
    for (long depth = 0; depth < m->layers; depth++) {
        repeat(s.constants + depth * wide, m->decoder[depth].input_bias, 1, wide);
        if (m->feed_summary && !(depth && m->attention))
            multiply(&m->decoder[depth].side, 1, summary, s.constants + depth * wide);
    }
    repeat(s.readout_constant, m->readout_bias, 1, n);
    if (m->feed_summary && !m->attention) multiply(&m->readout_side, 1, summary, s.readout_constant);
    return s;
}

static void attend(const Model *m, Source *s, long rows) {
    const long n = m->size, width = n / m->heads;
    const float scale = 1 / sqrtf(width);
    memset(s->queries, 0, rows * n * sizeof(float));
    memset(s->context, 0, rows * n * sizeof(float));
    multiply(&m->query, rows, s->x, s->queries);
    for (long at = 0; at < rows * n; at += width) {
        const float *keys = s->keys + at % n, *values = s->values + at % n;
        for (long t = 0; t < s->length; t++) s->weights[t] = scale * dot(s->queries + at, keys + t * n, width);
        softmax(s->weights, s->length);
        for (long t = 0; t < s->length; t++) add_scaled(s->context + at, s->weights[t], values + t * n, width);
    }
}

/* Fills s->readout from each row's previous word. `state` is [layers][h, c][beam][size]. */
static void decode(const Model *m, Source *s, long rows, long beam, const int32_t *previous, float *state) {
    const long n = m->size, wide = m->gates * n;
    for (long depth = 0; depth < m->layers; depth++, state += 2 * beam * n) {
        const Layer *layer = m->decoder + depth;
        repeat(s->given, s->constants + depth * wide, rows, wide);
        for (long r = 0; !depth && r < rows; r++) {
            repeat(s->x + r * n, m->embedding + previous[r] * n, 1, n);
            add_scaled(s->given + r * wide, 1, m->word_gates + previous[r] * wide, wide);
        }
        if (depth) multiply(&layer->input, rows, s->x, s->given);
        if (depth && m->attention) multiply(&layer->side, rows, s->context, s->given);
        advance(layer, m->gates, rows, s->given, s->own, state, state + beam * n);
        add_scaled(s->x, 1, state, rows * n);
        normalize(m->decoder_norms + depth, s->x, rows, n);
        if (!depth && m->attention) attend(m, s, rows);
    }
    repeat(s->readout, s->readout_constant, rows, n);
    multiply(&m->readout, rows, s->x, s->readout);
    if (m->attention) multiply(&m->readout_side, rows, s->context, s->readout);
#pragma omp simd
    for (long j = 0; j < rows * n; j++) s->readout[j] = hyperbolic(s->readout[j]);
    normalize(&m->readout_norm, s->readout, rows, n);
}
