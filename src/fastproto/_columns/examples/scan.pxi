# One `tf.train.Example` into the slots of its features. Writers give every entry this form:
#
#   0a len  0a len key  12 len  kind len  (0a len values)...      kind: 0a bytes, 12 float, 1a int64
#
# A SequenceExample has those as its context. Its second field has such entries too, whose value is any number of
# *steps*, each `0a len kind len ...`.
#
# `scan_plain` reads and checks just that *plain* form. Anything else, a fault too, makes it give up. The
# codec then checks the payload and rewrites it in the plain form, and the row is wiped and scanned again.
#
# The general reader could do this job, with a pass to sort its output by key. Knowing the form is 2.6 to 3.8
# times as fast, and test_examples.py holds the two to the same result.

cdef enum:
    TAG_FIRST = 0x0A  # field 1, length-delimited
    TAG_SECOND = 0x12
    LIST_BYTES = 0x0A
    LIST_FLOAT = 0x12
    LIST_INT64 = 0x1A

cdef enum:
    NOT_PLAIN = -10
    WRONG_KIND = -11
    WRONG_COUNT = -12
    NOT_TEXT = -13

cdef extern from *:
    const uint64_t ALL_BITS "UINT64_MAX"
    const uint64_t RUN_HEADER "UINT64_C(0x000A02000412)"  # 12 04 00 02 0a 00, lowest byte first
    const uint64_t RUN_LENGTHS "UINT64_C(0x010001000100)"  # a one in each of those bytes that is a length


cdef struct Cell:  # A string of a Fixed feature, until it becomes an object.
    uint64_t word  # the bytes if there are at most eight, else their address
    uint64_t size  # ALL_BITS for the default


cdef struct Feature:
    uint64_t head  # the first eight bytes of the name
    Span name
    int64_t seen  # the last row that had it, plus one
    uint8_t* slots  # Fixed: `count` values or Cells for each row. Ragged: the number of values in each row
    uint8_t kind
    uint8_t scalar_kind  # `kind` if a row can have one value, which needs no check; else 0
    uint8_t is_ragged
    uint8_t is_required
    uint8_t is_text
    uint8_t has_steps  # it is a feature list
    uint8_t mark  # added to a Ragged feature's slot in a row that has it
    size_t count  # of values in a row or a step; ANY_SIZE for no rule
    size_t row_size
    size_t found  # values in the current row
    size_t found_steps
    size_t step_start  # `found` before the current step
    const uint8_t* default_row  # a row of numbers
    Sink* sinks
    int fault  # what is wrong with it in the row `seen`, or OK
    uint8_t found_kind


cdef enum:  # After SINK_SLOTS, for a Ragged feature.
    SINK_VALUES = 1
    SINK_STRING_ENDS = 2
    SINK_STEPS = 3  # a slot for each
    SINKS_OF_FEATURE = 4


cdef struct Stranger:  # An entry that is not wanted yet.
    Span name
    uint8_t kind  # 0 if no step shows it
    bint has_steps


cdef struct Scanner:
    const Table* table
    Feature* features
    size_t feature_count
    size_t required_count
    Feature** buckets  # open addressing, mostly empty
    Feature** list_buckets  # the same for feature lists; NULL unless the payloads are SequenceExamples
    size_t bucket_mask
    int bucket_shift
    int64_t row
    Buffer* strangers  # NULL unless they are looked for
    Py_ssize_t* rows_with_unknown  # NULL unless they are counted
    bint is_rewritten
    Buffer rewritten  # a Buffer for each payload that was not plain; sinks and cells point into them


cdef inline Feature* find_feature(
    const Scanner* scanner, Feature** buckets, const uint8_t* key, size_t size, uint64_t head
) noexcept nogil:
    cdef size_t index = hash_of(key, size, head) >> scanner.bucket_shift
    cdef Feature* feature
    while True:
        feature = buckets[index]
        if feature == NULL:
            return NULL
        if likely(feature.head == head and feature.name.size == size):
            if size <= 8 or (
                load64(key + size - 8) == load64(feature.name.data + size - 8)
                and (size <= 16 or memcmp(key, feature.name.data, size) == 0)
            ):
                return feature
        index = (index + 1) & scanner.bucket_mask


