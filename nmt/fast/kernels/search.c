/* nmt/search/beam.py with a shortlist and pruning. `translate`, at the end, gives the stages.

   Several sentences take each step together, each in a lane, so that a weight is fetched once for
   all of them. Nothing else passes between them. */
#define FETCH_PANELS 1
#include "forcing.h"
#include "guides.h"

/* The encoder reads at most this many words at once, unless one source has more. */
enum { GROUP_WORDS = 256 };

int64_t packed_size(int64_t outputs, int64_t inputs) { return panels_size(inputs, outputs); }

void pack(int64_t outputs, int64_t inputs, const float *weight, uint32_t *panels) {
    for (int64_t part = 0; part < packing_parts(inputs, outputs); part++)
        pack_part(panels, (Operand){weight, inputs, 1}, inputs, outputs, part);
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
    float score; /* The log-probability, less what it has paid on the way. */
    int32_t row, token;
    uint64_t pending_slots;
} Candidate;

/* Its live hypotheses are `rows` rows of the batch, from `first` on. */
typedef struct {
    Arena arena;
    Source *sources; /* One for each network. */
    Shortlist shortlist;
    Costs costs;
    Voters voters;
    int64_t index, limit, time, first, rows, ended, found;
    bool stop_loops;
    float best_ended;
    int32_t *history, *next_history;    /* [beam][limit] */
    Attended *attended, *next_attended; /* [beam][limit] */
    Candidate *live, *best;             /* [beam] */
} Sentence;

/* Gives a sentence one empty hypothesis. It has yet to be encoded. False if memory ran out. */
static bool begin(const Scorer *scorer, const Search *rules, const Job *job, Sentence *s,
                  const int32_t *source, Batch *batch) {
    const Model *m = scorer->model;
    const int64_t length = job->lengths[s->index];
    Arena *arena = &s->arena;
    s->shortlist = make_shortlist(scorer, arena, source, length);
    s->history = TAKE(arena, int32_t, rules->beam * s->limit);
    s->next_history = TAKE(arena, int32_t, rules->beam * s->limit);
    s->attended = TAKE(arena, Attended, rules->beam * s->limit);
    s->next_attended = TAKE(arena, Attended, rules->beam * s->limit);
    s->costs = new_costs(rules, arena, m->vocabulary, source, length);
    s->live = ZEROS(arena, Candidate, rules->beam);
    s->best = TAKE(arena, Candidate, rules->beam);
    s->sources = TAKE(arena, Source, m->members);
    for (int64_t i = 0; i < m->members && !arena->failed; i++)
        s->sources[i] = new_source(m->networks + i, arena, source, length);
    if (!arena->failed)
        s->voters = new_voters(scorer, rules, &job->guides, s->index, &s->shortlist, arena);
    if (arena->failed) return false;

    for (int64_t t = 0; t < length; t++) s->live->pending_slots |= slot_bit(rules, source[t]);
    s->stop_loops = rules->stop_loops && !has_loop(rules, source, length);
    s->best_ended = -INFINITY;
    s->first = batch->count;
    s->rows = 1;
    batch->rows[batch->count++] = (Row){s->sources, s->history, 0, batch->parent_count};
    batch->parents[batch->parent_count++] = (Parent){s->sources, -1};
    return true;
}

/* Gives minus infinity to each token that may not follow the sentence's row `row`. */
static void restrict_row(const Search *rules, const Sentence *s, int64_t row,
                         const NextTokens *next) {
    const int32_t *tokens = s->history + row * s->limit;
    const uint64_t pending = s->live[row].pending_slots;
    const int64_t count = next->list.count;
    float *logits = next->logits;

    /* Ending costs for each slot that is still to come. */
    const int64_t end = next->places[rules->end];
    const float ending = logits[end] - rules->missing_slot * __builtin_popcountll(pending);

    for (int64_t i = 0; i < rules->banned.count; i++)
        add_to(next, rules->banned.tokens[i], -INFINITY);

    /* A slot comes only if the source has it, only once, and after any that must come before it. */
    const uint64_t ordered = pending & rules->ordered_slots, too_early = ordered & (ordered - 1);
    for (int64_t slot = rules->first_slot; slot < rules->first_slot + rules->slots; slot++)
        if (slot_bit(rules, slot) & (~pending | too_early)) add_to(next, slot, -INFINITY);

    /* No token completes a loop. */
    for (int64_t period = 1; s->stop_loops && period <= rules->longest_period; period++)
        if (closes_loop(rules, tokens, s->time, period))
            add_to(next, tokens[s->time - period], -INFINITY);

    /* At the limit it must end, and at the start it must not. */
    if (s->time >= s->limit)
        for (int64_t i = 0; i < count; i++) logits[i] = -INFINITY;
    logits[end] = s->time ? ending : -INFINITY;
}

