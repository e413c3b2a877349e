# Runs of bytes: classes of characters, scans that take eight bytes a step, and output.

cdef const char* HEX_DIGITS = b"0123456789abcdef"
cdef uint8_t[256] IN_WORD
for _byte in range(128):
    IN_WORD[_byte] = chr(_byte).isalnum() or chr(_byte) == "_"


cdef inline bint is_digit(uint8_t c) noexcept:
    return <uint8_t>(c - c'0') < 10


cdef inline int hex_value(uint8_t c) noexcept:
    """The value of a hexadecimal digit, or -1."""
    if is_digit(c):
        return c - c'0'
    c |= 0x20
    return c - c'a' + 10 if c'a' <= c <= c'f' else -1


cdef inline int64_t hex_number(const uint8_t* p, int digits) noexcept:
    """The value of exactly that many digits, or -1. It stops at the first other byte."""
    cdef int64_t value = 0
    cdef int i
    for i in range(digits):
        if hex_value(p[i]) < 0:
            return -1
        value = value * 16 + hex_value(p[i])
    return value


# In the two masks below only the lowest set bit is exact, as a borrow can spoil those above it.

cdef inline uint64_t bytes_below(uint64_t word, uint8_t limit) noexcept:
    return (word - EACH_BYTE * limit) & ~word & HIGH_BITS


cdef inline uint64_t bytes_equal(uint64_t word, uint8_t c) noexcept:
    return bytes_below(word ^ (EACH_BYTE * c), 1)


cdef inline const uint8_t* skip_plain(const uint8_t* p, const uint8_t* end, uint8_t quote, uint64_t* seen) noexcept:
    """Find the first quote, backslash or control character, or `end`. Bytes passed are ORed into `seen`."""
    cdef uint64_t word, stops
    while end - p >= 8:
        word = load64(p)
        stops = bytes_below(word, 0x20) | bytes_equal(word, quote) | bytes_equal(word, c'\\')
        if stops:
            seen[0] |= word & ((stops ^ (stops - 1)) >> 8)
            return p + (lowest_bit(stops) >> 3)
        seen[0] |= word
        p += 8
    while p < end and p[0] >= 0x20 and p[0] != quote and p[0] != c'\\':
        seen[0] |= p[0]
        p += 1
    return p


cdef inline const uint8_t* skip_indentation(const uint8_t* p, const uint8_t* end) noexcept:
    """Pass spaces; near `end` it may stop early."""
    cdef uint64_t others
    while end - p >= 8:
        others = load64(p) ^ (EACH_BYTE * 0x20)
        if others:
            return p + (lowest_bit(others) >> 3)
        p += 8
    return p


cdef inline bint span_is(Span span, const char* word, size_t size) noexcept:
    return span.size == size and memcmp(span.data, word, size) == 0


cdef inline size_t hash_of_ends(Span span) noexcept:
    cdef uint64_t head = 0, tail = 0
    if span.size >= 8:
        head, tail = load64(span.data), load64(span.data + span.size - 8)
    elif span.size >= 4:
        head, tail = load32(span.data), load32(span.data + span.size - 4)
    elif span.size:
        head, tail = span.data[0], span.data[span.size - 1] << 8 | span.data[span.size >> 1]
    cdef uint64_t mixed = (head + span.size) * <uint64_t>0x9E3779B97F4A7C15ULL + tail
    return <size_t>((mixed ^ mixed >> 32) * <uint64_t>0x9E3779B97F4A7C15ULL >> 40)


cdef inline Span name_span(Name name) noexcept:
    return Span(<const uint8_t*>name.text, name.size)


cdef inline Span bytes_span(bytes data) noexcept:
    return Span(<const uint8_t*>PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


cdef inline Span ascii_span(str text) except *:
    cdef Py_ssize_t size
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return Span(<const uint8_t*>data, size)


cdef bytes span_bytes(Span span):
    return PyBytes_FromStringAndSize(<const char*>span.data, span.size)


cdef str span_str(Span span):
    return PyUnicode_DecodeUTF8(<const char*>span.data, span.size, "replace")


cdef str name_str(Name name):
    return span_str(name_span(name))


cdef str excerpt(Span span):
    """The text for an error message, which must stay short whatever the input."""
    return span_str(span) if span.size <= 200 else span_str(Span(span.data, 60)) + "..."


cdef int out_of_memory() except -1:
    raise MemoryError


cdef inline int must(bint had_memory) except -1:
    return 0 if likely(had_memory) else out_of_memory()


cdef int enlarge(Buffer* buffer, size_t extra) except -1:
    return must(buffer_reserve(buffer, extra))


cdef inline uint8_t* room(Buffer* buffer, size_t extra) except NULL:
    """Where to write up to `extra` bytes; `advance` then takes them in."""
    if unlikely(extra >= buffer.capacity - buffer.size):
        enlarge(buffer, extra)
    return buffer.data + buffer.size


cdef inline void advance(Buffer* buffer, const uint8_t* end) noexcept:
    buffer.size = end - buffer.data


cdef inline int append(Buffer* buffer, const void* data, size_t size) except -1:
    advance(buffer, copy_bytes(room(buffer, size), data, size))
    return 0


cdef inline int append_byte(Buffer* buffer, uint8_t c) except -1:
    room(buffer, 1)[0] = c
    buffer.size += 1
    return 0


cdef int append_code_point(Buffer* buffer, uint32_t code) except -1:
    if code < 0x80:
        return append_byte(buffer, <uint8_t>code)
    cdef int trailing = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    append_byte(buffer, <uint8_t>(0xFF80 >> trailing | code >> 6 * trailing))
    while trailing:
        trailing -= 1
        append_byte(buffer, <uint8_t>(0x80 | (code >> 6 * trailing & 0x3F)))
    return 0


cdef inline uint8_t* put_bool(uint8_t* out, bint value) noexcept:
    return copy_bytes(out, b"true", 4) if value else copy_bytes(out, b"false", 5)


cdef inline int short_escape(uint8_t letter) noexcept:
    """The byte for an escape that both formats have, or -1."""
    if letter == c'n':
        return c'\n'
    if letter == c't':
        return c'\t'
    if letter == c'r':
        return c'\r'
    if letter == c'b':
        return c'\b'
    if letter == c'f':
        return c'\f'
    return letter if letter in b'"\\' else -1
