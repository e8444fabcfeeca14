/* The costs of nmt/search/ranking.py. */
#pragma once
#include "scoring.h"

/* For one source. */
typedef struct {
    const Search *rules;
    const int32_t *source;
    int64_t length;
    uint16_t *allowed; /* [vocabulary]: how many of the source's tokens translate to each */
    uint16_t *written; /* [vocabulary]: zeros, but for a moment in the functions below */
} Costs;

/* Look at `arena` before using it. */
static Costs new_costs(const Search *rules, Arena *arena, int64_t vocabulary, const int32_t *source,
                       int64_t length) {
    const Costs c = {rules, source, length, ZEROS(arena, uint16_t, vocabulary),
                     ZEROS(arena, uint16_t, vocabulary)};
    for (int64_t s = 0; s < length && rules->repetition && !arena->failed; s++)
        for (int64_t i = source[s] * COVERING; i < (source[s] + 1) * COVERING; i++)
            c.allowed[rules->covering[i]] += rules->gains[i] > 0;
    return c;
}

/* The characters that these `time` tokens are short of a full output, after so many `more`. */
static float missing(const Costs *c, const int32_t *tokens, int64_t time, float more) {
    if (!c->rules->shortness) return 0;
    for (int64_t t = 0; t < time; t++) more += c->rules->widths[tokens[t]];
    return MAX(0, c->rules->characters * c->length - more);
}

INLINE float for_ending(const Costs *c, const int32_t *tokens, int64_t time) {
    const float characters = missing(c, tokens, time, 0);
    return c->rules->shortness * MIN(TOKEN_WIDTH, characters);
}

/* Takes what is paid on the way from the scores of the tokens that could come next. */
static void charge(const Costs *c, const int32_t *tokens, int64_t time, const NextTokens *next) {
    const Search *rules = c->rules;
    for (int64_t t = 0; t < time; t++) c->written[tokens[t]]++;
    for (int64_t t = 0; t < time; t++) {
        const int64_t count = c->written[tokens[t]];
        if (count && count >= c->allowed[tokens[t]]) add_to(next, tokens[t], -rules->repetition);
        c->written[tokens[t]] = 0;
    }
    add_to(next, rules->end, -for_ending(c, tokens, time));
}

typedef struct {
    float log_prob, score;
} Ended;

/* For an output that has ended with this `total`, its log-probability less what it has paid. */
static Ended settle(const Costs *c, const int32_t *tokens, int64_t time, float total) {
    const Search *rules = c->rules;
    float repeats = 0, omitted = 0;
    for (int64_t t = 0; t < time; t++)
        repeats += c->written[tokens[t]]++ >= MAX(1, c->allowed[tokens[t]]);
    for (int64_t s = 0; s < c->length && rules->omission; s++) {
        float most = 0, covered = 0;
        for (int64_t i = c->source[s] * COVERING; i < (c->source[s] + 1) * COVERING; i++) {
            most = MAX(most, rules->gains[i]);
            if (c->written[rules->covering[i]]) covered = MAX(covered, rules->gains[i]);
        }
        omitted += most - covered;
    }
    for (int64_t t = 0; t < time; t++) c->written[tokens[t]] = 0;

    total += for_ending(c, tokens, time);
    const float cost = rules->shortness * missing(c, tokens, time, 0) + rules->omission * omitted;
    const int64_t length = (rules->shortness ? c->length : time) + 1;
    return (Ended){total + rules->repetition * repeats, (total - cost) / length};
}

/* The best score that a live hypothesis could end with, if it got `grace` more tokens for free. */
static float hope(const Costs *c, const int32_t *tokens, int64_t time, float total) {
    const Search *rules = c->rules;
    if (!rules->shortness || isinf(rules->grace)) return total / (time + rules->grace);
    const float characters = missing(c, tokens, time, rules->grace * TOKEN_WIDTH);
    return (total - rules->shortness * characters) / (c->length + 1);
}
