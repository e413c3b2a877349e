# `build_examples`: each entry in the plain form that `scan.pxi` shows. Its lengths are known before it is written.

cdef enum:
    ENTRY_ROOM = 64  # for the tags and lengths of an entry
    SHORT_KEY = 48
    SHORT_STRING = 64
    SHORT_ENTRY = 128  # has room for both


cdef struct FeatureSource:
    Span key  # with its tag and length; empty for the steps of a feature list
    uint8_t kind
    const uint8_t* valid
    const uint8_t* values
    Offsets rows  # no bounds if each row has one value
    Offsets strings
    Span list_key  # the rest is for a feature list, whose steps are what the rows are above
    const uint8_t* list_valid
    Offsets steps
    uint8_t[SHORT_KEY] short_key  # a padded copy


cdef inline size_t framed(size_t size) noexcept nogil:
    """The size of a length-delimited field with a one-byte tag."""
    return size + (2 if likely(size < 0x80) else 1 + varint_size(size))


cdef inline uint8_t* put_frame(uint8_t* p, uint8_t tag, size_t size) noexcept nogil:
    p[0] = tag
    return put_varint(p + 1, size)


cdef inline uint8_t* start_entry(Buffer* out, const FeatureSource* source, size_t list_size) noexcept nogil:
    """Append an entry or a step, and return the place that is left for the body of its list, or NULL."""
    cdef size_t value_size = framed(list_size)
    if unlikely(not buffer_reserve(out, ENTRY_ROOM + source.key.size + list_size)):
        return NULL
    cdef uint8_t* p = out.data + out.size
    if likely(source.key.size):
        p = copy_bytes(put_frame(p, TAG_FIRST, source.key.size + framed(value_size)), source.key.data, source.key.size)
    p = put_frame(put_frame(p, TAG_SECOND if source.key.size else TAG_FIRST, value_size), source.kind, list_size)
    out.size = p + list_size - out.data
    return p


cdef inline uint8_t* put_short_entry(uint8_t* p, const FeatureSource* source, size_t index) noexcept nogil:
    """Write an entry of one value whose lengths have one byte each; NULL if it is no such entry."""
    cdef uint8_t* header = p + 2 + source.key.size
    cdef size_t start, size = 4
    if not 0 < source.key.size <= SHORT_KEY:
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


cdef inline int write_feature(Buffer* out, Buffer* scratch, const FeatureSource* source, size_t row) noexcept nogil:
    cdef size_t first = row, count = 1
    cdef uint8_t* p
    if source.rows.bounds != NULL and not read_bounds(&source.rows, row, &first, &count):
        return BAD_OFFSETS
    if count == 1 and likely(buffer_reserve(out, SHORT_ENTRY)):
        p = put_short_entry(out.data + out.size, source, first)
        if likely(p != NULL):
            out.size = p - out.data
            return OK
    if count > MAX_MESSAGE_SIZE:
        return ROW_TOO_LARGE
    if source.kind == LIST_BYTES:
        return write_bytes_list(out, scratch, source, first, count)
    return write_number_list(out, scratch, source, first, count)


cdef inline ptrdiff_t open_frame(Builder* builder, uint8_t tag, size_t guess) noexcept nogil:
    return open_length(builder, guess) if add_varint(&builder.out, tag) else -1


cdef int write_feature_list(Builder* builder, Buffer* scratch, const FeatureSource* source, size_t row) noexcept nogil:
    cdef size_t first, count, step
    cdef int status = OK
    if not read_bounds(&source.steps, row, &first, &count):
        return BAD_OFFSETS
    cdef ptrdiff_t entry = open_frame(builder, TAG_FIRST, count * 8), steps = -1
    if entry >= 0 and buffer_append(&builder.out, source.list_key.data, source.list_key.size):
        steps = open_frame(builder, TAG_SECOND, count * 8)
    if steps < 0:
        return NO_MEMORY
    for step in range(first, first + count):
        if source.valid == NULL or source.valid[step]:
            status = status or write_feature(&builder.out, scratch, source, step)
        elif not add_span(&builder.out, 1, Span(NULL, 0)):
            return NO_MEMORY
    return status or (OK if close_length(builder, steps) and close_length(builder, entry) else NO_MEMORY)