cdef inline int add_string(Feature* feature, int64_t row, Span string) noexcept nogil:
    cdef Cell* cell
    if feature.is_text and not is_utf8(string.data, string.size):
        return NOT_TEXT
    feature.found += 1
    if feature.is_ragged:
        return sink_copy(&feature.sinks[SINK_VALUES], string.data, string.size) or sink_number(
            &feature.sinks[SINK_STRING_ENDS], sink_size(&feature.sinks[SINK_VALUES]), 8
        )
    if feature.found <= feature.count:
        cell = <Cell*>(feature.slots + row * feature.row_size) + (feature.found - 1)
        cell.word = head_of(string.data, string.size) if string.size <= 8 else <uintptr_t>string.data
        cell.size = string.size
    return OK


cdef inline int add_numbers(Feature* feature, int64_t row, uint8_t kind, Span run) noexcept nogil:
    """Check a packed run, and keep it unless `feature` is NULL."""
    cdef ptrdiff_t count = run.size >> 2
    cdef uint64_t value = 0
    cdef bint is_single = False
    cdef size_t first
    if kind == LIST_INT64:
        is_single = run.size <= MAX_VARINT_SIZE and (
            read_varint(run.data, run.data + run.size, &value) == run.data + run.size
        )
        count = 1 if is_single else active_kernel().count(run.data, run.size)
    if count < 0 or (kind == LIST_FLOAT and run.size & 3):
        return NOT_PLAIN
    if feature == NULL or count == 0:
        return OK
    first = feature.found
    feature.found += count
    if feature.is_ragged:
        if kind == LIST_FLOAT:
            return sink_copy(&feature.sinks[SINK_VALUES], run.data, run.size)
        if is_single:
            return sink_number(&feature.sinks[SINK_VALUES], value, 8)
        return sink_varints(&feature.sinks[SINK_VALUES], run.data, run.size, count, FORM_INT64, 8)
    if feature.found > feature.count:
        return OK
    cdef uint8_t* slots = feature.slots + row * feature.row_size
    if kind == LIST_FLOAT:
        copy_bytes(slots + first * 4, run.data, run.size)
    elif is_single:
        store64(slots + first * 8, value)
    else:
        active_kernel().decode(run.data, run.size, slots + first * 8, count, FORM_INT64)
    return OK


