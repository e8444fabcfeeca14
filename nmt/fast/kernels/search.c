/* nmt/search/beam.py with a shortlist and pruning. `translate`, at the end, gives the stages.

   Several sentences take each step together, so that a weight is fetched once for all of them.
   Nothing else passes between them. */
#include "network.h"

enum { MOST_SENTENCES = 16 };

/* ---- The shortlist ---- */

/* Fills `list` with the tokens that this sentence is likely to need. False if memory ran out. */
static bool make_shortlist(const Model *m, Arena *arena, const int32_t *source, int64_t length,
                           Shortlist *list) {
    list->tokens = TAKE(arena, int32_t, m->vocabulary);
    list->places = ZEROS(arena, int32_t, m->vocabulary);
    if (arena->failed) return false;

    /* Mark the source's tokens and their likely translations, then number all that are wanted. */
    for (int64_t t = 0; t < length; t++) {
        const uint16_t *targets = m->lexicon + source[t] * m->choices;
        list->places[source[t]] = true;
        for (int64_t i = 0; i < m->choices; i++) list->places[targets[i]] = true;
    }
    int64_t count = 0;
    for (int64_t token = 0; token < m->vocabulary; token++) {
        const uint8_t listing = m->listing[token];
        const bool wanted = listing == ALWAYS || (listing == SOMETIMES && list->places[token]);
        list->places[token] = wanted ? count : UNLISTED;
        if (wanted) list->tokens[count++] = token;
    }

    /* Gather their rows of the output layer into panels, four weights at a time. */
    const int64_t fours = CEIL_DIV(m->size, 4), padded = CEIL_DIV(count, PANEL) * PANEL;
    int32_t *weights = ZEROS(arena, int32_t, padded * fours);
    int32_t *offsets = TAKE(arena, int32_t, count);
    float *scales = TAKE(arena, float, count);
    list->bias = TAKE(arena, float, count);
    if (arena->failed) return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t token = list->tokens[i];
        int32_t *panel = weights + i / PANEL * PANEL * fours + i % PANEL;
        for (int64_t k = 0; k < fours; k++)
            memcpy(panel + k * PANEL, m->output.weights + 4 * (token * fours + k), 4);
        scales[i] = m->output.scales[token];
        offsets[i] = m->output.offsets[token];
        list->bias[i] = m->output_bias[token];
    }
    list->output = (Matrix){count, m->size, (const int8_t *)weights, scales, offsets};
    return true;
}

/* ---- The rules of nmt/search/rules.py ---- */

/* Would tokens[time - period] complete a loop after these `time` tokens? */
static bool closes_loop(const Search *rules, const int32_t *tokens, int64_t time, int64_t period) {
    const int64_t run = (period <= rules->short_period ? 2 : 1) * period - 1;
    if (run + period > time || tokens[time - 1] != tokens[time - 1 - period]) return false;
    return !memcmp(tokens + time - run, tokens + time - run - period, run * sizeof *tokens);
}

static bool has_loop(const Search *rules, const int32_t *tokens, int64_t length) {
    for (int64_t time = 1; time < length; time++)
        for (int64_t period = 1; period <= rules->longest_period; period++)
            if (closes_loop(rules, tokens, time, period) && tokens[time] == tokens[time - period])
                return true;
    return false;
}

/* A set of slots has a bit for each. A token that is no slot gives the empty set. */
INLINE uint64_t slot_bit(const Search *rules, int64_t token) {
    const int64_t slot = token - rules->first_slot;
    return slot >= 0 && slot < rules->slots ? (uint64_t)1 << slot : 0;
}

/* ---- One sentence's search ---- */

/* Row `row` of a sentence, continued by `token`. */
typedef struct {
    float score;
    int32_t row, token;
    uint64_t pending_slots;
} Candidate;

/* A hypothesis's scores for its next token: base + logits[i] for list->tokens[i]. */
typedef struct {
    const Shortlist *list;
    float *logits;
    float score; /* The hypothesis's own. */
    float base;
    float top; /* That of its best continuation. */
    bool doubtful;
} NextTokens;

/* Its live hypotheses are `rows` rows of the batch, from `first` on. */
typedef struct {
    Arena arena;
    Source source;
    Shortlist list;
    int64_t index, limit, time, first, rows, ended;
    bool stop_loops;
    float best_ended;
    float *logits;
    int32_t *history, *next_history; /* [beam][limit] */
    Candidate *live, *best;          /* [beam] */
} Sentence;

/* Ended hypotheses, as kernels.h describes them. */
typedef struct {
    int64_t width;
    int32_t *tokens, *lengths;
    float *scores;
} Results;

