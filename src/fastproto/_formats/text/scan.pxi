# The tokens of the text format, and the way past a value that no field takes.

cdef inline uint8_t text_peek(Reader r) noexcept:
    """Pass white space and comments, and return the byte at the cursor."""
    cdef const uint8_t* p = r.p
    while p[0] <= c'#':
        if p[0] in b" \n\r\t\v\f":
            p += 1
            if p[0] == c' ':
                p = skip_indentation(p, r.end)
        elif p[0] == c'#':
            # Control characters end it too, or binary data that starts 0a 23 would be one long comment.
            while p[0] >= c' ' or p[0] in b"\t\v\f\x1b":
                p += 1
        else:
            break
    r.p = p
    return p[0]


cdef inline bint text_take(Reader r, uint8_t c) noexcept:
    """Pass the next token if it is this character."""
    if text_peek(r) != c:
        return False
    r.p += 1
    return True


cdef inline int text_word(Reader r) except -1:
    """Read the letters, digits and underscores at the cursor into `r.token`."""
    cdef const uint8_t* p = r.p
    while IN_WORD[p[0]]:
        p += 1
    if unlikely(p[0] >= 0x80):
        expected(r, p, b"only ASCII outside strings and comments")
    r.token = Span(r.p, p - r.p)
    r.p = p
    return 0


cdef bint word_is(Span word, const char* lowercase, size_t size) noexcept:
    """Compare in either case."""
    cdef size_t i
    if word.size != size:
        return False
    for i in range(size):
        if word.data[i] | 0x20 != lowercase[i]:
            return False
    return True


cdef int text_bracketed_name(Reader r) except -1:
    """Read an extension's name or a type URL into `r.token`; return whether it is a URL."""
    cdef bint is_url = False
    cdef const uint8_t* bracket = r.p
    r.p += 1
    r.scratch.size = 0
    while is_url_character(text_peek(r)):
        is_url |= r.p[0] == c'/'
        append_byte(&r.scratch, r.p[0])
        r.p += 1
    if r.scratch.size == 0:
        expected(r, r.p, b"an extension's name or a type URL")
    if not text_take(r, c']'):
        expected(r, r.p, b"']'")
    r.token = Span(r.scratch.data, r.scratch.size)
    decline_if(r, <size_t>(r.p - bracket) != r.token.size + 2)  # Google does not allow blanks everywhere in it.
    return is_url


cdef bint is_dotted_name(str name) except -1:
    return all([part.isidentifier() for part in name.split(".")])


cdef inline bint is_quote(uint8_t c) noexcept:
    return c == c'"' or c == c"'"


cdef inline int text_string(Reader r) except -1:
    """Read the strings that stand in a row at the cursor into `r.token`; return whether all is ASCII."""
    cdef uint64_t seen = 0
    cdef const uint8_t* quote = r.p
    cdef const uint8_t* p = skip_plain(quote + 1, r.end, quote[0], &seen)
    if likely(p[0] == quote[0]):
        r.p = p + 1
        if likely(not is_quote(text_peek(r))):
            r.token = Span(quote + 1, p - quote - 1)
            return seen & HIGH_BITS == 0
    r.p = quote
    r.scratch.size = 0
    while is_quote(text_peek(r)):
        text_literal(r)
    r.token = Span(r.scratch.data, r.scratch.size)
    return False


cdef int text_literal(Reader r) except -1:
    """Append the value of the one string at the cursor to `r.scratch`."""
    cdef uint64_t seen = 0
    cdef uint8_t quote = r.p[0]
    cdef const uint8_t* p = r.p + 1
    cdef const uint8_t* plain
    room(&r.scratch, 1)
    while p[0] != quote:
        if p[0] == c'\\':
            p = text_escape(r, p)
        elif p[0] in b"\0\n\r":
            unclosed_string(r, r.p, p)
        else:
            plain = p
            p = skip_plain(p + 1, r.end, quote, &seen)
            append(&r.scratch, plain, p - plain)
    r.p = p + 1
    return 0


cdef inline bint is_octal(uint8_t c) noexcept:
    return c & 0xF8 == c'0'


cdef inline const uint8_t* text_escape(Reader r, const uint8_t* backslash) except NULL:
    """Append what the escape stands for to `r.scratch`, and return its end."""
    cdef uint8_t letter = backslash[1]
    cdef const uint8_t* p = backslash + 2
    cdef int64_t code
    cdef int digits
    decline_if(r, letter in b"X?")
    if is_octal(letter):
        code = letter - c'0'
        while p < backslash + 4 and is_octal(p[0]):
            code = code * 8 + (p[0] - c'0')
            p += 1
    elif letter in b"xX":
        digits = 2 if hex_number(p, 2) >= 0 else 1
        code = hex_number(p, digits)
        p += digits if code >= 0 else 0
    elif letter in b"uU":
        digits = 4 if letter == c'u' else 8
        code = hex_number(p, digits)
        if not 0 <= code <= 0x10FFFF or 0xD800 <= code < 0xE000:
            bad_escape(r, backslash)
        decline_if(r, code < 0x80)  # Google resolves these first, so that they can join another escape.
        append_code_point(&r.scratch, <uint32_t>code)
        return p + digits
    elif letter in b"'?":
        code = letter
    else:
        code = c'\a' if letter == c'a' else c'\v' if letter == c'v' else short_escape(letter)
    if unlikely(not 0 <= code <= 0xFF):
        bad_escape(r, backslash)
    append_byte(&r.scratch, <uint8_t>code)
    return p