@cython.final
@cython.no_gc
cdef class ExampleWriter(RowWriter):
    """The top has a named child for each feature; the last can be a struct, with one for each feature list."""

    cdef FeatureSource* sources
    cdef list names
    cdef size_t feature_count, source_count
    cdef size_t at_fault, last_size

    def __dealloc__(self):
        free(self.sources)

    cdef int build_sources(self, Node top) except -1:
        cdef list lists = [child for node in top.children for child in node.children if node.type == "struct"]
        cdef list nodes = [node for node in top.children if node.type != "struct"] + lists
        cdef size_t index
        free(self.sources)
        self.sources, self.names = NULL, [node.name for node in nodes]
        self.sources = <FeatureSource*>allocate(len(nodes), sizeof(FeatureSource))
        self.source_count, self.feature_count = len(nodes), len(nodes) - len(lists)
        for index in range(self.source_count):
            self.add_source(&self.sources[index], nodes[index], top.length, index >= self.feature_count)
        return 0

    cdef int add_source(self, FeatureSource* source, Node node, size_t count, bint has_steps) except -1:
        cdef uint8_t[16] header
        cdef bytes key = node.name.encode()
        cdef Items block
        key = header[:put_frame(header, TAG_FIRST, len(key)) - header] + key
        self.pins.append(key)
        if has_steps:
            source.list_key = Span(data_of_bytes(<PyObject*>key), len(key))
            source.list_valid = pin(node.raw_valid, self.pins, count, 1).data
            source.steps = pin_offsets(node.raw_offsets, self.pins, count, node.children[0].length)
            node, count = node.children[0], source.steps.limit
        else:
            source.key = Span(data_of_bytes(<PyObject*>key), len(key))
            memcpy(source.short_key, source.key.data, min(source.key.size, <size_t>SHORT_KEY))
        source.valid = pin(node.raw_valid, self.pins, count, 1).data
        if node.type == "list":
            source.rows = pin_offsets(node.raw_offsets, self.pins, count, node.children[0].length)
            node, count = node.children[0], source.rows.limit
        source.kind = KIND_OF_DTYPE[node.type]
        if source.kind == LIST_BYTES:
            block = pin(node.raw_values, self.pins, ANY_SIZE, 1)
            source.values, source.strings = block.data, pin_offsets(node.raw_offsets, self.pins, count, block.count)
        else:
            source.values = pin(node.raw_values, self.pins, count, 4 if source.kind == LIST_FLOAT else 8).data
        return 0

    cdef int write_row(self, size_t row) noexcept nogil:
        cdef Builder* builder = &self.builder
        cdef const FeatureSource* source
        cdef ptrdiff_t gap = open_frame(builder, TAG_FIRST, self.last_size)
        cdef size_t start = builder.out.size
        cdef int status = OK
        if gap < 0:
            return NO_MEMORY
        for source in self.sources[:self.feature_count]:
            if source.valid == NULL or source.valid[row]:
                status = write_feature(&builder.out, &self.scratch, source, row)
                if unlikely(status != OK):
                    self.at_fault = source - self.sources
                    return status
        self.last_size = builder.out.size - start
        if not close_length(builder, gap):
            return NO_MEMORY
        return OK if self.source_count == self.feature_count else self.write_lists(row)

    cdef int write_lists(self, size_t row) noexcept nogil:
        cdef const FeatureSource* source
        cdef ptrdiff_t gap = open_frame(&self.builder, TAG_SECOND, 0x80)
        cdef int status = OK if gap >= 0 else NO_MEMORY
        for source in self.sources[self.feature_count:self.source_count]:
            if status == OK and (source.list_valid == NULL or source.list_valid[row]):
                self.at_fault = source - self.sources
                status = write_feature_list(&self.builder, &self.scratch, source, row)
        return status or (OK if close_length(&self.builder, gap) else NO_MEMORY)

    cdef object fault(self, int status, Py_ssize_t row):
        if status == ROW_TOO_LARGE:
            return EncodeError(f"the Example is larger than 2 GiB, in row {row}")
        name = self.names[self.at_fault]
        return EncodeError(f"feature {name!r}: the offsets are out of order or out of range, in row {row}")
