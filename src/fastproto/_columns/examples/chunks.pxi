# Examples as a chunk of a table. Every feature is read as a Ragged one whose slots also tell missing from empty.

cdef Node node_of_slots(const int64_t* slots, size_t count, Node child):
    """Make a list of `child`. A slot is 0 for a null, and else one more than the length of its row."""
    cdef Node node = new_node("list", count)
    cdef Memory offsets = new_memory(count + 1, "int32"), valid = new_memory(count, "bool")
    cdef int32_t* ends = <int32_t*>offsets.view.data
    cdef uint8_t* flags = valid.view.data
    cdef size_t row
    cdef int32_t end = 0
    with nogil:
        ends[0] = 0
        for row in range(count):
            flags[row] = slots[row] != 0
            end += slots[row] - (slots[row] != 0)
            ends[row + 1] = end
    node.raw_offsets, node.raw_valid, node.children = offsets, valid, [child]
    return node


cdef Node node_of_feature(Feature* feature, str dtype, size_t rows):
    cdef Buffer* ends = &feature.sinks[SINK_STRING_ENDS].ready
    cdef Buffer* steps = &feature.sinks[SINK_STEPS].ready
    cdef Node node = new_node(dtype, ends.size // 8)
    cdef int32_t* offsets
    cdef size_t index
    if feature.kind == LIST_FLOAT or feature.kind == LIST_INT64:
        node.raw_values = take_sink(&feature.sinks[SINK_VALUES], dtype, 4 if feature.kind == LIST_FLOAT else 8)
        node.length = (<Memory>node.raw_values).view.count
    else:
        node.raw_values = take_sink(&feature.sinks[SINK_VALUES], "uint8", 1)
        node.raw_offsets = new_memory(node.length + 1, "int32")
        offsets = <int32_t*>(<Memory>node.raw_offsets).view.data
        offsets[0] = 0
        for index in range(<size_t>node.length):
            offsets[index + 1] = <int32_t>(<const int64_t*>ends.data)[index]
    if feature.has_steps:
        node = node_of_slots(<const int64_t*>steps.data, steps.size // 8, node)
    return node_of_slots(<const int64_t*>feature.slots, rows, node)


cdef int scan_until_fault(ExamplePart part, bint is_framed, size_t most_strangers) noexcept nogil:
    """Go on from the scanner's row, and leave it at the first that is at fault."""
    cdef Scanner* scanner = &part.scanner
    cdef Span payload
    cdef int status
    while scanner.row < part.stop - part.start and part.strangers.size <= most_strangers * sizeof(Stranger):
        payload = part.held.at(scanner.row)
        if likely(part.held.valid.view.data[scanner.row]):
            status = INVALID if is_framed and not skip_confluent(&payload) else scan_payload(scanner, payload)
            if unlikely(status != OK):
                return status
        scanner.row += 1
    return OK


def read_example_chunk(
    Payloads payloads not None, start, stop, list wanted not None, bint is_framed, size_t most_strangers, most_bytes
):
    """Read those rows. `wanted` has (name, spec, is a feature list) for each feature, the feature lists last.

    Unless `most_strangers` is 0, features that are not wanted are looked for. If there are any, the result is
    not a chunk but a dict from (name, is a feature list) to a dtype, or to None for a list that has no values.
    """
    cdef ExamplePart part = ExamplePart.__new__(ExamplePart)
    cdef Chunk chunk = Chunk.__new__(Chunk)
    cdef Scanner* scanner = &part.scanner
    cdef Feature* feature
    cdef const Stranger* stranger
    cdef tuple key
    cdef size_t index, rows = stop - start
    cdef int status
    part.build_features(payloads, start, stop, wanted, [], True)
    part.held = hold_chunk(payloads, start, stop, most_bytes)
    scanner.strangers = &part.strangers if most_strangers else NULL
    scanner.rows_with_unknown = &chunk.rows_with_unknown
    for feature in scanner.features[:scanner.feature_count]:
        feature.slots = slots_for(&feature.sinks[SINK_SLOTS], 0, rows * 8)
        if feature.slots == NULL:
            raise MemoryError
        memset(feature.slots, 0, rows * 8)
    chunk.errors = []
    while True:
        with nogil:
            status = scan_until_fault(part, is_framed, most_strangers)
            status = status or settle_sinks(part.sinks, part.sink_count)
        if status == OK:
            break
        if status == INVALID:
            error = chunk_refusal(part, scanner.table, scanner.row, DEFAULT_DEPTH, is_framed)
        else:
            error = part.fault(status)
        if status == NO_MEMORY or (most_strangers and status != INVALID):
            raise error
        chunk.errors.append(error)
        wipe_row(scanner)
        part.held.valid.view.data[scanner.row] = False

    if part.strangers.size:
        found = {}
        for stranger in (<const Stranger*>part.strangers.data)[:part.strangers.size // sizeof(Stranger)]:
            key = make_string(stranger.name.data, stranger.name.size, True), stranger.has_steps
            found[key] = found.get(key) or NAME_OF_KIND.get(stranger.kind)
        return found
    chunk.top = new_node("struct", rows)
    chunk.top.first_row, chunk.top.raw_valid = start, part.held.valid
    for index in range(scanner.feature_count):
        chunk.top.children.append(node_of_feature(&scanner.features[index], wanted[index][1][0] or "bytes", rows))
    return chunk
