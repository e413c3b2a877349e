/* What the compilers spell differently. Nothing here needs Python. */
#ifndef FP_COMPILER_H
#define FP_COMPILER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastproto needs a little-endian CPU"
#endif

/* The bit scans need an argument that is not zero.
 *
 * fp_keep_own_frame() keeps a function with large locals from being inlined into one that recurses, which would pay for
 * them at every level. Cython cannot write the attribute, so it uses what each compiler refuses to inline. */
#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#include <malloc.h>
#define FP_INLINE static __forceinline
#define FP_NOINLINE __declspec(noinline)
#define fp_keep_own_frame() ((void)_alloca(1))
#define fp_prefetch(p) ((void)(p))
#define fp_likely(x) (x)
#define fp_unlikely(x) (x)
FP_INLINE int fp_lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
FP_INLINE int fp_highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return (int)i; }
#else
#define FP_INLINE static inline __attribute__((always_inline))
#define FP_NOINLINE __attribute__((noinline))
#ifdef __clang__
#define fp_keep_own_frame() do { static void *const fp_label __attribute__((used)) = &&fp_here; fp_here:; } while (0)
#else /* GCC limits the growth of frames by itself, and its link-time optimizer can lose such a label. */
#define fp_keep_own_frame() ((void)0)
#endif
#define fp_prefetch(p) __builtin_prefetch(p)
#define fp_likely(x) __builtin_expect(!!(x), 1)
#define fp_unlikely(x) __builtin_expect(!!(x), 0)
FP_INLINE int fp_lowest_bit(uint64_t x) { return __builtin_ctzll(x); }
FP_INLINE int fp_highest_bit(uint64_t x) { return 63 ^ __builtin_clzll(x); }
#endif

/* Unaligned little-endian access. */
FP_INLINE uint16_t fp_load16(const void *p) { uint16_t x; memcpy(&x, p, 2); return x; }
FP_INLINE uint32_t fp_load32(const void *p) { uint32_t x; memcpy(&x, p, 4); return x; }
FP_INLINE uint64_t fp_load64(const void *p) { uint64_t x; memcpy(&x, p, 8); return x; }
FP_INLINE void fp_store16(void *p, uint16_t x) { memcpy(p, &x, 2); }
FP_INLINE void fp_store32(void *p, uint32_t x) { memcpy(p, &x, 4); }
FP_INLINE void fp_store64(void *p, uint64_t x) { memcpy(p, &x, 8); }

#endif
