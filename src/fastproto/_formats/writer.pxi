# Wire bytes written front to back, before their lengths are known.
#
# A length gets one byte. One that needs more is noted as a gap, and all gaps are filled in the
# one copy that ends the job, so that no byte moves once for each message around it.

cdef struct Gap:
    size_t at  # the length's one byte
    size_t length  # while it is open: `Writer.owed` at its opening


cdef enum:  # The tags of a MessageSet's item.
    ITEM_START = 0x0B
    ITEM_TYPE_ID = 0x10
    ITEM_MESSAGE = 0x1A
    ITEM_END = 0x0C


cdef class Writer(Translator):
    cdef Buffer wire
    cdef Buffer gaps  # of Gap, in the order of the output
    cdef size_t owed  # the bytes that the closed gaps will add

    def __dealloc__(self):
        buffer_free(&self.wire)
        buffer_free(&self.gaps)


cdef inline Gap* gap_at(Writer w, size_t gap) noexcept:
    return <Gap*>(w.gaps.data + gap)


cdef inline uint8_t* put_tag(uint8_t* out, const Field* field) noexcept:
    """Needs eight bytes of room."""
    store64(out, field.tag)
    return out + field.tag_size


cdef inline uint8_t* put_number(uint8_t* out, const Field* field, uint64_t bits) noexcept:
    """Needs MAX_VARINT_SIZE bytes of room."""
    if field.wire_type == WIRE_VARINT:
        return put_varint(out, wire_of_bits(field, bits))
    store64(out, bits)
    return out + field.width


cdef inline bint is_implied(Writer w, const Field* field) noexcept:
    """Whether the field's zero stays off the wire."""
    return field.shape == SHAPE_SINGLE and not field.has_presence and not w.level.table.is_map_entry


cdef inline int write_number(Writer w, const Field* field, uint64_t bits) except -1:
    """A packed field's run must be open."""
    if bits == 0 and is_implied(w, field):
        return 0
    cdef uint8_t* out = room(&w.wire, 8 + MAX_VARINT_SIZE)
    advance(&w.wire, put_number(out if field.packed else put_tag(out, field), field, bits))
    return 0


cdef inline uint8_t* write_blank(Writer w, const Field* field, size_t size) except NULL:
    """Write a string or bytes field but for its content, and return where that goes."""
    cdef uint8_t* out = room(&w.wire, 8 + MAX_VARINT_SIZE + size)
    if size or not is_implied(w, field):
        out = put_varint(put_tag(out, field), size)
        advance(&w.wire, out + size)
    return out


cdef inline int write_span(Writer w, const Field* field, Span value) except -1:
    copy_bytes(write_blank(w, field, value.size), value.data, value.size)
    return 0


cdef inline Py_ssize_t open_gap(Writer w) except -1:
    (<Gap*>room(&w.gaps, sizeof(Gap)))[0] = Gap(w.wire.size, w.owed)
    w.gaps.size += sizeof(Gap)
    append_byte(&w.wire, 0)
    return w.gaps.size - sizeof(Gap)


cdef inline void close_gap(Writer w, size_t gap) noexcept:
    cdef Gap* opened = gap_at(w, gap)
    cdef size_t length = w.wire.size - opened.at - 1 + w.owed - opened.length
    if length < 0x80:  # Then every gap inside it was short too, and is gone.
        w.wire.data[opened.at] = <uint8_t>length
        w.gaps.size = gap
    else:
        opened.length = length
        w.owed += varint_size(length) - 1


cdef inline Py_ssize_t open_field(Writer w, const Field* field) except -1:
    """Start a length-delimited field; the result is for one of the functions that end it."""
    advance(&w.wire, put_tag(room(&w.wire, 8), field))
    return open_gap(w)


cdef inline void drop_field(Writer w, const Field* field, size_t gap) noexcept:
    w.wire.size = gap_at(w, gap).at - field.tag_size
    w.owed = gap_at(w, gap).length
    w.gaps.size = gap


cdef inline void close_unless_empty(Writer w, const Field* field, size_t gap) noexcept:
    if w.wire.size == gap_at(w, gap).at + 1:
        drop_field(w, field, gap)
    else:
        close_gap(w, gap)


cdef inline Py_ssize_t open_child(Writer w, const Field* field) except -1:
    """Start a message, a group or a MessageSet's item in the message in hand."""
    cdef uint8_t* out
    if unlikely(w.level.table.is_message_set):
        out = room(&w.wire, 3 + MAX_VARINT_SIZE)
        out[0], out[1] = ITEM_START, ITEM_TYPE_ID
        advance(&w.wire, put_varint(out + 2, field.number))
        append_byte(&w.wire, ITEM_MESSAGE)
        return open_gap(w)
    if unlikely(field.kind == KIND_GROUP):
        advance(&w.wire, put_tag(room(&w.wire, 8), field))
        return 0
    return open_field(w, field)


cdef inline int close_child(Writer w, const Field* field, size_t gap) except -1:
    if unlikely(w.level.table.is_message_set):
        close_gap(w, gap)
        append_byte(&w.wire, ITEM_END)
    elif unlikely(field.kind == KIND_GROUP):
        advance(&w.wire, put_varint(room(&w.wire, MAX_VARINT_SIZE), <uint64_t>field.number << 3 | WIRE_END_GROUP))
    else:
        close_gap(w, gap)
    return 0


cdef bytes written_since(Writer w, size_t start, size_t gap, size_t owed):
    """The finished bytes from `start`, given `gaps.size` and `owed` as they were there."""
    cdef bytes result = PyBytes_FromStringAndSize(NULL, w.wire.size - start + w.owed - owed)
    cdef uint8_t* out = <uint8_t*>PyBytes_AS_STRING(result)
    cdef const Gap* filled
    while gap < w.gaps.size:
        filled = gap_at(w, gap)
        out = put_varint(copy_bytes(out, w.wire.data + start, filled.at - start), filled.length)
        start = filled.at + 1
        gap += sizeof(Gap)
    if start < w.wire.size:
        memcpy(out, w.wire.data + start, w.wire.size - start)
    return result


cdef int make_deterministic(Writer w, const Table* table, size_t gap) except -1:
    """Rewrite the message that fills an open gap."""
    cdef Gap opened = gap_at(w, gap)[0]
    cdef bytes content = written_since(w, opened.at + 1, gap + sizeof(Gap), opened.length)
    w.wire.size = opened.at + 1
    w.gaps.size = gap + sizeof(Gap)
    w.owed = opened.length
    if canonicalize(table, <const uint8_t*>PyBytes_AS_STRING(content), len(content), &w.wire) < 0:
        raise MemoryError
    return 0
