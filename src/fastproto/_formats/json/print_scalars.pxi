# Wire bytes to the JSON values that hold no others.

cdef enum:
    LARGEST_FLOAT = 0x7F7FFFFF


cdef int print_json_scalar(Printer w, const Field* field, Span value) except -1:
    if field.width:
        return print_json_number(w, field, number_of(field, value))
    if field.family == FAMILY_STRING:
        return print_json_string(w, value)
    append_byte(&w.out, c'"')
    append_base64(&w.out, value)
    return append_byte(&w.out, c'"')


cdef inline int print_json_number(Printer w, const Field* field, uint64_t bits) except -1:
    cdef const EnumValue* value
    if field.family == FAMILY_ENUM:
        value = enum_value_of(w, field, bits)
        if is_null_value(field):
            return append(&w.out, b"null", 4)
        if value != NULL:
            return print_json_string(w, name_span(value.name))
    advance(&w.out, put_json_number(room(&w.out, LONGEST_NUMBER), field, bits))
    return 0


cdef inline uint8_t* put_json_number(uint8_t* out, const Field* field, uint64_t bits) noexcept:
    if field.family == FAMILY_BOOL:
        return put_bool(out, bits != 0)
    if field.family == FAMILY_REAL:
        return put_json_real(out, bits, field.width)
    if field.width == 4:
        return put_integer(out, bits, field.family != FAMILY_UNSIGNED)
    out[0] = c'"'
    return copy_bytes(put_integer(out + 1, bits, field.family != FAMILY_UNSIGNED), b'"', 1)


cdef inline uint8_t* put_json_real(uint8_t* out, uint64_t bits, int width) noexcept:
    cdef uint64_t magnitude = magnitude_bits(bits, width)
    if unlikely(magnitude > infinity_bits(width)):
        return copy_bytes(out, b'"NaN"', 5)
    if unlikely(magnitude == infinity_bits(width)):
        return copy_bytes(out, b'"Infinity"', 10) if magnitude == bits else copy_bytes(out, b'"-Infinity"', 11)
    if unlikely(width == 4 and magnitude == LARGEST_FLOAT):
        # 3.4028235e+38 is nearer, but parsers that test the range before they round refuse it.
        return copy_bytes(copy_bytes(out, b"-", magnitude != bits), b"3.4028234e+38", 13)
    return put_real(out, bits, width)


cdef int print_json_run(Printer w, const Field* field, Span run) except -1:
    cdef const uint8_t* p = run.data
    while p < run.data + run.size:
        advance(&w.out, json_line(w, 0))
        print_json_number(w, field, number_in(field, &p))
        json_comma(w)
    return 0


cdef inline int print_json_map_key(Printer w, const Field* field, Span key) except -1:
    cdef bint add_quotes = field.family != FAMILY_STRING and field.width != 8
    advance(&w.out, json_line(w, 0))
    append(&w.out, b'"', add_quotes)
    print_json_scalar(w, field, key)
    append(&w.out, b'"', add_quotes)
    return print_json_colon(w)


cdef int print_json_defaults(Printer w, const Table* table, uint32_t first, uint32_t stop) except -1:
    cdef const Field* field
    cdef uint32_t index
    for index in range(first, stop):
        field = &table.fields[index]
        if field.is_extension or (field.shape == SHAPE_SINGLE and (field.has_presence or field.message != NULL)):
            continue
        print_field_key(w, table, field)
        if field.shape == SHAPE_SINGLE:
            print_json_scalar(w, field, NO_VALUE)
        else:
            append(&w.out, <const char*>b"{}" if field.shape == SHAPE_MAP else <const char*>b"[]", 2)
        json_comma(w)
    return 0


cdef int check_range(Printer w, const Field* field, int64_t value, int64_t low, int64_t high, str note) except -1:
    if not low <= value <= high:
        w.level.field = field
        refuse(w, f"{value} is out of the valid range, {low} to {high}{note}")
    return 0


cdef int print_json_time(Printer w, WellKnown well_known, const Span* values) except -1:
    cdef const Field* seconds = &w.level.table.fields[0]
    cdef const Field* nanos = &w.level.table.fields[1]
    cdef Time time = Time(<int64_t>number_of(seconds, values[0]), <int64_t>number_of(nanos, values[1]))
    if well_known == TIMESTAMP:
        check_range(w, seconds, time.seconds, FIRST_TIMESTAMP, LAST_TIMESTAMP, " (the years 0001 to 9999)")
        check_range(w, nanos, time.nanos, 0, MAX_NANOS, "")
        advance(&w.out, put_timestamp(room(&w.out, LONGEST_TIME), time))
    else:
        check_range(w, seconds, time.seconds, -LONGEST_DURATION, LONGEST_DURATION, " (10,000 years)")
        check_range(
            w,
            nanos,
            time.nanos,
            0 if time.seconds > 0 else -MAX_NANOS,
            0 if time.seconds < 0 else MAX_NANOS,
            " (it takes the sign of the seconds)",
        )
        advance(&w.out, put_duration(room(&w.out, LONGEST_TIME), time))
    return 0


cdef int print_json_field_mask(Printer w, FieldWalk* walk) except -1:
    cdef Span path
    cdef bytearray joined = bytearray()
    cdef size_t i
    cdef uint8_t c
    while walk.field != NULL:
        path = walk.value
        step(w, walk)
        w.level.index += 1
        if w.level.index:
            joined.append(c',')
        i = 0
        while i < path.size:
            c = path.data[i]
            i += 1
            if c == c'_' and i < path.size and c'a' <= path.data[i] <= c'z':
                c = path.data[i] - 0x20
                i += 1
            elif c in b"_," or c'A' <= c <= c'Z':
                refuse(w, f"{excerpt(path)!r} would not come back the same from lowerCamelCase")
            joined.append(c)
    return print_json_string(w, Span(<const uint8_t*><char*>joined, len(joined)))
