/* Matrix products of float32 arrays, in the arithmetic that the library is built for.

   Operands are rounded as they are copied into the order in which the inner loop reads them, so
   nothing outside handles a narrow value. A row's result is the same whatever rows stand beside it.
   A library's product prepares code for each new shape, and each batch has a new shape. */
#pragma once
#include "rounding.h"

enum { BLOCK_ROWS = 48 };

/* Asking for panels early pays where each meets one block of rows and then leaves the cache. */
#ifndef FETCH_PANELS
#define FETCH_PANELS 0
#endif

/* A matrix of which one stride is 1. `line` steps over the left operand's rows or the right one's
   columns, and `along` over the summed axis. */
typedef struct {
    const float *values;
    int64_t line, along;
} Operand;

/* A product is c = start + a b. `start` is absent, a bias (start_row 0) or a matrix, such as c. */
typedef struct {
    float *c;
    int64_t c_row;
    const float *start;
    int64_t start_row;
} Result;

INLINE Result result_from(Result r, int64_t row, int64_t column) {
    const float *start = r.start ? r.start + row * r.start_row + column : NULL;
    return (Result){r.c + row * r.c_row + column, r.c_row, start, r.start_row};
}

/* ---- The right operand ----

   For each DEPTH values and each TILE_COLUMNS columns there is a panel: a row of scales, and then
   rows of units. */

INLINE int64_t padded_columns(int64_t n) { return CEIL_DIV(n, TILE_COLUMNS) * TILE_COLUMNS; }
INLINE int64_t panel_rows(int64_t depth) { return 1 + CEIL_DIV(depth, 4) * 4 / PER_UNIT; }

/* Where a column starts, in the panels that begin at value `first` of k. */
INLINE int64_t column_place(int64_t k, int64_t n, int64_t first, int64_t column) {
    const int64_t before = first / DEPTH * panel_rows(DEPTH) * padded_columns(n);
    const int64_t within = column % TILE_COLUMNS;
    return before + (column - within) * panel_rows(MIN(DEPTH, k - first)) + within;
}

INLINE int64_t panels_size(int64_t k, int64_t n) {
    return (k / DEPTH * panel_rows(DEPTH) + panel_rows(k % DEPTH)) * padded_columns(n);
}

static void pack_column(unit *out, const float *x, int64_t depth) {
    const float scale = round_along(RIGHT, out + TILE_COLUMNS, TILE_COLUMNS, x, depth);
    memcpy(out, &scale, sizeof scale);
}

/* Packing is cut into parts that can be done side by side. */
INLINE int64_t packing_parts(int64_t k, int64_t n) {
    return CEIL_DIV(k, DEPTH) * CEIL_DIV(n, MOST_LINES);
}

static void pack_part(unit *panels, Operand b, int64_t k, int64_t n, int64_t part) {
    const int64_t first = part / CEIL_DIV(n, MOST_LINES) * DEPTH, depth = MIN(DEPTH, k - first);
    const int64_t left = part % CEIL_DIV(n, MOST_LINES) * MOST_LINES;
    const int64_t columns = MIN(MOST_LINES, n - left);
    const float *x = b.values + first * b.along + left * b.line;
    if (columns % TILE_COLUMNS) {
        unit *last = panels + column_place(k, n, first, n - n % TILE_COLUMNS);
        memset(last, 0, panel_rows(depth) * TILE_COLUMNS * sizeof(unit));
    }
    if (b.along == 1) {
        for (int64_t j = 0; j < columns; j++, x += b.line) {
            fetch(x + b.line, depth);
            pack_column(panels + column_place(k, n, first, left + j), x, depth);
        }
        return;
    }
    Strips strips;
    const int64_t length = copy_strips(strips, x, b.along, columns, depth);
    for (int64_t j = 0; j < columns; j += LANES) {
        unit *out = panels + column_place(k, n, first, left + j);
        *(stored_floats *)out =
            round_across(RIGHT, out + TILE_COLUMNS, TILE_COLUMNS, strips[j / LANES], length);
    }
}

/* ---- The left operand ---- */

/* DEPTH values of some rows. A span's sum starts from its offset, which takes out what the right
   operand's `zero` will add. */
typedef struct {
    unit values[DEPTH_UNITS][BLOCK_ROWS], offsets[SPANS][BLOCK_ROWS];
    float scales[BLOCK_ROWS];
} __attribute__((aligned(64))) Block;

static __attribute__((noinline)) void pack_transposed(Block *block, Operand a, int64_t rows,
                                                      int64_t depth) {
    Strips strips;
    const int64_t length = copy_strips(strips, a.values, a.along, rows, depth);
    for (int64_t r = 0; r < rows; r += LANES)
        *(stored_floats *)(block->scales + r) =
            round_across(LEFT, &block->values[0][r], BLOCK_ROWS, strips[r / LANES], length);
}

static void pack_block(Block *block, Operand a, int64_t rows, int64_t depth) {
    if (a.along != 1) pack_transposed(block, a, rows, depth);
    for (int64_t r = 0; a.along == 1 && r < rows; r++) {
        const float *x = a.values + r * a.line;
        if (r + 1 < rows) fetch(x + a.line, depth);
        block->scales[r] = round_along(LEFT, (unit *)block->values + r, BLOCK_ROWS, x, depth);
    }

    const int64_t count = RIGHT.zero ? CEIL_DIV(depth, PER_UNIT) : 0;
    for (int64_t first = 0; first < count; first += SPAN_UNITS)
        for (int64_t r = 0; r < rows; r += LANES) {
            units sum = {0};
            for (int64_t u = first; u < MIN(first + SPAN_UNITS, count); u++)
                sum = multiply_add(sum, *(const stored_units *)&block->values[u][r],
                                   spread(RIGHT.zero * 0x01010101));
            *(stored_units *)&block->offsets[first / SPAN_UNITS][r] = negated(sum);
        }
}

