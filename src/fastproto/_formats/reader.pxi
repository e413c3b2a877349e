# What the JSON and text readers share: the cursor, errors, and the rules on values and repeats.
#
# A NUL follows the input, so a scan may look at `end[0]`, and stops there as at any stray byte.

cdef enum:
    END_OF_INPUT = 0
    # An Any's payload is rewritten in deterministic form, so that the order of its fields in the
    # text does not show in `==`. Each rewrite is a copy, hence a bound on how many may nest.
    DETERMINISTIC_ANY_DEPTH = 8


@cython.final
@cython.no_gc
cdef class Reader(Transcriber):
    cdef object source  # owns the input
    cdef const uint8_t* start
    cdef const uint8_t* p
    cdef const uint8_t* end
    cdef bint is_json
    cdef bint ignore_unknown  # fields
    cdef bint ignore_unknown_extensions
    cdef bint ignore_unknown_values  # of enums
    cdef bint takes_repeats  # of a singular field or a oneof, in the text format
    cdef Span token  # The last name or string, in the input or in `scratch`.
    cdef Decimal number  # The last number.
    cdef Buffer scratch
    cdef Buffer counts  # of uint32_t; see `open_counts`
    cdef dict foreign_counts
    cdef Buffer keys  # of MapEntry, for the JSON maps that are open; `data` is the key's quote
    cdef list kept  # Copies of the keys that `scratch` would lose.
    cdef dict type_keys  # See `find_type_key`.
    cdef set skipped_keys  # See `note_skipped_key`.
    cdef list named  # See `note_named`.
    # When the input is Python objects; see json/objects.pxi:
    cdef bint from_objects
    cdef object value  # the key or value in hand
    cdef object value_of_key
    cdef str string  # owns `token`
    cdef object container
    cdef list outer  # the containers around it
    cdef Buffer positions  # of Py_ssize_t, in each open container

    def __dealloc__(self):
        buffer_free(&self.scratch)
        buffer_free(&self.counts)
        buffer_free(&self.keys)
        buffer_free(&self.positions)


cdef Reader new_reader(object cls, object schema, int max_depth, bint is_json):
    """With no class, it can only pass over values."""
    cdef Reader r = Reader.__new__(Reader)
    start_translator(r, cls, schema, max_depth)
    r.is_json = is_json
    return r


cdef inline int read_from(Reader r, object source, Span text) except -1:
    """`source` is ASCII `str` or `bytes`, either of which ends in a NUL, and `text` is all of it."""
    r.source, r.start, r.p, r.end = source, text.data, text.data, text.data + text.size
    return 0


cdef bytes input_of(Reader r):
    return r.source.encode() if type(r.source) is str else r.source


cdef int reject(Reader r, const uint8_t* at, str reason) except -1:
    decline_if(r, True)
    cdef bytes data = input_of(r)
    if r.table != NULL and r.wire.out.size == 0 and r.levels[0].field == NULL:  # Nothing made sense: the wrong file?
        mistake = _source.mistaken_input(data, r.is_json)
        if mistake:
            raise DecodeError(mistake, path=path_of(r), line=1, column=1)
    line, column = _source.place(data, at - r.start)
    raise DecodeError(reason, path=path_of(r), line=line, column=column)


cdef int expected(Reader r, const uint8_t* at, const char* what) except -1:
    decline_if(r, True)
    found = _source.describe(input_of(r), at - r.start, r.is_json)
    return reject(r, at, f"expected {what.decode()}, found {found}")


cdef int unclosed_string(Reader r, const uint8_t* quote, const uint8_t* stop) except -1:
    offset, reason = _source.unclosed_string(input_of(r), quote - r.start, stop - r.start)
    return reject(r, r.start + <size_t>offset, reason)


cdef int bad_escape(Reader r, const uint8_t* backslash) except -1:
    return reject(r, backslash, _source.bad_escape(input_of(r), backslash - r.start))


cdef int not_utf8(Reader r, const uint8_t* quote) except -1:
    """For the string from `quote` to the cursor, whose value is not UTF-8."""
    cdef const uint8_t* at = quote + valid_utf8_prefix(quote, r.p - quote)
    if at < r.p:
        return expected(r, at, b"text")
    return reject(r, quote, "the escapes in this string do not make valid UTF-8")


cdef int too_deep(Reader r) except -1:
    advice = f"; raise max_depth (up to {DEPTH_CEILING}) to read it" if r.max_depth < DEPTH_CEILING else ""
    return reject(r, r.p, f"nested deeper than max_depth={r.max_depth}{advice}")


cdef int unknown_field(Reader r, const uint8_t* at, Span name, const Names* known) except -1:
    decline_if(r, True)
    hint = did_you_mean(excerpt(name), names_in(known))
    return reject(r, at, f"unknown field {excerpt(name)!r} in {name_str(r.level.table.name)}{hint}")


