/* nmt/models/encoder.py for a group of sources, longest first.

   Their words are laid out by time: every first word, then every second word that there is, and so
   on. The sources that still go on at any time are then the first few. */
#pragma once
#include "attention.h"
#include "layers.h"

/* What decoding needs of a source. A language model reads none, and starts from zeros. */
typedef struct {
    const int32_t *tokens;
    int64_t length; /* With the end token. */
    int32_t *read;  /* [length]: the tokens in the order in which the encoder reads them */
    float *finals;  /* [layers][size] */
    Heads heads;
    float *weights; /* [length]: room for one head's attention, or for the odds of copying */
    float *summed;  /* [length]: room for the sum of all heads' */
    /* Biases, plus what the summary adds at every step: [layers][cell size] and [size]. */
    float *constants, *readout_constant;
} Source;

static Source new_source(const Network *m, Arena *arena, const int32_t *tokens, int64_t count) {
    const int64_t n = m->size, length = count + 1, kept = m->attention ? length : 0;
    Heads heads = {NULL, m->heads, kept ? n / m->heads : 0, kept};
    heads.units = ZEROS(arena, unit, heads.count * head_size(heads));
    return (Source){
        .tokens = tokens,
        .length = length,
        .read = TAKE(arena, int32_t, length),
        .finals = ZEROS(arena, float, m->layers * n),
        .heads = heads,
        .weights = TAKE(arena, float, whole_vectors(kept)),
        .summed = TAKE(arena, float, whole_vectors(kept)),
        .constants = TAKE(arena, float, m->layers * m->cell * n),
        .readout_constant = TAKE(arena, float, n),
    };
}

typedef struct {
    Source *const *sources;
    int64_t count, time, words;
    int64_t *starts; /* [time + 1]: the row of each step's first word */
    float *x, *outputs, *from_x, *from_h, *summaries;
    State state;
} Group;

/* Looks up the words, last first if the source is reversed. The end token stays last. */
static void embed_group(const Network *m, const Group *g, int64_t end) {
    int64_t row = 0;
    for (int64_t t = 0; t < g->time; t++) {
        g->starts[t] = row;
        for (int64_t i = 0; i < g->count && t < g->sources[i]->length; i++) {
            const Source *s = g->sources[i];
            const int64_t last = s->length - 1, at = m->reverse_source ? last - 1 - t : t;
            s->read[t] = t == last ? end : s->tokens[at];
            embed(m, s->read[t], g->x + row++ * m->size);
        }
    }
    g->starts[g->time] = row;
}

/* One layer reads g->x in one direction. Its states are added to g->outputs, and its last to the
   sources' finals: into their own half if it has half the width. */
static void read_group(const Network *m, const Group *g, int64_t depth, bool backwards) {
    const Layer *layer = (backwards ? m->backwards : m->forwards) + depth;
    const int64_t n = m->size, width = layer->hidden.weight.inputs, wide = m->cell * width;
    const int64_t place = backwards ? n - width : 0;
    memset(g->state.h, 0, g->count * width * sizeof(float));
    memset(g->state.c, 0, g->count * width * sizeof(float));
    linear(&layer->input, g->words, g->x, g->from_x);
    for (int64_t step = 0; step < g->time; step++) {
        const int64_t t = backwards ? g->time - 1 - step : step;
        const int64_t first = g->starts[t], rows = g->starts[t + 1] - first;
        linear(&layer->hidden, rows, g->state.h, g->from_h);
        for (int64_t r = 0; r < rows; r++) {
            const State state = state_row(g->state, r, width);
            const float *from_x = g->from_x + (first + r) * wide;
            cell_step(m->cell, width, from_x, g->from_h + r * wide, state, state);
            add_scaled(g->outputs + (first + r) * n + place, 1, state.h, width);
        }
    }
    for (int64_t i = 0; i < g->count; i++)
        add_scaled(g->sources[i]->finals + depth * n + place, 1, g->state.h + i * width, width);
}

