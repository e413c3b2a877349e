# `build_examples`: each entry in the plain form that `scan.pxi` shows. Its lengths are known before it is written.

cdef enum:
    ENTRY_ROOM = 64  # for the tags and lengths of an entry
    SHORT_KEY = 48
    SHORT_STRING = 64
    SHORT_ENTRY = 128  # has room for both


cdef struct FeatureSource:
    Span key  # with its tag and length
    uint8_t kind
    const uint8_t* valid
    const uint8_t* values
    Offsets rows  # no bounds if each row has one value
    Offsets strings
    uint8_t[SHORT_KEY] short_key  # a padded copy


cdef inline size_t framed(size_t size) noexcept nogil:
    """The size of a length-delimited field with a one-byte tag."""
    return size + (2 if likely(size < 0x80) else 1 + varint_size(size))


cdef inline uint8_t* put_frame(uint8_t* p, uint8_t tag, size_t size) noexcept nogil:
    p[0] = tag
    return put_varint(p + 1, size)


cdef inline uint8_t* start_entry(Buffer* out, const FeatureSource* source, size_t list_size) noexcept nogil:
    """Append an entry, and return the place that is left for the body of its list, or NULL."""
    cdef size_t value_size = framed(list_size)
    if unlikely(not buffer_reserve(out, ENTRY_ROOM + source.key.size + list_size)):
        return NULL
    cdef uint8_t* p = put_frame(out.data + out.size, TAG_FIRST, source.key.size + framed(value_size))
    copy_bytes(p, source.key.data, source.key.size)
    p = put_frame(put_frame(p + source.key.size, TAG_SECOND, value_size), source.kind, list_size)
    out.size = p + list_size - out.data
    return p


cdef inline uint8_t* put_short_entry(uint8_t* p, const FeatureSource* source, size_t index) noexcept nogil:
    """Write an entry of one value whose lengths have one byte each; NULL if it is no such entry."""
    cdef uint8_t* header = p + 2 + source.key.size
    cdef size_t start, size = 4
    if source.key.size > SHORT_KEY:
        return NULL
    memcpy(p + 2, source.short_key, SHORT_KEY)
    if source.kind == LIST_FLOAT:
        store32(header + 6, load32(source.values + index * 4))
    elif source.kind == LIST_INT64:
        size = put_any_varint(header + 6, (<const volatile uint64_t*>source.values)[index]) - (header + 6)
    elif read_bounds(&source.strings, index, &start, &size) and size <= SHORT_STRING:
        copy_bytes(header + 6, source.values + start, size)
    else:
        return NULL
    store16(p, TAG_FIRST | (source.key.size + 6 + size) << 8)
    store32(header, TAG_SECOND | (size + 4) << 8 | source.kind << 16 | (size + 2) << 24)
    store16(header + 4, TAG_FIRST | size << 8)
    return header + 6 + size


cdef int write_number_list(
    Buffer* out, Buffer* scratch, const FeatureSource* source, size_t first, size_t count
) noexcept nogil:
    cdef const uint8_t* values = NULL
    cdef size_t size = count * 4
    if source.kind == LIST_INT64 and count:
        values = snapshot(scratch, source.values + first * 8, count * 8)
        if values == NULL:
            return NO_MEMORY
        size = active_kernel().measure(values, count, FORM_INT64)
    cdef uint8_t* p = start_entry(out, source, framed(size) if count else 0)
    if p == NULL:
        return NO_MEMORY
    if count == 0:
        return OK
    p = put_frame(p, TAG_FIRST, size)
    if source.kind == LIST_FLOAT:
        copy_bytes(p, source.values + first * 4, size)
    else:
        active_kernel().encode(values, count, p, size, FORM_INT64)
    return OK


cdef int write_bytes_list(
    Buffer* out, Buffer* scratch, const FeatureSource* source, size_t first, size_t count
) noexcept nogil:
    cdef size_t index, start, size, list_size = 0
    scratch.size = 0
    if unlikely(not buffer_reserve(scratch, count * sizeof(Span))):
        return NO_MEMORY
    cdef Span* strings = <Span*>scratch.data
    for index in range(count):
        if unlikely(not read_bounds(&source.strings, first + index, &start, &size)):
            return BAD_OFFSETS
        strings[index] = Span(source.values + start, size)
        list_size += framed(size)
        if unlikely(list_size > MAX_MESSAGE_SIZE):
            return ROW_TOO_LARGE
    cdef uint8_t* p = start_entry(out, source, list_size)
    if p == NULL:
        return NO_MEMORY
    for index in range(count):
        p = put_frame(p, TAG_FIRST, strings[index].size)
        copy_bytes(p, strings[index].data, strings[index].size)
        p += strings[index].size
    return OK


