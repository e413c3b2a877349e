# The text format to wire bytes.

cdef int read_text_fields(Reader r, const Table* table, uint8_t closer) except -1:
    """Read the fields of the message in hand, and its closing bracket."""
    cdef const Names* names = &text_table(table).text_fields
    cdef const Field* field
    cdef const Field* packing = NULL  # Values of a packed field that stand in a row make one run.
    cdef Py_ssize_t run = 0
    cdef const uint8_t* at
    open_counts(r)
    while not text_closes(r, closer):
        at = r.p
        if unlikely(at[0] == c'['):
            field = text_bracketed_field(r)
        else:
            text_word(r)
            field = <const Field*>find_name(names, r.token)
            if unlikely(field == NULL):
                text_unknown_field(r, at)
        if likely(field != NULL):
            if field != packing:
                if packing != NULL:
                    end_unless_empty(r, packing, run)
                packing = field if field.packed else NULL
                if packing != NULL:
                    run = begin_field(r, field)
            read_text_field(r, at, field)
            start_level(r.level, table)
        text_separator(r)
    if packing != NULL:
        end_unless_empty(r, packing, run)
    close_counts(r)
    return 0


cdef int text_unknown_field(Reader r, const uint8_t* at) except -1:
    """Pass the value of the field that `r.token` names, if that is allowed."""
    decline_if(r, not r.ignore_unknown)  # Google knows no reserved names.
    if not (r.ignore_unknown or span_str(r.token) in (<object>r.level.table.owner).__fastproto__.reserved_names):
        if is_digit(at[0]):
            expected(r, at, b"a field name (fields given by number are dropped with ignore_unknown=True)")
        unknown_field(r, at, r.token, &text_table(r.level.table).text_fields)
    return text_skip(r, r.depth)


cdef const Field* text_bracketed_field(Reader r) except? NULL:
    """Find the extension that is named at the cursor, or else deal with the whole field and return NULL."""
    cdef const uint8_t* at = r.p
    if text_bracketed_name(r) and text_table(r.level.table).well_known == ANY:
        read_text_any(r, at)
        decline_if(r, text_peek(r) in b",;")
        return NULL
    cdef const Field* field = find_extension(r, r.token)
    if field == NULL:
        if not r.ignore_unknown_extensions:
            unknown_extension(r, at, r.token)
        if r.as_google:
            decline_if(r, not (r.level.table.is_extendable and is_dotted_name(span_str(r.token))))
        text_skip(r, r.depth)
    return field


cdef int read_text_any(Reader r, const uint8_t* at) except -1:
    """Read the payload of the Any in hand, whose type URL is in `r.token`."""
    cdef uint32_t* counts = count_at(r, r.level.counts_at)
    if not is_type_url(r.token):
        reject(r, at, "the type URL needs a prefix before '/', and two hexadecimal digits after each '%'")
    decline_before(r, 734, not is_usual_type_url(r.token))
    if counts[0] or counts[1]:
        reject(r, at, "an Any holds one message, and this one has a type or a value already")
    counts[0] = counts[1] = 1
    text_take(r, c':')
    cdef Py_ssize_t gap = open_any(r, at)
    read_text_fields(r, r.level.table, text_open(r))
    return close_any(r, gap)


cdef inline int read_text_field(Reader r, const uint8_t* at, const Field* field) except -1:
    """Read what follows the field's name, which is at `at`."""
    r.level.field = field
    if field.shape == SHAPE_SINGLE and not r.takes_repeats:
        claim_field(r, at, field)
        claim_member(r, at, field)
        if unlikely(r.named is not None) and r.depth == 0:
            note_named(r, field.number)
    if not text_take(r, c':') and field.family != FAMILY_MESSAGE:
        expected(r, r.p, b"':'")
    cdef bint is_list = text_peek(r) == c'['
    cdef Py_ssize_t count = 0
    if field.shape != SHAPE_SINGLE:
        count = count_of(r, field)
    if unlikely(is_list):
        if field.shape == SHAPE_SINGLE:
            reject(r, r.p, "the field is not repeated, so it takes no list")
        r.p += 1
        if text_take(r, c']'):
            return 0
    while True:
        if field.shape != SHAPE_SINGLE:
            r.level.index = count_at(r, count)[0]
            r.level.has_key = False
            count_at(r, count)[0] += 1
        if field.family == FAMILY_MESSAGE:
            read_text_child(r, field)
        else:
            read_text_scalar(r, field)
        if not (is_list and text_list_goes_on(r)):
            return 0


cdef inline int read_text_child(Reader r, const Field* field) except -1:
    cdef Py_ssize_t gap = begin_field(r, field)
    enter(r, field.message)
    read_text_fields(r, field.message, text_open(r))
    cdef bint lost_value = r.level.dropped and field.shape == SHAPE_MAP
    ascend(r)
    if unlikely(lost_value):
        drop_field(&r.wire, field, gap)
        return 0
    return end_field(r, field, gap)


cdef int read_text_scalar(Reader r, const Field* field) except -1:
    cdef const uint8_t* at = r.p
    cdef size_t written = r.wire.out.size
    if field.family == FAMILY_STRING or field.family == FAMILY_BYTES:
        if unlikely(not is_quote(at[0])):
            expected(r, at, b"a string in quotes")
        if not text_string(r) and field.family == FAMILY_STRING and (field.checks_utf8 or r.as_google):
            if not is_utf8(r.token.data, r.token.size):
                not_utf8(r, at)
        transcribe_span(r, field, r.token)
    elif field.family == FAMILY_REAL:
        transcribe_number(r, field, text_real(r, field.width))
    elif field.family == FAMILY_BOOL:
        transcribe_number(r, field, text_bool(r))
    elif field.family == FAMILY_ENUM and IN_WORD[at[0]] and not is_digit(at[0]):
        text_word(r)
        r.level.dropped |= not take_enum_name(r, at, field)
    else:
        text_sign(r)
        if unlikely(not text_integer(r)):
            if field.family == FAMILY_ENUM:
                expected(r, at, b"an enum value's name without quotes, or its number")
            expected(r, at, b"an integer")
        if field.family == FAMILY_ENUM:  # Google reads no octal number there.
            decline_if(r, at[r.number.negative] == c'0' and is_digit(at[r.number.negative + 1]))
        r.level.dropped |= not take_integer(r, at, field)
    if r.level.table.is_map_entry and field.index == 0 and r.depth and r.levels[r.depth - 1].field != NULL:
        note_key(r, written)
    return 0


cdef inline uint64_t text_real(Reader r, int width) except? 1:
    cdef const uint8_t* at = r.p
    text_sign(r)
    if likely(text_decimal(r)):
        return real_of_number(r, width)
    cdef uint64_t sign = sign_bit(width) if r.number.negative else 0
    text_word(r)
    if word_is(r.token, b"inf", 3) or word_is(r.token, b"infinity", 8):
        return sign | infinity_bits(width)
    if word_is(r.token, b"nan", 3):
        return sign | nan_bits(width)
    return expected(r, at, b"a decimal number")


cdef inline int text_bool(Reader r) except -1:
    cdef const uint8_t* at = r.p
    if text_integer(r):
        decline_if(r, r.p != at + 1)
        if r.number.digits <= 1 and not r.number.exponent:
            return <int>r.number.digits
    else:
        text_word(r)
        if span_is(r.token, b"true", 4) or span_is(r.token, b"True", 4) or span_is(r.token, b"t", 1):
            return True
        if span_is(r.token, b"false", 5) or span_is(r.token, b"False", 5) or span_is(r.token, b"f", 1):
            return False
    return expected(r, at, b"true or false")
