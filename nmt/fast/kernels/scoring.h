/* From the networks' readouts to the scores of the next token: over a sentence's shortlist, and
   where that is uncertain, over the whole vocabulary. */
#pragma once
#include "ngrams.h"

/* The common tokens, and then those that this source makes likely. Each network has an output layer
   for the latter. `whole` is the model's list of that name, and then what it lacks of this one. */
typedef struct {
    List list, whole;
    const int32_t *places, *whole_places; /* [vocabulary]: each token's index in the list, or -1 */
    Linear *outputs;
} Shortlist;

/* A hypothesis's scores for its next token: base + logits[i] for list.tokens[i]. */
typedef struct {
    const Shortlist *shortlist;
    List list;
    const int32_t *places;
    float *logits;
    float score; /* The hypothesis's own. */
    float base;
    float top;  /* No continuation has more, unless guides vote for it. */
    bool whole; /* Is it over the whole list? */
    bool uncertain;
} NextTokens;

/* A network's logits, [capacity][vocabulary] each. */
typedef struct {
    Decoder decoder;
    float *listed, *whole;
} Member;

/* The networks and their working memory. */
typedef struct {
    const Model *model;
    Member *members;
    NextTokens *next;  /* [capacity] */
    uint8_t *optional; /* [vocabulary]: as the model's, but for a moment in `make_shortlist` */
    float *ngrams;     /* [vocabulary] */
    int32_t *places;   /* [vocabulary]: as a shortlist's, for the whole list */
} Scorer;

static int32_t *places_in(List list, int64_t vocabulary, Arena *arena) {
    int32_t *places = TAKE(arena, int32_t, vocabulary);
    if (arena->failed) return NULL;
    memset(places, -1, vocabulary * sizeof *places);
    for (int64_t i = 0; i < list.count; i++) places[list.tokens[i]] = i;
    return places;
}

/* Gives a list the tokens that it lacks, in a copy if there are any, and returns its places. */
static const int32_t *widen(List *list, const int32_t *places, List more, int64_t vocabulary,
                            Arena *arena) {
    int64_t count = list->count, lacking = 0;
    for (int64_t i = 0; i < more.count; i++) lacking += places[more.tokens[i]] < 0;
    if (!lacking) return places;
    int32_t *tokens = TAKE(arena, int32_t, count + lacking);
    int32_t *wider = TAKE(arena, int32_t, vocabulary);
    if (arena->failed) return NULL;
    memcpy(tokens, list->tokens, count * sizeof *tokens);
    memcpy(wider, places, vocabulary * sizeof *wider);
    for (const int32_t *token = more.tokens; token < more.tokens + more.count; token++)
        if (places[*token] < 0) tokens[wider[*token] = count++] = *token;
    *list = (List){count, tokens};
    return wider;
}

static Scorer new_scorer(const Model *m, Arena *arena, int64_t capacity) {
    const Scorer s = {
        .model = m,
        .members = TAKE(arena, Member, m->members),
        .next = TAKE(arena, NextTokens, capacity),
        .optional = TAKE(arena, uint8_t, m->vocabulary),
        .ngrams = TAKE(arena, float, m->vocabulary),
        .places = places_in(m->whole, m->vocabulary, arena),
    };
    if (arena->failed) return s;
    memcpy(s.optional, m->optional, m->vocabulary);
    for (int64_t i = 0; i < m->members; i++)
        s.members[i] = (Member){
            .decoder = new_decoder(m->networks + i, i, arena, capacity),
            .listed = TAKE(arena, float, capacity * m->vocabulary),
            .whole = TAKE(arena, float, capacity * m->vocabulary),
        };
    return s;
}

