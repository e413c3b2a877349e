# The reader for tables. Each part of the batch becomes a *chunk*: a tree of its own, with 32-bit offsets, whose
# arrays are the part's sinks. A null or bad payload is a null row, and the reading goes on.

@cython.final
cdef class Chunk:
    cdef readonly Node top  # its `valid` is false for the null and the bad rows
    cdef readonly dict nodes  # by the node of the plan
    cdef readonly list errors  # in the order of the rows
    cdef readonly Py_ssize_t rows_with_unknown


cdef Held hold_chunk(Payloads payloads, Py_ssize_t start, Py_ssize_t stop, size_t most_bytes):
    """No column is larger than its payloads, so no offset of a chunk overflows."""
    cdef Held held = payloads.hold(start, stop)
    if held.valid is None:
        raise ValueError("a table keeps its nulls")
    if held.size > min(most_bytes, <size_t>MAX_MESSAGE_SIZE) and stop - start > 1:
        raise OverflowError
    return held


cdef object chunk_refusal(Part part, const Table* table, Py_ssize_t row, int max_depth, bint is_framed):
    cdef Span whole = part.held.at(row), payload = whole
    if is_framed and not skip_confluent(&payload):
        reason = "the payload does not start with the Confluent prefix"
        return DecodeError(reason, path=table.name.text.decode(), offset=0, record=part.start + row)
    error = refusal(table, payload, part.start + row, max_depth)
    if is_framed and error.offset is not None:
        error.offset += whole.size - payload.size
    return error


def read_chunk(
    Payloads payloads not None, start, stop, Node plan not None, max_depth, bint is_framed, skipped, most_bytes
):
    """Read those rows, less the `skipped`. Raise OverflowError if they have more than `most_bytes`."""
    cdef ColumnPart part = ColumnPart.__new__(ColumnPart)
    cdef Chunk chunk = Chunk.__new__(Chunk)
    cdef Buffer bad_rows = Buffer(NULL, 0, 0)
    cdef Py_ssize_t index
    cdef const Step* step
    cdef Node node
    cdef int status
    part.offset_size = 4
    part.build_steps(payloads, start, stop, plan, checked_depth(max_depth), [])
    part.held = hold_chunk(payloads, start, stop, most_bytes)
    for row in skipped:
        if start <= row < stop:
            part.held.valid.view.data[row - start] = False
    try:
        with nogil:
            status = part.read_rows(is_framed, &bad_rows) or settle_sinks(part.sinks, part.sink_count)
        if status != OK:
            raise MemoryError
        chunk.errors = [
            chunk_refusal(part, part.walk.table, (<Py_ssize_t*>bad_rows.data)[index], part.walk.max_depth, is_framed)
            for index in range(<Py_ssize_t>(bad_rows.size // sizeof(Py_ssize_t)))
        ]
    finally:
        buffer_free(&bad_rows)

    chunk.nodes, chunk.rows_with_unknown = {}, part.walk.rows_with_unknown
    chunk.top = copy_plan(plan, chunk.nodes)
    chunk.top.first_row = start
    for index in range(1, part.step_count):
        step, node = &part.steps[index], chunk.nodes[part.nodes[index]]
        node.length = step.level.rows
        if step.has_valid:
            node.raw_valid = take_sink(&step.sinks[SINK_VALID], "bool", 1)
        if step.role == ROLE_NUMBER:
            node.raw_values = take_sink(&step.sinks[SINK_SLOTS], node.type, step.slot_size)
        elif step.role != ROLE_MESSAGE:
            node.raw_offsets = take_sink(&step.sinks[SINK_SLOTS], "int32", 4)
        if step.role == ROLE_RUN and step.field.width:
            node = node.children[0]
            node.length = sink_size(&step.sinks[SINK_ITEMS]) >> step.shift
            node.raw_values = take_sink(&step.sinks[SINK_ITEMS], node.type, step.field.width)
        elif step.role == ROLE_RUN:
            node.raw_values = take_sink(&step.sinks[SINK_ITEMS], "uint8", 1)
    if memchr(part.held.valid.view.data, False, chunk.top.length) != NULL:
        chunk.top.raw_valid = part.held.valid
    return chunk
