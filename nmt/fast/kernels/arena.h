/* Memory that is taken piece by piece and freed together.

   Once a piece cannot be had, `failed` stays set. So a function takes all that it needs, and then
   looks once, before it touches any of it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "kernels.h"

enum { CACHE_LINE = 64 };

typedef struct {
    void *newest; /* Each block begins with the address of the one before it. */
    bool failed;
} Arena;

/* The memory starts on a cache line. Windows has no aligned_alloc. */
static inline void *take(Arena *arena, int64_t bytes, bool zeroed) {
    void **block = malloc(bytes + CACHE_LINE);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *block = arena->newest;
    arena->newest = block;
    void *memory = (char *)block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    return zeroed ? memset(memory, 0, bytes) : memory;
}

#define TAKE(arena, type, count) ((type *)take(arena, (count) * sizeof(type), false))
#define ZEROS(arena, type, count) ((type *)take(arena, (count) * sizeof(type), true))

/* Frees everything, and tells whether all that was asked for had been given. */
static inline bool release(Arena *arena) {
    while (arena->newest) {
        void **block = arena->newest;
        arena->newest = *block;
        free(block);
    }
    return !arena->failed;
}

static inline int32_t finish(Arena *arena) { return release(arena) ? DONE : OUT_OF_MEMORY; }
