/* What an x86-64 CPU, and the system that runs on it, can do. */
#ifndef FP_X86_H
#define FP_X86_H

#include "../compiler.h"

/* The answers that matter, from CPUID (by leaf and register) and XGETBV. */
typedef struct {
    uint32_t vendor, signature, leaf1_ecx, leaf7_ebx, leaf7_ecx, extended_ecx;
    uint64_t saved_state;
} fp_x86;

#define FP_BIT(index) (UINT32_C(1) << (index))
#define FP_OSXSAVE FP_BIT(27)

#if defined(_MSC_VER) && !defined(__clang__)
static void fp_cpuid(uint32_t leaf, uint32_t registers[4]) { __cpuidex((int *)registers, (int)leaf, 0); }
static uint64_t fp_xgetbv(void) { return _xgetbv(0); }
#else
static void fp_cpuid(uint32_t leaf, uint32_t registers[4]) {
    __asm__ volatile("cpuid"
                     : "=a"(registers[0]), "=b"(registers[1]), "=c"(registers[2]), "=d"(registers[3])
                     : "a"(leaf), "c"(0));
}
static uint64_t fp_xgetbv(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low | ((uint64_t)high << 32);
}
#endif

static fp_x86 fp_ask_cpu(void) {
    fp_x86 cpu = {0};
    uint32_t registers[4];
    fp_cpuid(0, registers);
    if (registers[0] < 7) return cpu;
    cpu.vendor = registers[1];
    fp_cpuid(1, registers);
    cpu.signature = registers[0], cpu.leaf1_ecx = registers[2];
    fp_cpuid(7, registers);
    cpu.leaf7_ebx = registers[1], cpu.leaf7_ecx = registers[2];
    fp_cpuid(0x80000001u, registers);
    cpu.extended_ecx = registers[2];
    if (cpu.leaf1_ecx & FP_OSXSAVE) cpu.saved_state = fp_xgetbv();
    return cpu;
}

FP_INLINE int fp_has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

static int fp_runs_avx2(const fp_x86 *cpu) {
    const uint32_t popcnt = FP_BIT(23), avx = FP_BIT(28), bmi1 = FP_BIT(3), avx2 = FP_BIT(5), bmi2 = FP_BIT(8);
    const uint32_t lzcnt = FP_BIT(5), xmm_and_ymm = 0x06;
    return fp_has_all(cpu->leaf1_ecx, popcnt | avx) && fp_has_all(cpu->leaf7_ebx, bmi1 | avx2 | bmi2) &&
           fp_has_all(cpu->extended_ecx, lzcnt) && fp_has_all(cpu->saved_state, xmm_and_ymm);
}

static int fp_runs_avx512(const fp_x86 *cpu) {
    const uint32_t foundation = FP_BIT(16), cd = FP_BIT(28), bw = FP_BIT(30), vbmi = FP_BIT(1), vbmi2 = FP_BIT(6);
    const uint32_t masks_and_zmm = 0xe0;
    return fp_runs_avx2(cpu) && fp_has_all(cpu->leaf7_ebx, foundation | cd | bw) &&
           fp_has_all(cpu->leaf7_ecx, vbmi | vbmi2) && fp_has_all(cpu->saved_state, masks_and_zmm);
}

/* Before Zen 3 (family 0x19), AMD's and Hygon's `pext` and `pdep` take hundreds of cycles. */
FP_INLINE int fp_has_slow_pext(const fp_x86 *cpu) {
    uint32_t family = ((cpu->signature >> 8) & 0xf) + ((cpu->signature >> 20) & 0xff);
    return (cpu->vendor == fp_load32("Auth") || cpu->vendor == fp_load32("Hygo")) && family < 0x19;
}

#endif
