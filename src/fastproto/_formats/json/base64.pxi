# Base64, which JSON uses for bytes. We write the standard alphabet with padding, and read either
# alphabet with or without it.

cdef enum:
    NOT_BASE64 = 0x80

cdef const char* BASE64_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
cdef uint8_t[256] BASE64_VALUES
memset(BASE64_VALUES, NOT_BASE64, 256)
for _byte in range(64):
    BASE64_VALUES[<uint8_t>BASE64_DIGITS[_byte]] = _byte
BASE64_VALUES[c'-'] = 62
BASE64_VALUES[c'_'] = 63

cdef char[8192] BASE64_PAIRS  # The two digits of each 12 bits.
cdef int _pair
for _pair in range(4096):
    BASE64_PAIRS[2 * _pair] = BASE64_DIGITS[_pair >> 6]
    BASE64_PAIRS[2 * _pair + 1] = BASE64_DIGITS[_pair & 63]


cdef inline void put_base64_group(uint8_t* out, uint32_t first, uint32_t second, uint32_t third) noexcept:
    store16(out, load16(&BASE64_PAIRS[2 * (first << 4 | second >> 4)]))
    store16(out + 2, load16(&BASE64_PAIRS[2 * ((second & 15) << 8 | third)]))


cdef int append_base64(Buffer* buffer, Span value) except -1:
    cdef uint8_t* out = room(buffer, value.size // 3 * 4 + 4)
    cdef const uint8_t* p = value.data
    cdef size_t left = value.size
    while left >= 3:
        put_base64_group(out, p[0], p[1], p[2])
        out += 4
        p += 3
        left -= 3
    if left:
        put_base64_group(out, p[0], p[1] if left == 2 else 0, 0)
        memset(out + left + 1, c'=', 3 - left)
        out += 4
    advance(buffer, out)
    return 0


cdef inline Span without_padding(Span text) noexcept:
    if text.size and text.size % 4 == 0 and text.data[text.size - 1] == c'=':
        text.size -= 1 + (text.data[text.size - 2] == c'=')
    return text


cdef inline size_t base64_size(Span digits) noexcept:
    return digits.size // 4 * 3 + digits.size % 4 * 3 // 4


cdef bint decode_base64(Span digits, uint8_t* out) noexcept:
    """Write the `base64_size` bytes of digits that have no padding; false if they are not base64."""
    cdef const uint8_t* p = digits.data
    cdef size_t left = digits.size
    cdef uint32_t a, b, c, d, seen = 0
    while left >= 4:
        a, b, c, d = BASE64_VALUES[p[0]], BASE64_VALUES[p[1]], BASE64_VALUES[p[2]], BASE64_VALUES[p[3]]
        seen |= a | b | c | d
        out[0] = <uint8_t>(a << 2 | b >> 4)
        out[1] = <uint8_t>(b << 4 | c >> 2)
        out[2] = <uint8_t>(c << 6 | d)
        out += 3
        p += 4
        left -= 4
    if left >= 2:
        a, b, c = BASE64_VALUES[p[0]], BASE64_VALUES[p[1]], BASE64_VALUES[p[left - 1]]
        seen |= a | b | c
        out[0] = <uint8_t>(a << 2 | b >> 4)
        if left == 3:
            out[1] = <uint8_t>(b << 4 | c >> 2)
    return left != 1 and not seen & NOT_BASE64
