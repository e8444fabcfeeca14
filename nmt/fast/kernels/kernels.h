/* All that passes between Python and the kernels. nmt/fast/bindings.py reads this with cffi, so
   it holds only declarations, and every type has the same width on every platform. */
#pragma once
#include <stdint.h>

/* A function that needs memory returns one of these. It frees all that it took in either case. */
enum { DONE, OUT_OF_MEMORY };
enum { RNN = 1, GRU = 3, LSTM = 4 }; /* A cell's number of gates. */

/* ---- The processor: processor.c ---- */

enum { PORTABLE = 0, AVX2 = 1, AVX_VNNI = 2, AVX512_VNNI = 4, AVX512_BF16 = 8, NEON_DOT = 16 };

/* The sum of those that this processor and its system can run. */
int32_t instruction_sets(void);

/* ---- The decoder: search.c ---- */

/* 8-bit weights, as `pack` lays them out. */
typedef struct {
    int64_t outputs, inputs;
    const uint32_t *panels;
} Matrix;

int64_t packed_size(int64_t outputs, int64_t inputs);
void pack(int64_t outputs, int64_t inputs, const float *weight, uint32_t *panels);

typedef struct {
    const float *gain, *bias;
} Norm;

typedef struct {
    Matrix weight;
    const float *bias;
} Linear;

/* `side` reads the summary or the context; it has no inputs in a layer that sees neither. */
typedef struct {
    Linear input, hidden;
    Matrix side;
} Layer;

enum { TRANSLATOR, RNN_LM, WINDOW_LM };

/* A network of nmt/models, and its weight in the search. It has only the fields of its kind. */
typedef struct {
    int64_t kind;
    double weight;
    int64_t cell, size, layers, heads, window;
    int64_t reverse_source, feed_summary, bidirectional, copying, squash;
    int64_t attention; /* How many of the decoder's layers attend. */
    const float *embedding, *output_bias;
    const float *word_gates; /* The first decoder layer's input weight, applied to every word. */
    const Layer *forwards, *backwards, *decoder;
    const Linear *feed_forward;
    const Norm *encoder_norms, *decoder_norms;
    Norm summary_norm, readout_norm;
    const Matrix *queries; /* [attention] */
    Matrix key, value, readout_side;
    Linear readout, pointer;
    Linear common, whole; /* The output layer for the model's lists of those names. */
} Network;

/* One order of nmt/ngram/model.py. */
typedef struct {
    int64_t count;
    const int64_t *keys;
    const float *log_probs, *backoffs;
} Level;

typedef struct {
    int64_t order; /* Zero where there is none. */
    double weight, unseen_backoff, floor;
    const Level *levels;
} Ngrams;

typedef struct {
    int64_t count;
    const int32_t *tokens;
} List;

/* A weighted sum of log-probabilities. Both lists are in rising order, and have the end token. */
typedef struct {
    int64_t vocabulary, members;
    const Network *networks;
    Ngrams ngrams;
    List common; /* What is on every sentence's shortlist, with all slots. */
    List whole;  /* Every token that the model has learned to output. */
    int64_t choices;
    const uint16_t *lexicon; /* [vocabulary][choices]: each source token's likely targets */
    const uint8_t *optional; /* [vocabulary]: is it neither common nor banned? */
} Model;

/* As in nmt/search/ranking.py and rules.py. */
enum { COVERING = 4, TOKEN_WIDTH = 5, ATTENDED = 4 };

/* The rules of nmt/search/rules.py, the costs of ranking.py, and what the search may leave out. */
typedef struct {
    int64_t beam, start, end, first_slot, slots;
    int64_t stop_loops, short_period, longest_period;
    uint64_t ordered_slots; /* A bit for each. */
    List banned;
    double missing_slot;
    double characters, shortness, omission, repetition;
    const int32_t *widths;    /* [vocabulary]. These three may be absent if all costs are 0. */
    const uint16_t *covering; /* [vocabulary][COVERING] */
    const float *gains;       /* [vocabulary][COVERING] */
    double margin;            /* A hypothesis this far behind the best is dropped. */
    double grace; /* So is one that could not beat an ended one with this many free tokens. */
    /* Log-odds against the best candidate at which the shortlist is not trusted. */
    double rescore_odds;
} Search;

/* The Guides and Voting of nmt/search/guides.py. With no `width`, nothing else is read. */
typedef struct {
    int64_t width;
    const int32_t *tokens;
    const int8_t *states;         /* [steps][width] */
    const int32_t *starts, *ends; /* [sentences], in the arrays below */
    const int32_t *rows;
    const float *priors, *after_one, *after_two;
    double sharpness, slope, offset, deference, boost;
    double margin; /* What is added to the search's, for a sentence that has votes. */
} Guides;

/* The sentences lie one after another in `tokens`, and are fastest with the longest first. Each
   gets its best hypotheses in order, up to `kept` of them, of at most its limit of tokens. The
   lengths come in as zeros, and stay so where there is none. */
