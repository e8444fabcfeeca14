/* Work is cut into tasks, which torch's own threads take as they come free. Threads of our own
   would compete with those, and Apple's compiler has no OpenMP.

   Tasks never share a sum, so the number of threads changes no result. */
#pragma once
#include "kernels.h"
#include "maths.h"

typedef void (*Task)(const void *job, int64_t index);

enum { MOST_THREADS = 64 };

/* Each thread begins with its own share of the tasks, since it has those rows in its cache from the
   step before. Then it helps the others. */
typedef struct {
    Task task;
    const void *job;
    int64_t count, threads;
    struct {
        int64_t taken;
    } __attribute__((aligned(64))) shares[MOST_THREADS];
} Queue;

static void take_tasks(int64_t thread, int64_t unused, void *shared) {
    Queue *q = shared;
    for (int64_t turn = 0; turn < q->threads; turn++) {
        const int64_t share = (thread + turn) % q->threads;
        const int64_t first = share * q->count / q->threads;
        const int64_t count = (share + 1) * q->count / q->threads - first;
        for (int64_t i;
             (i = __atomic_fetch_add(&q->shares[share].taken, 1, __ATOMIC_RELAXED)) < count;)
            q->task(q->job, first + i);
    }
}

static void run_tasks(const Threads *threads, int64_t count, Task task, const void *job) {
    const int64_t used = MIN(MIN(threads->count, MOST_THREADS), count);
    if (used > 1)
        threads->parallel_for(0, used, 1, take_tasks, &(Queue){task, job, count, used});
    else
        for (int64_t i = 0; i < count; i++) task(job, i);
}
