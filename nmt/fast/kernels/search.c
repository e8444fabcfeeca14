/* Beam search for one sentence at a time: nmt/search/beam.py with a shortlist and pruning. */
#include "network.h"

enum { NEVER, SOMETIMES, ALWAYS };

typedef struct {
    long beam, start, end, first_slot, slots, longest_period, stop_loops;
    double missing_slot;
    double margin; /* A hypothesis this far behind the best is dropped. */
    double grace;  /* So is one that could not beat an ended one with this many free tokens. */
} Search;

/* The tokens that this sentence may use, and the output layer for them alone. */
typedef struct {
    int32_t *tokens, *places; /* `places` is the inverse of `tokens`. */
    float *bias;
    Matrix output;
} Shortlist;

static Shortlist shortlist(const Model *m, Arena *arena, const int32_t *source, long length) {
    Shortlist list = {NEW(int32_t, m->vocabulary), NEW(int32_t, m->vocabulary)};
    for (long t = 0; t < length; t++) {
        list.places[source[t]] = 1;
        for (long i = 0; i < m->choices; i++) list.places[m->lexicon[source[t] * m->choices + i]] = 1;
    }
    long count = 0, fours = CEIL_DIV(m->size, 4);
    for (long token = 0; token < m->vocabulary; token++)
        if (m->standing[token] == ALWAYS || (m->standing[token] == SOMETIMES && list.places[token]))
            list.tokens[list.places[token] = count++] = token;
    long padded = CEIL_DIV(count, PANEL) * PANEL;
    int32_t *weights = NEW(int32_t, padded * fours), *offsets = NEW(int32_t, padded);
    float *scales = NEW(float, padded);
    list.bias = NEW(float, count);
    for (long i = 0; i < count; i++) {
        long token = list.tokens[i];
        int32_t *panel = weights + i / PANEL * PANEL * fours + i % PANEL;
        for (long k = 0; k < fours; k++) memcpy(panel + k * PANEL, m->output.weights + 4 * (token * fours + k), 4);
        scales[i] = m->output.scales[token], offsets[i] = m->output.offsets[token], list.bias[i] = m->output_bias[token];
    }
    list.output = (Matrix){count, m->size, (const int8_t *)weights, scales, offsets};
    return list;
}

/* Would tokens[time - period] complete a loop after these `time` tokens? */
static int closes_loop(const int32_t *tokens, long time, long period) {
    long run = (period <= 2 ? 2 : 1) * period - 1;
    return run + period <= time && tokens[time - 1] == tokens[time - 1 - period] &&
           !memcmp(tokens + time - run, tokens + time - run - period, run * sizeof *tokens);
}

static int has_loop(const Search *rules, const int32_t *tokens, long length) {
    for (long time = 1; time < length; time++)
        for (long period = 1; period <= rules->longest_period; period++)
            if (closes_loop(tokens, time, period) && tokens[time] == tokens[time - period]) return 1;
    return 0;
}

INLINE long slot_bit(const Search *rules, long token) {
    long slot = token - rules->first_slot;
    return slot >= 0 && slot < rules->slots ? 1L << slot : 0;
}

typedef struct { float score; int32_t row, token; long owed; } Candidate;

/* Rule out what may not follow these tokens. `owed` has a bit for each slot still to come. */
static void restrict_row(const Search *rules, const Shortlist *list, float *logits, const int32_t *tokens, long time,
                         long limit, long owed, int guarded) {
    float ending = logits[list->places[rules->end]] - rules->missing_slot * __builtin_popcountl(owed);
    for (long i = 0; i < list->output.outputs && (time >= limit || list->tokens[i] < rules->first_slot + rules->slots); i++)
        if (time >= limit || (slot_bit(rules, list->tokens[i]) & ~owed)) logits[i] = -INFINITY;
    for (long period = 1; guarded && period <= rules->longest_period; period++)
        if (closes_loop(tokens, time, period)) logits[list->places[tokens[time - period]]] = -INFINITY;
    logits[list->places[rules->end]] = time ? ending : -INFINITY;
}

