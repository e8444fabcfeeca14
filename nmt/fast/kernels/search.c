/* nmt/search/beam.py with a shortlist and pruning.

   Several sentences take each step together, so that a weight is fetched once for all of them.
   Nothing else passes between them. */
#include "network.h"

enum { NEVER, SOMETIMES, ALWAYS };
#define MOST_SENTENCES 16

typedef struct {
    long beam, start, end, first_slot, slots, longest_period, stop_loops;
    double missing_slot;
    double margin; /* A hypothesis this far behind the best is dropped. */
    double grace;  /* So is one that could not beat an ended one with this many free tokens. */
    double doubt;  /* The log-odds against the best candidate at which the shortlist is not trusted. */
} Search;

/* The tokens that this sentence is likely to need. */
static Shortlist shortlist(const Model *m, Arena *arena, const int32_t *source, long length) {
    Shortlist list = {ROOM(int32_t, m->vocabulary), ZEROS(int32_t, m->vocabulary)};
    for (long t = 0; t < length; t++) {
        list.places[source[t]] = 1;
        for (long i = 0; i < m->choices; i++) list.places[m->lexicon[source[t] * m->choices + i]] = 1;
    }
    long count = 0, fours = CEIL_DIV(m->size, 4);
    for (long token = 0; token < m->vocabulary; token++)
        if (m->listing[token] == ALWAYS || (m->listing[token] == SOMETIMES && list.places[token]))
            list.tokens[list.places[token] = count++] = token;
    long padded = CEIL_DIV(count, PANEL) * PANEL;
    int32_t *weights = ZEROS(int32_t, padded * fours), *offsets = ROOM(int32_t, count);
    float *scales = ROOM(float, count);
    list.bias = ROOM(float, count);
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
        if (closes_loop(tokens, time, period) && list->tokens[list->places[tokens[time - period]]] == tokens[time - period])
            logits[list->places[tokens[time - period]]] = -INFINITY;
    logits[list->places[rules->end]] = time ? ending : -INFINITY;
}

/* A hypothesis's scores for its next token: base + logits[i] for list->tokens[i]. */
typedef struct { const Shortlist *list; float *logits, score, base, top; int doubtful; } Choices;

static void score_rows(const Shortlist *list, long rows, const float *readouts, float *logits) {
    repeat(logits, list->bias, rows, list->output.outputs);
    multiply(&list->output, rows, readouts, logits);
}

static Choices choices(const Shortlist *list, float *logits, float score) {
    const long count = list->output.outputs;
    float top = largest(logits, count), base = score - log_sum_exp(logits, count, top);
    return (Choices){list, logits, score, base, base + top, 0};
}

/* One sentence's search. Its live hypotheses are `rows` rows of the batch, from `first` on. */
typedef struct {
    Arena arena;
    Source source;
    Shortlist list;
    long index, limit, time, first, rows, ended, guarded;
    float best_ended, *logits;
    int32_t *history, *next_history;
    Candidate *live, *best;
} Sentence;

/* Ended hypotheses: [sentences][beam][width], [sentences][beam] and [sentences][beam]. */
typedef struct { long width; int32_t *tokens, *lengths; float *scores; } Results;

static void begin(const Model *m, const Search *rules, Sentence *s, const int32_t *source, long length, Batch *batch) {
    Arena *arena = &s->arena;
    const long beam = rules->beam;
    s->source = encode(m, arena, source, length, rules->end);
    s->list = shortlist(m, arena, source, length);
    s->guarded = rules->stop_loops && !has_loop(rules, source, length);
    s->logits = ROOM(float, beam * s->list.output.outputs);
    s->history = ROOM(int32_t, beam * s->limit), s->next_history = ROOM(int32_t, beam * s->limit);
    s->live = ZEROS(Candidate, beam), s->best = ROOM(Candidate, beam);
    for (long t = 0; t < length; t++) s->live->owed |= slot_bit(rules, source[t]);
    s->best_ended = -INFINITY, s->first = batch->rows, s->rows = 1;
    add_row(m, batch, &s->source, rules->start, NULL, 0);
}

/* Scores the sentence's rows over its shortlist, and marks those that need the whole vocabulary.

   A model that misses the token it wants spreads its bets. So a row is in doubt where all that it
   denies its own favourite, put on one token, could rival the best candidate. */
static void consider(const Model *m, const Search *rules, const Sentence *s, const float *readouts, Choices *next) {
    const long count = s->list.output.outputs;
    float best = -INFINITY;
    score_rows(&s->list, s->rows, readouts, s->logits);
    for (long r = 0; r < s->rows; r++) {
        next[r] = choices(&s->list, s->logits + r * count, s->live[r].score);
        best = MAX(best, next[r].top);
    }
    for (long r = 0; r < s->rows; r++)
        next[r].doubtful = logf(expf(s->live[r].score - best) - expf(next[r].top - best)) > rules->doubt;
}

