/* Make `cdef inline` an order. Cython's error exits make small functions look large, and GCC stops
 * taking the hint in a file of an extension's size. No inline function may then be recursive. */
#ifndef FP_INLINE_H
#define FP_INLINE_H

#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(FP_SANITIZE) && !defined(__SANITIZE_ADDRESS__)
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline, unused))
#endif

#endif
