/* The translator of nmt/models. nmt/fast/decoder.py fills these structures. */
#include "quantized.h"

enum { RNN = 1, GRU = 3, LSTM = 4 }; /* A cell's number of gates. */

typedef struct { const float *gain, *bias; } Norm;

/* `side` reads the summary or the context; it has no inputs in a layer that sees neither. */
typedef struct {
    Matrix input, side, hidden;
    const float *input_bias, *hidden_bias;
} Layer;

/* Some tokens in rising order, and the output layer for them alone. */
typedef struct {
    int32_t *tokens, *places; /* `places` is the inverse of `tokens`, for those that are listed. */
    float *bias;
    Matrix output;
} Shortlist;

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
    const uint8_t *listing; /* For each token: NEVER, SOMETIMES or ALWAYS on the shortlist. */
    Shortlist whole;         /* Every token that the model has learned to output. */
} Model;

/* Memory that is freed together. */
typedef struct { void *blocks[32]; long count; } Arena;

static void *room(Arena *arena, long bytes) { return arena->blocks[arena->count++] = allocate(bytes); }
#define ROOM(type, count) ((type *)room(arena, (count) * sizeof(type)))
#define ZEROS(type, count) ((type *)memset(ROOM(type, count), 0, (count) * sizeof(type)))

static void release(Arena *arena) {
    while (arena->count) free(arena->blocks[--arena->count]);
}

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
                c[j] = sigmoid(a[n + j] + b[n + j]) * c[j] + sigmoid(a[j] + b[j]) * fast_tanh(a[2 * n + j] + b[2 * n + j]);
                h[j] = sigmoid(a[3 * n + j] + b[3 * n + j]) * fast_tanh(c[j]);
            }
        } else if (gates == GRU) {
#pragma omp simd
            for (long j = 0; j < n; j++) {
                float candidate = fast_tanh(a[2 * n + j] + sigmoid(a[j] + b[j]) * b[2 * n + j]);
                h[j] = candidate + sigmoid(a[n + j] + b[n + j]) * (h[j] - candidate);
            }
        } else {
#pragma omp simd
            for (long j = 0; j < n; j++) h[j] = fast_tanh(a[j] + b[j]);
        }
}

/* What decoding needs of a source. */
typedef struct {
    long length;
    float *finals, *keys, *values, *weights;
    float *constants, *readout_constant; /* Biases, plus what the summary adds at every step. */
} Source;

static Source encode(const Model *m, Arena *arena, const int32_t *tokens, long count, long end) {
    const long n = m->size, wide = m->gates * n, length = count + 1;
    Source s = {length, ZEROS(float, m->layers * n), ZEROS(float, length * n), ZEROS(float, length * n),
                ROOM(float, length), ROOM(float, m->layers * wide), ROOM(float, n)};
    Arena scratch = {0};
    arena = &scratch;
    float *x = ROOM(float, length * n), *given = ROOM(float, length * wide), *own = ROOM(float, wide);
    float *outputs = ROOM(float, length * n), *state = ROOM(float, 2 * n), *summary = ROOM(float, n);
    for (long t = 0; t < length; t++)
        repeat(x + t * n, m->embedding + n * (t == count ? end : tokens[m->reverse_source ? count - 1 - t : t]), 1, n);
    for (long depth = 0; depth < m->layers; depth++) {
        memset(outputs, 0, length * n * sizeof(float));
        for (long back = 0; back <= m->bidirectional; back++) {
            const Layer *layer = (back ? m->backwards : m->forwards) + depth;
            const long width = layer->hidden.inputs, place = back * (n - width);
            memset(state, 0, 2 * n * sizeof(float));
            repeat(given, layer->input_bias, length, m->gates * width);
            multiply(&layer->input, length, x, given);
            for (long i = 0; i < length; i++) {
                long t = back ? length - 1 - i : i;
                advance(layer, m->gates, 1, given + t * m->gates * width, own, state, state + n);
                add_scaled(outputs + t * n + place, 1, state, width);
            }
            add_scaled(s.finals + depth * n + place, 1, state, width);
        }
        add_scaled(x, 1, outputs, length * n);
        normalize(m->encoder_norms + depth, x, length, n);
    }
    if (m->attention) multiply(&m->key, length, x, s.keys), multiply(&m->value, length, x, s.values);
    repeat(summary, s.finals + (m->layers - 1) * n, 1, n);
    normalize(&m->summary_norm, summary, 1, n);
    for (long depth = 0; depth < m->layers; depth++) {
        repeat(s.constants + depth * wide, m->decoder[depth].input_bias, 1, wide);
        if (m->feed_summary && !(depth && m->attention))
            multiply(&m->decoder[depth].side, 1, summary, s.constants + depth * wide);
    }
    repeat(s.readout_constant, m->readout_bias, 1, n);
    if (m->feed_summary && !m->attention) multiply(&m->readout_side, 1, summary, s.readout_constant);
    release(arena);
    return s;
}

