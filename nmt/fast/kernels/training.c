/* The heavy parts of a training step, forward and backward. kernels.h says what each takes, and
   nmt/fast/autograd_functions.py calls them. */
#include "attending.h"
#include "muon.h"
#include "recurrence.h"

/* ---- Sums over rows. Torch's own depend on the number of threads. ---- */

enum { SUMMED_COLUMNS = 128 };

static void sums_task(const void *job, int64_t index) {
    const Sums *s = job;
    const int64_t left = index * SUMMED_COLUMNS, n = MIN(SUMMED_COLUMNS, s->n - left);
    for (int64_t r = 0; r < s->rows; r++) add_scaled(s->sums + left, 1, s->x + r * s->n + left, n);
}

void add_rows(const Threads *threads, const Sums *s) {
    run_tasks(threads, CEIL_DIV(s->n, SUMMED_COLUMNS), sums_task, s);
}

/* ---- Dropout, the residual connection and layer normalisation. A task is one sentence. ---- */

static void norm_task(const void *job, int64_t sentence) {
    const Normalization *p = job;
    const int64_t n = p->size;
    for (int64_t r = sentence * p->time; r < (sentence + 1) * p->time; r++) {
        float *z = memcpy(p->standard + r * n, p->x + r * n, n * sizeof(float));
        if (p->y) {
#pragma omp simd
            for (int64_t j = 0; j < n; j++) z[j] += p->mask[sentence * n + j] * p->y[r * n + j];
        }
        p->factors[r] = standardize(z, n);
#pragma omp simd
        for (int64_t j = 0; j < n; j++) p->out[r * n + j] = z[j] * p->gain[j] + p->bias[j];
    }
}

static void norm_back_task(const void *job, int64_t sentence) {
    const Normalization *p = job;
    const int64_t n = p->size;
    float *d_gain = p->d_gain_and_bias + 2 * sentence * n, *d_bias = d_gain + n;
    memset(d_gain, 0, 2 * n * sizeof(float));
    for (int64_t r = sentence * p->time; r < (sentence + 1) * p->time; r++) {
        const float *z = p->standard + r * n, *d_out = p->d_out + r * n;
        float *d_x = p->d_x + r * n;

        /* Back through the gain and the bias. */
#pragma omp simd
        for (int64_t j = 0; j < n; j++) {
            d_gain[j] += d_out[j] * z[j];
            d_bias[j] += d_out[j];
            d_x[j] = d_out[j] * p->gain[j];
        }

        /* A change of mean or of scale has no effect, so those parts are taken out. */
        const float mean = sum_of(d_x, n) / n, along = dot(d_x, z, n) / n, factor = p->factors[r];
#pragma omp simd
        for (int64_t j = 0; j < n; j++) d_x[j] = factor * (d_x[j] - mean - along * z[j]);
        if (p->d_y) {
#pragma omp simd
            for (int64_t j = 0; j < n; j++) p->d_y[r * n + j] = p->mask[sentence * n + j] * d_x[j];
        }
    }
}

void norm_forward(const Threads *threads, const Normalization *p) {
    run_tasks(threads, p->batch, norm_task, p);
}

void norm_backward(const Threads *threads, const Normalization *p) {
    run_tasks(threads, p->batch, norm_back_task, p);
}

/* ---- The loss ---- */

enum { LOSS_ROWS = 16 };

/* Turns two passes' logits z and y into their gradients, all but the target's own term, and gives
   the R-Drop term of the loss. `totals` are their log-sum-exps. */
INLINE float r_drop_gradient(int64_t n, float *z, float *y, const float *totals,
                             const float *masses, float uniform, float half) {
    float p_mean = 0, q_mean = 0; /* of z - y, which is log(p / q) up to a constant */
#pragma omp simd reduction(+ : p_mean, q_mean)
    for (int64_t j = 0; j < n; j++) {
        p_mean += exponential(z[j] - totals[0]) * (z[j] - y[j]);
        q_mean += exponential(y[j] - totals[1]) * (z[j] - y[j]);
    }
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const float p = exponential(z[j] - totals[0]), q = exponential(y[j] - totals[1]);
        const float gap = z[j] - y[j];
        z[j] = masses[0] * p - uniform + half * (p * (gap - p_mean) + p - q);
        y[j] = masses[1] * q - uniform + half * (q * (q_mean - gap) + q - p);
    }
    return half * (p_mean - q_mean);
}

static void loss_task(const void *job, int64_t index) {
    const Loss *p = job;
    const int64_t n = p->n, group = p->r_drop ? 2 : 1, last = MIN((index + 1) * LOSS_ROWS, p->rows);
    const float uniform = p->smoothing / n, kept = 1 - p->smoothing;
    for (int64_t first = index * LOSS_ROWS; first < last; first += group) {
        const int64_t target = p->targets[first];
        float *z = p->logits + first * n, totals[2], wanted[2], masses[2];

        /* The loss is -Σ q log p, where q is the smoothed target. Copying adds to the target's p,
           and the softmax then answers for only its own share of that. */
        for (int64_t r = 0; r < group; r++) {
            const float *x = z + r * n, copied = p->copied ? p->copied[first + r] : 0;
            totals[r] = log_sum_exp(x, n, largest(x, n));
            const float own = exponential(x[target] - totals[r]), both = own + copied;
            const float log_prob = copied ? logf(both) : x[target] - totals[r];
            p->losses[first + r] =
                p->smoothing * totals[r] - kept * log_prob - uniform * sum_of(x, n);
            if (p->copied) p->d_copied[first + r] = copied ? -kept / both : 0;
            wanted[r] = kept * own / both;
            masses[r] = wanted[r] + p->smoothing;
        }

        /* Its gradient is p - q, for that share of the target. */
        if (group == 1) {
#pragma omp simd
            for (int64_t j = 0; j < n; j++)
                z[j] = masses[0] * exponential(z[j] - totals[0]) - uniform;
        } else {
            p->losses[first] +=
                r_drop_gradient(n, z, z + n, totals, masses, uniform, p->r_drop / 2);
        }
        for (int64_t r = 0; r < group; r++) z[r * n + target] -= wanted[r];
    }
}

void cross_entropy(const Threads *threads, const Loss *p) {
    run_tasks(threads, CEIL_DIV(p->rows, LOSS_ROWS), loss_task, p);
}