/* Scores the rows in doubt again, all in one product. It overwrites `readouts`. */
static void reconsider(const Model *m, long rows, float *readouts, float *logits, Choices *next) {
    long count = 0;
    for (long r = 0; r < rows; r++)
        if (next[r].doubtful) memmove(readouts + count++ * m->size, readouts + r * m->size, m->size * sizeof(float));
    score_rows(&m->whole, count, readouts, logits);
    for (long r = 0; r < rows; r++)
        if (next[r].doubtful) next[r] = choices(&m->whole, logits, next[r].score), logits += m->whole.output.outputs;
}

/* Fills s->best, best first, and gives their number. An ended hypothesis keeps its place in the beam. */
static long choose(const Search *rules, Sentence *s, const Choices *next) {
    Candidate *best = s->best;
    long found = 0, wanted = rules->beam - s->ended;
    float floor = -INFINITY;
    for (long r = 0; r < s->rows; r++) {
        const Shortlist *list = next[r].list;
        const long count = list->output.outputs, owed = s->live[r].owed;
        float *row = next[r].logits, base = next[r].base;
        restrict_row(rules, list, row, s->history + r * s->limit, s->time, s->limit, owed, s->guarded);
        floor = MAX(floor, base + largest(row, count) - rules->margin);
        for (long i = 0; i < count; i++) {
            while (i % 32 == 0 && i + 32 < count && !any_above(row + i, 32, floor - base)) i += 32;
            if (!(base + row[i] > floor)) continue;
            long at = found < wanted ? found++ : wanted - 1;
            for (; at && best[at - 1].score < base + row[i]; at--) best[at] = best[at - 1];
            best[at] = (Candidate){base + row[i], r, list->tokens[i], owed & ~slot_bit(rules, list->tokens[i])};
            if (found == wanted) floor = MAX(floor, best[wanted - 1].score);
        }
    }
    return found;
}

/* Moves the chosen hypotheses to the results if they end, and else to the next batch. */
static void extend(const Model *m, const Search *rules, Sentence *s, long found, const Batch *old, Batch *batch,
                   const Results *out) {
    const long time = s->time++, parents = s->first;
    s->first = batch->rows, s->rows = 0;
    for (Candidate *c = s->best; c < s->best + found && c->score >= s->best->score - rules->margin; c++) {
        const int32_t *tokens = s->history + c->row * s->limit;
        if (c->token == rules->end) {
            long at = s->index * rules->beam + s->ended++;
            memcpy(out->tokens + at * out->width, tokens, time * sizeof *tokens);
            out->lengths[at] = time, out->scores[at] = c->score;
            s->best_ended = MAX(s->best_ended, c->score / (time + 1));
        } else if (c->score / (time + 1 + rules->grace) >= s->best_ended) {
            memcpy(s->next_history + s->rows * s->limit, tokens, time * sizeof *tokens);
            s->next_history[s->rows * s->limit + time] = c->token;
            add_row(m, batch, &s->source, c->token, old, parents + c->row);
            s->live[s->rows++] = *c;
        }
    }
    int32_t *spare = s->history;
    s->history = s->next_history, s->next_history = spare;
}

/* Finds up to `beam` hypotheses for each sentence, of at most its limit of tokens. */
void translate(const Model *m, const Search *rules, long sentences, const int32_t *tokens, const int32_t *lengths,
               const int32_t *limits, long width, int32_t *out_tokens, int32_t *out_lengths, float *out_scores) {
    const Results out = {width, out_tokens, out_lengths, out_scores};
    const long lanes = MIN(MIN(sentences, MOST_SENTENCES), CEIL_DIV(BLOCK, rules->beam)), capacity = lanes * rules->beam;
    Arena memory = {0}, *arena = &memory;
    Sentence *const first = ZEROS(Sentence, lanes), *const last = first + lanes;
    Batch batch = new_batch(m, arena, capacity), old = new_batch(m, arena, capacity);
    Work work = new_work(m, arena, capacity);
    Choices *next = ROOM(Choices, capacity);
    float *logits = ROOM(float, capacity * m->whole.output.outputs);
    for (long begun = 0;;) {
        for (Sentence *s = first; s < last && begun < sentences; s++)
            if (!s->rows) {
                *s = (Sentence){.index = begun, .limit = limits[begun]};
                begin(m, rules, s, tokens, lengths[begun], &batch);
                tokens += lengths[begun++];
            }
        if (!batch.rows) break;
        decode(m, &batch, &work);
        for (Sentence *s = first; s < last; s++)
            if (s->rows) consider(m, rules, s, work.readout + s->first * m->size, next + s->first);
        reconsider(m, batch.rows, work.readout, logits, next);
        Batch spare = old;
        old = batch, batch = spare, batch.rows = 0;
        for (Sentence *s = first; s < last; s++) {
            if (s->rows) extend(m, rules, s, choose(rules, s, next + s->first), &old, &batch, &out);
            if (!s->rows) release(&s->arena);
        }
    }
    release(arena);
}