cdef inline int text_sign(Reader r) except -1:
    r.number.negative = r.p[0] == c'-'
    if r.number.negative:
        r.p += 1
        decline_if(r, r.p[0] <= c'#')  # Google allows nothing between the sign and the number.
        text_peek(r)
    return 0


cdef inline bint text_number_ends(Reader r, const uint8_t* p) noexcept:
    """Move the cursor to `p` if a number can end there."""
    if p == NULL or IN_WORD[p[0]] or p[0] == c'.':
        return False
    r.p = p
    return True


cdef inline bint text_integer(Reader r) noexcept:
    """Pass the unsigned integer at the cursor, if there is one, and leave it in `r.number`."""
    cdef const uint8_t* p = r.p
    if p[0] != c'0' or not IN_WORD[p[1]]:
        p = scan_decimal(p, False, &r.number)
        return p != NULL and r.number.is_integer and text_number_ends(r, p)
    cdef int bits = 4 if p[1] | 0x20 == c'x' else 3
    p += 2 if bits == 4 else 1
    if hex_value(p[0]) < 0:
        return False
    r.number.digits = r.number.exponent = r.number.truncated = 0
    while 0 <= hex_value(p[0]) < 1 << bits:
        if r.number.digits >> (64 - bits):
            r.number.exponent = r.number.truncated = 1
        r.number.digits = r.number.digits << bits | <uint64_t>hex_value(p[0])
        p += 1
    return text_number_ends(r, p)


cdef inline bint text_decimal(Reader r) except -1:
    """Like `text_integer`, for a number that may have a point, an exponent and the suffix f."""
    cdef const uint8_t* p = scan_decimal(r.p, True, &r.number)
    decline_before(r, 630, p != NULL and p[0] == c'F')
    return p != NULL and text_number_ends(r, p + (p[0] | 0x20 == c'f'))


cdef inline int text_open(Reader r) except -1:
    """Pass a message's opening bracket and return the closing one."""
    cdef uint8_t bracket = text_peek(r)
    if unlikely(bracket != c'{' and bracket != c'<'):
        expected(r, r.p, b"'{'")
    r.p += 1
    return bracket + 2


cdef inline int text_closes(Reader r, uint8_t closer) except -1:
    """Pass the end of a message and return true, or return false with the cursor on a field's name."""
    cdef uint8_t c = text_peek(r)
    if likely(IN_WORD[c] or c == c'['):
        return False
    if closer == END_OF_INPUT:
        return r.p == r.end or expected(r, r.p, b"a field name")
    if c != closer:
        expected(r, r.p, <const char*>b"a field name or '}'" if closer == c'}' else <const char*>b"a field name or '>'")
    r.p += 1
    return True


cdef inline void text_separator(Reader r) noexcept:
    if text_peek(r) in b",;":
        r.p += 1


cdef inline int text_list_goes_on(Reader r) except -1:
    if text_take(r, c','):
        text_peek(r)
        return True
    if not text_take(r, c']'):
        expected(r, r.p, b"',' or ']'")
    return False


cdef int text_skip(Reader r, int depth) except -1:
    """Pass what follows a field's name in a message at `depth`, and check its syntax."""
    cdef bint has_colon = text_take(r, c':')
    if not text_take(r, c'['):
        return text_skip_value(r, depth, has_colon)
    decline_if(r, not has_colon)
    cdef bint more = not text_take(r, c']')
    while more:
        decline_before(r, 631, text_peek(r) in b"{<")
        text_skip_value(r, depth, has_colon)
        more = text_list_goes_on(r)
    return 0


cdef int text_skip_value(Reader r, int depth, bint has_colon) except -1:
    """The cursor ends just after the value's last byte."""
    if text_peek(r) not in b"{<":
        return text_skip_scalar(r) if has_colon else expected(r, r.p, b"':' or '{'")
    if depth >= r.max_depth:
        too_deep(r)
    cdef uint8_t closer = text_open(r)
    while not text_closes(r, closer):
        text_skip_name(r)
        text_skip(r, depth + 1)
        text_separator(r)
    return 0


cdef inline int text_skip_name(Reader r) except -1:
    if r.p[0] != c'[':
        return text_word(r)
    text_bracketed_name(r)
    return r.as_google and decline_if(r, not is_dotted_name(span_str(r.token).removeprefix("type.googleapis.com/")))


cdef int text_skip_scalar(Reader r) except -1:
    cdef const uint8_t* at = r.p
    if is_quote(at[0]):
        while is_quote(text_peek(r)):
            r.scratch.size = 0
            text_literal(r)
            at = r.p
        r.p = at
        return 0
    text_sign(r)
    if IN_WORD[r.p[0]] and not is_digit(r.p[0]):
        text_word(r)
        return decline_if(r, r.number.negative and not word_is(r.token, b"inf", 3))
    if text_integer(r):
        return decline_if(r, r.number.exponent != 0 or (r.number.negative and r.number.digits >> 63 != 0))
    return text_decimal(r) or expected(r, at, b"a value")
