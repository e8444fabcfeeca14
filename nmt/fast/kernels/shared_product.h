/* The products of product.h, shared among threads. */
#pragma once
#include "arena.h"
#include "product.h"
#include "threads.h"

/* Rows for each task: as few tasks as fit the blocks, and equally many for each thread. */
INLINE int64_t rows_per_task(int64_t rows, const Threads *threads) {
    const int64_t tasks = CEIL_DIV(CEIL_DIV(rows, BLOCK_ROWS), threads->count) * threads->count;
    return MAX(1, CEIL_DIV(rows, MAX(1, tasks)));
}

typedef struct {
    unit *panels;
    Operand b;
    int64_t k, n;
} Packing;

static void packing_task(const void *job, int64_t part) {
    const Packing *p = job;
    pack_part(p->panels, p->b, p->k, p->n, part);
}

/* The panels of b [k, n], or nothing if memory ran out. */
static const unit *packed(const Threads *threads, Arena *arena, Operand b, int64_t k, int64_t n) {
    const Packing job = {TAKE(arena, unit, panels_size(k, n)), b, k, n};
    if (job.panels) run_tasks(threads, packing_parts(k, n), packing_task, &job);
    return job.panels;
}

typedef struct {
    const Product *p;
    const unit *panels;
    int64_t step;
} Multiplying;

static void rows_task(const void *job, int64_t index) {
    const Multiplying *m = job;
    const Product *p = m->p;
    const int64_t top = index * m->step;
    const Operand a = {p->a + top * p->a_m, p->a_m, p->a_k};
    const Result out = result_from((Result){p->c, p->c_row, p->start, p->start_row}, top, 0);
    multiply_packed(MIN(m->step, p->m - top), p->n, p->k, a, m->panels, out);
}

int32_t product(const Threads *threads, const Product *p) {
    Arena arena = {0};
    const bool many = p->m > 8 * BLOCK_ROWS * threads->count;
    const Multiplying job = {
        .p = p,
        .panels = packed(threads, &arena, (Operand){p->b, p->b_n, p->b_k}, p->k, p->n),
        .step = many ? BLOCK_ROWS : rows_per_task(p->m, threads),
    };
    if (job.panels) run_tasks(threads, CEIL_DIV(p->m, job.step), rows_task, &job);
    return finish(&arena);
}