/* Encodes a source and gives it one empty hypothesis. False if memory ran out. */
static bool begin(const Model *m, const Search *rules, Sentence *s, const int32_t *source,
                  int64_t length, Batch *batch) {
    Arena *arena = &s->arena;
    if (!encode(m, arena, source, length, rules->end, &s->source)) return false;
    if (!make_shortlist(m, arena, source, length, &s->list)) return false;
    s->logits = TAKE(arena, float, rules->beam * s->list.output.outputs);
    s->history = TAKE(arena, int32_t, rules->beam * s->limit);
    s->next_history = TAKE(arena, int32_t, rules->beam * s->limit);
    s->live = ZEROS(arena, Candidate, rules->beam);
    s->best = TAKE(arena, Candidate, rules->beam);
    if (arena->failed) return false;

    for (int64_t t = 0; t < length; t++) s->live->pending_slots |= slot_bit(rules, source[t]);
    s->stop_loops = rules->stop_loops && !has_loop(rules, source, length);
    s->best_ended = -INFINITY;
    s->first = batch->rows;
    s->rows = 1;
    add_row(m, batch, &s->source, rules->start, NULL, 0);
    return true;
}

static void output_layer(const Shortlist *list, int64_t rows, const float *readouts,
                         float *logits) {
    repeat(logits, list->bias, rows, list->output.outputs);
    multiply(&list->output, rows, readouts, logits);
}

static NextTokens next_tokens(const Shortlist *list, float *logits, float score) {
    const int64_t count = list->output.outputs;
    const float top = largest(logits, count);
    const float base = score - log_sum_exp(logits, count, top);
    return (NextTokens){list, logits, score, base, base + top, false};
}

/* Scores the sentence's rows over its shortlist, and marks those that need the whole vocabulary.

   A model that misses the token it wants spreads its bets. So a row is in doubt where all that it
   denies its own favourite, put on one token, could rival the best candidate. */
static void score_shortlist(const Search *rules, const Sentence *s, const float *readouts,
                            NextTokens *next) {
    const int64_t count = s->list.output.outputs;
    float best = -INFINITY;
    output_layer(&s->list, s->rows, readouts, s->logits);
    for (int64_t r = 0; r < s->rows; r++) {
        next[r] = next_tokens(&s->list, s->logits + r * count, s->live[r].score);
        best = MAX(best, next[r].top);
    }
    for (int64_t r = 0; r < s->rows; r++) {
        const float denied = expf(s->live[r].score - best) - expf(next[r].top - best);
        next[r].doubtful = logf(denied) > rules->doubt;
    }
}

/* Scores the rows in doubt again, all in one product. It overwrites `readouts`. */
static void rescore_doubtful(const Model *m, int64_t rows, float *readouts, float *logits,
                             NextTokens *next) {
    const int64_t n = m->size;
    int64_t count = 0;
    for (int64_t r = 0; r < rows; r++)
        if (next[r].doubtful) memmove(readouts + count++ * n, readouts + r * n, n * sizeof(float));
    output_layer(&m->whole, count, readouts, logits);
    for (int64_t r = 0; r < rows; r++)
        if (next[r].doubtful) {
            next[r] = next_tokens(&m->whole, logits, next[r].score);
            logits += m->whole.output.outputs;
        }
}

/* Gives minus infinity to each token that may not follow the sentence's row `row`. */
static void restrict_row(const Search *rules, const Sentence *s, int64_t row,
                         const NextTokens *next) {
    const Shortlist *list = next->list;
    const int32_t *tokens = s->history + row * s->limit;
    const uint64_t pending = s->live[row].pending_slots;
    const int64_t count = list->output.outputs, end = list->places[rules->end];
    float *logits = next->logits;

    /* Ending costs for each slot that is still to come. */
    const float ending = logits[end] - rules->missing_slot * __builtin_popcountll(pending);

    /* A slot comes only if the source has it, and only once. */
    for (int64_t i = 0; i < count && list->tokens[i] < rules->first_slot + rules->slots; i++)
        if (slot_bit(rules, list->tokens[i]) & ~pending) logits[i] = -INFINITY;

    /* No token completes a loop. */
    for (int64_t period = 1; s->stop_loops && period <= rules->longest_period; period++)
        if (closes_loop(rules, tokens, s->time, period)) {
            const int64_t place = list->places[tokens[s->time - period]];
            if (place != UNLISTED) logits[place] = -INFINITY;
        }

    /* At the limit it must end, and at the start it must not. */
    if (s->time >= s->limit)
        for (int64_t i = 0; i < count; i++) logits[i] = -INFINITY;
    logits[end] = s->time ? ending : -INFINITY;
}

/* Fills s->best, best first, and gives their number. An ended hypothesis keeps its place in the
   beam. */
