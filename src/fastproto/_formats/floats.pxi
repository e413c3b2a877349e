# Floats and doubles to and from decimal, on their IEEE bits; `width` is 4 or 8 bytes.
#
# Printing is Giulietti's Schubfach method, which gives the shortest digits that read back the
# same. Parsing scales by a power of ten in 64 bits, after Eisel and Lemire, and leaves the few
# numbers too near a tie to Python's exact parser. Neither looks at the locale.

cdef enum:
    LEAST_POWER = -343
    GREATEST_POWER = 324
    LONGEST_NUMBER = 40  # room to print any number, with quotes
    # The one float whose shortest digits, 7.038531e-26, give its neighbour when they are read
    # as a double and then narrowed, as most parsers do.
    NARROWS_WRONGLY = 0x15AE43FD


cdef struct Wide:
    uint64_t high
    uint64_t low


cdef Wide[GREATEST_POWER - LEAST_POWER + 1] POWERS  # The first 128 bits of each power of ten, rounded up.
cdef double[23] EXACT_TENS = [float(f"1e{_power}") for _power in range(23)]


cdef int fill_powers() except -1:
    cdef object ten = 10, one = 1, power, scaled
    for exponent in range(LEAST_POWER, GREATEST_POWER + 1):
        power = ten ** abs(exponent)
        if exponent < 0:
            scaled = -(-(one << 127 + power.bit_length()) // power)
        else:
            scaled = -(-(power << 128) >> power.bit_length())
        POWERS[exponent - LEAST_POWER] = Wide(scaled >> 64, scaled & UINT64_MAX)
    return 0


fill_powers()


cdef extern from *:
    """
    static inline uint64_t fp_high_product(uint64_t a, uint64_t b) {
    #if defined(__SIZEOF_INT128__)
        return (uint64_t)((unsigned __int128)a * b >> 64);
    #else
        uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
        uint64_t lower = (a >> 32) * b_low + (a_low * b_low >> 32);
        uint64_t upper = a_low * (b >> 32) + (uint32_t)lower;
        return (a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32);
    #endif
    }
    """
    uint64_t high_product "fp_high_product"(uint64_t a, uint64_t b)


cdef inline int binary_exponent(int decimal_exponent) noexcept:
    """floor(log2(10**decimal_exponent)); the offset keeps the shifted number positive."""
    return <int>((<int64_t>decimal_exponent * 1741647 + (<int64_t>2048 << 19)) >> 19) - 2048


cdef inline int fraction_bits(int width) noexcept:
    return 52 if width == 8 else 23


cdef inline int exponent_bias(int width) noexcept:
    return 1023 if width == 8 else 127


cdef inline uint64_t sign_bit(int width) noexcept:
    return <uint64_t>1 << (8 * width - 1)


cdef inline uint64_t infinity_bits(int width) noexcept:
    return <uint64_t>(2 * exponent_bias(width) + 1) << fraction_bits(width)


cdef inline uint64_t nan_bits(int width) noexcept:
    return infinity_bits(width) | <uint64_t>1 << (fraction_bits(width) - 1)


cdef inline uint64_t magnitude_bits(uint64_t bits, int width) noexcept:
    return bits & (sign_bit(width) - 1)


cdef inline uint64_t real_of_decimal(const Decimal* number, int width) except? 1:
    """The bits of the nearest value, which is infinity if the number is too large."""
    cdef uint64_t sign = sign_bit(width) * number.negative
    if number.digits == 0:
        return sign
    if not LEAST_POWER <= number.exponent <= GREATEST_POWER:
        return sign if number.exponent < 0 else sign | infinity_bits(width)
    cdef int spare = 63 - highest_bit(number.digits)
    cdef uint64_t scaled = high_product(number.digits << spare, POWERS[number.exponent - LEAST_POWER].high)
    # The true product is above scaled - 1 and below scaled + doubt.
    cdef uint64_t doubt = 2 + (<uint64_t>1 << spare if number.truncated else 0)
    cdef int top = highest_bit(scaled)
    cdef int dropped = top - fraction_bits(width)
    cdef uint64_t half = <uint64_t>1 << (dropped - 1)
    cdef uint64_t rest = scaled & (2 * half - 1)
    cdef int biased = binary_exponent(<int>number.exponent) + top + 1 - spare + exponent_bias(width)
    if unlikely(half - doubt <= rest <= half + 1 or not 0 < biased <= 2 * exponent_bias(width)):
        return sign | exact_real(span_bytes(number.text), width)
    # The significand's leading bit adds one to the exponent, and so does a carry out of it.
    return sign | ((<uint64_t>(biased - 1) << fraction_bits(width)) + (scaled >> dropped) + (rest > half))


cdef uint64_t exact_real(bytes text, int width) except? 1:
    cdef double wide = PyOS_string_to_double(text, NULL, NULL)
    cdef uint64_t bits = load64(&wide)
    if width == 8:
        return bits
    if 1e-46 < wide < 1e39 and bits & 0xFFFFFFF == 0:
        # The double may lie midway between two floats only because it was rounded.
        import decimal

        written, rounded = decimal.Decimal(text.decode()), decimal.Decimal.from_float(wide)
        if written != rounded:
            store64(&wide, bits + 1 if written > rounded else bits - 1)
    cdef float narrow = <float>wide
    return load32(&narrow)


cdef inline uint64_t scale_to_odd(Wide power, uint64_t value) noexcept:
    """The whole part of power * value / 2**128, made odd if there is a fraction."""
    cdef uint64_t low = power.high * value
    cdef uint64_t fraction = low + high_product(power.low, value)
    return (high_product(power.high, value) + (fraction < low)) | (fraction > 1)


cdef inline uint64_t shortest_digits(uint64_t magnitude, int width, int* exponent) noexcept:
    """The digits of a finite value above zero, perhaps with zeros at the end, and their power of ten."""
    cdef uint64_t leading = <uint64_t>1 << fraction_bits(width)
    cdef int biased = <int>(magnitude >> fraction_bits(width))
    cdef uint64_t significand = magnitude & (leading - 1) | (leading if biased else 0)
    cdef int twos = max(biased, 1) - exponent_bias(width) - fraction_bits(width)
    cdef bint lopsided = significand == leading and biased > 1  # The value below is nearer than the one above.
    # floor(log10) of the width of the interval that rounds to this value.
    cdef int tens = <int>((<int64_t>twos * 1262611 - lopsided * 524031 + (<int64_t>512 << 22)) >> 22) - 512
    cdef int shift = twos + binary_exponent(-tens) + 1
    cdef Wide power = POWERS[-tens - LEAST_POWER]
    # The value and that interval, in quarters of 10**tens. An odd significand loses its ties.
    cdef uint64_t middle = scale_to_odd(power, 4 * significand << shift)
    cdef uint64_t lower = scale_to_odd(power, (4 * significand - 2 + lopsided) << shift) + (significand & 1)
    cdef uint64_t upper = scale_to_odd(power, (4 * significand + 2) << shift) - (significand & 1)
    cdef uint64_t digits = middle // 4, fewer = middle // 40
    cdef bint down_fits = lower <= 4 * digits, up_fits = 4 * digits + 4 <= upper
    cdef bint up_is_nearer = middle + (digits & 1) > 4 * digits + 2
    cdef bint fewer_up_fits = 40 * fewer + 40 <= upper
    cdef bint fewer_fits = (fewer != 0) & ((lower <= 40 * fewer) != fewer_up_fits)
    # Which of these holds is a toss-up, so nothing here branches.
    digits += up_fits & (up_is_nearer | (not down_fits))
    exponent[0] = tens + fewer_fits
    return digits ^ (digits ^ (fewer + fewer_up_fits)) & (0 - <uint64_t>fewer_fits)


cdef uint8_t* put_real(uint8_t* out, uint64_t bits, int width) noexcept:
    """Write a finite value in the style of Python's `repr`: 0.95, 1024.0, 1e-06."""
    cdef uint64_t magnitude = magnitude_bits(bits, width), digits = 0
    cdef int exponent = 0, zeros, i
    out[0] = c'-'
    out += magnitude != bits
    if unlikely(width == 4 and magnitude == NARROWS_WRONGLY):
        return copy_bytes(out, b"7.0385307e-26", 13)
    if magnitude:
        digits = shortest_digits(magnitude, width, &exponent)
        while digits % 10 == 0:
            zeros = 4 if digits % 10000 == 0 else 1
            digits = digits // 10000 if zeros == 4 else digits // 10
            exponent += zeros
    cdef int count = digit_count(digits)
    cdef int whole = count + exponent  # the digits before the point
    if not -4 < whole <= 16:
        put_digits(out + 1, digits, count)
        out[0] = out[1]
        out[1] = c'.'
        out = copy_bytes(out + count + (count > 1), <const char*>b"e-" if whole < 0 else <const char*>b"e+", 2)
        exponent = abs(whole - 1)
        return put_digits(out, exponent, 2 if exponent < 100 else 3)
    if exponent >= 0:
        return copy_bytes(put_digits(out, digits * TENS[exponent], whole), b".0", 2)
    whole = max(whole, 1)
    cdef uint8_t* end = put_digits(out + 1, digits, whole - exponent)
    cdef uint8_t moved = c'.'
    for i in range(whole, -1, -1):
        out[i], moved = moved, out[i]
    return end


cdef inline double double_of(uint64_t bits, int width) noexcept:
    cdef float narrow
    cdef double wide
    store32(&narrow, <uint32_t>bits)
    store64(&wide, bits)
    return wide if width == 8 else narrow


cdef inline uint64_t real_of_double(double wide, int width) noexcept:
    cdef float narrow = <float>wide
    return load64(&wide) if width == 8 else load32(&narrow)


cdef double google_float(uint32_t bits) except? -1:
    """The double that Google prints for a finite float: the float rounded to the fewest digits, six or more, that
    read back through a double.

    Those are the shortest digits, but for subnormal floats, some powers of two, and the pair at NARROWS_WRONGLY.
    """
    cdef uint64_t magnitude = magnitude_bits(bits, 4)
    cdef double exact = double_of(bits, 4), rounded = exact
    cdef int exponent, precision
    cdef uint64_t digits
    if magnitude >> 23 and magnitude - NARROWS_WRONGLY > 1:
        digits = shortest_digits(magnitude, 4, &exponent)
        while digits >= TENS[6] and digits % 10 == 0:
            digits //= 10
            exponent += 1
        if -22 <= exponent <= 22 and (bits << 9 or digits < TENS[6]):  # Such powers of ten are exact doubles.
            rounded = digits * EXACT_TENS[exponent] if exponent >= 0 else digits / EXACT_TENS[-exponent]
            return rounded if bits == magnitude else -rounded
    for precision in range(6, 10 if magnitude else 0):
        rounded = float(format(exact, f".{precision}g"))
        if <float>rounded == exact:
            break
    return rounded