/* Fills s->best, best first. An ended hypothesis keeps its place in the beam. */
static void choose(const Scorer *scorer, const Search *rules, Sentence *s, const Batch *batch) {
    const int64_t wanted = rules->beam - s->ended;
    Candidate *best = s->best;
    int64_t found = 0;
    float floor = -INFINITY; /* What a candidate has to beat. */
    for (int64_t r = 0; r < s->rows; r++) {
        NextTokens *next = scorer->next + s->first + r;
        if ((s->voters.count ? next->score : next->top) <= floor) continue;
        add_ngrams(scorer, batch, s->first + r);
        vote(&s->voters, rules, r, s->history + r * s->limit, s->time, next);
        restrict_row(rules, s, r, next);
        charge(&s->costs, s->history + r * s->limit, s->time, next);
        const int64_t count = next->list.count;
        const float *row = next->logits, base = next->base;
        /* Nearly all tokens are hopeless, and are passed over a vector at a time. */
        floor = MAX(floor, base + largest(row, count) - margin_with(&s->voters, rules));
        for (int64_t first = 0; first < count; first += LANES) {
            const floats scores = base + load_from(row, first, count, -INFINITY);
            for (uint32_t hopeful = lanes_above(scores, floor); hopeful; hopeful &= hopeful - 1) {
                const int64_t i = first + __builtin_ctz(hopeful);
                const float score = base + row[i];
                if (!(score > floor)) continue;

                /* Insert it in order. */
                const int32_t token = next->list.tokens[i];
                int64_t at = found < wanted ? found++ : wanted - 1;
                for (; at && best[at - 1].score < score; at--) best[at] = best[at - 1];
                best[at] = (Candidate){score, r, token, s->live[r].pending_slots};
                best[at].pending_slots &= ~slot_bit(rules, token);
                if (found == wanted) floor = MAX(floor, best[wanted - 1].score);
            }
        }
    }
    s->found = found;
}

/* Moves a result one place down. */
static void demote(const Job *job, int64_t at) {
    const int64_t length = job->out_lengths[at], width = job->width, wide = width * ATTENDED;
    job->out_lengths[at + 1] = length;
    job->out_log_probs[at + 1] = job->out_log_probs[at];
    job->out_scores[at + 1] = job->out_scores[at];
    memcpy(job->out_tokens + (at + 1) * width, job->out_tokens + at * width,
           length * sizeof(int32_t));
    memcpy(job->out_positions + (at + 1) * wide, job->out_positions + at * wide,
           length * ATTENDED * sizeof(int32_t));
    copy(job->out_weights + (at + 1) * wide, job->out_weights + at * wide, length * ATTENDED);
}

/* Inserts a candidate that ends among the results, if it is one of the best. */
static void retire(Sentence *s, const Candidate *c, const Job *job) {
    const int32_t *tokens = s->history + c->row * s->limit;
    const Ended ended = settle(&s->costs, tokens, s->time, c->score);
    const int64_t first = s->index * job->kept, last = first + job->kept - 1;
    int64_t at = first + MIN(s->ended, job->kept);
    s->ended++;
    s->best_ended = MAX(s->best_ended, ended.score);
    for (; at > first && job->out_scores[at - 1] < ended.score; at--)
        if (at <= last) demote(job, at - 1);
    if (at > last) return;

    job->out_lengths[at] = s->time;
    job->out_log_probs[at] = ended.log_prob;
    job->out_scores[at] = ended.score;
    for (int64_t t = 0, to = at * job->width; t < s->time; t++, to++) {
        const Attended *attended = s->attended + c->row * s->limit + t;
        job->out_tokens[to] = tokens[t];
        memcpy(job->out_positions + to * ATTENDED, attended->positions, sizeof attended->positions);
        memcpy(job->out_weights + to * ATTENDED, attended->weights, sizeof attended->weights);
    }
}

/* The place in `batch` of the parent that was row `row` of the last one. */
static int64_t parent_for(const Sentence *s, int64_t row, Batch *batch) {
    for (int64_t i = batch->parent_count - 1; i >= 0 && batch->parents[i].sources == s->sources;
         i--)
        if (batch->parents[i].row == row) return i;
    batch->parents[batch->parent_count] = (Parent){s->sources, row};
    return batch->parent_count++;
}

/* Retires the chosen candidates that end, and puts those that still have hope into `batch`.
   `attended` is that of the last batch's rows. */