@cython.final
@cython.no_gc
cdef class ExampleWriter(RowWriter):
    cdef FeatureSource* sources
    cdef list features
    cdef size_t source_count
    cdef size_t at_fault, last_size

    def __dealloc__(self):
        free(self.sources)

    cdef int build_sources(self, list features) except -1:
        cdef uint8_t[16] header
        cdef size_t index, count, rows = self.rows
        cdef FeatureSource* source
        cdef bytes key
        cdef Node node, leaf
        self.features = features
        self.sources = <FeatureSource*>allocate(len(features), sizeof(FeatureSource))
        self.source_count = len(features)
        for index in range(self.source_count):
            name, node = features[index]
            source = &self.sources[index]
            leaf = node.children[0] if node.type == "list" else node
            key = header[:put_frame(header, TAG_FIRST, len(name)) - header] + name
            self.pins.append(key)
            source.key, source.kind = Span(data_of_bytes(<PyObject*>key), len(key)), KIND_OF_DTYPE[leaf.type]
            memcpy(source.short_key, source.key.data, min(source.key.size, <size_t>SHORT_KEY))
            source.valid, count = self.pin_rows(node.valid, 1, rows), rows
            if leaf is not node:
                count = leaf.length
                source.rows = Offsets(<const int64_t*>self.pin_rows(node.offsets, 8, rows + 1), count)
            if source.kind == LIST_BYTES:
                source.strings = Offsets(<const int64_t*>self.pin_rows(leaf.offsets, 8, count + 1), len(leaf.values))
                source.values = self.pin_rows(leaf.values, 1, source.strings.limit)
            else:
                source.values = self.pin_rows(leaf.values, 4 if source.kind == LIST_FLOAT else 8, count)
        return 0

    cdef int write_row(self, size_t row) noexcept nogil:
        cdef Buffer* out = &self.builder.out
        cdef const FeatureSource* source
        cdef size_t index, first, count, start
        cdef uint8_t* p
        cdef int status
        cdef ptrdiff_t gap = open_length(&self.builder, self.last_size) if add_varint(out, TAG_FIRST) else -1
        if gap < 0:
            return NO_MEMORY
        start = out.size
        for index in range(self.source_count):
            source, first, count = &self.sources[index], row, 1
            if source.valid != NULL and not source.valid[row]:
                continue
            if source.rows.bounds != NULL and not read_bounds(&source.rows, row, &first, &count):
                self.at_fault = index
                return BAD_OFFSETS
            if count == 1 and likely(buffer_reserve(out, SHORT_ENTRY)):
                p = put_short_entry(out.data + out.size, source, first)
                if likely(p != NULL):
                    out.size = p - out.data
                    continue
            if count > MAX_MESSAGE_SIZE:
                status = ROW_TOO_LARGE
            elif source.kind == LIST_BYTES:
                status = write_bytes_list(out, &self.scratch, source, first, count)
            else:
                status = write_number_list(out, &self.scratch, source, first, count)
            if unlikely(status != OK):
                self.at_fault = index
                return status
        self.last_size = out.size - start
        return OK if close_length(&self.builder, gap) else NO_MEMORY

    cdef object fault(self, int status, Py_ssize_t row):
        if status == ROW_TOO_LARGE:
            return EncodeError(f"the Example is larger than 2 GiB, in row {row}")
        name = self.features[self.at_fault][0].decode("utf-8")
        return EncodeError(f"feature {name!r}: the offsets are out of order or out of range, in row {row}")


def write_examples(list features not None, Py_ssize_t rows, schedule):
    """A feature is its name as bytes, and a node with a value or a list of values in each row."""
    cdef list writers = []
    cdef ExampleWriter writer
    for start, stop in schedule.ranges:
        writer = ExampleWriter.__new__(ExampleWriter)
        writer.prepare(rows, start, stop)
        writer.build_sources(features)
        writers.append(writer)
    return write_payloads(writers, rows, schedule)
