/* nmt/ngram/model.py: an n-gram's key is its context's index times the vocabulary, plus its last
   token. */
#pragma once
#include "decoder.h"

enum { UNSEEN = -1 };

/* The place of the first key that is at least this one. */
static int64_t first_from(const Level *level, int64_t key) {
    int64_t low = 0, high = level->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (level->keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The index of the row's last `length` tokens among the n-grams of that length. */
static int64_t find_context(const Model *m, const Batch *batch, const Row *row, int64_t length) {
    int64_t index = token_before(batch, row, length);
    for (int64_t known = 1; known < length; known++) {
        const Level *level = m->ngrams.levels + known;
        const int64_t key = index * m->vocabulary + token_before(batch, row, length - known);
        index = first_from(level, key);
        if (index == level->count || level->keys[index] != key) return UNSEEN;
    }
    return index;
}

/* Fills scores[vocabulary] with the log-probability of each token after the row. */
static void ngram_scores(const Model *m, const Batch *batch, const Row *row, float *scores) {
    const Ngrams *lm = &m->ngrams;
    const int64_t longest = MIN(lm->order - 1, row->time + 1), size = m->vocabulary;

    /* A token that is stored with a context pays the back-off weights of all longer ones. */
    int64_t contexts[longest + 1];
    float backoffs[longest + 1];
    backoffs[longest] = 0;
    for (int64_t length = longest; length > 0; length--) {
        const int64_t index = contexts[length] = find_context(m, batch, row, length);
        const Level *shorter = lm->levels + length - 1;
        backoffs[length - 1] =
            backoffs[length] + (index == UNSEEN ? lm->unseen_backoff : shorter->backoffs[index]);
    }

    /* Begin with the unigrams, and let each longer context overwrite what it has stored. */
    const float for_unigrams = backoffs[0], *unigrams = lm->levels->log_probs;
#pragma omp simd
    for (int64_t token = 0; token < size; token++) scores[token] = unigrams[token] + for_unigrams;
    for (int64_t length = 1; length <= longest; length++) {
        if (contexts[length] == UNSEEN) continue;
        const Level *level = lm->levels + length;
        const uint64_t lowest = contexts[length] * size;
        for (int64_t i = first_from(level, lowest); i < level->count; i++) {
            const uint64_t token = level->keys[i] - lowest;
            if (token >= (uint64_t)size) break;
            scores[token] = level->log_probs[i] + backoffs[length];
        }
    }
}