/* Hypotheses, of any sentences, that take a step together. `state` is [layers][h, c][capacity][size]. */
typedef struct {
    long rows, capacity;
    const Source **sources;
    int32_t *previous;
    float *state;
} Batch;

/* A step's working memory, with a row for each hypothesis. */
typedef struct { float *x, *given, *own, *queries, *context, *readout; } Work;

static Batch new_batch(const Model *m, Arena *arena, long capacity) {
    return (Batch){0, capacity, ROOM(const Source *, capacity), ROOM(int32_t, capacity),
                   ROOM(float, 2 * m->layers * capacity * m->size)};
}

static Work new_work(const Model *m, Arena *arena, long capacity) {
    const long n = capacity * m->size, wide = m->gates * n;
    return (Work){ROOM(float, n), ROOM(float, wide), ROOM(float, wide), ROOM(float, n), ROOM(float, n), ROOM(float, n)};
}

/* Adds a row that goes on from row `parent` of `old`, or with no `old`, from the encoder's final states. */
static void add_row(const Model *m, Batch *batch, const Source *source, long previous, const Batch *old, long parent) {
    const long n = m->size, row = batch->rows++;
    batch->sources[row] = source, batch->previous[row] = previous;
    for (long part = 0; part < 2 * m->layers; part++)
        repeat(batch->state + (part * batch->capacity + row) * n,
               old ? old->state + (part * old->capacity + parent) * n : source->finals + part / 2 * n, 1, n);
}

static void attend(const Model *m, const Batch *batch, const Work *w) {
    const long n = m->size, width = n / m->heads, rows = batch->rows;
    const float scale = 1 / sqrtf(width);
    memset(w->queries, 0, rows * n * sizeof(float));
    memset(w->context, 0, rows * n * sizeof(float));
    multiply(&m->query, rows, w->x, w->queries);
    for (long at = 0; at < rows * n; at += width) {
        const Source *s = batch->sources[at / n];
        const float *keys = s->keys + at % n, *values = s->values + at % n;
        for (long t = 0; t < s->length; t++) s->weights[t] = scale * dot(w->queries + at, keys + t * n, width);
        softmax(s->weights, s->length);
        for (long t = 0; t < s->length; t++) add_scaled(w->context + at, s->weights[t], values + t * n, width);
    }
}

/* Advances each row's state by its previous word, and fills w->readout. */
static void decode(const Model *m, Batch *batch, const Work *w) {
    const long n = m->size, wide = m->gates * n, rows = batch->rows;
    for (long depth = 0; depth < m->layers; depth++) {
        const Layer *layer = m->decoder + depth;
        float *h = batch->state + 2 * depth * batch->capacity * n;
        for (long r = 0; r < rows; r++) {
            repeat(w->given + r * wide, batch->sources[r]->constants + depth * wide, 1, wide);
            if (depth) continue;
            repeat(w->x + r * n, m->embedding + batch->previous[r] * n, 1, n);
            add_scaled(w->given + r * wide, 1, m->word_gates + batch->previous[r] * wide, wide);
        }
        if (depth) multiply(&layer->input, rows, w->x, w->given);
        if (depth && m->attention) multiply(&layer->side, rows, w->context, w->given);
        advance(layer, m->gates, rows, w->given, w->own, h, h + batch->capacity * n);
        add_scaled(w->x, 1, h, rows * n);
        normalize(m->decoder_norms + depth, w->x, rows, n);
        if (!depth && m->attention) attend(m, batch, w);
    }
    for (long r = 0; r < rows; r++) repeat(w->readout + r * n, batch->sources[r]->readout_constant, 1, n);
    multiply(&m->readout, rows, w->x, w->readout);
    if (m->attention) multiply(&m->readout_side, rows, w->context, w->readout);
    for (float *row = w->readout; row < w->readout + rows * n; row += n) {
#pragma omp simd
        for (long j = 0; j < n; j++) row[j] = fast_tanh(row[j]);
    }
    normalize(&m->readout_norm, w->readout, rows, n);
}
