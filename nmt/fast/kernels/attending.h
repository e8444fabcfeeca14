/* Attention for whole sentences, forward and backward. A task is one sentence, and for each head
   every stage is a product of small matrices. */
#pragma once
#include "shared_product.h"

enum { MIXED_ROWS = 4 };

/* `count` rows of this width, which lie `stride` apart. */
typedef struct {
    const float *values;
    int64_t count, width, stride;
} Rows;

/* Turns rows into columns, times `scale`, and pads them with zeros to whole vectors. A weighted sum
   of the result gives a vector's products with all the rows. `out` is [width][whole vectors]. */
INLINE Rows turned(float *out, Rows rows, float scale) {
    const int64_t padded = whole_vectors(rows.count);
    memset(out, 0, rows.width * padded * sizeof(float));
    for (int64_t t = 0; t < rows.count; t++)
        for (int64_t j = 0; j < rows.width; j++)
            out[j * padded + t] = scale * rows.values[t * rows.stride + j];
    return (Rows){out, rows.width, padded, padded};
}

/* Row i of `out` is Σ weights(i, t) rows[t]. */
typedef struct {
    float *out;
    int64_t out_row, count;
    Operand weights;
    Rows rows;
} Mixing;

/* MIXED_ROWS rows from `top` on, and `vectors` vectors from column j. Past the end, the last row is
   taken again. */
INLINE void mix_tile(const int32_t vectors, const Mixing *m, int64_t top, int64_t j) {
    floats sums[MIXED_ROWS][2] = {0};
    const float *weights[MIXED_ROWS], *row = m->rows.values + j;
    EACH(i, MIXED_ROWS) {
        weights[i] = m->weights.values + MIN(top + i, m->count - 1) * m->weights.line;
    }
    for (int64_t t = 0; t < m->rows.count; t++, row += m->rows.stride)
        EACH(i, MIXED_ROWS) EACH(v, vectors) {
            sums[i][v] += weights[i][t * m->weights.along] * load(row + v * LANES);
        }
    EACH(i, MIXED_ROWS) EACH(v, vectors) {
        ((stored_floats *)(m->out + MIN(top + i, m->count - 1) * m->out_row + j))[v] = sums[i][v];
    }
}

static void mix(Mixing m) {
    const int64_t width = m.rows.width, whole = width / LANES * LANES;
    for (int64_t top = 0; top < m.count; top += MIXED_ROWS) {
        int64_t j = 0;
        for (; j + 2 * LANES <= width; j += 2 * LANES) mix_tile(2, &m, top, j);
        if (j < whole) mix_tile(1, &m, top, j);
    }
    for (int64_t i = 0; i < m.count; i++)
        for (int64_t j = whole; j < width; j++) {
            float sum = 0;
            for (int64_t t = 0; t < m.rows.count; t++)
                sum += m.weights.values[i * m.weights.line + t * m.weights.along] *
                       m.rows.values[t * m.rows.stride + j];
            m.out[i * m.out_row + j] = sum;
        }
}

typedef struct {
    const Attending *p;
    float *turned; /* [batch][a head's width][room] */
} Attention;

/* Where one head of one sentence starts: in the queries, in the keys, and in the weights. */
typedef struct {
    int64_t width, length, query, key, weight;
    float *turned;
} Head;

INLINE Head head_of(const Attention *a, int64_t b, int64_t head) {
    const Attending *p = a->p;
    const int64_t width = p->size / p->heads;
    return (Head){
        .width = width,
        .length = p->lengths[b],
        .query = b * p->time * p->size + head * width,
        .key = b * p->source * p->size + head * width,
        .weight = (b * p->heads + head) * p->time * p->room,
        .turned = a->turned + b * width * p->room,
    };
}

/* out [time][source] = x yᵀ / √width, for arrays like the queries and like the keys. */
static void compare(const Attending *p, Head h, float *out, const float *x, const float *y) {
    const Rows rows = {y + h.key, h.length, h.width, p->size};
    const Rows columns = turned(h.turned, rows, 1 / sqrtf(h.width));
    mix((Mixing){out + h.weight, p->room, p->time, {x + h.query, p->size, 1}, columns});
}

/* out = w y, which is like the queries. */
static void to_steps(const Attending *p, Head h, float *out, const float *w, const float *y) {
    const Rows rows = {y + h.key, h.length, h.width, p->size};
    mix((Mixing){out + h.query, p->size, p->time, {w + h.weight, p->room, 1}, rows});
}

/* out = wᵀ x, which is like the keys, and zero at padding. */
static void to_source(const Attending *p, Head h, float *out, const float *w, const float *x) {
    const Rows rows = {x + h.query, p->time, h.width, p->size};
    mix((Mixing){out + h.key, p->size, h.length, {w + h.weight, 1, p->room}, rows});
    for (int64_t s = h.length; s < p->source; s++)
        memset(out + h.key + s * p->size, 0, h.width * sizeof(float));
}

static void attention_task(const void *job, int64_t b) {
    const Attending *p = ((const Attention *)job)->p;
    for (int64_t head = 0; head < p->heads; head++) {
        const Head h = head_of(job, b, head);
        compare(p, h, p->weights, p->queries, p->keys);
        if (!p->values) continue;
        for (int64_t t = 0; t < p->time; t++)
            softmax(p->weights + h.weight + t * p->room, h.length);
        to_steps(p, h, p->context, p->weights, p->values);
    }
}

static void attention_back_task(const void *job, int64_t b) {
    const Attending *p = ((const Attention *)job)->p;
    for (int64_t head = 0; head < p->heads; head++) {
        const Head h = head_of(job, b, head);

        /* Back through the mean and the softmax, to the scores. */
        if (p->values) {
            to_source(p, h, p->d_values, p->weights, p->d_context);
            compare(p, h, p->d_products, p->d_context, p->values);
        }
        for (int64_t t = 0; p->values && t < p->time; t++) {
            const float *w = p->weights + h.weight + t * p->room;
            float *d = p->d_products + h.weight + t * p->room;
            const float mean = dot(w, d, h.length);
#pragma omp simd
            for (int64_t s = 0; s < whole_vectors(h.length); s++) d[s] = w[s] * (d[s] - mean);
        }

        /* On to the queries and the keys. */
        to_steps(p, h, p->d_queries, p->d_products, p->keys);
        to_source(p, h, p->d_keys, p->d_products, p->queries);
    }
}

static int32_t attend(const Threads *threads, const Attending *p, Task task) {
    Arena arena = {0};
    const Attention job = {p, TAKE(&arena, float, p->batch * p->size / p->heads * p->room)};
    if (job.turned) run_tasks(threads, p->batch, task, &job);
    return finish(&arena);
}

int32_t attention_forward(const Threads *threads, const Attending *p) {
    return attend(threads, p, attention_task);
}

int32_t attention_backward(const Threads *threads, const Attending *p) {
    return attend(threads, p, attention_back_task);
}