cdef int unknown_extension(Reader r, const uint8_t* at, Span name) except -1:
    hint = did_you_mean(excerpt(name), names_in(&text_table(r.level.table).extensions))
    if not hint and r.level.table.is_extendable:
        hint = "; pass the schema that declares it as schema="
    return reject(r, at, f"unknown extension {excerpt(name)!r} of {name_str(r.level.table.name)}{hint}")


cdef int number_out_of_range(Reader r, const uint8_t* at, const Field* field) except -1:
    decline_if(r, True)
    if field.family == FAMILY_REAL:
        limit = "1.7976931348623157e308" if field.width == 8 else "3.4028235e38"
        low, high = f"-{limit}", limit
    else:
        low, high = -<object>largest_magnitude(field, True), largest_magnitude(field, False)
    kind = (<object>field.info).kind
    return reject(r, at, f"{excerpt(Span(at, r.p - at))} is out of range for {kind} ({low} to {high})")


cdef inline int check_size(Reader r) except -1:
    if r.wire.out.size + r.wire.owed > <size_t>MAX_MESSAGE_SIZE:
        reject(r, r.p, "the message is larger than 2 GiB")
    return 0


cdef bytes wire_bytes(Reader r):
    check_size(r)
    return span_bytes(Span(r.wire.out.data, r.wire.out.size))


cdef inline int enter(Reader r, const Table* table) except -1:
    if not descend(r, table):
        too_deep(r)
    return 0


cdef inline uint32_t* count_at(Reader r, size_t offset) noexcept:
    return <uint32_t*>(r.counts.data + offset)


cdef inline int open_counts(Reader r) except -1:
    """Give the message in hand a count for each field, then the member seen (index + 1) for each oneof."""
    cdef size_t size = (r.level.table.field_count + r.level.table.oneof_count) * sizeof(uint32_t)
    r.level.start = r.p
    r.level.dropped = False
    r.level.counts_at = r.counts.size
    memset(room(&r.counts, size), 0, size)
    r.counts.size += size
    return 0


cdef inline void close_counts(Reader r) noexcept:
    r.counts.size = r.level.counts_at


cdef Py_ssize_t foreign_count(Reader r, const Field* field) except -1:
    cdef uint32_t zero = 0
    if r.foreign_counts is None:
        r.foreign_counts = {}
    key = (r.level.start - r.start, r.depth, field.number)
    if key not in r.foreign_counts:
        r.foreign_counts[key] = r.counts.size
        append(&r.counts, &zero, sizeof(zero))
    return r.foreign_counts[key]


cdef inline Py_ssize_t count_of(Reader r, const Field* field) except -1:
    """Where the count of a field of the message in hand is, for `count_at`."""
    if unlikely(r.level.holder != r.level.table):
        return foreign_count(r, field)
    return r.level.counts_at + field.index * sizeof(uint32_t)


cdef inline int claim_field(Reader r, const uint8_t* at, const Field* field) except -1:
    cdef Py_ssize_t offset = count_of(r, field)
    if unlikely(count_at(r, offset)[0]):
        reject(r, at, "the field is given twice")
    count_at(r, offset)[0] = 1
    return 0


cdef int oneof_taken(Reader r, const uint8_t* at, const Field* other) except -1:
    oneof = (<MessageType>r.level.table.owner).oneof_names[other.oneof]
    return reject(r, at, f"{name_str(other.name)!r} is already given, and the oneof {oneof!r} takes one member")


cdef inline int claim_member(Reader r, const uint8_t* at, const Field* field) except -1:
    if field.oneof < 0:
        return 0
    cdef uint32_t* member = count_at(r, r.level.counts_at) + r.level.table.field_count + field.oneof
    if unlikely(member[0]):
        oneof_taken(r, at, &r.level.table.fields[member[0] - 1])
    member[0] = field.index + 1
    return 0


cdef int note_named(Reader r, uint32_t number) except -1:
    """Add a field of the message in hand to `r.named`, as the numbers that lead to it, if that message may be older
    than the input: no list, map or Any lies on the way."""
    cdef list path = []
    cdef int depth
    for depth in range(r.depth):
        if r.levels[depth].field == NULL or r.levels[depth].field.shape != SHAPE_SINGLE:
            return 0
        path.append(r.levels[depth].field.number)
    r.named.append((*path, number))
    return 0


cdef const Field* find_extension(Reader r, Span name) except? NULL:
    cdef const Field* field = <const Field*>find_name(&text_table(r.level.table).extensions, name)
    if field != NULL:
        return field
    cdef const Table* carrier = find_carrier(r, r.level.table, span_str(name))
    if carrier == NULL:
        return NULL
    # upb does not merge an item of a MessageSet with an earlier one, as Google's parsers do.
    decline_if(r, carrier.fields[0].is_item and (r.takes_repeats or r.named is not None))
    r.level.holder = carrier
    return &carrier.fields[0]