/* ---- Multiplying ---- */

#define EACH(name, count) _Pragma("GCC unroll 8") for (int32_t name = 0; name < (count); name++)

/* The block's rows from `top` on, with one panel of `count` units. */
INLINE void tile(const int32_t rows, const Block *block, int64_t top, const unit *panel,
                 int64_t count, Result out) {
    units totals[TILE_ROWS][VECTORS] = {0};
    const unit *left = &block->values[0][top];
    const stored_units *right = (const stored_units *)(panel + TILE_COLUMNS);
    /* Each tile may ask for its own part of the next panel, a cache line at a time. */
    const unit *ahead = panel + (1 + count) * TILE_COLUMNS + top / TILE_ROWS * count * 16;
    EACH(r, rows) EACH(v, CEIL_DIV(TILE_COLUMNS, 16)) {
        __builtin_prefetch(out.c + r * out.c_row + TILE_COLUMNS + v * 16);
    }

    /* Multiply and add, a span at a time. */
    for (int64_t span = 0; span < SPANS && count > 0; span++, count -= SPAN_UNITS) {
        units sums[TILE_ROWS][VECTORS];
        EACH(r, rows) EACH(v, VECTORS) {
            sums[r][v] = spread(RIGHT.zero ? block->offsets[span][top + r] : 0);
        }
#pragma GCC unroll 2
        for (int64_t u = MIN(count, SPAN_UNITS); u; u--, left += BLOCK_ROWS, right += VECTORS) {
            units columns[VECTORS];
            if (FETCH_PANELS) __builtin_prefetch(ahead += 16, 0, 2);
            EACH(v, VECTORS) { columns[v] = in_register(right[v]); }
            EACH(r, rows) EACH(v, VECTORS) {
                sums[r][v] = multiply_add(sums[r][v], spread(left[r]), columns[v]);
            }
        }
        EACH(r, rows) EACH(v, VECTORS) { totals[r][v] += widened(sums[r][v]); }
    }

    /* Scale and store. Every height of tile has to round in the same way, so nothing is fused. */
    EACH(r, rows) EACH(v, VECTORS) {
        floats result = (floats)totals[r][v];
        if (RIGHT.largest)
            result = __builtin_convertvector((integers)totals[r][v], floats) *
                     (block->scales[top + r] * ((const stored_floats *)panel)[v]);
        result = (floats)in_register((units)result);
        if (out.start) result += ((const stored_floats *)(out.start + r * out.start_row))[v];
        ((stored_floats *)(out.c + r * out.c_row))[v] = result;
    }
}

/* All of a block's rows with one panel. Each height of a tile gets its own unrolled code. */
static void tiles(const Block *block, int64_t rows, const unit *panel, int64_t count, Result out) {
    for (int64_t top = 0; top < rows; top += TILE_ROWS) {
        const int64_t height = MIN(TILE_ROWS, rows - top);
        const Result part = result_from(out, top, 0);
        if (height == 1) tile(1, block, top, panel, count, part);
        if (height == 2) tile(2, block, top, panel, count, part);
        if (height == 3) tile(3, block, top, panel, count, part);
        if (height == 4) tile(4, block, top, panel, count, part);
        if (height == 5) tile(5, block, top, panel, count, part);
        if (height == 6) tile(6, block, top, panel, count, part);
    }
}

/* The matrix's last columns go through a panel of full width. */
static __attribute__((noinline)) void edge_tiles(const Block *block, int64_t rows, int64_t columns,
                                                 const unit *panel, int64_t count, Result out) {
    float whole[BLOCK_ROWS][TILE_COLUMNS];
    memset(whole, 0, rows * sizeof *whole);
    for (int64_t r = 0; out.start && r < rows; r++)
        memcpy(whole[r], out.start + r * out.start_row, columns * sizeof(float));
    const Result padded = {(float *)whole, TILE_COLUMNS, (float *)whole, TILE_COLUMNS};
    tiles(block, rows, panel, count, padded);
    for (int64_t r = 0; r < rows; r++)
        memcpy(out.c + r * out.c_row, whole[r], columns * sizeof(float));
}

/* c [m, n] = start + a [m, k] b [k, n], where b has been packed and k is at least 1. */
static void multiply_packed(int64_t m, int64_t n, int64_t k, Operand a, const unit *panels,
                            Result out) {
    Block block;
    for (int64_t top = 0; top < m; top += BLOCK_ROWS) {
        const int64_t rows = MIN(BLOCK_ROWS, m - top);
        Result target = result_from(out, top, 0);
        for (int64_t first = 0; first < k; first += DEPTH) {
            const int64_t depth = MIN(DEPTH, k - first), count = CEIL_DIV(depth, PER_UNIT);
            const Operand part = {a.values + top * a.line + first * a.along, a.line, a.along};
            pack_block(&block, part, rows, depth);
            for (int64_t j = 0; j < n; j += TILE_COLUMNS) {
                const unit *panel = panels + column_place(k, n, first, j);
                if (j + TILE_COLUMNS <= n)
                    tiles(&block, rows, panel, count, result_from(target, 0, j));
                else
                    edge_tiles(&block, rows, n - j, panel, count, result_from(target, 0, j));
            }
            target = (Result){target.c, target.c_row, target.c, target.c_row};
        }
    }
}