static int64_t choose(const Search *rules, Sentence *s, const NextTokens *next) {
    const int64_t wanted = rules->beam - s->ended;
    Candidate *best = s->best;
    int64_t found = 0;
    float floor = -INFINITY; /* What a candidate has to beat. */
    for (int64_t r = 0; r < s->rows; r++) {
        const Shortlist *list = next[r].list;
        const int64_t count = list->output.outputs;
        const float *row = next[r].logits, base = next[r].base;
        restrict_row(rules, s, r, next + r);
        floor = MAX(floor, base + largest(row, count) - rules->margin);
        for (int64_t i = 0; i < count; i++) {
            /* Nearly all tokens are hopeless, and are passed over 32 at a time. */
            while (i % 32 == 0 && i + 32 < count && !any_above(row + i, 32, floor - base)) i += 32;
            const float score = base + row[i];
            if (!(score > floor)) continue;

            /* Insert it in order. */
            int64_t at = found < wanted ? found++ : wanted - 1;
            for (; at && best[at - 1].score < score; at--) best[at] = best[at - 1];
            const uint64_t pending = s->live[r].pending_slots & ~slot_bit(rules, list->tokens[i]);
            best[at] = (Candidate){score, r, list->tokens[i], pending};
            if (found == wanted) floor = MAX(floor, best[wanted - 1].score);
        }
    }
    return found;
}

/* Moves a candidate that ends to the results. */
static void retire(const Search *rules, Sentence *s, const Candidate *c, const Results *out) {
    const int64_t at = s->index * rules->beam + s->ended++;
    memcpy(out->tokens + at * out->width, s->history + c->row * s->limit,
           s->time * sizeof(int32_t));
    out->lengths[at] = s->time;
    out->scores[at] = c->score;
    s->best_ended = MAX(s->best_ended, c->score / (s->time + 1));
}

/* Retires the chosen candidates that end, and puts those that still have hope into `batch`. */
static void extend(const Model *m, const Search *rules, Sentence *s, int64_t found,
                   const Batch *old, Batch *batch, const Results *out) {
    const int64_t parents = s->first;
    s->first = batch->rows;
    s->rows = 0;
    for (const Candidate *c = s->best; c < s->best + found; c++) {
        if (c->score < s->best->score - rules->margin) break;
        if (c->token == rules->end) {
            retire(rules, s, c, out);
        } else if (c->score / (s->time + 1 + rules->grace) >= s->best_ended) {
            int32_t *tokens = s->next_history + s->rows * s->limit;
            memcpy(tokens, s->history + c->row * s->limit, s->time * sizeof *tokens);
            tokens[s->time] = c->token;
            add_row(m, batch, &s->source, c->token, old, parents + c->row);
            s->live[s->rows++] = *c;
        }
    }
    int32_t *spare = s->history;
    s->history = s->next_history;
    s->next_history = spare;
    s->time++;
}

/* ---- The whole search ---- */

int32_t translate(const Model *m, const Search *rules, int64_t sentences, const int32_t *tokens,
                  const int32_t *lengths, const int32_t *limits, int64_t width, int32_t *out_tokens,
                  int32_t *out_lengths, float *out_scores) {
    const Results out = {width, out_tokens, out_lengths, out_scores};
    const int64_t lanes = MIN(MIN(sentences, MOST_SENTENCES), CEIL_DIV(BLOCK, rules->beam));
    const int64_t capacity = lanes * rules->beam;
    Arena arena = {0};
    Sentence *first = ZEROS(&arena, Sentence, lanes);
    Batch batch = new_batch(m, &arena, capacity);
    Batch old = new_batch(m, &arena, capacity);
    const DecoderWork work = new_work(m, &arena, capacity);
    NextTokens *next = TAKE(&arena, NextTokens, capacity);
    float *logits = TAKE(&arena, float, capacity * m->whole.output.outputs);
    if (arena.failed) {
        release(&arena);
        return OUT_OF_MEMORY;
    }

    Sentence *last = first + lanes;
    bool has_memory = true;
    for (int64_t begun = 0;;) {
        /* 1. Each free lane takes the next sentence. */
        for (Sentence *s = first; s < last && begun < sentences && has_memory; s++)
            if (!s->rows) {
                *s = (Sentence){.index = begun, .limit = limits[begun]};
                has_memory = begin(m, rules, s, tokens, lengths[begun], &batch);
                tokens += lengths[begun++];
            }
        if (!batch.rows || !has_memory) break;

        /* 2. The network takes one step for every hypothesis. */
        decode(m, &batch, &work);

        /* 3. Score the next token: over the shortlist, and where in doubt, over all. */
        for (Sentence *s = first; s < last; s++)
            if (s->rows)
                score_shortlist(rules, s, work.readout + s->first * m->size, next + s->first);
        rescore_doubtful(m, batch.rows, work.readout, logits, next);

        /* 4. Each sentence chooses its best continuations, which make up the next batch. */
        const Batch spare = old;
        old = batch;
        batch = spare;
        batch.rows = 0;
        for (Sentence *s = first; s < last; s++) {
            if (!s->rows) continue;
            const int64_t found = choose(rules, s, next + s->first);
            extend(m, rules, s, found, &old, &batch, &out);
            if (!s->rows) release(&s->arena);
        }
    }
    for (Sentence *s = first; s < last; s++) release(&s->arena);
    release(&arena);
    return has_memory ? DONE : OUT_OF_MEMORY;
}