/* Gives each source its own keys and values. */
static void remember(const Network *m, const Group *g) {
    const int64_t n = m->size;
    float *keys = g->outputs, *values = g->from_x;
    project(&m->key, NULL, g->words, g->x, keys);
    project(&m->value, NULL, g->words, g->x, values);
    for (int64_t i = 0; i < g->count; i++)
        for (int64_t t = 0; t < g->sources[i]->length; t++) {
            const int64_t at = (g->starts[t] + i) * n;
            store_position(g->sources[i]->heads, t, keys + at, values + at);
        }
}

/* Fills g->from_h with a bias for each source, plus its summary's product if there is a `side`. */
static void summary_plus(const Group *g, const Matrix *side, const float *bias, int64_t n) {
    if (side) project(side, bias, g->count, g->summaries, g->from_h);
    for (int64_t i = 0; !side && i < g->count; i++) copy(g->from_h + i * n, bias, n);
}

/* The summary is the same at every step, so its products are taken once. */
static void feed_summaries(const Network *m, const Group *g) {
    const int64_t n = m->size, wide = m->cell * n;
    for (int64_t i = 0; i < g->count; i++)
        copy(g->summaries + i * n, g->sources[i]->finals + (m->layers - 1) * n, n);
    layer_norm(&m->summary_norm, g->summaries, g->count, n);
    for (int64_t depth = 0; depth < m->layers; depth++) {
        const Layer *layer = m->decoder + depth;
        const bool fed = m->feed_summary && !(depth && m->attention);
        summary_plus(g, fed ? &layer->side : NULL, layer->input.bias, wide);
        for (int64_t i = 0; i < g->count; i++)
            copy(g->sources[i]->constants + depth * wide, g->from_h + i * wide, wide);
    }
    const bool fed = m->feed_summary && !m->attention;
    summary_plus(g, fed ? &m->readout_side : NULL, m->readout.bias, n);
    for (int64_t i = 0; i < g->count; i++)
        copy(g->sources[i]->readout_constant, g->from_h + i * n, n);
}

/* False if memory ran out. */
static bool encode(const Network *m, Source *const *sources, int64_t count, int64_t end) {
    const int64_t n = m->size, wide = m->cell * n;
    if (m->kind != TRANSLATOR) {
        for (int64_t i = 0; m->kind == RNN_LM && i < count; i++)
            for (int64_t depth = 0; depth < m->layers; depth++)
                copy(sources[i]->constants + depth * wide, m->decoder[depth].input.bias, wide);
        return true;
    }
    int64_t words = 0;
    for (int64_t i = 0; i < count; i++) words += sources[i]->length;
    Arena arena = {0};
    const Group g = {
        .sources = sources,
        .count = count,
        .time = sources[0]->length,
        .words = words,
        .starts = TAKE(&arena, int64_t, sources[0]->length + 1),
        .x = TAKE(&arena, float, words * n),
        .outputs = TAKE(&arena, float, words * n),
        .from_x = TAKE(&arena, float, words * wide),
        .from_h = TAKE(&arena, float, count * wide),
        .summaries = TAKE(&arena, float, count * n),
        .state = {TAKE(&arena, float, count * n), TAKE(&arena, float, count * n)},
    };
    if (arena.failed) return release(&arena);

    /* Each layer reads the one below, and is added to it. */
    embed_group(m, &g, end);
    for (int64_t depth = 0; depth < m->layers; depth++) {
        memset(g.outputs, 0, words * n * sizeof(float));
        read_group(m, &g, depth, false);
        if (m->bidirectional) read_group(m, &g, depth, true);
        add_scaled(g.x, 1, g.outputs, words * n);
        layer_norm(m->encoder_norms + depth, g.x, words, n);
    }

    /* Project what the decoder will read at every step. */
    if (m->attention) remember(m, &g);
    feed_summaries(m, &g);
    return release(&arena);
}