/* The output layer for these tokens alone. */
static Linear output_for(const Network *m, Arena *arena, const int32_t *tokens, int64_t count) {
    const int64_t n = m->size;
    unit *panels = ZEROS(arena, unit, panels_size(n, count));
    float *bias = TAKE(arena, float, count);
    for (int64_t i = 0; i < count && !arena->failed; i++) {
        const float *weights = m->embedding + tokens[i] * n;
        if (i + 1 < count) fetch(m->embedding + tokens[i + 1] * n, n);
        for (int64_t first = 0; first < n; first += DEPTH)
            pack_column(panels + column_place(n, count, first, i), weights + first,
                        MIN(DEPTH, n - first));
        bias[i] = m->output_bias[tokens[i]];
    }
    return (Linear){{count, n, panels}, bias};
}

/* The source's own tokens, and their likely translations. Look at `arena` before using it. */
static Shortlist make_shortlist(const Scorer *s, Arena *arena, const int32_t *source,
                                int64_t length) {
    const Model *m = s->model;
    const int64_t common = m->common.count;
    int32_t *tokens = TAKE(arena, int32_t, MIN(m->vocabulary, common + length * (m->choices + 1)));
    Linear *outputs = TAKE(arena, Linear, m->members);
    if (arena->failed) return (Shortlist){0};
    memcpy(tokens, m->common.tokens, common * sizeof *tokens);
    int64_t count = common;
    for (int64_t t = 0; t < length; t++)
        for (int64_t i = -1; i < m->choices; i++) {
            const int32_t token = i < 0 ? source[t] : m->lexicon[source[t] * m->choices + i];
            if (s->optional[token]) tokens[count++] = token;
            s->optional[token] = false;
        }
    for (int64_t i = common; i < count; i++) s->optional[tokens[i]] = true;
    for (int64_t i = 0; i < m->members; i++)
        outputs[i] = output_for(m->networks + i, arena, tokens + common, count - common);
    const List list = {count, tokens};
    Shortlist made = {list, m->whole, places_in(list, m->vocabulary, arena), .outputs = outputs};
    const List own = {count - common, tokens + common};
    made.whole_places = widen(&made.whole, s->places, own, m->vocabulary, arena);
    return made;
}

/* Adds to a token's score, if it is listed. */
INLINE void add_to(const NextTokens *next, int64_t token, float amount) {
    if (next->places[token] >= 0) next->logits[next->places[token]] += amount;
}

/* Lower odds of copying change no token's chance of being chosen, and are passed over. */
static const float LEAST_ODDS = 1e-5f;

/* Adds to a row's logits what it copies. `total` is their log-sum-exp, and the new one is returned.
   `top` is their largest. */
static float add_copies(const Decoder *d, const Batch *batch, int64_t row, const int32_t *places,
                        float *logits, float total, float *top) {
    const Source *s = batch->rows[row].sources + d->index;
    const float log_total = copy_odds(d, row, s);
    for (int64_t t = 0; t < s->length; t++) {
        if (s->weights[t] < LEAST_ODDS || places[s->read[t]] < 0) continue;
        float *logit = logits + places[s->read[t]];
        *logit = total + logf(exponential(*logit - total) + s->weights[t]);
        *top = MAX(*top, *logit);
    }
    return total + log_total;
}

/* Sums the networks' weighted log-probabilities for a row of the batch, from their logits in row
   `at`. Those are of the shortlist, or else of the `whole` list. */
static NextTokens combine(const Scorer *s, const Batch *batch, const Shortlist *shortlist,
                          int64_t row, int64_t at, bool whole) {
    const float score = s->next[row].score;
    NextTokens next = {
        .shortlist = shortlist,
        .list = whole ? shortlist->whole : shortlist->list,
        .places = whole ? shortlist->whole_places : shortlist->places,
        .score = score,
        .base = score,
        .whole = whole,
    };
    const int64_t n = next.list.count, members = s->model->members;
    float top = 0;
    for (const Member *m = s->members; m < s->members + members; m++) {
        const Decoder *d = &m->decoder;
        const float weight = d->network->weight, *readout = d->readouts + at * d->network->size;
        float *logits = (whole ? m->whole : m->listed) + at * s->model->vocabulary;
        for (int64_t i = s->model->whole.count; whole && i < n; i++)
            logits[i] = logit_of(d->network, readout, next.list.tokens[i]);
        top = largest(logits, n);
        float total = log_sum_exp(logits, n, top);
        if (d->network->copying)
            total = add_copies(d, batch, row, next.places, logits, total, &top);
        next.base -= weight * total;
        if (next.logits) {
            add_scaled(next.logits, weight, logits, n);
        } else {
            next.logits = logits;
            for (int64_t i = 0; members > 1 && i < n; i++) logits[i] *= weight;
        }
    }
    next.top = next.base + (members > 1 ? largest(next.logits, n) : top);
    return next;
}

