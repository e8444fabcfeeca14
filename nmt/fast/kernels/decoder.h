/* One step of a network for many hypotheses: the decoder of nmt/models/decoder.py, or a language
   model. It ends with the readouts, which the output layer reads. */
#pragma once
#include "encoder.h"

/* A hypothesis, with the `time` tokens that it has so far. */
typedef struct {
    const Source *sources; /* One for each network. */
    const int32_t *history;
    int64_t time, parent;
} Row;

/* A row of the step before, or with a negative `row`, the start of a sentence. */
typedef struct {
    const Source *sources;
    int64_t row;
} Parent;

/* Hypotheses, of any sentences, that take a step together. Those with one parent have the same
   state, so its product is taken once. */
typedef struct {
    int64_t count, parent_count, start_token;
    Row *rows;
    Parent *parents;
} Batch;

/* The source's words that a step attended to most, in written order, by the mean of the heads. */
typedef struct {
    int32_t positions[ATTENDED];
    float weights[ATTENDED];
} Attended;

/* A network at work, with room for `capacity` rows. */
typedef struct {
    const Network *network;
    int64_t index, capacity;
    State states; /* [layers][capacity][size], of the rows */
    State old;    /* [capacity][size], of their parents in one layer */
    float *x, *from_x, *from_h, *queries, *context, *readouts;
    Attended *attended; /* [capacity] */
} Decoder;

static Decoder new_decoder(const Network *m, int64_t index, Arena *arena, int64_t capacity) {
    const int64_t n = capacity * m->size;
    const int64_t wide = m->kind == WINDOW_LM ? MAX(2, m->window) * n : m->cell * n;
    return (Decoder){
        .network = m,
        .index = index,
        .capacity = capacity,
        .states = {TAKE(arena, float, m->layers * n), ZEROS(arena, float, m->layers * n)},
        .old = {TAKE(arena, float, n), TAKE(arena, float, n)},
        .x = TAKE(arena, float, n),
        .from_x = TAKE(arena, float, wide),
        .from_h = TAKE(arena, float, wide),
        .queries = TAKE(arena, float, n),
        .context = TAKE(arena, float, n + LANES), /* A head writes whole vectors. */
        .readouts = TAKE(arena, float, n),
        .attended = ZEROS(arena, Attended, capacity),
    };
}

/* The token `back` places before a row's next one. */
INLINE int64_t token_before(const Batch *batch, const Row *row, int64_t back) {
    return back <= row->time ? row->history[row->time - back] : batch->start_token;
}

static Attended most_attended(const Network *m, const Source *s) {
    Attended most = {0};
    const int64_t words = s->length - 1;
    for (int64_t t = 0; t < words; t++) {
        const float weight = s->summed[m->reverse_source ? words - 1 - t : t] / m->heads;
        if (!(weight > most.weights[ATTENDED - 1])) continue;
        int64_t at = ATTENDED - 1;
        for (; at && most.weights[at - 1] < weight; at--) {
            most.positions[at] = most.positions[at - 1];
            most.weights[at] = most.weights[at - 1];
        }
        most.positions[at] = t;
        most.weights[at] = weight;
    }
    return most;
}

/* Fills d->context. For each head, it is softmax(K q / √width) V. The topmost layer also fills
   d->attended. */
static void attend(const Decoder *d, const Batch *batch, int64_t depth) {
    const Network *m = d->network;
    const int64_t n = m->size, width = n / m->heads;
    const bool is_top = depth == m->attention - 1;
    project(m->queries + depth, NULL, batch->count, d->x, d->queries);
    for (int64_t r = 0; r < batch->count; r++) {
        const Source *s = batch->rows[r].sources + d->index;
        const int64_t padded = whole_vectors(s->length);
        if (is_top) memset(s->summed, 0, padded * sizeof *s->summed);
        for (int64_t i = 0; i < m->heads; i++) {
            const Head head = head_of(s->heads, i);
            sum_rows(s->weights, d->queries + r * n + i * width, head.keys);
            softmax(s->weights, s->length);
            sum_rows(d->context + r * n + i * width, s->weights, head.values);
            if (is_top) add_scaled(s->summed, 1, s->weights, padded);
        }
        if (is_top) d->attended[r] = most_attended(m, s);
    }
}

/* One layer's cells go from the parents' states to the rows'. d->from_x has their input. */
static State advance(const Decoder *d, const Batch *batch, int64_t depth) {
    const Network *m = d->network;
    const int64_t n = m->size, wide = m->cell * n;
    const State states = state_row(d->states, depth * d->capacity, n);
    for (int64_t i = 0; i < batch->parent_count; i++) {
        const Parent *parent = batch->parents + i;
        float *final = parent->sources[d->index].finals + depth * n;
        const State from =
            parent->row < 0 ? (State){final, final} : state_row(states, parent->row, n);
        copy(d->old.h + i * n, from.h, n);
        copy(d->old.c + i * n, from.c, n);
    }
    linear(&m->decoder[depth].hidden, batch->parent_count, d->old.h, d->from_h);
    for (int64_t r = 0; r < batch->count; r++) {
        const int64_t parent = batch->rows[r].parent;
        cell_step(m->cell, n, d->from_x + r * wide, d->from_h + parent * wide,
                  state_row(d->old, parent, n), state_row(states, r, n));
    }
    return states;
}