/* Writes up to `beam` hypotheses of at most `limit` tokens, each into a row of `width`. */
static void search(const Model *m, const Search *rules, const int32_t *source, long length, long limit, long width,
                   int32_t *out_tokens, int32_t *out_lengths, float *out_scores) {
    Arena memory = {0}, *arena = &memory;
    const long beam = rules->beam, n = m->size, parts = 2 * m->layers;
    Source s = encode(m, arena, source, length, rules->end, beam);
    Shortlist list = shortlist(m, arena, source, length);
    const long count = list.output.outputs;
    const int guarded = rules->stop_loops && !has_loop(rules, source, length);
    float *state = NEW(float, parts * beam * n), *next_state = NEW(float, parts * beam * n), *logits = NEW(float, beam * count);
    int32_t *history = NEW(int32_t, beam * limit), *next_history = NEW(int32_t, beam * limit), *previous = NEW(int32_t, beam);
    Candidate *live = NEW(Candidate, beam), *best = NEW(Candidate, beam);
    for (long part = 0; part < parts; part++) repeat(state + part * beam * n, s.finals + part / 2 * n, 1, n);
    for (long t = 0; t < length; t++) live[0].owed |= slot_bit(rules, source[t]);
    previous[0] = rules->start;
    float best_ended = -INFINITY;
    for (long time = 0, rows = 1, ended = 0; rows; time++) {
        decode(m, &s, rows, beam, previous, state);
        repeat(logits, list.bias, rows, count);
        multiply(&list.output, rows, s.readout, logits);
        long found = 0, wanted = beam - ended;
        float floor = -INFINITY;
        for (long r = 0; r < rows; r++) {
            float *row = logits + r * count, base = live[r].score - log_sum_exp(row, count);
            restrict_row(rules, &list, row, history + r * limit, time, limit, live[r].owed, guarded);
            floor = MAX(floor, base + largest(row, count) - rules->margin);
            for (long i = 0; i < count; i++) {
                if (!(base + row[i] > floor)) continue;
                long at = found < wanted ? found++ : wanted - 1;
                for (; at && best[at - 1].score < base + row[i]; at--) best[at] = best[at - 1];
                best[at] = (Candidate){base + row[i], r, list.tokens[i], live[r].owed & ~slot_bit(rules, list.tokens[i])};
                if (found == wanted) floor = MAX(floor, best[wanted - 1].score);
            }
        }
        rows = 0;
        for (Candidate *c = best; c < best + found && c->score >= best->score - rules->margin; c++) {
            const int32_t *tokens = history + c->row * limit;
            if (c->token == rules->end) {
                memcpy(out_tokens + ended * width, tokens, time * sizeof *tokens);
                out_lengths[ended] = time, out_scores[ended++] = c->score;
                best_ended = MAX(best_ended, c->score / (time + 1));
            } else if (c->score / (time + 1 + rules->grace) >= best_ended) {
                memcpy(next_history + rows * limit, tokens, time * sizeof *tokens);
                next_history[rows * limit + time] = previous[rows] = c->token;
                for (long part = 0; part < parts; part++)
                    repeat(next_state + (part * beam + rows) * n, state + (part * beam + c->row) * n, 1, n);
                live[rows++] = *c;
            }
        }
        void *spare = state;
        state = next_state, next_state = spare;
        spare = history, history = next_history, next_history = spare;
    }
    while (arena->count) free(arena->blocks[--arena->count]);
}

/* Outputs are [sentences][beam][width], [sentences][beam] and [sentences][beam]. */
void translate(const Model *m, const Search *rules, long sentences, const int32_t *tokens, const int32_t *lengths,
               const int32_t *limits, long width, int32_t *out_tokens, int32_t *out_lengths, float *out_scores) {
    for (long i = 0, at = 0; i < sentences; tokens += lengths[i++], at += rules->beam)
        search(m, rules, tokens, lengths[i], limits[i], width, out_tokens + at * width, out_lengths + at, out_scores + at);
}
