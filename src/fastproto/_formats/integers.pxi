# Decimal numbers as they are written, and integers to and from them.

cdef struct Decimal:  # digits * 10**exponent
    uint64_t digits  # as many of the leading ones as fit
    int64_t exponent
    bint negative
    bint truncated  # a digit that did not fit was not zero
    bint is_integer  # written with no point and no exponent
    Span text  # without its sign


cdef enum Wholeness:
    WHOLE
    FRACTIONAL
    TOO_LARGE


cdef char[200] DIGIT_PAIRS
for _byte in range(100):
    DIGIT_PAIRS[2 * _byte] = 48 + _byte // 10
    DIGIT_PAIRS[2 * _byte + 1] = 48 + _byte % 10

cdef uint64_t[20] TENS
for _byte in range(20):
    TENS[_byte] = int("1" + "0" * _byte)


cdef inline bint takes_digit(uint64_t value, uint64_t digit) noexcept:
    return likely(value < UINT64_MAX // 10) or (value == UINT64_MAX // 10 and digit <= UINT64_MAX % 10)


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
        return TOO_LARGE if number.exponent > 0 else FRACTIONAL
    while number.exponent and number.digits:
        if number.exponent < 0:
            if number.digits % 10:
                return FRACTIONAL
            number.digits //= 10
            number.exponent += 1
        else:
            if not takes_digit(number.digits, 0):
                return TOO_LARGE
            number.digits *= 10
            number.exponent -= 1
    return WHOLE


cdef inline uint64_t largest_magnitude(const Field* field, bint negative) noexcept:
    if field.family == FAMILY_UNSIGNED:
        return 0 if negative else UINT64_MAX if field.width == 8 else UINT32_MAX
    return <uint64_t>(INT64_MAX if field.width == 8 else INT32_MAX) + negative


cdef inline int digit_count(uint64_t value) noexcept:
    cdef int estimate = (highest_bit(value | 1) + 1) * 1233 >> 12
    return estimate + ((value | 1) >= TENS[estimate])


cdef inline uint8_t* put_digits(uint8_t* out, uint64_t value, int count) noexcept:
    """Write exactly `count` digits, with zeros in front."""
    cdef int left = count
    while left >= 2:
        left -= 2
        store16(out + left, load16(&DIGIT_PAIRS[value % 100 * 2]))
        value //= 100
    if left:
        out[0] = <uint8_t>(c'0' + value)
    return out + count


cdef inline uint8_t* put_integer(uint8_t* out, uint64_t bits, bint is_signed) noexcept:
    """Write at most 20 bytes."""
    if is_signed and bits >> 63:
        out[0] = c'-'
        out += 1
        bits = 0 - bits
    return put_digits(out, bits, digit_count(bits))
