# The JSON values that hold no others, to wire bytes. Each function starts with the cursor on its value.

cdef int read_json_scalar(Reader r, const Field* field) except -1:
    cdef const uint8_t* at = r.p
    cdef bint quoted = at[0] == c'"'
    if quoted:
        json_string(r)
    if field.family == FAMILY_STRING:
        if unlikely(not quoted):
            expected(r, at, b"a string")
        transcribe_span(r, field, r.token)
    elif field.family == FAMILY_BYTES:
        if quoted:
            r.token = without_padding(r.token)
        if not (quoted and decode_base64(r.token, transcribe_blank(r, field, base64_size(r.token)))):
            expected(r, at, b"bytes as a base64 string")
    elif field.family == FAMILY_BOOL:
        if quoted or not (json_word(r, b"true", 4) or json_word(r, b"false", 5)):
            expected(r, at, b"true or false")
        transcribe_number(r, field, at[0] == c't')
    elif field.family == FAMILY_REAL:
        transcribe_number(r, field, json_real(r, at, field))
    elif r.from_objects and at[0] == c'0':
        object_number(r)
        return take_integer(r, at, field)
    elif token_is_number(r) and not names_a_value(r, field) if quoted else json_number(r):
        return take_json_integer(r, at, field)
    elif field.family != FAMILY_ENUM:
        expected(r, at, b"a whole number")
    elif quoted:
        return take_enum_name(r, at, field)
    elif is_null_value(field) and json_word(r, b"null", 4):
        decline_if(r, field.shape != SHAPE_SINGLE or r.level.table.is_map_entry)
        transcribe_number(r, field, 0)
    else:
        expected(r, at, b"an enum value's name in double quotes, or its number")
    return True


cdef inline bint names_a_value(Reader r, const Field* field) except -1:
    """An enum value's name for JSON may look like a number."""
    return field.family == FAMILY_ENUM and find_name(enum_names(r.level.holder, field), r.token) != NULL


cdef inline int take_json_integer(Reader r, const uint8_t* at, const Field* field) except -1:
    cdef bint taken = take_integer(r, at, field)
    if unlikely(not r.number.is_integer):  # Google reads it as a double, or in quotes as an enum value's name.
        decline_if(r, r.number.digits >> 53 != 0 or field.family == FAMILY_ENUM)
        decline_before(r, 630, at[0] == c'"')
    return taken


cdef inline uint64_t google_real(Reader r, double value, int width) except? 1:
    """Google reads a double, tests its range, and narrows it."""
    decline_if(r, not fabs(value) <= (DBL_MAX if width == 8 else FLT_MAX))
    return real_of_double(value, width)


cdef inline uint64_t json_real(Reader r, const uint8_t* at, const Field* field) except? 1:
    """If the value at `at` is a string, it is in `r.token` already."""
    cdef bint quoted = at[0] == c'"'
    cdef uint64_t bits
    if r.from_objects and at[0] == c'0':
        return google_real(r, r.value, field.width)
    if token_is_number(r) if quoted else json_number(r):
        if r.as_google:
            if not quoted and r.number.is_integer and r.number.digits == 0:  # "-0" is an `int` first.
                return 0
            return google_real(r, double_of(real_of_decimal(&r.number, 8), 8), field.width)
        bits = real_of_decimal(&r.number, field.width)
        if unlikely(magnitude_bits(bits, field.width) == infinity_bits(field.width)):
            number_out_of_range(r, at, field)
        return bits
    if quoted and span_is(r.token, b"NaN", 3):
        return nan_bits(field.width)
    if quoted and span_is(r.token, b"Infinity", 8):
        return infinity_bits(field.width)
    if quoted and span_is(r.token, b"-Infinity", 9):
        return sign_bit(field.width) | infinity_bits(field.width)
    return expected(r, at, b"a number")


cdef int read_json_time(Reader r, const Table* table, WellKnown well_known) except -1:
    cdef const uint8_t* at = r.p
    cdef Time time = Time(0, 0)
    if at[0] == c'"':
        json_string(r)
    if well_known == TIMESTAMP:
        if at[0] != c'"' or not scan_timestamp(r.token, &time):
            expected(r, at, b'an RFC 3339 time such as "2024-05-31T12:00:00Z", in the years 0001 to 9999')
        if not FIRST_TIMESTAMP <= time.seconds <= LAST_TIMESTAMP:
            reject(r, at, "the time is out of range (0001-01-01T00:00:00Z to 9999-12-31T23:59:59.999999999Z)")
    else:
        if at[0] != c'"' or not scan_duration(r.token, &time):
            expected(r, at, b'a duration in seconds such as "1.5s", with at most nine decimals')
        if not -LONGEST_DURATION <= time.seconds <= LONGEST_DURATION:
            reject(r, at, "the duration is out of range (-315576000000s to 315576000000s)")
    transcribe_number(r, &table.fields[0], <uint64_t>time.seconds)
    transcribe_number(r, &table.fields[1], <uint64_t>time.nanos)
    return 0


cdef int read_json_field_mask(Reader r, const Field* paths) except -1:
    cdef const uint8_t* at = r.p
    cdef Py_ssize_t gap
    cdef size_t i
    cdef uint8_t c
    if at[0] != c'"':
        expected(r, at, b'paths in a string such as "user.displayName,photo"')
    json_string(r)
    decline_if(r, not is_ascii(r.token.data, r.token.size))  # Google changes the case of other letters too.
    if r.token.size == 0:
        return 0
    gap = begin_field(r, paths)
    for i in range(r.token.size):
        c = r.token.data[i]
        if c == c'_':
            reject(r, at, "the paths of a FieldMask are in lowerCamelCase in JSON, with no '_'")
        elif c == c',':
            end_field(r, paths, gap)
            gap = begin_field(r, paths)
        elif c'A' <= c <= c'Z':
            append_byte(&r.wire.out, c'_')
            append_byte(&r.wire.out, c | 0x20)
        else:
            append_byte(&r.wire.out, c)
    return end_field(r, paths, gap)
