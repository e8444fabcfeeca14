/* Muon's step, as in nmt/training/optimizer.py. A task is one block, which stays in its cache. */
#pragma once
#include "arena.h"
#include "threads.h"

static const Threads ALONE = {.count = 1};

/* c = a b for symmetric matrices of n rows. Either operand is faster to pack as its transpose. */
static int32_t square_product(const Muon *p, int64_t n, const float *a, const float *b, float *c) {
    const Product product = {n,        n,          n, .a_m = 1, .a_k = n, .b_k = n,
                             .b_n = 1, .c_row = n, a, b,        .c = c};
    return p->exact(&ALONE, &product);
}

/* From gram = x xᵀ, finds the matrix that brings the singular values of x close to 1. */
static int32_t newton_schulz(const Muon *p, int64_t n, float *gram, float *total, float *factor,
                             float *spare) {
    const int64_t size = n * n;
    const float bound = sqrtf(dot(gram, gram, size)) * 1.03f + 1e-20f;
    int32_t status = DONE;
    for (int64_t i = 0; i < size; i++) gram[i] *= 1 / bound;
    for (int64_t step = 0; step < p->steps; step++) {
        /* factor = a + b gram + c gram² */
        const float *abc = p->polynomials + 3 * step, a = abc[0], b = abc[1], c = abc[2];
        status |= square_product(p, n, gram, gram, factor);
        for (int64_t i = 0; i < size; i++) factor[i] = c * factor[i] + b * gram[i];
        for (int64_t i = 0; i < n; i++) factor[i * n + i] += a;

        /* Collect it, and apply it to both sides of gram. */
        if (step) status |= square_product(p, n, factor, total, spare);
        memcpy(total, step ? spare : factor, size * sizeof(float));
        if (step + 1 < p->steps) {
            status |= square_product(p, n, factor, gram, spare);
            status |= square_product(p, n, spare, factor, gram);
        }
    }
    for (int64_t i = 0; i < size; i++) total[i] *= 1 / sqrtf(bound);
    return status;
}

static int32_t step_block(const Muon *p, const MuonBlock *b) {
    const int64_t rows = b->rows, columns = b->columns;
    const int64_t n = b->transposed ? columns : rows, length = b->transposed ? rows : columns;
    Arena arena = {0};
    float *x = TAKE(&arena, float, n * length), *update = TAKE(&arena, float, n * length);
    float *gram = ZEROS(&arena, float, 4 * n * n);
    if (arena.failed) return finish(&arena);
    float *total = gram + n * n;

    /* The momentum, and Nesterov's look ahead. */
    const float clip = p->clip, beta = p->momentum, kept = p->kept;
    for (int64_t r = 0; r < rows; r++) {
        const float *gradient = b->gradient + r * b->stride;
        float *momentum = b->momentum + r * b->stride;
        fetch(gradient + 2 * b->stride, columns);
        fetch(momentum + 2 * b->stride, columns);
#pragma omp simd
        for (int64_t j = 0; j < columns; j++) {
            const float g = clip * gradient[j];
            momentum[j] = g + beta * (momentum[j] - g);
            x[r * columns + j] = g + beta * (momentum[j] - g);
        }
    }

    /* Orthogonalise it. */
    const int64_t line = b->transposed ? 1 : columns, along = b->transposed ? columns : 1;
    const Product outer = {n, n, length, line, along, along, line, .c_row = n, x, x, .c = gram};
    int32_t status = p->rounded(&ALONE, &outer);
    status |= newton_schulz(p, n, gram, total, total + n * n, total + 2 * n * n);
    const Product apply = {
        rows,
        columns,
        n,
        n,
        1,
        columns,
        1,
        .c_row = columns,
        .a = b->transposed ? x : total,
        .b = b->transposed ? total : x,
        .c = update,
    };
    status |= p->rounded(&ALONE, &apply);

    /* Decay the weights, and take the step. */
    const float rate = p->rate * sqrtf(length);
    for (int64_t r = 0; r < rows && status == DONE; r++) {
        float *weight = b->weight + r * b->stride;
        fetch(weight + 2 * b->stride, columns);
#pragma omp simd
        for (int64_t j = 0; j < columns; j++)
            weight[j] = kept * weight[j] - rate * update[r * columns + j];
    }
    release(&arena);
    return status;
}

typedef struct {
    const Muon *muon;
    int32_t *status;
} Stepping;

static void muon_task(const void *job, int64_t index) {
    const Stepping *s = job;
    const int32_t status = step_block(s->muon, s->muon->blocks + index);
    __atomic_fetch_or(s->status, status, __ATOMIC_RELAXED);
}

int32_t muon_step(const Threads *threads, const Muon *muon) {
    int32_t status = DONE;
    run_tasks(threads, muon->count, muon_task, &(Stepping){muon, &status});
    return status;
}
