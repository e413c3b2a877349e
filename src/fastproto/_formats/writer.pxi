# The shared builder as the readers use it: out of memory is an exception, and implied zeros stay off the wire.

@cython.no_gc
cdef class Transcriber(Translator):
    cdef Builder wire
    cdef bint merges  # The bytes will be merged into a message, where a zero replaces what was there.

    def __dealloc__(self):
        builder_free(&self.wire)


cdef inline bint writes_zero(Transcriber t, const Field* field) noexcept:
    return keeps_zero(t.level.table, field) or t.merges


cdef inline int transcribe_number(Transcriber t, const Field* field, uint64_t bits) except -1:
    """A packed field's run must be open."""
    return must(add_number(&t.wire.out, field, bits)) if bits or writes_zero(t, field) else 0


cdef inline uint8_t* transcribe_blank(Transcriber t, const Field* field, size_t size) except NULL:
    """Write a string or bytes field but for its content, and return where that goes."""
    cdef uint8_t* out = room(&t.wire.out, TAG_AND_NUMBER + size)
    if size or writes_zero(t, field):
        out = put_varint(put_tag(out, field), size)
        advance(&t.wire.out, out + size)
    return out


cdef inline int transcribe_span(Transcriber t, const Field* field, Span value) except -1:
    copy_bytes(transcribe_blank(t, field, value.size), value.data, value.size)
    return 0


cdef inline Py_ssize_t begin_field(Transcriber t, const Field* field) except -1:
    cdef Py_ssize_t opened = open_field(&t.wire, field, 0)
    must(opened >= 0)
    return opened


cdef inline int end_field(Transcriber t, const Field* field, size_t opened) except -1:
    return must(close_field(&t.wire, field, opened))


cdef inline int end_unless_empty(Transcriber t, const Field* field, size_t gap) except -1:
    if t.wire.out.size != body_start(&t.wire, gap):
        return end_field(t, field, gap)
    drop_field(&t.wire, field, gap)
    return 0


cdef bytes take_back_body(Transcriber t, size_t gap):
    """Remove what was written in the innermost open gap, and return it as finished bytes."""
    must(finish_body(&t.wire, gap))
    cdef size_t start = body_start(&t.wire, gap), size = t.wire.out.size - start
    t.wire.out.size = start
    return span_bytes(Span(t.wire.out.data + start, size))