static void extend(const Search *rules, Sentence *s, const Attended *attended, Batch *batch,
                   const Job *job) {
    const int64_t old_first = s->first;
    s->first = batch->count;
    s->rows = 0;
    for (const Candidate *c = s->best; c < s->best + s->found; c++) {
        if (c->score < s->best->score - margin_with(&s->voters, rules)) break;
        if (c->token == rules->end) {
            retire(s, c, job);
            continue;
        }
        int32_t *tokens = s->next_history + s->rows * s->limit;
        memcpy(tokens, s->history + c->row * s->limit, s->time * sizeof *tokens);
        tokens[s->time] = c->token;
        if (hope(&s->costs, tokens, s->time + 1, c->score) >= s->best_ended) {
            Attended *steps = s->next_attended + s->rows * s->limit;
            memcpy(steps, s->attended + c->row * s->limit, s->time * sizeof *steps);
            steps[s->time] = attended[old_first + c->row];
            const int64_t parent = parent_for(s, old_first + c->row, batch);
            batch->rows[batch->count++] = (Row){s->sources, tokens, s->time + 1, parent};
            s->live[s->rows++] = *c;
        }
    }
    int32_t *spare = s->history;
    s->history = s->next_history;
    s->next_history = spare;
    Attended *spare_steps = s->attended;
    s->attended = s->next_attended;
    s->next_attended = spare_steps;
    s->time++;
}

/* ---- The whole search ---- */

typedef struct {
    Sentence *first, *last;
    int64_t begun;         /* Sentences of the job that have had a lane. */
    const int32_t *tokens; /* The next one's. */
} Lanes;

/* Gives free lanes to the next group of sentences, if it has enough of them to be worth encoding.
   False if memory ran out. */
static bool admit(const Scorer *scorer, const Search *rules, const Job *job, Lanes *lanes,
                  Batch *batch) {
    int64_t free = 0, wanted = 0;
    for (const Sentence *s = lanes->first; s < lanes->last; s++) free += !s->rows;
    for (int64_t i = lanes->begun, words = 0; i < job->sentences; i++, wanted++) {
        words += job->lengths[i] + 1;
        const bool fits = words <= GROUP_WORDS && 2 * wanted < lanes->last - lanes->first;
        if (wanted && (!fits || job->lengths[i] > job->lengths[i - 1])) break;
    }
    if (!wanted || free < wanted) return true;

    Sentence *group[BLOCK_ROWS], *s = lanes->first;
    for (int64_t i = 0; i < wanted; i++) {
        while (s->rows) s++;
        const int64_t index = lanes->begun++;
        *s = (Sentence){.index = index, .limit = job->limits[index]};
        if (!begin(scorer, rules, job, s, lanes->tokens, batch)) return false;
        lanes->tokens += job->lengths[index];
        group[i] = s;
    }
    for (int64_t member = 0; member < scorer->model->members; member++) {
        Source *sources[BLOCK_ROWS];
        for (int64_t i = 0; i < wanted; i++) sources[i] = group[i]->sources + member;
        if (!encode(scorer->model->networks + member, sources, wanted, rules->end)) return false;
    }
    return admit(scorer, rules, job, lanes, batch);
}

int32_t translate(const Model *m, const Search *rules, const Job *job) {
    const int64_t count = MIN(job->sentences, CEIL_DIV(2 * BLOCK_ROWS, rules->beam + 1));
    const int64_t capacity = count * rules->beam;
    Arena arena = {0};
    const Scorer scorer = new_scorer(m, &arena, capacity);
    Sentence *first = ZEROS(&arena, Sentence, count);
    Batch batch = {
        .start_token = rules->start,
        .rows = TAKE(&arena, Row, capacity),
        .parents = TAKE(&arena, Parent, capacity),
    };
    if (arena.failed) return finish(&arena);

    Lanes lanes = {first, first + count, 0, job->tokens};
    bool has_memory;
    /* 1. Free lanes take the next sentences. */
    while ((has_memory = admit(&scorer, rules, job, &lanes, &batch)) && batch.count) {
        /* 2. The networks take one step for every hypothesis. */
        step_networks(&scorer, &batch);

        /* 3. Score the next token: over the shortlist, and where that is uncertain, over all. */
        for (Sentence *s = first; s < lanes.last; s++) {
            for (int64_t r = 0; r < s->rows; r++)
                scorer.next[s->first + r].score = s->live[r].score;
            if (!s->rows) continue;
            score_shortlist(&scorer, &batch, &s->shortlist, s->first, s->rows, rules->rescore_odds);
            const int64_t size = m->networks->size;
            const float *readouts = scorer.members->decoder.readouts + s->first * size;
            compare_states(&s->voters, readouts, size, s->rows);
        }
        rescore_uncertain(&scorer, &batch);

        /* 4. Each sentence chooses its best continuations, which make up the next batch. */
        for (Sentence *s = first; s < lanes.last; s++)
            if (s->rows) choose(&scorer, rules, s, &batch);
        batch.count = batch.parent_count = 0;
        for (Sentence *s = first; s < lanes.last; s++) {
            if (s->rows) extend(rules, s, scorer.members->decoder.attended, &batch, job);
            if (!s->rows) release(&s->arena);
        }
    }
    for (Sentence *s = first; s < lanes.last; s++) release(&s->arena);
    release(&arena);
    return has_memory ? DONE : OUT_OF_MEMORY;
}
