"""The text of an index: a line "OFFSET SIZE" for each record, its framing included."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t

from fastproto._wire.bytes cimport load64, store64


cdef enum:
    MOST_DIGITS = 18  # So that no sum of two numbers overflows.
    LONGEST_LINE = 2 * 20 + 2


cdef inline uint8_t* prepend_decimal(uint8_t* p, uint64_t number, uint8_t after) noexcept nogil:
    """Write backwards from `p`, and return the start."""
    p -= 1
    p[0] = after
    while True:
        p -= 1
        p[0] = <uint8_t>(c"0" + number % 10)
        number //= 10
        if number == 0:
            return p


def print_entries(uint64_t start, bytes ends not None):
    """Return the lines for records that follow each other from `start`, given their ends as 64-bit numbers."""
    cdef Py_ssize_t i, count = len(ends) // 8, size = count * LONGEST_LINE
    cdef const uint8_t* numbers = <const uint8_t*>PyBytes_AS_STRING(ends)
    cdef bytes room = PyBytes_FromStringAndSize(NULL, size)
    cdef uint8_t* last = <uint8_t*>PyBytes_AS_STRING(room) + size
    cdef uint8_t* p = last
    cdef uint64_t offset
    for i in reversed(range(count)):
        offset = load64(numbers + 8 * (i - 1)) if i else start
        p = prepend_decimal(prepend_decimal(p, load64(numbers + 8 * i) - offset, c"\n"), offset, c" ")
    return PyBytes_FromStringAndSize(<const char*>p, last - p)


# These two rely on the zero that ends every `bytes`.
cdef inline const uint8_t* skip_blanks(const uint8_t* p) noexcept nogil:
    while p[0] == c" " or p[0] == c"\t":
        p += 1
    return p


cdef inline const uint8_t* read_digits(const uint8_t* p, uint64_t* number) noexcept nogil:
    """Read a number and the blanks after it. If there is none, or it is too long, `number` is larger than any file."""
    cdef const uint8_t* start = p
    number[0] = 0
    while c"0" <= p[0] <= c"9":
        number[0] = number[0] * 10 + (p[0] - c"0")
        p += 1
    if not 0 < p - start <= MOST_DIGITS:
        number[0] = <uint64_t>-1
    return skip_blanks(p)


def parse_entries(bytes text not None, uint64_t start, uint64_t file_size, uint64_t least):
    """Return the ends of the records that whole lines list, as 64-bit numbers, and the bytes of `text` that they take.

    It stops at a line that is no entry, does not start where the last one ended, is smaller than `least`, or passes
    `file_size`. `start` must not be past that.
    """
    cdef bytes ends = PyBytes_FromStringAndSize(NULL, 2 * len(text) + 8)  # An entry takes four bytes, the last three.
    cdef uint8_t* out = <uint8_t*>PyBytes_AS_STRING(ends)
    cdef const uint8_t* first = <const uint8_t*>PyBytes_AS_STRING(text)
    cdef const uint8_t* last = first + len(text)
    cdef const uint8_t* line = first
    cdef const uint8_t* p
    cdef uint64_t offset, size
    while line < last:
        p = skip_blanks(line)
        if p < last and p[0] != c"\n":
            p = read_digits(read_digits(p, &offset), &size)
            if (p < last and p[0] != c"\n") or offset != start or not least <= size <= file_size - start:
                break
            start += size
            store64(out, start)
            out += 8
        line = p + (p < last)
    return ends[: out - <uint8_t*>PyBytes_AS_STRING(ends)], line - first
