/* What differs between processors and precisions in a product: its tiles, and one multiply-add.

   A library is built with BITS 8, 16 or 32, and with BFLOAT16 if its 16 bits are no integers. A
   unit is four bytes along the summed axis of a product: 4, 2 or 1 values. */
#pragma once
#include <stdbool.h>
#include "maths.h"

/* A tile is the part of a result that stays in registers. */
#if defined(__AVX512F__) || defined(__aarch64__)
enum { VECTORS = 4, TILE_ROWS = 6 };
#elif defined(__AVX2__)
enum { VECTORS = 2, TILE_ROWS = 6 };
#else
enum { VECTORS = 2, TILE_ROWS = 4 };
#endif
enum { TILE_COLUMNS = LANES * VECTORS };

typedef uint32_t unit __attribute__((may_alias));

INLINE units spread(unit u) { return u + (units){0}; }

/* Makes the compiler form this value, once. It can then neither read it again for each use, nor
   fuse the product that made it with a later sum. */
INLINE units in_register(units u) {
#if defined(__AVX2__)
    __asm__("" : "+v"(u));
#elif defined(__aarch64__)
    __asm__("" : "+w"(u));
#endif
    return u;
}

/* Operands are rounded DEPTH values at a time, each line with a scale of its own. */
enum { PER_UNIT = 32 / BITS, DEPTH = BITS == 32 ? 128 : 256, DEPTH_UNITS = DEPTH / PER_UNIT };

/* What an operand is rounded to: at most `largest`, stored plus `zero`. Where `longest` is given,
   the values that meet in one sum have at most that length as a vector. That bounds the sum
   (Cauchy-Schwarz), so it cannot overflow. With no `largest`, values stay floating. */
typedef struct {
    float largest, longest;
    uint32_t zero;
} Range;

/* Each branch gives the LEFT and RIGHT ranges, and `multiply_add`. Some of it is assembly, because
   compilers otherwise regroup the sums and spill them. */
#if BITS == 32
static const Range LEFT, RIGHT;
INLINE units multiply_add(units sum, units left, units right) {
    return (units)((floats)sum + (floats)left * (floats)right);
}

#elif BFLOAT16
static const Range LEFT, RIGHT;
INLINE units multiply_add(units sum, units left, units right) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
    return sum;
}

#elif BITS == 16
static const Range LEFT = {32000, 32000, 0}, RIGHT = {32000, 32000, 0};
INLINE units multiply_add(units sum, units left, units right) {
    units products;
    __asm__("vpmaddwd %2, %3, %1; vpaddd %1, %0, %0"
            : "+x"(sum), "=x"(products)
            : "x"(left), "x"(right));
    return sum;
}

#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__)
static const Range LEFT = {127, 0, 0}, RIGHT = {127, 0, 128};
INLINE units multiply_add(units sum, units left, units right) {
#ifdef __AVX512VNNI__
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(right), "v"(left));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(right), "x"(left));
#endif
    return sum;
}

#elif defined(__ARM_FEATURE_DOTPROD)
static const Range LEFT = {127, 0, 0}, RIGHT = {127, 0, 0};
INLINE units multiply_add(units sum, units left, units right) {
    return (units)vdotq_s32((int32x4_t)sum, (int8x16_t)left, (int8x16_t)right);
}

#else
/* With no instruction for 8-bit dot products, each half of a unit has a 16-bit sum, which is twice
   as fast as a 32-bit one. It takes 32 products. Rounding adds under 3 to a length, and
   218 * 150 < 2^15. The right operand has 7 bits, because AVX2 clips each pair of products. */
#define HALF_SUMS 1
static const Range LEFT = {127, 215, 0}, RIGHT = {63, 147, 64};
typedef uint16_t halves __attribute__((vector_size(LANES * 4)));
typedef int16_t signed_halves __attribute__((vector_size(LANES * 4)));
INLINE units multiply_add(units sum, units left, units right) {
#ifdef __AVX2__
    units products;
    __asm__("vpmaddubsw %2, %3, %1; vpaddw %1, %0, %0"
            : "+x"(sum), "=x"(products)
            : "x"(left), "x"(right));
    return sum;
#else
    const halves low = (halves)((signed_halves)((halves)left << 8) >> 8);
    const halves high = (halves)((signed_halves)left >> 8);
    return (units)((halves)sum + low * ((halves)right & 255) + high * ((halves)right >> 8));
#endif
}
#endif

/* A sum runs over one SPAN of values. Then it is widened to 32 bits and added to the total. */
#ifdef HALF_SUMS
enum { SPAN = 64 };
INLINE units negated(units sum) { return (units)(-(halves)sum); }
INLINE units widened(units sum) {
#ifdef __AVX2__
    return (units)_mm256_madd_epi16((__m256i)sum, _mm256_set1_epi16(1));
#else
    return (units)(((integers)(sum << 16) >> 16) + ((integers)sum >> 16));
#endif
}
#else
enum { SPAN = DEPTH };
INLINE units negated(units sum) { return -sum; }
INLINE units widened(units sum) { return sum; }
#endif
enum { SPANS = DEPTH / SPAN, SPAN_UNITS = SPAN / PER_UNIT };
