# Between `str` and UTF-8. Text that is not ASCII goes through the kernel, which on long text is several times as fast
# as CPython's codec, and on short text allocates once. CPython encodes short text, and takes all that is not valid.

cdef extern from "_message/values/text.h":
    bint GIVES_UTF8 "FP_GIVES_UTF8"
    bint has_utf8 "fp_has_utf8"(PyObject*)
    uint8_t* give_utf8 "fp_give_utf8"(PyObject*, size_t)
    bint is_compact_str "PyUnicode_IS_COMPACT"(PyObject*)
    int char_width "PyUnicode_KIND"(PyObject*)
    void* chars_of "PyUnicode_DATA"(PyObject*)
    uint32_t char_at "PyUnicode_READ_CHAR"(PyObject*, Py_ssize_t)

cdef enum:
    LONGEST_CACHED_KEY = 32
    KERNEL_TEXT = 64  # The kernel encodes a `str` of so many characters or more.


cdef inline PyObject* new_str(const uint8_t* text, size_t size, bint is_checked) except NULL:
    """Bytes that are not UTF-8 become surrogate escapes. With `is_checked`, there must be none."""
    cdef PyObject* result
    if size < 2 or unlikely(not is_ascii(text, size)):
        return new_other_str(text, size, is_checked)
    result = new_blank_str(size, 127)
    copy_bytes(<uint8_t*>ascii_data(result), text, size)
    return result


cdef PyObject* new_other_str(const uint8_t* text, size_t size, bint is_checked) except NULL:
    cdef const TextLoops* loops = KERNEL.text
    cdef uint8_t largest
    # CPython shares each `str` of one Latin-1 character, which has one or two bytes.
    if size <= 2 or loops.decode == NULL or not (is_checked or loops.valid_prefix(text, size) == size):
        return new_str_from_utf8(<const char*>text, size, "surrogateescape")
    cdef size_t count = loops.count(text, size, &largest)
    # A `str` must be the narrowest that holds it. U+0100 starts with the byte 0xC4, and U+10000 with 0xF0.
    cdef PyObject* result = new_blank_str(count, 0xFF if largest < 0xC4 else 0xFFFF if largest < 0xF0 else 0x10FFFF)
    loops.decode(text, size, chars_of(result), count, char_width(result))
    return result


cdef bint is_surely_encodable(PyObject* text) noexcept:
    """Whether a glance shows that an exact `str`, which is not ASCII, has no surrogate."""
    cdef Py_ssize_t index
    if not is_compact_str(text):
        return False
    if char_width(text) == 1 or has_utf8(text):
        return True
    if str_length(text) >= KERNEL_TEXT:
        return False
    for index in range(str_length(text)):
        if 0xD800 <= char_at(text, index) <= 0xDFFF:
            return False
    return True


cdef const char* str_utf8(PyObject* text, Py_ssize_t* size) except NULL:
    """`PyUnicode_AsUTF8AndSize`: the result belongs to the `str`, and a surrogate is a UnicodeEncodeError."""
    cdef const TextLoops* loops = KERNEL.text
    cdef uint8_t* out
    if GIVES_UTF8 and loops.encode != NULL and is_compact_str(text) and str_length(text) >= KERNEL_TEXT:
        if not is_ascii_str(text) and not has_utf8(text):
            size[0] = loops.measure(chars_of(text), str_length(text), char_width(text))
            out = give_utf8(text, size[0]) if size[0] >= 0 else NULL
            if out != NULL:
                loops.encode(chars_of(text), str_length(text), char_width(text), out, size[0])
    return PyUnicode_AsUTF8AndSize(<object>text, size)


cdef PyObject* new_key(const uint8_t* text, size_t size) except NULL:
    """Map keys recur, and a `str` that is reused brings its hash along."""
    cdef uint64_t mixed
    cdef PyObject* key
    if size == 0 or size > LONGEST_CACHED_KEY:
        return new_str(text, size, False)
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
    key = new_str(text, size, False)
    if is_ascii_str(key):
        cache_key(mixed, key)
    return key
