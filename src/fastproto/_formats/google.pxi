# The native side of `fastproto.compat`: Google's messages, printed and read as its `json_format` and `text_format` do.
#
# Wherever Google's result would differ from what is made here, or might, these functions decline: they raise, and the
# message is unchanged.

cdef enum:
    GOOGLE_DEPTH = 96  # upb reads 100 levels, and a merge must not fail half way.
    SMALL_MESSAGE = 4096  # bytes; its dicts and lists are too few to start more than one collection


@cython.final
cdef class GoogleFormats:
    """The options have the names and the defaults of Google's. `host` is the module that asks Google's runtime.

    A call on a small message takes about a microsecond, so it runs no Python code once its class is known.
    """

    cdef object host
    cdef dict counterparts
    cdef object default_pool

    def __init__(self, host):
        self.host, self.counterparts, self.default_pool = host, host.counterparts, host.DEFAULT_POOL

    def to_json(
        self,
        message,
        *,
        bint preserving_proto_field_name=False,
        bint use_integers_for_enums=False,
        bint always_print_fields_with_no_presence=False,
        descriptor_pool=None,
        indent=2,
        bint sort_keys=False,
        bint ensure_ascii=True,
    ):
        cdef Printer w = google_printer(self, message, descriptor_pool)
        w.proto_names, w.enum_numbers = preserving_proto_field_name, use_integers_for_enums
        w.defaults, w.sorts_keys = always_print_fields_with_no_presence, sort_keys
        if indent is not None:
            decline_if(w, type(indent) is not int or <Py_ssize_t>indent > MAX_INDENT)
            w.indent = max(<Py_ssize_t>indent, 0)
        w.colon_size, w.comma_size = 2, 2 if indent is None else 1
        print_google(w, print_json_message)
        if ensure_ascii:
            escape_beyond_ascii(w)
        return printed_text(w)

    def to_dict(
        self,
        message,
        *,
        bint preserving_proto_field_name=False,
        bint use_integers_for_enums=False,
        bint always_print_fields_with_no_presence=False,
        descriptor_pool=None,
    ):
        cdef Printer w = google_printer(self, message, descriptor_pool)
        w.proto_names, w.enum_numbers = preserving_proto_field_name, use_integers_for_enums
        w.defaults, w.builds_objects = always_print_fields_with_no_presence, True
        print_google(w, print_json_message)
        if w.hidden is not None:
            show_containers(w)
        return w.built

    def to_text(
        self,
        message,
        *,
        bint as_utf8=True,
        bint as_one_line=False,
        bint use_short_repeated_primitives=False,
        descriptor_pool=None,
        indent=0,
    ):
        cdef Printer w = google_printer(self, message, descriptor_pool)
        decline_if(w, type(indent) is not int or not 0 <= <Py_ssize_t>indent <= (0 if as_one_line else MAX_INDENT))
        w.indent, w.margin = ONE_LINE if as_one_line else 2, indent
        w.ascii_only, w.short_lists = not as_utf8, use_short_repeated_primitives
        print_google(w, print_text_message)
        if as_one_line and w.out.size:
            w.out.size -= 1
        return printed_text(w)

    def parse_json(
        self, text, message, *, bint ignore_unknown_fields=False, descriptor_pool=None, max_recursion_depth=100
    ):
        return merge_json(self, text, False, message, ignore_unknown_fields, descriptor_pool, max_recursion_depth)

    def parse_dict(
        self, js_dict, message, *, bint ignore_unknown_fields=False, descriptor_pool=None, max_recursion_depth=100
    ):
        return merge_json(self, js_dict, True, message, ignore_unknown_fields, descriptor_pool, max_recursion_depth)

    def parse_text(
        self,
        text,
        message,
        *,
        bint allow_unknown_extension=False,
        bint allow_unknown_field=False,
        descriptor_pool=None,
        max_recursion_depth=None,
    ):
        cdef Reader r = google_reader(self, message, descriptor_pool, max_recursion_depth, False)
        r.ignore_unknown, r.ignore_unknown_extensions = allow_unknown_field, allow_unknown_extension
        if message.ListFields():
            r.named = []
        return merge_text(r, text)

    def merge_text(
        self,
        text,
        message,
        *,
        bint allow_unknown_extension=False,
        bint allow_unknown_field=False,
        descriptor_pool=None,
        max_recursion_depth=None,
    ):
        cdef Reader r = google_reader(self, message, descriptor_pool, max_recursion_depth, False)
        r.ignore_unknown, r.ignore_unknown_extensions = allow_unknown_field, allow_unknown_extension
        r.takes_repeats = True
        return merge_text(r, text)


