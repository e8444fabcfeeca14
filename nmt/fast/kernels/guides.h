/* The votes of nmt/search/guides.py. */
#pragma once
#include "costs.h"

/* The states that guide one sentence. With a `count` of 0, nothing else is set. */
typedef struct {
    const Guides *guides;
    int64_t count;
    Matrix states; /* Each has the length `sharpness`. */
    const float *priors, *after_one, *after_two;
    uint32_t *before; /* The two tokens before each state, as `last_two` joins them. */
    List voted;       /* The different tokens that follow the states. */
    int32_t *ballots; /* Each state's index in that list. */
    float *queries;   /* [beam][width] */
    float *fits;      /* [beam][count] */
    float *shares, *chances, *boosts; /* [voted.count] */
    const int32_t *ballot_of; /* [vocabulary]: one more than a token's index in `voted`, or 0 */
    /* Both of a row's possible lists, with the voted tokens that they lack added at the end. */
    List listed, whole;
    const int32_t *listed_places, *whole_places;
} Voters;

/* The last two of these tokens, as one number. The end token stands for any before a sentence. */
INLINE uint32_t last_two(const int32_t *tokens, int64_t count, uint32_t end) {
    const uint32_t last = count ? (uint32_t)tokens[count - 1] : end;
    return (count > 1 && last != end ? (uint32_t)tokens[count - 2] : end) << 16 | last;
}

/* Scales x to this length. */
INLINE void set_length(float *x, int64_t n, float length) {
    const float factor = length / sqrtf(dot(x, x, n) + 1e-9f);
#pragma omp simd
    for (int64_t j = 0; j < n; j++) x[j] *= factor;
}

/* For the job's sentence `index`. Look at `arena` before using it. */
static Voters new_voters(const Scorer *scorer, const Search *rules, const Guides *g, int64_t index,
                         const Shortlist *shortlist, Arena *arena) {
    const int64_t n = g->width, vocabulary = scorer->model->vocabulary;
    const int64_t first = n ? g->starts[index] : 0, count = n ? g->ends[index] - first : 0;
    if (!count) return (Voters){0};

    unit *panels = ZEROS(arena, unit, panels_size(n, count));
    int32_t *tokens = TAKE(arena, int32_t, count);
    int32_t *ballot_of = ZEROS(arena, int32_t, vocabulary);
    Voters v = {
        .guides = g,
        .count = count,
        .states = {count, n, panels},
        .priors = g->priors + first,
        .after_one = g->after_one + first,
        .after_two = g->after_two + first,
        .before = TAKE(arena, uint32_t, count),
        .voted = {0, tokens},
        .ballots = TAKE(arena, int32_t, count),
        .queries = TAKE(arena, float, rules->beam * n),
        .fits = TAKE(arena, float, rules->beam * count),
        .shares = TAKE(arena, float, count),
        .chances = TAKE(arena, float, count),
        .boosts = TAKE(arena, float, count),
        .ballot_of = ballot_of,
        .listed = shortlist->list,
        .whole = shortlist->whole,
    };
    if (arena->failed) return v;

    for (int64_t i = 0; i < count; i++) {
        const int64_t row = g->rows[first + i];
        float *state = v.queries;
#pragma omp simd
        for (int64_t j = 0; j < n; j++) state[j] = g->states[row * n + j];
        set_length(state, n, g->sharpness);
        for (int64_t j = 0; j < n; j += DEPTH)
            pack_column(panels + column_place(n, count, j, i), state + j, MIN(DEPTH, n - j));
        const int32_t token = g->tokens[row];
        if (!ballot_of[token]) {
            tokens[v.voted.count++] = token;
            ballot_of[token] = v.voted.count;
        }
        v.ballots[i] = ballot_of[token] - 1;
        v.before[i] = last_two(g->tokens, row, rules->end);
    }
    v.listed_places = widen(&v.listed, shortlist->places, v.voted, vocabulary, arena);
    v.whole_places = widen(&v.whole, shortlist->whole_places, v.voted, vocabulary, arena);
    return v;
}

INLINE double margin_with(const Voters *v, const Search *rules) {
    return rules->margin + (v->count ? v->guides->margin : 0);
}

/* Fills v->fits, but for the bonuses, from the readouts [rows][size] of the sentence's rows. */
static void compare_states(const Voters *v, const float *readouts, int64_t size, int64_t rows) {
    if (!v->count) return;
    const int64_t n = v->guides->width;
    for (int64_t r = 0; r < rows; r++) {
        copy(v->queries + r * n, readouts + r * size, n);
        set_length(v->queries + r * n, n, 1);
    }
    project(&v->states, v->priors, rows, v->queries, v->fits);
}

/* Mixes the votes into the scores of the sentence's row `row`, which has these `time` tokens. */
static void vote(const Voters *v, const Search *rules, int64_t row, const int32_t *tokens,
                 int64_t time, NextTokens *next) {
    if (!v->count) return;
    const Guides *g = v->guides;
    float *fits = v->fits + row * v->count;
    const uint32_t last = last_two(tokens, time, rules->end);
#pragma omp simd
    for (int64_t i = 0; i < v->count; i++) {
        const uint32_t differing = v->before[i] ^ last;
        const float after_one = v->after_one[i], after_two = v->after_two[i];
        fits[i] += (differing & 0xFFFF ? 0 : after_one) + (differing ? 0 : after_two);
    }
    const float total = log_sum_exp(fits, v->count, largest(fits, v->count));
    const float shift = next->base - next->score; /* From a logit to its log-probability. */
    const int64_t scored = next->list.count, n = v->voted.count;
    const float sureness = expf(shift + largest(next->logits, scored));
    const float odds = expf(g->slope * total + g->offset - g->deference * sureness);

    /* A token that the model has not scored has only its votes. */
    next->list = next->whole ? v->whole : v->listed;
    next->places = next->whole ? v->whole_places : v->listed_places;
    for (int64_t i = scored; i < next->list.count; i++) next->logits[i] = -INFINITY;

    float *shares = v->shares, *chances = v->chances, *boosts = v->boosts;
    for (int64_t i = 0; i < n; i++) {
        const int32_t token = v->voted.tokens[i];
        shares[i] = 0;
        chances[i] = shift + next->logits[next->places[token]];
        boosts[i] = token == rules->end ? 1 : g->boost;
    }
    for (int64_t t = 0; t < time; t++)
        if (v->ballot_of[tokens[t]]) boosts[v->ballot_of[tokens[t]] - 1] = 1;
#pragma omp simd
    for (int64_t i = 0; i < v->count; i++) fits[i] = exponential(fits[i] - total);
    for (int64_t i = 0; i < v->count; i++) shares[v->ballots[i]] += fits[i];

    float *mixed = shares;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
        chances[i] = exponential(chances[i]);
        mixed[i] = (chances[i] + odds * shares[i]) * boosts[i];
    }
    for (int64_t i = 0; i < n; i++)
        next->logits[next->places[v->voted.tokens[i]]] = logf(mixed[i]) - shift;
    next->base -= log1pf(sum_of(mixed, n) - sum_of(chances, n));
}
