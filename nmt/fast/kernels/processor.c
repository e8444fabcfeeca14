/* Which builds of the other kernels can run here. This one runs everywhere. */
#include "kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

enum { EAX, EBX, ECX, EDX };

static int32_t has_bits(uint32_t leaf, uint32_t subleaf, int32_t place, uint32_t bits) {
    uint32_t r[4] = {0};
    __get_cpuid_count(leaf, subleaf, r + EAX, r + EBX, r + ECX, r + EDX);
    return (r[place] & bits) == bits;
}

/* The system has to save the wide registers when it switches between programs. */
static int32_t system_saves(uint32_t registers) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & registers) == registers;
}

int32_t instruction_sets(void) {
    const uint32_t fma = 1 << 12, xgetbv = 1 << 27, avx = 1 << 28, avx2 = 1 << 5;
    const uint32_t avx512 = 1 << 16 | 1 << 17 | 1 << 30 | 1u << 31; /* F, DQ, BW and VL */
    const uint32_t avx_vnni = 1 << 4, avx512_vnni = 1 << 11, avx512_bf16 = 1 << 5;
    if (!has_bits(1, 0, ECX, fma | xgetbv | avx) || !has_bits(7, 0, EBX, avx2)) return 0;
    if (!system_saves(0x6)) return 0;
    const int32_t sets = AVX2 + AVX_VNNI * has_bits(7, 1, EAX, avx_vnni);
    if (!has_bits(7, 0, EBX, avx512) || !has_bits(7, 0, ECX, avx512_vnni)) return sets;
    if (!system_saves(0xe6)) return sets;
    return sets + AVX512_VNNI + AVX512_BF16 * has_bits(7, 1, EAX, avx512_bf16);
}

#elif defined(__aarch64__) && defined(__APPLE__)
int32_t instruction_sets(void) { return NEON_DOT; } /* Every Apple silicon Mac has it. */

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
enum { DOT_PRODUCTS = 1 << 20 }; /* HWCAP_ASIMDDP */
int32_t instruction_sets(void) { return getauxval(AT_HWCAP) & DOT_PRODUCTS ? NEON_DOT : 0; }

#elif defined(__aarch64__) && defined(_WIN32)
#include <windows.h>
enum { DOT_PRODUCTS = 43 }; /* PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE */
int32_t instruction_sets(void) { return IsProcessorFeaturePresent(DOT_PRODUCTS) ? NEON_DOT : 0; }

#else
int32_t instruction_sets(void) { return 0; }
#endif
