# The strings that stand for a Timestamp and a Duration in JSON.

cdef struct Time:
    int64_t seconds
    int64_t nanos


cdef enum:
    DAY = 86400
    MAX_NANOS = 999999999
    LONGEST_TIME = 48  # room to print either string, with quotes

cdef int64_t FIRST_TIMESTAMP = -62135596800  # 0001-01-01T00:00:00Z
cdef int64_t LAST_TIMESTAMP = 253402300799  # 9999-12-31T23:59:59Z
cdef int64_t LONGEST_DURATION = 315576000000  # 10,000 years
cdef int[13] DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]


cdef inline int days_before(int year, int month) noexcept:
    """The days from 0001-01-01 to the first of a month, from 1 to 13."""
    cdef int leap_years = year if month > 2 else year - 1
    return (year - 1) * 365 + leap_years // 4 - leap_years // 100 + leap_years // 400 + DAYS_BEFORE_MONTH[month - 1]


cdef bint fits_pattern(const uint8_t* p, const char* pattern) noexcept:
    """Whether the text starts like the pattern, in which 0 stands for any digit."""
    while pattern[0]:
        if not (is_digit(p[0]) if pattern[0] == c'0' else p[0] == <uint8_t>pattern[0]):
            return False
        p += 1
        pattern += 1
    return True


cdef inline int two_digits(const uint8_t* p) noexcept:
    return (p[0] - c'0') * 10 + (p[1] - c'0')


cdef const uint8_t* scan_nanos(const uint8_t* p, Time* time) noexcept:
    """Read a point and up to nine digits, if they are there."""
    cdef int64_t unit = MAX_NANOS + 1
    time.nanos = 0
    if p[0] != c'.' or not is_digit(p[1]):
        return p
    p += 1
    while is_digit(p[0]) and unit > 1:
        unit //= 10
        time.nanos += (p[0] - c'0') * unit
        p += 1
    return p


cdef bint scan_timestamp(Span text, Time* time) noexcept:
    """Read RFC 3339. A quote or a NUL must follow the text, as for `scan_duration`."""
    cdef const uint8_t* p = text.data
    if not fits_pattern(p, b"0000-00-00T00:00:00"):
        return False
    cdef int year = two_digits(p) * 100 + two_digits(p + 2), month = two_digits(p + 5), day = two_digits(p + 8)
    cdef int hour = two_digits(p + 11), minute = two_digits(p + 14), second = two_digits(p + 17)
    if not (year and 1 <= month <= 12 and 1 <= day <= days_before(year, month + 1) - days_before(year, month)):
        return False
    if hour > 23 or minute > 59 or second > 59:
        return False
    time.seconds = FIRST_TIMESTAMP + <int64_t>(days_before(year, month) + day - 1) * DAY
    time.seconds += hour * 3600 + minute * 60 + second
    p = scan_nanos(p + 19, time)
    if p[0] == c'Z':
        return p + 1 == text.data + text.size
    if not (p[0] in b"+-" and fits_pattern(p + 1, b"00:00") and two_digits(p + 1) < 24 and two_digits(p + 4) < 60):
        return False
    time.seconds += (two_digits(p + 1) * 3600 + two_digits(p + 4) * 60) * (1 if p[0] == c'-' else -1)
    return p + 6 == text.data + text.size


cdef bint scan_duration(Span text, Time* time) noexcept:
    """Seconds too many to hold come out as some number that is out of range."""
    cdef bint negative = text.data[0] == c'-'
    cdef const uint8_t* p = text.data + negative
    if not is_digit(p[0]):
        return False
    time.seconds = 0
    while is_digit(p[0]):
        if time.seconds <= LONGEST_DURATION:
            time.seconds = time.seconds * 10 + (p[0] - c'0')
        p += 1
    p = scan_nanos(p, time)
    if negative:
        time.seconds = -time.seconds
        time.nanos = -time.nanos
    return p[0] == c's' and p + 1 == text.data + text.size


cdef inline uint8_t* put_after(uint8_t* out, uint8_t mark, uint64_t value, int digits) noexcept:
    out[0] = mark
    return put_digits(out + 1, value, digits)


cdef uint8_t* put_nanos(uint8_t* out, uint64_t nanos) noexcept:
    """Write 0, 3, 6 or 9 digits."""
    cdef int digits = 9
    if nanos == 0:
        return out
    while nanos % 1000 == 0:
        nanos //= 1000
        digits -= 3
    return put_after(out, c'.', nanos, digits)


cdef uint8_t* put_timestamp(uint8_t* out, Time time) noexcept:
    cdef int days = <int>((time.seconds - FIRST_TIMESTAMP) // DAY)
    cdef int second = <int>((time.seconds - FIRST_TIMESTAMP) % DAY)
    cdef int year = days // 365 + 1, month = 12
    while days_before(year, 1) > days:
        year -= 1
    while days_before(year, month) > days:
        month -= 1
    out = put_after(out, c'"', year, 4)
    out = put_after(out, c'-', month, 2)
    out = put_after(out, c'-', days - days_before(year, month) + 1, 2)
    out = put_after(out, c'T', second // 3600, 2)
    out = put_after(out, c':', second // 60 % 60, 2)
    out = put_after(out, c':', second % 60, 2)
    return copy_bytes(put_nanos(out, time.nanos), b'Z"', 2)


cdef uint8_t* put_duration(uint8_t* out, Time time) noexcept:
    cdef bint negative = time.seconds < 0 or time.nanos < 0
    out = copy_bytes(out, b'"-', 1 + negative)
    out = put_integer(out, -time.seconds if negative else time.seconds, False)
    return copy_bytes(put_nanos(out, -time.nanos if negative else time.nanos), b's"', 2)