INLINE void output_layer(const Scorer *s, const Linear *layer, int64_t rows, const float *readouts,
                         float *logits) {
    multiply(&layer->weight, rows, readouts,
             (Result){logits, s->model->vocabulary, layer->bias, 0});
}

/* Every network takes its step, and gives the logits of the common tokens. */
static void step_networks(const Scorer *s, const Batch *batch) {
    for (const Member *m = s->members; m < s->members + s->model->members; m++) {
        decode(&m->decoder, batch);
        output_layer(s, &m->decoder.network->common, batch->count, m->decoder.readouts, m->listed);
    }
}

/* Scores a sentence's rows over its shortlist, and marks those that need the whole vocabulary.
   Each row's NextTokens comes in with its `score`.

   A model that misses the token it wants spreads its bets. So a row is uncertain where all that it
   denies its own favourite, put on one token, could rival the best candidate. */
static void score_shortlist(const Scorer *s, const Batch *batch, const Shortlist *shortlist,
                            int64_t first, int64_t rows, float odds) {
    const Model *model = s->model;
    for (int64_t i = 0; i < model->members; i++) {
        const Decoder *d = &s->members[i].decoder;
        float *logits = s->members[i].listed + first * model->vocabulary + model->common.count;
        output_layer(s, shortlist->outputs + i, rows, d->readouts + first * d->network->size,
                     logits);
    }
    float best = -INFINITY;
    for (int64_t r = first; r < first + rows; r++) {
        s->next[r] = combine(s, batch, shortlist, r, r, false);
        best = MAX(best, s->next[r].top);
    }
    for (NextTokens *next = s->next + first; next < s->next + first + rows; next++)
        next->uncertain = logf(expf(next->score - best) - expf(next->top - best)) > odds;
}

/* Scores the uncertain rows again, all in one product. It overwrites the readouts. */
static void rescore_uncertain(const Scorer *s, const Batch *batch) {
    const int64_t rows = batch->count;
    for (const Member *m = s->members; m < s->members + s->model->members; m++) {
        const int64_t n = m->decoder.network->size;
        float *readouts = m->decoder.readouts;
        int64_t count = 0;
        for (int64_t r = 0; r < rows; r++)
            if (s->next[r].uncertain)
                memmove(readouts + count++ * n, readouts + r * n, n * sizeof(float));
        output_layer(s, &m->decoder.network->whole, count, readouts, m->whole);
    }
    for (int64_t r = 0, count = 0; r < rows; r++)
        if (s->next[r].uncertain)
            s->next[r] = combine(s, batch, s->next[r].shortlist, r, count++, true);
}

/* Adds the n-gram model's log-probabilities, if there is one, to a row's. */
static void add_ngrams(const Scorer *s, const Batch *batch, int64_t row) {
    const Ngrams *lm = &s->model->ngrams;
    if (!lm->order) return;
    const NextTokens *next = s->next + row;
    const float weight = lm->weight, floor = lm->floor;
    ngram_scores(s->model, batch, batch->rows + row, s->ngrams);
    for (int64_t i = 0; i < next->list.count; i++)
        next->logits[i] += weight * MAX(s->ngrams[next->list.tokens[i]], floor);
}
