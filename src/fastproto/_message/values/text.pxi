# UTF-8: checking it, and making `str` from it.

cdef enum:
    LONGEST_CACHED_KEY = 32


cdef inline PyObject* new_str(const uint8_t* text, size_t size) except NULL:
    cdef PyObject* result
    if size < 2 or unlikely(not is_ascii(text, size)):
        return new_str_from_utf8(<const char*>text, size, "surrogateescape")
    result = new_blank_str(size, 127)
    copy_bytes(<uint8_t*>ascii_data(result), text, size)
    return result


cdef PyObject* new_key(const uint8_t* text, size_t size) except NULL:
    """Map keys recur, and a `str` that is reused brings its hash along."""
    cdef uint64_t mixed
    cdef PyObject* key
    if size == 0 or size > LONGEST_CACHED_KEY:
        return new_str(text, size)
    if size >= 8:
        mixed = load64(text) * 31 + load64(text + size - 8)
    elif size >= 4:
        mixed = <uint64_t>load32(text) << 32 | load32(text + size - 4)
    else:
        mixed = text[0] << 16 | text[size >> 1] << 8 | text[size - 1]
    mixed = (mixed + size) * 0x9E3779B97F4A7C15ULL >> 40  # 2**64 over the golden ratio
    key = cached_key(mixed)
    if key != NULL and <size_t>str_length(key) == size and memcmp(ascii_data(key), text, size) == 0:
        return share(key)
    key = new_str(text, size)
    if is_ascii_str(key):
        cache_key(mixed, key)
    return key
