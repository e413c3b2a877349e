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
    append_byte(&w.out, c'"')
    return json_quoted(w)


cdef inline int print_json_number(Printer w, const Field* field, uint64_t bits) except -1:
    cdef const EnumValue* value
    if field.family == FAMILY_ENUM:
        value = enum_value_of(w, field, bits)
        if is_null_value(field) and not (w.enum_numbers and w.as_google):
            return json_null(w)
        if value != NULL and not w.enum_numbers:
            return print_json_enum(w, field, value)
    if unlikely(w.as_google):
        return print_google_number(w, field, bits)
    advance(&w.out, put_json_number(room(&w.out, LONGEST_NUMBER), field, bits))
    return 0


cdef inline int print_json_enum(Printer w, const Field* field, const EnumValue* value) except -1:
    if unlikely(text_table(w.level.holder).has_renamed_values):
        return print_renamed_value(w, field, name_str(value.name))
    return print_json_string(w, name_span(value.name))


cdef int print_renamed_value(Printer w, const Field* field, str name) except -1:
    cdef bytes renamed = renamed_values(field).get(name, name).encode()
    decline_if(w, name in renamed_values(field))
    return print_json_string(w, bytes_span(renamed))


cdef int print_google_number(Printer w, const Field* field, uint64_t bits) except -1:
    cdef double real
    if field.family == FAMILY_REAL and magnitude_bits(bits, field.width) < infinity_bits(field.width):
        real = double_of(bits, 8) if field.width == 8 else google_float(<uint32_t>bits)
        if w.builds_objects:
            build_value(w, real)
        else:
            advance(&w.out, put_real(room(&w.out, LONGEST_NUMBER), real_of_double(real, 8), 8))
    elif w.builds_objects and field.family == FAMILY_BOOL:
        build_value(w, bits != 0)
    elif w.builds_objects and field.family != FAMILY_REAL and field.width == 4:
        build_value(w, <int64_t>bits)
    else:
        advance(&w.out, put_json_number(room(&w.out, LONGEST_NUMBER), field, bits))
        json_quoted(w)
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
        json_item(w)
        print_json_number(w, field, number_in(field, &p))
        json_comma(w)
    return 0


cdef inline int print_json_map_key(Printer w, const Field* field, Span key) except -1:
    cdef uint8_t* out
    begin_key(w)
    if field.width:
        out = room(&w.out, LONGEST_NUMBER)
        out[0] = c'"'
        out = put_json_number(out + (field.width != 8), field, number_of(field, key))
        advance(&w.out, copy_bytes(out, b'"', field.width != 8))  # 64 bits have their quotes already.
        json_quoted(w)
    else:
        print_json_string(w, key)
    return end_key(w)


cdef int print_json_default(Printer w, const Table* table, const Field* field) except -1:
    """Print a field that is absent, unless it has presence."""
    if field.is_extension or field.has_presence:
        return 0
    print_field_key(w, table, field)
    if field.shape == SHAPE_SINGLE:
        print_json_scalar(w, field, NO_VALUE)
    else:
        json_begin(w, c'{' if field.shape == SHAPE_MAP else c'[')
        json_end(w, c'}' if field.shape == SHAPE_MAP else c']')
    return json_comma(w)


cdef int print_json_defaults(Printer w, const Table* table, uint32_t first, uint32_t stop) except -1:
    cdef uint32_t index
    for index in range(first, stop):
        print_json_default(w, table, &table.fields[index])
    return 0


cdef int print_google_defaults(Printer w, const Table* table, Span body) except -1:
    """Google puts them after the fields that are set, in the order of their declaration."""
    cdef bytearray is_set = bytearray(table.field_count)
    cdef const Field* field
    cdef FieldWalk walk
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        is_set[walk.field.index] = True
        step(w, &walk)
    for number in <tuple>text_table(table).numbers:
        field = find_field(table, number)
        if not is_set[field.index]:
            print_json_default(w, table, field)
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
    return json_quoted(w)


cdef int print_json_field_mask(Printer w, FieldWalk* walk) except -1:
    cdef Span path
    cdef bytearray joined = bytearray()
    cdef size_t i
    cdef uint8_t c
    while walk.field != NULL:
        path = walk.value
        decline_if(w, not is_ascii(path.data, path.size))  # Google minds the case of other letters too.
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
