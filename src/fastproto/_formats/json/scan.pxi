# The tokens of JSON, and the way past a value that no field takes.

cdef enum:
    PYTHON_DIGITS = 640  # Python may be set to refuse an integer that has more.


cdef inline uint8_t json_peek(Reader r) noexcept:
    """Pass white space and return the byte at the cursor."""
    cdef const uint8_t* p = r.p
    if p[0] > c' ':
        return p[0]
    while p[0] in b" \n\r\t":
        p = skip_indentation(p + 1, r.end)
    r.p = p
    return p[0]


cdef inline bint json_word(Reader r, const char* word, size_t size) noexcept:
    """Pass the word if it is at the cursor."""
    if <size_t>(r.end - r.p) < size or memcmp(r.p, word, size) != 0 or IN_WORD[r.p[size]]:
        return False
    r.p += size
    return True


cdef inline int json_string(Reader r) except -1:
    """Read the string at the cursor into `r.token`, which a quote or a NUL follows."""
    if unlikely(r.from_objects):
        return string_in_hand(r)
    cdef uint64_t seen = 0
    cdef const uint8_t* quote = r.p
    cdef const uint8_t* p = skip_plain(quote + 1, r.end, c'"', &seen)
    if unlikely(p[0] != c'"' or seen & HIGH_BITS != 0):
        return json_unusual_string(r, p, seen)
    r.token = Span(quote + 1, p - quote - 1)
    r.p = p + 1
    return 0


cdef int json_unusual_string(Reader r, const uint8_t* p, uint64_t seen) except -1:
    """Go on from `p`, where the plain start of the string ended."""
    cdef const uint8_t* quote = r.p
    cdef const uint8_t* plain = quote + 1
    r.token = Span(plain, p - plain)
    if p[0] == c'\\':
        r.scratch.size = 0
        while p[0] == c'\\':
            append(&r.scratch, plain, p - plain)
            plain = json_escape(r, p)
            p = skip_plain(plain, r.end, c'"', &seen)
        append(&r.scratch, plain, p - plain)
        append_byte(&r.scratch, 0)
        r.token = Span(r.scratch.data, r.scratch.size - 1)
    if p[0] != c'"':
        unclosed_string(r, quote, p)
    r.p = p + 1
    if seen & HIGH_BITS and not is_utf8(r.token.data, r.token.size):
        not_utf8(r, quote)
    return 0


cdef const uint8_t* json_escape(Reader r, const uint8_t* p) except NULL:
    """Append what the escape at `p` stands for to `r.scratch`, and return its end."""
    cdef int64_t code = c'/' if p[1] == c'/' else short_escape(p[1]), low
    if code >= 0:
        append_byte(&r.scratch, <uint8_t>code)
        return p + 2
    code = hex_number(p + 2, 4) if p[1] == c'u' else -1
    if 0xD800 <= code < 0xDC00 and p[6] == c'\\' and p[7] == c'u':
        low = hex_number(p + 8, 4)
        if 0xDC00 <= low < 0xE000:
            append_code_point(&r.scratch, <uint32_t>(0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)))
            return p + 12
    if code < 0 or 0xD800 <= code < 0xE000:
        bad_escape(r, p)
    append_code_point(&r.scratch, <uint32_t>code)
    return p + 6


cdef inline const uint8_t* scan_json_number(Reader r, const uint8_t* p) noexcept:
    r.number.negative = p[0] == c'-'
    return scan_decimal(p + r.number.negative, False, &r.number)


cdef inline bint json_number(Reader r) noexcept:
    """Pass the number at the cursor, if there is one, and leave it in `r.number`."""
    cdef const uint8_t* p = scan_json_number(r, r.p)
    if p == NULL or IN_WORD[p[0]] or p[0] == c'.':
        return False
    r.p = p
    return True


cdef inline bint token_is_number(Reader r) noexcept:
    return scan_json_number(r, r.token.data) == r.token.data + r.token.size


cdef inline int json_open(Reader r, uint8_t bracket, const char* what) except -1:
    """Pass an opening bracket, and return whether anything follows before its mate, else pass that too."""
    if unlikely(json_peek(r) != bracket):
        expected(r, r.p, what)
    if unlikely(r.from_objects):
        return open_object(r)
    r.p += 1
    if json_peek(r) != bracket + 2:
        return True
    r.p += 1
    return False


cdef inline int json_next(Reader r, uint8_t closer) except -1:
    """Pass a comma or the closing bracket, and return whether it was a comma."""
    if unlikely(r.from_objects):
        return next_object(r)
    cdef uint8_t c = json_peek(r)
    cdef const uint8_t* at = r.p
    if unlikely(c != c',' and c != closer):
        expected(r, at, <const char*>b"',' or '}'" if closer == c'}' else <const char*>b"',' or ']'")
    r.p += 1
    if c == closer:
        return False
    if unlikely(json_peek(r) == closer):
        reject(r, at, "JSON allows no comma after the last item")
    return True


