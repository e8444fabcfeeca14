/* All that passes between Python and the kernels. nmt/fast/native.py reads this file with cffi, so
   it holds only declarations, and every type has the same width on every platform. */
#pragma once
#include <stdint.h>

/* A function that needs memory returns one of these. It frees all that it took in either case. */
enum { DONE, OUT_OF_MEMORY };

/* ---- The decoder: search.c ---- */

enum { PANEL = 64 };                 /* Outputs whose weights lie together. */
enum { RNN = 1, GRU = 3, LSTM = 4 }; /* A cell's number of gates. */
enum { NEVER, SOMETIMES, ALWAYS };   /* Whether a token is on a sentence's shortlist. */
enum { UNLISTED = -1 };              /* The place of a token that a shortlist lacks. */

/* 7-bit weights with a scale for each output. Outputs are padded to panels and inputs to fours. */
typedef struct {
    int64_t outputs, inputs;
    const int8_t *weights; /* [panel][inputs / 4][PANEL][4] */
    const float *scales;
    const int32_t *offsets; /* 128 times each row's sum, since activations are stored plus 128 */
} Matrix;

typedef struct {
    const float *gain, *bias;
} Norm;

/* `side` reads the summary or the context; it has no inputs in a layer that sees neither. */
typedef struct {
    Matrix input, side, hidden;
    const float *input_bias, *hidden_bias;
} Layer;

/* Some tokens in rising order, and the output layer for them alone. */
typedef struct {
    int32_t *tokens;
    int32_t *places; /* [vocabulary]: each token's place in `tokens`, or UNLISTED */
    float *bias;
    Matrix output;
} Shortlist;

/* The translator of nmt/models. */
typedef struct {
    int64_t gates, size, layers, heads, vocabulary;
    int64_t reverse_source, feed_summary, bidirectional, attention;
    const float *embedding;
    const float *word_gates; /* The first decoder layer's `input`, applied to every word. */
    const Layer *forwards, *backwards, *decoder;
    const Norm *encoder_norms, *decoder_norms;
    Norm summary_norm, readout_norm;
    Matrix query, key, value, readout, readout_side;
    const float *readout_bias;
    Matrix output; /* Its weights are plain rows, from which each sentence gathers panels. */
    const float *output_bias;
    int64_t choices;
    const uint16_t *lexicon; /* [vocabulary][choices]: each source token's likely targets */
    const uint8_t *listing;  /* [vocabulary]: NEVER, SOMETIMES or ALWAYS */
    Shortlist whole;         /* Every token that the model has learned to output. */
} Model;

/* The rules of nmt/search/rules.py, and what the search may leave out. */
typedef struct {
    int64_t beam, start, end, first_slot, slots;
    int64_t stop_loops, short_period, longest_period;
    double missing_slot;
    double margin; /* A hypothesis this far behind the best is dropped. */
    double grace;  /* So is one that could not beat an ended one with this many free tokens. */
    double doubt;  /* Log-odds against the best candidate at which the shortlist is not trusted. */
} Search;

/* Finds up to `beam` hypotheses for each sentence, of at most its limit of tokens. The sentences
   lie one after another in `tokens`. Results are [sentences][beam][width], [sentences][beam] and
   [sentences][beam]; where there is none, they are left as they are. */
int32_t translate(const Model *model, const Search *rules, int64_t sentences, const int32_t *tokens,
                  const int32_t *lengths, const int32_t *limits, int64_t width, int32_t *out_tokens,
                  int32_t *out_lengths, float *out_scores);

/* ---- Training: training.c ---- */

/* c [m, n] = start + a [m, k] b [k, n]. Each operand is followed by its strides, one of which is 1.
   `start` is absent, a bias (start_row 0) or a matrix. */
int32_t product(int64_t threads, int64_t m, int64_t n, int64_t k, const float *a, int64_t a_m,
                int64_t a_k, const float *b, int64_t b_k, int64_t b_n, const float *start,
                int64_t start_row, float *c, int64_t c_row);

/* c [count, m, n] = a b for each of `count` pairs. */
int32_t products(int64_t threads, int64_t count, int64_t m, int64_t n, int64_t k, const float *a,
                 int64_t a_next, int64_t a_m, int64_t a_k, const float *b, int64_t b_next,
                 int64_t b_k, int64_t b_n, float *c);

/* An LSTM layer over time. `gates` [batch, time, 4 size] comes in as the projected inputs and
   leaves as the gates' values, in torch's order: input, forget, candidate, output.
   `constant` [batch, 4 size] is added at every step. `before` receives each step's h(t-1). */
int32_t lstm_forward(int64_t threads, int64_t batch, int64_t time, int64_t size, float *gates,
                     const float *constant, const float *weight, const float *h0, const float *c0,
                     float *before, float *h, float *c);

/* Backpropagation through time. `gates` is overwritten with the gradient of the projected inputs.
   d_constant, d_h0 and d_c0 come in as zeros. */
int32_t lstm_backward(int64_t threads, int64_t batch, int64_t time, int64_t size, float *gates,
                      const float *weight, const float *c0, const float *c, const float *d_h,
                      float *d_constant, float *d_h0, float *d_c0);

/* The smoothed cross-entropy of each row of `logits`, which become its gradient. With r_drop,
   rows come in pairs p, q that share a target, and r_drop / 2 · Σ (p - q) log(p / q) is added. */
void cross_entropy(int64_t threads, int64_t rows, int64_t n, float *logits, const int64_t *targets,
                   double smoothing, double r_drop, float *losses);

/* Attention for queries [batch, time, size] over keys and values [batch, source, size], of which
   each row has lengths[row]. `weights` is [batch, time, heads, source]; `context` comes as zeros.
 */
void attention_forward(int64_t threads, int64_t batch, int64_t time, int64_t source, int64_t size,
                       int64_t heads, const int64_t *lengths, const float *queries,
                       const float *keys, const float *values, float *weights, float *context);

/* d_queries, d_keys and d_values come in as zeros. */
void attention_backward(int64_t threads, int64_t batch, int64_t time, int64_t source, int64_t size,
                        int64_t heads, const int64_t *lengths, const float *queries,
                        const float *keys, const float *values, const float *weights,
                        const float *d_context, float *d_queries, float *d_keys, float *d_values);
