# Decimal numbers as they are written, and integers to and from them.

cdef struct Decimal:  # digits * 10**exponent
    uint64_t digits  # as many of the leading ones as fit
    int64_t exponent
    bint negative
    bint truncated  # a digit that did not fit was not zero
    bint is_integer  # written with no point and no exponent
    Span text  # without its sign


cdef enum Wholeness:
    IS_WHOLE
    HAS_FRACTION
    OVERFLOWS


cdef uint64_t[20] TENS
for _byte in range(20):
    TENS[_byte] = int("1" + "0" * _byte)


cdef inline bint takes_digit(uint64_t value, uint64_t digit) noexcept:
    return likely(value < UINT64_MAX // 10) or (value == UINT64_MAX // 10 and digit <= UINT64_MAX % 10)


cdef inline const uint8_t* scan_small_digits(const uint8_t* p, uint64_t* digits) noexcept:
    """Take digits for as long as any would fit."""
    while is_digit(p[0]) and digits[0] < UINT64_MAX // 10:
        digits[0] = digits[0] * 10 + (p[0] - c'0')
        p += 1
    return p


cdef const uint8_t* scan_decimal(const uint8_t* p, bint bare_point, Decimal* number) noexcept:
    """Read an unsigned number and return its end, or NULL. A byte that is no part of it must follow.

    `bare_point` allows "1." and ".5". A leading zero ends the whole part, so "01" stops at the 1.
    """
    cdef const uint8_t* start = p
    cdef uint64_t digits = 0, digit
    cdef int64_t exponent = 0, written = 0
    cdef bint full = False, truncated = False, negative_exponent
    if p[0] == c'0':
        p += 1
    else:
        p = scan_small_digits(p, &digits)
        while is_digit(p[0]):
            digit = p[0] - c'0'
            full = full or not takes_digit(digits, digit)
            if unlikely(full):
                exponent += 1
                truncated |= digit != 0
            else:
                digits = digits * 10 + digit
            p += 1
    cdef const uint8_t* whole_end = p
    if p == start and not (bare_point and p[0] == c'.' and is_digit(p[1])):
        return NULL
    if p[0] == c'.':
        p += 1
        if not (bare_point or is_digit(p[0])):
            return NULL
        p = scan_small_digits(p, &digits)
        exponent -= p - (whole_end + 1)
        while is_digit(p[0]):
            digit = p[0] - c'0'
            full = full or not takes_digit(digits, digit)
            if unlikely(full):
                truncated |= digit != 0
            else:
                digits = digits * 10 + digit
                exponent -= 1
            p += 1
    if p[0] | 0x20 == c'e':
        p += 1
        negative_exponent = p[0] == c'-'
        if negative_exponent or p[0] == c'+':
            p += 1
        if not is_digit(p[0]):
            return NULL
        while is_digit(p[0]):
            if written < <int64_t>TENS[15]:  # No input has enough digits to make up for more.
                written = written * 10 + (p[0] - c'0')
            p += 1
        exponent += -written if negative_exponent else written
    number.digits = digits
    number.exponent = exponent
    number.truncated = truncated
    number.is_integer = p == whole_end
    number.text = Span(start, p - start)
    return p


cdef inline Wholeness make_whole(Decimal* number) noexcept:
    """Bring the exponent to zero, exactly, which leaves the magnitude in `digits`."""
    if unlikely(number.truncated):
        return OVERFLOWS if number.exponent > 0 else HAS_FRACTION
    while number.exponent and number.digits:
        if number.exponent < 0:
            if number.digits % 10:
                return HAS_FRACTION
            number.digits //= 10
            number.exponent += 1
        else:
            if not takes_digit(number.digits, 0):
                return OVERFLOWS
            number.digits *= 10
            number.exponent -= 1
    return IS_WHOLE


cdef inline uint64_t largest_magnitude(const Field* field, bint negative) noexcept:
    if field.family == FAMILY_UNSIGNED:
        return 0 if negative else UINT64_MAX if field.width == 8 else UINT32_MAX
    return <uint64_t>(INT64_MAX if field.width == 8 else INT32_MAX) + negative


cdef inline int digit_count(uint64_t value) noexcept:
    cdef int estimate = (highest_bit(value | 1) + 1) * 1233 >> 12
    return estimate + ((value | 1) >= TENS[estimate])


cdef inline uint8_t* put_few_digits(uint8_t* out, uint64_t value, int count) noexcept:
    """Split a value below 10**8 into halves, quarters and digits, all lanes of a word at once."""
    cdef uint64_t halves = value // 10000 | value % 10000 << 32
    cdef uint64_t hundreds = halves * 10486 >> 20 & <uint64_t>0x0000007F0000007FULL
    cdef uint64_t quarters = hundreds | (halves - hundreds * 100) << 16
    cdef uint64_t tens = quarters * 103 >> 10 & <uint64_t>0x000F000F000F000FULL
    store64(out, (tens | (quarters - tens * 10) << 8 | EACH_BYTE * 0x30) >> 8 * (8 - count))
    return out + count


cdef uint8_t* put_digits(uint8_t* out, uint64_t value, int count) noexcept:
    """Write exactly `count` digits, at least one, with zeros in front. It spoils up to seven more bytes."""
    cdef uint64_t eight = 100000000
    if count <= 8:
        return put_few_digits(out, value, count)
    return put_few_digits(put_digits(out, value // eight, count - 8), value % eight, 8)


cdef inline uint8_t* put_integer(uint8_t* out, uint64_t bits, bint is_signed) noexcept:
    """Needs 20 bytes of room."""
    if is_signed and bits >> 63:
        out[0] = c'-'
        out += 1
        bits = 0 - bits
    return put_digits(out, bits, digit_count(bits))