cdef int follow_google(Translator t, GoogleFormats formats, object message, object pool, int max_depth) except -1:
    """Start a translator. `pool` is the caller's `descriptor_pool`."""
    cdef object google_class = type(message)
    cdef tuple counterpart = formats.counterparts.get(<size_t><PyObject*>google_class)
    if unlikely(counterpart is None):
        counterpart = formats.host.counterpart_of(google_class)
    cls, found, pool_id, _ = counterpart
    start_translator(t, cls, None, max_depth)
    t.as_google, t.host, t.message, t.found_in_pool = True, formats.host, message, found
    t.schema = formats.default_pool if pool is None else pool
    t.asks_own_pool = <size_t><PyObject*>t.schema == <size_t>pool_id
    return 0


cdef Printer google_printer(GoogleFormats formats, object message, object pool):
    cdef Printer w = Printer.__new__(Printer)
    follow_google(w, formats, message, pool, GOOGLE_DEPTH)
    w.is_ordered = True  # upb writes fields by number, then extensions, then unknown fields.
    return w


cdef int print_google(Printer w, PrintMessage print_message) except -1:
    cdef bytes data = w.message.SerializePartialToString()
    decline_if(w, not is_valid(w.table, bytes_span(data).data, len(data), GOOGLE_DEPTH))
    w.may_copy = UINT64_MAX
    w.shows_empty_lists = print_message == print_json_message or w.short_lists
    if not w.builds_objects:
        room(&w.out, 4 * <size_t>len(data))
    elif len(data) > SMALL_MESSAGE:
        expect_many_objects(w)
    return print_message(w, w.table, bytes_span(data))


cdef Reader google_reader(GoogleFormats formats, object message, object pool, object max_depth, bint is_json):
    """Google counts the top message as a level."""
    cdef Py_ssize_t levels = GOOGLE_DEPTH + 1
    if max_depth is not None or is_json:
        if type(max_depth) is not int or <Py_ssize_t>max_depth < 1:
            decline()
        levels = min(<Py_ssize_t>max_depth, levels)
    cdef Reader r = Reader.__new__(Reader)
    follow_google(r, formats, message, pool, <int>levels - 1)
    r.is_json, r.merges = is_json, True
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


cdef object merge_what_was_read(Reader r):
    if r.wire.out.size:  # Even an empty merge would make the message present in its parent.
        r.message.MergeFromString(wire_bytes(r))
    return r.message


cdef object merge_json(
    GoogleFormats formats, object source, bint is_dict, object message, bint ignore_unknown, object pool, object depth
):
    """That is a merge of bytes, but that a list, a map or a null replaces what was there."""
    cdef Reader r = google_reader(formats, message, pool, depth, True)
    if not message.ListFields() and read_google_json(r, source, is_dict, ignore_unknown):
        return merge_what_was_read(r)
    # Even in an empty message, to clear a field makes the message present in its parent.
    r = google_reader(formats, message, pool, depth, True)
    r.named = []
    read_google_json(r, source, is_dict, ignore_unknown)
    r.host.clear_fields(message, r.named)
    return merge_what_was_read(r)


cdef int read_google_json(Reader r, object source, bint is_dict, bint ignore_unknown) except -1:
    """Return whether there is anything to merge."""
    r.ignore_unknown = r.ignore_unknown_values = ignore_unknown
    if is_dict:
        r.from_objects, r.outer = True, []
        turn_to_object(r, source)
        read_json_message(r, r.table)
    else:
        read_google_input(r, source)
        read_json_document(r)
    check_size(r)
    return r.wire.out.size != 0


cdef object merge_text(Reader r, object text):
    read_google_input(r, text)
    cdef const uint8_t* p = r.start
    while (p := <const uint8_t*>memchr(p, c'\r', r.end - p)) != NULL:
        p += 1
        decline_if(r, p[0] != c'\n')  # For Google, CR alone does not end a comment.
    read_text_fields(r, r.table, END_OF_INPUT)
    decline_if(r, r.named is not None and r.host.has_any_of(r.message, r.named))
    return merge_what_was_read(r)