typedef struct {
    int64_t sentences, kept, width;
    const int32_t *tokens, *lengths, *limits;
    Guides guides;
    int32_t *out_tokens;               /* [sentences][kept][width] */
    int32_t *out_lengths;              /* [sentences][kept] */
    float *out_log_probs, *out_scores; /* [sentences][kept] */
    int32_t *out_positions;            /* [sentences][kept][width][ATTENDED] */
    float *out_weights;                /* [sentences][kept][width][ATTENDED] */
} Job;

int32_t translate(const Model *model, const Search *rules, const Job *job);

/* Pairs to force the model's first network through, fastest with the longest source first. */
typedef struct {
    int64_t pairs, start, end;
    const int32_t *sources, *source_lengths, *targets, *target_lengths;
    float *out_readouts;    /* [target tokens, and an end for each pair][size] */
    int32_t *out_positions; /* [the same][ATTENDED] */
    float *out_weights;     /* [the same][ATTENDED] */
    float *out_log_probs;   /* [the same] */
} Forcing;

int32_t force(const Model *model, const Forcing *job);

/* ---- Training: training.c ---- */

/* `parallel_for` is torch_parallel_for, from torch's stable C interface. */
typedef struct {
    int64_t count;
    int32_t (*parallel_for)(int64_t, int64_t, int64_t, void (*)(int64_t, int64_t, void *), void *);
} Threads;

/* c [m, n] = start + a [m, k] b [k, n]. One of each operand's strides is 1. `start` is absent, a
   bias (start_row 0) or a matrix. */
typedef struct {
    int64_t m, n, k, a_m, a_k, b_k, b_n, start_row, c_row;
    const float *a, *b, *start;
    float *c;
} Product;

int32_t product(const Threads *threads, const Product *p);

/* Each row of x [rows, n] is added to `sums`. */
typedef struct {
    int64_t rows, n;
    const float *x;
    float *sums;
} Sums;

void add_rows(const Threads *threads, const Sums *s);

/* A recurrent layer. `gates` [batch, time, cell size] comes in as the projected inputs, and leaves
   as the gates' values, in torch's order. `constant` is added at every step: it is one row for all
   (constant_row 0), or one for each sentence. `before` receives each step's h(t-1).

   Only a GRU keeps W h + `hidden_bias` apart, in `from_h`. For the others that is `gates` too.

   Going backward, both are overwritten with their gradients. d_constant [batch, cell size], d_h0
   and d_c0 come in as zeros. */
typedef struct {
    int64_t cell, batch, time, size, constant_row;
    const float *constant, *weight, *hidden_bias, *h0, *c0, *d_h;
    float *gates, *from_h, *before, *h, *c, *d_constant, *d_h0, *d_c0;
} Recurrence;

int32_t recur_forward(const Threads *threads, const Recurrence *layer);
int32_t recur_backward(const Threads *threads, const Recurrence *layer);

/* out [batch, time, size] = LayerNorm(x + mask y), where y may be absent and `mask` is
   [batch, size]. `standard` and `factors` are kept for going backward. */
typedef struct {
    int64_t batch, time, size;
    const float *x, *y, *mask, *gain, *bias, *d_out;
    float *standard, *factors, *out, *d_x, *d_y;
    float *d_gain_and_bias; /* [batch][2][size] */
} Normalization;

void norm_forward(const Threads *threads, const Normalization *p);
void norm_backward(const Threads *threads, const Normalization *p);

/* The smoothed cross-entropy of each row of `logits`, which become its gradient. With r_drop,
   rows come in pairs p, q that share a target, and r_drop / 2 · Σ (p - q) log(p / q) is added.
   If there is `copied`, it is added to each target's probability. */
typedef struct {
    int64_t rows, n;
    double smoothing, r_drop;
    const int64_t *targets;
    const float *copied;
    float *logits, *losses, *d_copied;
} Loss;

void cross_entropy(const Threads *threads, const Loss *p);

/* Attention for queries [batch, time, size] over keys and values [batch, source, size], of which
   each row has lengths[row]. `weights` is [batch, heads, time, room], where `room` is `source`
   rounded up to a multiple of 16. `d_products` has that shape, and is the gradient of Q Kᵀ.

   With no `values`, `weights` receives the scores, and `d_products` is given. */
typedef struct {
    int64_t batch, time, source, room, size, heads;
    const int64_t *lengths;
    const float *queries, *keys, *values, *d_context;
    float *weights, *context, *d_products, *d_queries, *d_keys, *d_values;
} Attending;

int32_t attention_forward(const Threads *threads, const Attending *p);
int32_t attention_backward(const Threads *threads, const Attending *p);

/* Part of a weight matrix: [rows, columns] as it lies in memory, with rows `stride` apart. */
typedef struct {
    int64_t rows, columns, stride, transposed;
    const float *gradient;
    float *weight, *momentum;
} MuonBlock;

/* The step of nmt/training/optimizer.py. Gradients are multiplied by `clip`. `rounded` and `exact`
   are `product` in two builds. */
typedef struct {
    int64_t count, steps;
    const MuonBlock *blocks;
    const float *polynomials; /* [steps][3] */
    double clip, momentum, kept, rate;
    int32_t (*rounded)(const Threads *, const Product *);
    int32_t (*exact)(const Threads *, const Product *);
} Muon;

int32_t muon_step(const Threads *threads, const Muon *muon);