cdef inline int note_key(Reader r, size_t written) except -1:
    """Tell the level above which key the entry in hand has. It was just read, and written from that offset."""
    cdef Nesting* holder = r.level - 1
    holder.has_key = True
    if r.level.table.fields[0].width:
        take_key(r.level.table, Span(r.wire.out.data + written, r.wire.out.size - written), &holder.key)
    elif r.token.data == r.scratch.data:
        holder.key = MapKey(r.token.size, keep_token(r))
    else:
        holder.key = MapKey(r.token.size, r.token.data)
    return 0


cdef const uint8_t* keep_token(Reader r) except NULL:
    if r.kept is None:
        r.kept = []
    cdef bytes copy = span_bytes(r.token)
    r.kept.append(copy)
    return bytes_span(copy).data


cdef inline uint64_t real_of_number(Reader r, int width) except? 1:
    if unlikely(r.as_google) and width == 4:  # It reads a double and narrows that.
        return real_of_double(double_of(real_of_decimal(&r.number, 8), 8), 4)
    return real_of_decimal(&r.number, width)


# The functions that take in one value return whether they did: `ignore_unknown` drops enum values.

cdef inline int take_integer(Reader r, const uint8_t* at, const Field* field) except -1:
    """Write `r.number`, which stands from `at` to the cursor, to an integer or enum field."""
    cdef Wholeness wholeness = make_whole(&r.number)
    if unlikely(wholeness == HAS_FRACTION):
        expected(r, at, b"a whole number")
    if unlikely(wholeness == OVERFLOWS or r.number.digits > largest_magnitude(field, r.number.negative)):
        number_out_of_range(r, at, field)
    cdef uint64_t bits = 0 - r.number.digits if r.number.negative else r.number.digits
    if is_undeclared(field, bits):
        return unknown_enum_number(r, at, field)
    transcribe_number(r, field, bits)
    return True


cdef int unknown_enum_number(Reader r, const uint8_t* at, const Field* field) except -1:
    if r.ignore_unknown_values and not r.as_google:
        return False
    return reject(r, at, f"{excerpt(Span(at, r.p - at))} is not a value of {name_str(field.enumeration.name)}")


cdef inline int take_enum_name(Reader r, const uint8_t* at, const Field* field) except -1:
    """Write the value that `r.token` names."""
    cdef const EnumValue* value = <const EnumValue*>find_name(enum_names(r.level.holder, field), r.token)
    if unlikely(value == NULL or text_table(r.level.holder).has_renamed_values):
        if value == NULL or not takes_name(r, value):
            return unknown_enum_name(r, at, field)
    transcribe_number(r, field, <uint64_t><int64_t>value.number)
    return True


cdef bint takes_name(Reader r, const EnumValue* value) except -1:
    """Whether `r.token` may stand for the value: its name for JSON does so only there."""
    if span_is(r.token, value.name.text, value.name.size):
        return True
    decline_if(r, True)  # What Google does depends on its version and on what is imported.
    return r.is_json


cdef int unknown_enum_name(Reader r, const uint8_t* at, const Field* field) except -1:
    if r.ignore_unknown_values:
        # Google tries `int` on the name, which takes more spellings than JSON has.
        decline_if(r, not (r.token.size and c'a' <= r.token.data[0] | 0x20 <= c'z'))
        return False
    known = [name_str(field.enumeration.values[i].name) for i in range(field.enumeration.count)]
    hint = did_you_mean(excerpt(r.token), known) or f"; it has {', '.join(known[:8])}{', ...' if known[8:] else ''}"
    return reject(r, at, f"{excerpt(r.token)!r} is not a value of {name_str(field.enumeration.name)}{hint}")


cdef Py_ssize_t open_any(Reader r, const uint8_t* at) except -1:
    """Write the type URL in `r.token` to the Any in hand, and go down into its payload."""
    cdef const Table* payload = find_any_type(r, r.token)
    if payload == NULL:
        reject(r, at, no_such_type(r.token))
    transcribe_span(r, &r.level.table.fields[0], r.token)
    cdef Py_ssize_t gap = begin_field(r, &r.level.table.fields[1])
    enter(r, payload)
    r.open_anys += 1
    return gap


cdef int close_any(Reader r, size_t gap) except -1:
    cdef const Table* payload = r.level.table
    cdef bytes body
    check_size(r)
    if needs_googles_class(r, payload):
        body = r.host.reencode(name_str(payload.name), r.schema, take_back_body(r, gap), False)
        append(&r.wire.out, bytes_span(body).data, len(body))
    elif r.as_google or r.open_anys <= DETERMINISTIC_ANY_DEPTH:
        body = take_back_body(r, gap)
        must(canonicalize(payload, bytes_span(body).data, len(body), &r.wire.out) >= 0)
    r.open_anys -= 1
    ascend(r)
    cdef const Field* value = &r.level.table.fields[1]
    return end_field(r, value, gap) if r.merges else end_unless_empty(r, value, gap)