cdef inline int json_key(Reader r) except -1:
    """Read the key at the cursor into `r.token`."""
    if unlikely(r.p[0] != c'"'):
        expected(r, r.p, b"a key in double quotes")
    return json_string(r)


cdef inline int json_colon(Reader r) except -1:
    """Go on to the value."""
    if unlikely(r.from_objects):
        return turn_to_value_of_key(r)
    if unlikely(json_peek(r) != c':'):
        expected(r, r.p, b"':'")
    r.p += 1 + (r.p[1] == c' ')
    json_peek(r)
    return 0


cdef int json_finish(Reader r) except -1:
    json_peek(r)
    return 0 if r.p == r.end else expected(r, r.p, b"the end of the input after one message")


cdef int note_skipped_key(Reader r, const uint8_t* brace) except -1:
    """Google refuses a key that comes twice even where it ignores the value. `r.token` is one of an object's keys."""
    if not r.as_google or r.from_objects:
        return 0
    if r.skipped_keys is None:
        r.skipped_keys = set()
    key = (brace - r.start, span_bytes(r.token))
    decline_if(r, key in r.skipped_keys)
    r.skipped_keys.add(key)
    return 0


cdef int json_skip(Reader r, int depth, bint note_types) except -1:
    """Pass the value at the cursor, held by a message at `depth`, and check its syntax.

    It counts no more levels than any schema would, so looking ahead refuses nothing that fits.
    """
    cdef const uint8_t* start = r.p
    cdef bint more, is_type
    if r.from_objects:
        return 0
    if start[0] == c'"':
        json_string(r)
    elif start[0] == c'{':
        more = json_open(r, c'{', b"")
        if more and depth >= r.max_depth:
            too_deep(r)
        while more:
            json_key(r)
            if not note_types:
                note_skipped_key(r, start)
            is_type = span_is(r.token, b"@type", 5)
            json_colon(r)
            if is_type and note_types:
                note_type_key(r, start)
            json_skip(r, depth + 1, note_types)
            more = json_next(r, c'}')
    elif start[0] == c'[':
        more = json_open(r, c'[', b"")
        while more:
            if r.p[0] == c'[' and depth >= r.max_depth:
                too_deep(r)
            json_skip(r, depth + (r.p[0] == c'['), note_types)
            more = json_next(r, c']')
    elif json_number(r):
        decline_if(r, r.number.text.size > PYTHON_DIGITS)
    elif not (json_word(r, b"true", 4) or json_word(r, b"false", 5) or json_word(r, b"null", 4)):
        expected(r, start, b"a value")
    return 0


cdef int note_type_key(Reader r, const uint8_t* brace) except -1:
    r.type_keys.setdefault(brace - r.start, r.p - r.start)
    return 0


cdef const uint8_t* find_type_key(Reader r) except? NULL:
    """The value of "@type" in the object at the cursor, which has members; NULL if there is none.

    Looking ahead notes the key's place in every object that it passes, so that an Any inside
    need not look again. The cursor ends up anywhere.
    """
    cdef Py_ssize_t brace = r.p - r.start
    cdef bint is_type
    if r.type_keys is None:
        r.type_keys = {}
    if brace in r.type_keys:
        return r.start + <size_t>r.type_keys.pop(brace)
    json_open(r, c'{', b"")
    while True:
        json_key(r)
        is_type = span_is(r.token, b"@type", 5)
        json_colon(r)
        if is_type:
            return r.p
        json_skip(r, r.depth, True)
        if not json_next(r, c'}'):
            return NULL


cdef const uint8_t* read_type_url(Reader r) except? NULL:
    """Read the "@type" of the Any at the cursor into `r.token`, and return its place. The cursor stays.

    If the object is empty, this passes it and returns NULL.
    """
    cdef const uint8_t* brace = r.p
    if r.from_objects and brace[0] == c'{':
        if not r.value:
            return NULL
        url = r.value.get("@type")
        decline_if(r, type(url) is not str)
        object_string(r, url)
        return <const uint8_t*>QUOTE
    if not json_open(r, c'{', b'an object with "@type"'):
        return NULL
    r.p = brace
    cdef const uint8_t* type_url = find_type_key(r)
    if type_url == NULL:
        reject(r, brace, 'an Any needs the key "@type"')
    if type_url[0] != c'"':
        expected(r, type_url, b"a type URL")
    r.p = type_url
    json_string(r)
    r.p = brace
    return type_url