/* Fills d->x and d->from_x for the first layer, from each row's previous word. */
static void read_words(const Decoder *d, const Batch *batch) {
    const Network *m = d->network;
    const int64_t n = m->size, wide = m->cell * n;
    for (int64_t r = 0; r < batch->count; r++) {
        const int64_t word = token_before(batch, batch->rows + r, 1);
        const float *constants = batch->rows[r].sources[d->index].constants;
        const float *gates = m->word_gates + word * wide;
        float *from_x = d->from_x + r * wide;
        if (r + 1 < batch->count) {
            const int64_t next = token_before(batch, batch->rows + r + 1, 1);
            fetch(m->embedding + next * n, n);
            fetch(m->word_gates + next * wide, wide);
        }
        embed(m, word, d->x + r * n);
#pragma omp simd
        for (int64_t j = 0; j < wide; j++) from_x[j] = constants[j] + gates[j];
    }
}

static void recurrent_step(const Decoder *d, const Batch *batch) {
    const Network *m = d->network;
    const int64_t n = m->size, wide = m->cell * n, rows = batch->count;
    for (int64_t depth = 0; depth < m->layers; depth++) {
        /* The first layer reads the previous word. The others read the layer below, and the
           context. */
        const Layer *layer = m->decoder + depth;
        if (!depth) {
            read_words(d, batch);
        } else if (m->attention) {
            linear(&layer->input, rows, d->x, d->from_x);
            add_product(&layer->side, rows, d->context, d->from_x);
        } else {
            for (int64_t r = 0; r < rows; r++) {
                const float *constants = batch->rows[r].sources[d->index].constants;
                copy(d->from_x + r * wide, constants + depth * wide, wide);
            }
            add_product(&layer->input.weight, rows, d->x, d->from_x);
        }

        /* The cell. A language model's top one is its readout, and the others are added to x. */
        const State states = advance(d, batch, depth);
        if (m->kind == RNN_LM && depth == m->layers - 1) {
            copy(d->readouts, states.h, rows * n);
            return;
        }
        add_scaled(d->x, 1, states.h, rows * n);
        layer_norm(m->decoder_norms + depth, d->x, rows, n);

        /* The layer's output queries attention. */
        if (depth < m->attention) attend(d, batch, depth);
    }

    /* The readout, from the top layer and the context. */
    for (int64_t r = 0; r < rows; r++)
        copy(d->readouts + r * n, batch->rows[r].sources[d->index].readout_constant, n);
    add_product(&m->readout.weight, rows, d->x, d->readouts);
    if (m->attention) add_product(&m->readout_side, rows, d->context, d->readouts);
    for (float *row = d->readouts; m->squash && row < d->readouts + rows * n; row += n) {
#pragma omp simd
        for (int64_t j = 0; j < n; j++) row[j] = fast_tanh(row[j]);
    }
}

/* nmt/models/window_lm.py. */
static void window_step(const Decoder *d, const Batch *batch) {
    const Network *m = d->network;
    const int64_t n = m->size, rows = batch->count;
    float *x = d->from_x, *y = d->from_h;
    for (int64_t r = 0; r < rows; r++)
        for (int64_t i = 0; i < m->window; i++)
            embed(m, token_before(batch, batch->rows + r, m->window - i),
                  x + (r * m->window + i) * n);
    for (int64_t depth = 0; depth < m->layers; depth++) {
        linear(m->feed_forward + depth, rows, x, y);
        for (int64_t at = 0; at < 2 * rows * n; at += 2 * n) {
#pragma omp simd
            for (int64_t j = 0; j < 2 * n; j++) x[at + j] = gelu(y[at + j]);
        }
    }
    linear(&m->readout, rows, x, d->readouts);
}

static void decode(const Decoder *d, const Batch *batch) {
    const Network *m = d->network;
    (m->kind == WINDOW_LM ? window_step : recurrent_step)(d, batch);
    layer_norm(&m->readout_norm, d->readouts, batch->count, m->size);
    if (m->copying) linear(&m->pointer, batch->count, d->readouts, d->queries);
}

/* As in nmt/models/copying.py. */
static const float COPY_OFFSET = -4, MOST_LOG_ODDS = 20;

/* Fills s->weights with the odds that a row copies each of s->read. Gives log(1 + their sum). */
static float copy_odds(const Decoder *d, int64_t row, const Source *s) {
    const int64_t n = d->network->size, padded = whole_vectors(s->length);
    const float scale = 1 / sqrtf(d->network->heads); /* The keys are scaled for one head. */
    float *odds = s->weights;
    memset(odds, 0, padded * sizeof *odds);
    for (int64_t i = 0; i < s->heads.count; i++) {
        sum_rows(s->summed, d->queries + row * n + i * s->heads.width, head_of(s->heads, i).keys);
        add_scaled(odds, 1, s->summed, padded);
    }
#pragma omp simd
    for (int64_t t = 0; t < padded; t++)
        odds[t] =
            exponential(MAX(MIN(scale * odds[t] + COPY_OFFSET, MOST_LOG_ODDS), -MOST_LOG_ODDS));
    return log1pf(sum_of(odds, s->length));
}