cdef int add_list(Feature* feature, int64_t row, uint8_t kind, Span body) noexcept nogil:
    """Read a BytesList, FloatList or Int64List; only check it if `feature` is NULL."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef uint64_t number, unpacked = 0x08 if kind == LIST_INT64 else 0x0D if kind == LIST_FLOAT else TAG_FIRST
    cdef Span span
    cdef int status = OK
    while p < end and status == OK:
        if likely(p[0] == TAG_FIRST):
            p = read_span(p + 1, end, &span)
        elif p[0] == unpacked:
            span.data = p + 1
            p = read_number(p + 1, end, unpacked & 7, &number)
            span.size = 0 if p == NULL else p - span.data
        else:
            p = NULL
        if unlikely(p == NULL):
            return NOT_PLAIN
        if kind != LIST_BYTES:
            status = add_numbers(feature, row, kind, span)
        elif feature != NULL:
            status = add_string(feature, row, span)
    return status


cdef inline int end_feature(Feature* feature, int64_t row) noexcept nogil:
    if feature.is_ragged:
        (<int64_t*>feature.slots)[row] = feature.found + feature.mark
    return OK if feature.found == feature.count or feature.count == <size_t>ANY_SIZE else WRONG_COUNT


cdef inline bint is_list_kind(uint64_t tag) noexcept nogil:
    return tag == LIST_BYTES or tag == LIST_FLOAT or tag == LIST_INT64


cdef int note_stranger(const Scanner* scanner, Span name, uint8_t kind, bint has_steps) noexcept nogil:
    """Only a rewritten payload can be believed: in any other, a later entry may replace this one."""
    cdef Stranger stranger
    stranger.name, stranger.kind, stranger.has_steps = name, kind, has_steps
    if not scanner.is_rewritten:
        return NOT_PLAIN
    return OK if buffer_append(scanner.strangers, &stranger, sizeof(Stranger)) else NO_MEMORY


cdef int scan_list(const Scanner* scanner, Feature* feature, Span key, uint8_t kind, Span body) noexcept nogil:
    """Read the list of a plain entry; `feature` is NULL if it is not wanted."""
    cdef int64_t row = scanner.row
    if feature == NULL:
        if not is_list_kind(kind) or not is_utf8(key.data, key.size):
            return NOT_PLAIN
        if scanner.strangers != NULL:
            return note_stranger(scanner, key, kind, False)
        return add_list(NULL, row, kind, body)
    if feature.seen == row + 1:
        return NOT_PLAIN
    feature.seen, feature.found, feature.found_kind = row + 1, 0, kind
    feature.fault = WRONG_KIND
    if feature.kind == kind:
        feature.fault = add_list(feature, row, kind, body) or end_feature(feature, row)
    return feature.fault


cdef inline const uint8_t* split_entry(const uint8_t* p, const uint8_t* end, Span* key, Span* value) noexcept nogil:
    """Find the key and the value of a plain entry. Return its end, or NULL."""
    cdef Span entry
    if p[0] != TAG_FIRST:
        return NULL
    end = read_span(p + 1, end, &entry)
    if end == NULL or entry.size == 0 or entry.data[0] != TAG_FIRST:
        return NULL
    p = read_span(entry.data + 1, end, key)
    if p == NULL or p == end or p[0] != TAG_SECOND or read_span(p + 1, end, value) != end:
        return NULL
    return end


cdef inline bint split_feature(Span value, uint8_t* kind, Span* body) noexcept nogil:
    """Find the list of a plain Feature; `kind` is 0 if it has none."""
    cdef const uint8_t* end = value.data + value.size
    kind[0] = value.data[0] if value.size else 0
    return value.size == 0 or (is_list_kind(kind[0]) and read_span(value.data + 1, end, body) == end)


cdef int scan_entries(const Scanner* shared, const uint8_t* p, const uint8_t* end, size_t* required) noexcept nogil:
    cdef Scanner scanner = shared[0]  # a copy, which the stores below cannot alias
    cdef int64_t row = scanner.row
    cdef uint64_t key_size, size, head, word
    cdef size_t found_required = 0
    cdef const uint8_t* after
    cdef Feature* feature
    cdef Span key, value, body
    cdef uint8_t kind, long_kind
    cdef int status
    while p < end:
        # A short entry with one run of `size` bytes has one-byte lengths that all follow from two of them:
        #
        #   0a (key_size + size + 8)  0a key_size  key  12 (size + 4)  kind (size + 2)  0a size  run
        #
        # One load checks the two tags before the key, and that their lengths are below 0x80. Another takes the six
        # bytes after the key, and with `kind` masked out they must be RUN_HEADER with `size` added to each length.
        size = 0
        if likely(end - p >= 12 and load32(p) & 0x80FF80FFU == 0x000A000A):
            key_size = p[3]
            size = p[1] - key_size - 8
            if unlikely(size >= 0x80 or key_size == 0 or p[1] + 2 > end - p):
                size = 0
        if likely(size != 0):
            word = load64(p + 2 + key_size) >> 16
            kind = <uint8_t>(word >> 16)
            if unlikely(word & ~<uint64_t>0xFF0000 != RUN_HEADER + size * RUN_LENGTHS):
                size = 0
        if likely(size != 0):
            after = p + 2 + p[1]
            head = load64(p + 4)
            if likely(key_size < 8):
                head &= (<uint64_t>1 << (key_size * 8)) - 1
            feature = find_feature(&scanner, scanner.buckets, p + 4, key_size, head)
            if likely(feature != NULL and feature.scalar_kind == kind and size <= 10 and feature.seen <= row):
                if likely(store_scalar(feature, row, kind, after, size)):
                    feature.seen = row + 1
                    found_required += feature.is_required
                    p = after
                    continue
            if feature == NULL and key_size <= 8 and not head & HIGH_BITS and is_short_run(kind, after, size):
                if scanner.strangers == NULL:
                    p = after
                    continue
            key = Span(p + 4, key_size)
            body = Span(after - size - 2, size + 2)
        else:
            after = split_entry(p, end, &key, &value)
            if after == NULL or not split_feature(value, &long_kind, &body):
                return NOT_PLAIN
            kind = long_kind
            feature = find_feature(&scanner, scanner.buckets, key.data, key.size, head_of(key.data, key.size))
            if kind == 0:
                if not is_utf8(key.data, key.size) or (feature != NULL and feature.seen > row):
                    return NOT_PLAIN
                p = after
                continue
        status = scan_list(shared, feature, key, kind, body)
        if unlikely(status != OK) and (status == NOT_PLAIN or status == NO_MEMORY):
            return status
        if feature != NULL:  # After a fault the row goes on, so that the first feature at fault can be named.
            found_required += feature.is_required if likely(status == OK) else scanner.feature_count + 1
        p = after
    required[0] += found_required
    return OK


cdef inline bint is_short_run(uint8_t kind, const uint8_t* end, uint64_t size) noexcept nogil:
    """Whether the `size` bytes before `end` are a valid run, as far as a glance can tell."""
    if kind == LIST_INT64:
        return size <= MAX_VARINT_SIZE and (end - 1)[0] < 0x80
    return kind == LIST_BYTES or (kind == LIST_FLOAT and size & 3 == 0)


cdef inline bint append_scalar(Feature* feature, int64_t row, uint64_t word, size_t size) noexcept nogil:
    """Give a Ragged feature one value, the low `size` bytes of `word`. False if a sink would have to grow."""
    cdef Buffer* values = &feature.sinks[SINK_VALUES].ready
    cdef Buffer* ends = &feature.sinks[SINK_STRING_ENDS].ready
    cdef size_t used = values.size
    if unlikely(values.capacity - used < 8):
        return False
    if feature.kind == LIST_BYTES:
        if unlikely(ends.capacity - ends.size < 8):
            return False
        store64(ends.data + ends.size, sink_size(&feature.sinks[SINK_VALUES]) + size)
        ends.size += 8
    store64(values.data + used, word)
    values.size, feature.found = used + size, 1
    (<int64_t*>feature.slots)[row] = 1 + feature.mark
    return True


cdef inline bint store_scalar(
    Feature* feature, int64_t row, uint8_t kind, const uint8_t* end, uint64_t size
) noexcept nogil:
    """Store the one value in the `size` bytes before `end`, if it is short. Its entry has eight bytes to load."""
    cdef uint64_t word = load64(end - 8), unused = 64 - size * 8
    if kind == LIST_FLOAT:
        if unlikely(size != 4):
            return False
        if feature.is_ragged:
            return append_scalar(feature, row, word >> 32, 4)
        store32(feature.slots + row * 4, <uint32_t>(word >> 32))
        return True
    if unlikely(size > 8):
        return False
    if kind == LIST_BYTES:
        if feature.is_ragged:
            return append_scalar(feature, row, word >> unused, size)
        (<Cell*>feature.slots)[row] = Cell(word >> unused, size)
        return True
    if kind != LIST_INT64 or unlikely(((word ^ <uint64_t>0x0080808080808080) & HIGH_BITS) >> unused != 0):
        return False
    if feature.is_ragged:
        return append_scalar(feature, row, squeeze_varint(word >> unused), 8)
    store64(feature.slots + row * 8, squeeze_varint(word >> unused))
    return True


cdef inline int add_step_of(Feature* feature, int64_t row, uint8_t kind, Span body) noexcept nogil:
    """A step with no list is a null."""
    cdef int status = OK
    feature.found_steps += 1
    feature.step_start, feature.found_kind = feature.found, kind
    if kind and unlikely(kind != feature.kind):
        status = WRONG_KIND
    elif kind and 2 <= body.size < 0x82 and load16(body.data) == TAG_FIRST | (body.size - 2) << 8:  # one short run
        body = Span(body.data + 2, body.size - 2)
        status = add_string(feature, row, body) if kind == LIST_BYTES else add_numbers(feature, row, kind, body)
    elif kind:
        status = add_list(feature, row, kind, body)
    cdef size_t count = feature.found - feature.step_start
    if kind and status == OK and feature.count != <size_t>ANY_SIZE and count != feature.count:
        status = WRONG_COUNT
    return sink_number(&feature.sinks[SINK_STEPS], count + 1 if kind else 0, 8) or status


cdef int scan_steps(const Scanner* scanner, Feature* feature, Span key, Span steps) noexcept nogil:
    """Read a FeatureList; `feature` is NULL if it is not wanted."""
    cdef const uint8_t* p = steps.data
    cdef const uint8_t* end = p + steps.size
    cdef bint is_sought = scanner.strangers != NULL and (feature == NULL or feature.kind == 0)
    cdef Span step, body
    cdef uint8_t kind
    cdef int status = OK
    while p < end and status == OK:
        p = read_span(p + 1, end, &step) if p[0] == TAG_FIRST else NULL
        if p == NULL or not split_feature(step, &kind, &body):
            return NOT_PLAIN
        if is_sought and kind:
            return note_stranger(scanner, key, kind, True)
        if feature != NULL:
            status = add_step_of(feature, scanner.row, kind, body)
        elif kind:
            status = add_list(NULL, scanner.row, kind, body)
    return note_stranger(scanner, key, 0, True) if is_sought and feature == NULL else status


cdef int scan_feature_lists(const Scanner* scanner, const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef Feature* feature
    cdef Span key, steps
    cdef int status = OK
    while p < end and status == OK:
        p = split_entry(p, end, &key, &steps)
        if p == NULL or not is_utf8(key.data, key.size):
            return NOT_PLAIN
        feature = find_feature(scanner, scanner.list_buckets, key.data, key.size, head_of(key.data, key.size))
        if feature == NULL:
            status = scan_steps(scanner, NULL, key, steps)
        elif feature.seen > scanner.row:
            return NOT_PLAIN
        else:
            feature.seen, feature.found, feature.found_steps = scanner.row + 1, 0, 0
            status = feature.fault = scan_steps(scanner, feature, key, steps)
            (<int64_t*>feature.slots)[scanner.row] = feature.found_steps + 1
    return status


cdef int scan_plain(const Scanner* scanner, Span payload) noexcept nogil:
    cdef const uint8_t* p = payload.data
    cdef const uint8_t* end = p + payload.size
    cdef size_t required = 0
    cdef Span entries
    cdef uint8_t tag
    cdef int status = OK if payload.size <= MAX_MESSAGE_SIZE else NOT_PLAIN
    while p < end and status == OK:
        tag = p[0]
        p = read_span(p + 1, end, &entries)
        if p != NULL and tag == TAG_FIRST:
            status = scan_entries(scanner, entries.data, p, &required)
        elif p != NULL and tag == TAG_SECOND and scanner.list_buckets != NULL:
            status = scan_feature_lists(scanner, entries.data, p)
        else:
            return NOT_PLAIN
    return status or (OK if required == scanner.required_count else NOT_PLAIN)


cdef void fill_defaults(const Feature* feature, int64_t first, int64_t count) noexcept nogil:
    cdef uint8_t* slots = feature.slots + first * feature.row_size
    cdef int64_t row
    if feature.is_required or feature.row_size == 0:
        return
    if feature.is_ragged or feature.kind == LIST_BYTES:
        memset(slots, 0 if feature.is_ragged else 0xFF, count * feature.row_size)
    elif feature.count == 1:
        fill_slots(slots, count, head_of(feature.default_row, feature.row_size), feature.row_size)
    else:
        for row in range(count):
            memcpy(slots + row * feature.row_size, feature.default_row, feature.row_size)


cdef void wipe_row(Scanner* scanner) noexcept nogil:
    cdef Feature* feature
    cdef Sink* values
    cdef Buffer* ends
    for feature in scanner.features[:scanner.feature_count]:
        if feature.seen <= scanner.row:
            continue
        values, ends = &feature.sinks[SINK_VALUES], &feature.sinks[SINK_STRING_ENDS].ready
        feature.seen, feature.fault = 0, OK
        feature.sinks[SINK_STEPS].ready.size -= feature.found_steps * 8
        fill_defaults(feature, scanner.row, 1)
        if feature.is_ragged and feature.kind == LIST_BYTES:
            ends.size -= feature.found * 8
            sink_rewind(values, load64(ends.data + ends.size - 8) if ends.size else 0)
        elif feature.is_ragged:
            sink_rewind(values, sink_size(values) - feature.found * (4 if feature.kind == LIST_FLOAT else 8))


cdef int scan_rewritten(Scanner* scanner, Span payload) noexcept nogil:
    """Scan a payload that `scan_plain` gave up on. If it gives up again, a feature is missing or has a `fault`."""
    cdef Buffer plain = Buffer(NULL, 0, 0), whole = Buffer(NULL, 0, 0)
    cdef int status
    wipe_row(scanner)
    if not is_valid(scanner.table, payload.data, payload.size, DEFAULT_DEPTH):
        return INVALID
    if canonicalize_known(scanner.table, payload.data, payload.size, &plain) < 0 or not buffer_append(
        &scanner.rewritten, &plain, sizeof(Buffer)
    ):
        buffer_free(&plain)
        return NO_MEMORY
    scanner.is_rewritten = True
    status = scan_plain(scanner, Span(plain.data, plain.size))
    scanner.is_rewritten = False
    if status == OK and scanner.rows_with_unknown != NULL:
        status = NO_MEMORY if canonicalize(scanner.table, payload.data, payload.size, &whole) < 0 else OK
        scanner.rows_with_unknown[0] += whole.size != plain.size
        buffer_free(&whole)
    return status


cdef inline int scan_payload(Scanner* scanner, Span payload) noexcept nogil:
    cdef int status = scan_plain(scanner, payload)
    return status if likely(status == OK or status == NO_MEMORY) else scan_rewritten(scanner, payload)
