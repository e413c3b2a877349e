# Runs of bytes, whatever they mean: loads and stores, a copy and an ASCII test.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "compiler.h" nogil:
    const uint64_t EACH_BYTE "UINT64_C(0x0101010101010101)"
    const uint64_t HIGH_BITS "UINT64_C(0x8080808080808080)"

    bint likely "fp_likely"(bint condition)
    bint unlikely "fp_unlikely"(bint condition)
    void prefetch "fp_prefetch"(const void* p)
    void keep_own_frame "fp_keep_own_frame"()
    int lowest_bit "fp_lowest_bit"(uint64_t nonzero)
    int highest_bit "fp_highest_bit"(uint64_t nonzero)
    # Little-endian, at any alignment.
    uint16_t load16 "fp_load16"(const void* p)
    uint32_t load32 "fp_load32"(const void* p)
    uint64_t load64 "fp_load64"(const void* p)
    void store16 "fp_store16"(void* p, uint16_t value)
    void store32 "fp_store32"(void* p, uint32_t value)
    void store64 "fp_store64"(void* p, uint64_t value)


cdef struct Span:  # Bytes that someone else keeps alive.
    const uint8_t* data
    size_t size


cdef inline uint8_t* copy_bytes(uint8_t* out, const void* source, size_t size) noexcept nogil:
    """`memcpy` that returns the end, with no call for the short runs that most values are.

    A short run is moved as its head and its tail, which may overlap each other, so no byte outside it is touched.
    """
    cdef const uint8_t* p = <const uint8_t*>source
    if size > 16:
        if size > 32:
            memcpy(out, p, size)
        else:
            memcpy(out, p, 16)
            memcpy(out + size - 16, p + size - 16, 16)
    elif size >= 8:
        store64(out, load64(p))
        store64(out + size - 8, load64(p + size - 8))
    elif size >= 4:
        store32(out, load32(p))
        store32(out + size - 4, load32(p + size - 4))
    elif size:
        out[0], out[size >> 1], out[size - 1] = p[0], p[size >> 1], p[size - 1]
    return out + size


cdef inline bint is_ascii(const uint8_t* text, size_t size) noexcept nogil:
    """Like `copy_bytes`, this covers the run with loads that overlap."""
    cdef uint64_t seen
    cdef size_t offset = 16
    if size >= 8:
        seen = load64(text) | load64(text + size - 8)
        if size > 16:
            seen |= load64(text + 8) | load64(text + size - 16)
            while offset + 16 < size and not seen & HIGH_BITS:
                seen |= load64(text + offset) | load64(text + offset + 8)
                offset += 16
    elif size >= 4:
        seen = load32(text) | load32(text + size - 4)
    elif size:
        seen = text[0] | text[size >> 1] | text[size - 1]
    else:
        return True
    return not seen & HIGH_BITS
