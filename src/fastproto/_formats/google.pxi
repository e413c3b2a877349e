# The entries for `fastproto.compat`: Google's messages, printed and read as its `json_format` and `text_format` do.
#
# `host` is the module that asks Google's pools, and `pool` is the caller's `descriptor_pool`. Wherever Google's
# result would differ from what is made here, or might, these functions decline: they raise, and the message is
# unchanged.

cdef enum:
    GOOGLE_DEPTH = 96  # upb reads 100 levels, and a merge must not fail half way.
    SMALL_MESSAGE = 4096  # bytes; its dicts and lists are too few to start more than one collection


cdef void follow_google(Translator t, object host, object pool, object message) noexcept:
    t.as_google, t.host, t.schema, t.message = True, host, pool, message


cdef Printer google_printer(object host, object message, object pool):
    cdef Printer w = new_printer(host.class_of(type(message)), None, GOOGLE_DEPTH)
    follow_google(w, host, pool, message)
    w.is_ordered = True  # upb writes fields by number, then extensions, then unknown fields.
    return w


cdef int print_google(Printer w, PrintMessage print_message) except -1:
    cdef bytes data = w.message.SerializePartialToString()
    decline_if(w, not is_valid(w.table, bytes_span(data).data, len(data), GOOGLE_DEPTH))
    w.may_copy = UINT64_MAX
    if not w.builds_objects:
        room(&w.out, 4 * <size_t>len(data))
    elif len(data) > SMALL_MESSAGE:
        expect_many_objects(w)
    print_message(w, w.table, bytes_span(data))
    # What looks like an extension is an unknown field to Google if its pool gained the extension after the parse.
    return decline_if(w, w.met_extension and w.host.has_unknown_fields(w.message, len(data)))


def google_to_json(
    host, message, pool, bint proto_names, bint enum_numbers, bint defaults, indent, bint sort_keys, bint ascii_only, /
):
    cdef Printer w = google_printer(host, message, pool)
    w.proto_names, w.enum_numbers, w.defaults, w.sorts_keys = proto_names, enum_numbers, defaults, sort_keys
    if indent is not None:
        decline_if(w, type(indent) is not int or indent > MAX_INDENT)
        w.indent = max(indent, 0)
    w.colon_size, w.comma_size = 2, 2 if indent is None else 1
    print_google(w, print_json_message)
    if ascii_only:
        escape_beyond_ascii(w)
    return printed_text(w)


def google_to_dict(host, message, pool, bint proto_names, bint enum_numbers, bint defaults, /):
    cdef Printer w = google_printer(host, message, pool)
    w.proto_names, w.enum_numbers, w.defaults = proto_names, enum_numbers, defaults
    cdef list top = []
    w.builds_objects, w.container, w.colon_size = True, <PyObject*>top, 0
    print_google(w, print_json_message)
    if w.hidden is not None:
        show_containers(w)
    return top[0]


def google_to_text(host, message, pool, bint one_line, bint as_utf8, bint short_lists, indent, /):
    cdef Printer w = google_printer(host, message, pool)
    decline_if(w, type(indent) is not int or not 0 <= indent <= (0 if one_line else MAX_INDENT))
    w.indent, w.margin = ONE_LINE if one_line else 2, indent
    w.ascii_only, w.short_lists = not as_utf8, short_lists
    print_google(w, print_text_message)
    return printed_text(w)


cdef Reader google_reader(object host, object message, object pool, object max_depth, bint is_json, list named):
    """Google counts the top message as a level."""
    cdef int depth = GOOGLE_DEPTH
    if max_depth is not None or is_json:
        depth = min(as_index(max_depth) - 1, depth)
    cdef Reader r = new_reader(host.class_of(type(message)), None, max(depth, 0), is_json)
    follow_google(r, host, pool, message)
    decline_if(r, depth < 0)
    r.named = named
    return r


cdef int read_google_input(Reader r, object text) except -1:
    """Google takes UTF-8 alone, with no byte order mark."""
    if type(text) is str and text.isascii():
        return read_from(r, text, ascii_span(text))
    if type(text) is str:
        text = text.encode()
    else:
        decline_if(r, type(text) is not bytes or not is_utf8(bytes_span(text).data, len(text)))
    return read_from(r, text, bytes_span(text))


def google_from_json(host, message, pool, source, bint is_text, bint ignore_unknown, max_depth, list named, /):
    """Return the bytes to merge into the message, once the fields whose paths were added to `named` are cleared."""
    cdef Reader r = google_reader(host, message, pool, max_depth, True, named)
    r.ignore_unknown = r.ignore_unknown_values = ignore_unknown
    if is_text:
        read_google_input(r, source)
        read_json_document(r)
    else:
        r.from_objects, r.outer = True, []
        turn_to_object(r, source)
        read_json_message(r, r.table)
    return wire_bytes(r)


def google_from_text(
    host, message, pool, text, bint merges, bint unknown_fields, bint unknown_extensions, max_depth, list named, /
):
    """Return the bytes to merge into the message. `named` gets the paths of the top message's singular fields."""
    cdef Reader r = google_reader(host, message, pool, max_depth, False, named)
    r.takes_repeats, r.ignore_unknown, r.ignore_unknown_extensions = merges, unknown_fields, unknown_extensions
    read_google_input(r, text)
    cdef const uint8_t* p = r.start
    while (p := <const uint8_t*>memchr(p, c'\r', r.end - p)) != NULL:
        p += 1
        decline_if(r, p[0] != c'\n')  # For Google, CR alone does not end a comment.
    read_text_fields(r, r.table, END_OF_INPUT)
    return wire_bytes(r)
