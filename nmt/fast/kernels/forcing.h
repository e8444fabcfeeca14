/* Forces the main network through given translations, as nmt/models/networks.py does. */
#pragma once
#include "decoder.h"

/* Pairs that take their steps together. */
typedef struct {
    int64_t first, count; /* In the job. */
    Source sources[BLOCK_ROWS];
    const int32_t *targets[BLOCK_ROWS];
    int64_t steps[BLOCK_ROWS]; /* The row in out_readouts of each one's first step. */
} Pairs;

/* A token's log-probability in this row, from that of the softmax. */
static float with_copies(const Decoder *d, int64_t row, const Source *s, int64_t token,
                         float log_prob) {
    const float log_total = copy_odds(d, row, s);
    float odds = 0;
    for (int64_t t = 0; t < s->length; t++) odds += s->read[t] == token ? s->weights[t] : 0;
    return (odds ? logf(expf(log_prob) + odds) : log_prob) - log_total;
}

/* `logits` has room for the whole list in each row. */
static void step_through(const Model *model, const Decoder *d, const Pairs *pairs, float *logits,
                         const Forcing *job) {
    const Network *m = d->network;
    const int64_t n = m->size, listed = model->whole.count;
    Row rows[BLOCK_ROWS];
    Parent parents[BLOCK_ROWS];
    int64_t live[BLOCK_ROWS];
    Batch batch = {pairs->count, pairs->count, job->start, rows, parents};
    for (int64_t i = 0; i < pairs->count; i++) {
        live[i] = i;
        rows[i] = (Row){pairs->sources + i, pairs->targets[i], 0, i};
        parents[i] = (Parent){pairs->sources + i, -1};
    }
    for (int64_t time = 0; batch.count; time++) {
        decode(d, &batch);
        linear(&m->whole, batch.count, d->readouts, logits);
        int64_t kept = 0;
        for (int64_t r = 0; r < batch.count; r++) {
            const int64_t i = live[r];
            const bool ends = time == job->target_lengths[pairs->first + i];
            const int64_t token = ends ? job->end : pairs->targets[i][time];
            const float *readout = d->readouts + r * n, *row = logits + r * listed;
            const int64_t step = pairs->steps[i] + time;
            const Attended *attended = d->attended + r;
            copy(job->out_readouts + step * n, readout, n);
            copy(job->out_weights + step * ATTENDED, attended->weights, ATTENDED);
            memcpy(job->out_positions + step * ATTENDED, attended->positions,
                   sizeof attended->positions);
            const float log_prob =
                logit_of(m, readout, token) - log_sum_exp(row, listed, largest(row, listed));
            job->out_log_probs[step] =
                m->copying ? with_copies(d, r, pairs->sources + i, token, log_prob) : log_prob;
            if (ends) continue;
            live[kept] = i;
            rows[kept] = (Row){pairs->sources + i, pairs->targets[i], time + 1, kept};
            parents[kept++] = (Parent){pairs->sources + i, r};
        }
        batch.count = batch.parent_count = kept;
    }
}

int32_t force(const Model *model, const Forcing *job) {
    const Network *m = model->networks;
    const int64_t capacity = MIN(job->pairs, BLOCK_ROWS);
    Arena arena = {0};
    const Decoder decoder = new_decoder(m, 0, &arena, capacity);
    float *logits = TAKE(&arena, float, capacity * model->whole.count);
    const int32_t *source = job->sources, *target = job->targets;
    bool has_memory = !arena.failed;
    for (int64_t next = 0, step = 0; next < job->pairs && has_memory;) {
        /* The encoder takes a group with its longest source first. */
        Arena own = {0};
        Pairs pairs = {.first = next};
        Source *group[BLOCK_ROWS];
        do {
            const int64_t i = pairs.count++;
            pairs.sources[i] = new_source(m, &own, source, job->source_lengths[next]);
            group[i] = pairs.sources + i;
            pairs.targets[i] = target;
            pairs.steps[i] = step;
            source += job->source_lengths[next];
            target += job->target_lengths[next];
            step += job->target_lengths[next++] + 1;
        } while (next < job->pairs && pairs.count < capacity &&
                 job->source_lengths[next] <= job->source_lengths[next - 1]);
        has_memory = !own.failed && encode(m, group, pairs.count, job->end);
        if (has_memory) step_through(model, &decoder, &pairs, logits, job);
        release(&own);
    }
    release(&arena);
    return has_memory ? DONE : OUT_OF_MEMORY;
}
