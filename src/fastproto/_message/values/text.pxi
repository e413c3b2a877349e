# UTF-8: checking it, and making `str` from it.

cdef enum:
    LONGEST_CACHED_KEY = 32


cdef inline bint is_ascii(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint64_t seen
    cdef size_t offset = 16
    if size >= 8:
        seen = load64(text) | load64(text + size - 8)
        if size > 16:
            seen |= load64(text + 8) | load64(text + size - 16)
            while offset + 16 < size:
                seen |= load64(text + offset) | load64(text + offset + 8)
                offset += 16
    elif size >= 4:
        seen = load32(text) | load32(text + size - 4)
    elif size:
        seen = text[0] | text[size >> 1] | text[size - 1]
    else:
        return True
    return not seen & 0x8080808080808080ULL


cdef size_t valid_utf8_prefix(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t offset = 0, length, index
    cdef uint8_t lead, low, high
    while offset < size:
        lead = text[offset]
        if lead < 0x80:
            offset += 8 if size - offset >= 8 and is_ascii(text + offset, 8) else 1
            continue
        if lead < 0xC2 or lead > 0xF4:
            return offset
        length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
        # The second byte's range rules out over-long forms, surrogates and what is past U+10FFFF.
        low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        if size - offset < length or not low <= text[offset + 1] <= high:
            return offset
        for index in range(2, length):
            if text[offset + index] & 0xC0 != 0x80:
                return offset
        offset += length
    return size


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
