# A fast path for lists of floats and doubles: 3.1x as fast as `read_json_scalar` on each item.
# `test_a_list_of_reals_reads_as_its_items_do` holds it to that.

cdef enum:
    LOOKAHEAD = 64  # bytes: more than an item's sign, digits and loads, and the separator after it
    LONGEST_SEPARATOR = 32


cdef inline const uint8_t* scan_eight_digits(const uint8_t* p, uint64_t* digits) noexcept:
    """Take up to eight digits with no branch on how many there are. Needs eight bytes, and `digits` below 10**11."""
    cdef uint64_t word = load64(p) ^ EACH_BYTE * 0x30
    cdef uint64_t others = (word + EACH_BYTE * 0x76 | word) & HIGH_BITS  # Only the lowest of these bits is exact.
    cdef size_t count = <size_t>(lowest_bit(others >> 7 | <uint64_t>1 << 63) + 1) >> 3
    word = word << (32 - 4 * count) << (32 - 4 * count)  # Zeros move in front. Then pairs join, then fours.
    word = word * (10 << 8 | 1) >> 8 & <uint64_t>0x00FF00FF00FF00FFULL
    word = word * (100 << 16 | 1) >> 16 & <uint64_t>0x0000FFFF0000FFFFULL
    digits[0] = digits[0] * TENS[count] + (word * (<uint64_t>10000 << 32 | 1) >> 32)
    return p + count


cdef inline bint repeats(const uint8_t* p, const uint8_t* earlier, size_t size) noexcept:
    """Compare one byte or more. It may load up to seven bytes past them."""
    while size > 8:
        if load64(p) != load64(earlier):
            return False
        p, earlier, size = p + 8, earlier + 8, size - 8
    return (load64(p) ^ load64(earlier)) << (64 - 8 * size) == 0


cdef int read_plain_reals(Reader r, const Field* field, Span separator) except -1:
    """Read on while the items are like -123.456 and `separator` follows: what stands before the item at the cursor.

    The cursor stays on an item, which is left to the general path.
    """
    cdef const uint8_t* p = r.p
    cdef const uint8_t* first
    cdef const uint8_t* point
    cdef const uint8_t* after
    cdef uint64_t digits, bits
    cdef double value
    cdef bint negative
    cdef size_t width = field.width, start = r.wire.out.size
    while r.end - p >= LOOKAHEAD and separator.size <= LONGEST_SEPARATOR:
        negative = p[0] == c'-'
        first = p + negative
        if not is_digit(first[0]):
            break
        digits, point = first[0] - c'0', first + 1
        while unlikely(point[0] != c'.') and digits and is_digit(point[0]) and point - first < 3:
            digits, point = digits * 10 + (point[0] - c'0'), point + 1
        if point[0] != c'.' or not is_digit(point[1]):
            break
        after = scan_eight_digits(point + 1, &digits)
        if after[0] != c',':
            after = scan_eight_digits(after, &digits)
        if not repeats(after, separator.data, separator.size) or not c'-' <= after[separator.size] <= c'9':
            break
        # One division of exact doubles rounds as it should. To narrow that is right too, unless it is a tie.
        value = <int64_t>digits / EXACT_TENS[after - point - 1]
        bits = real_of_double(value, width)
        if unlikely(digits >> 53 != 0 or real_of_double(value, 8) & 0x1FFFFFFF == 0x10000000):
            r.number = Decimal(digits, point + 1 - after, False, False, False, Span(first, after - first))
            bits = real_of_number(r, width)
        store64(room(&r.wire.out, 8), bits | <uint64_t>negative << (8 * width - 1))
        r.wire.out.size += width
        p = after + separator.size
    r.level.index += (r.wire.out.size - start) // width
    r.p = p
    return 0
