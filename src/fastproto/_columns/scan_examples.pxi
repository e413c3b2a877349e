# One `tf.train.Example` into the slots of its features. Writers give every entry this form:
#
#   0a len  0a len key  12 len  kind len  (0a len values)...      kind: 0a bytes, 12 float, 1a int64
#
# `scan_plain` reads and checks just that. Anything else, a fault too, makes it give up; the row
# is then wiped, checked by the codec and read again by `scan_any` in `rescan_examples.pxi`, which
# also names the fault.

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
    NO_VALUE = -13
    NOT_TEXT = -14

cdef extern from *:
    const uint64_t MIXER "UINT64_C(0x9E3779B97F4A7C15)"
    const uint64_t ALL_BITS "UINT64_MAX"


cdef struct Cell:  # A string of a Fixed feature, until it becomes an object.
    uint64_t word  # the bytes if there are at most eight, else their address
    uint64_t size  # ALL_BITS for the default


cdef struct Feature:
    uint64_t head  # the first eight bytes of the name
    Span name
    int64_t seen  # the last row that had it, plus one
    uint8_t* slots  # Fixed: `count` values or Cells for each row. Ragged: the number of values in each row
    uint8_t kind
    uint8_t scalar_kind  # `kind` if a row has one value that needs no check, else 0
    uint8_t is_ragged
    uint8_t is_required
    uint8_t is_text
    size_t count
    size_t row_size
    size_t found  # values in the current row
    const uint8_t* default_row  # a row of numbers
    Sink* sinks
    Span entry  # for `scan_any`


cdef enum:  # After SINK_SLOTS, for a Ragged feature.
    SINK_VALUES = 1
    SINK_STRING_ENDS = 2
    SINKS_OF_FEATURE = 3


cdef struct Scanner:
    const Table* table
    Feature* features
    size_t feature_count
    size_t required_count
    Feature** buckets  # open addressing, mostly empty
    size_t bucket_mask
    int bucket_shift
    int64_t row
    const Feature* culprit
    uint8_t found_kind


cdef inline uint64_t head_of(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint64_t word = 0
    if size >= 8:
        return load64(text)
    copy_short(<uint8_t*>&word, text, size)
    return word


cdef inline uint64_t hash_of(const uint8_t* text, size_t size, uint64_t head) noexcept nogil:
    """A hash whose high bits are the good ones."""
    cdef uint64_t mixed = (head + size) * MIXER
    cdef size_t done = 8
    while done < size:
        mixed = (mixed ^ (mixed >> 32) ^ load64(text + min(done, size - 8))) * MIXER
        done += 8
    return mixed


cdef inline Feature* find_feature(
    const Scanner* scanner, const uint8_t* key, size_t size, uint64_t head
) noexcept nogil:
    cdef size_t index = hash_of(key, size, head) >> scanner.bucket_shift
    cdef Feature* feature
    while True:
        feature = scanner.buckets[index]
        if feature == NULL:
            return NULL
        if likely(feature.head == head and feature.name.size == size):
            if size <= 8 or (
                load64(key + size - 8) == load64(feature.name.data + size - 8)
                and (size <= 16 or memcmp(key, feature.name.data, size) == 0)
            ):
                return feature
        index = (index + 1) & scanner.bucket_mask


cdef inline const uint8_t* read_plain(const uint8_t* p, const uint8_t* end, Span* span) noexcept nogil:
    """Read the length-delimited value whose one-byte tag is at `p`; NULL unless its length is plain and fits."""
    cdef uint64_t size = 0
    cdef const uint8_t* data = p + 1
    if likely(end - data >= 1 and data[0] < 0x80):
        size = data[0]
        data += 1
    else:
        data = read_varint(data, end, &size)
        if data == NULL or data - p > 5 or (data - 1)[0] == 0:
            span[0] = Span(NULL, 0)
            return NULL
    span[0] = Span(data, size)
    return data + size if likely(size <= <uint64_t>(end - data)) else NULL


cdef int add_string(Feature* feature, int64_t row, Span string) noexcept nogil:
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


cdef int add_numbers(Feature* feature, int64_t row, uint8_t kind, Span run) noexcept nogil:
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
        copy_short(slots + first * 4, run.data, run.size)
    elif is_single:
        store64(slots + first * 8, value)
    else:
        active_kernel().decode(run.data, run.size, slots + first * 8, count, FORM_INT64)
    return OK


cdef int add_list(Feature* feature, int64_t row, uint8_t kind, Span body, bint is_checked) noexcept nogil:
    """Read a BytesList, FloatList or Int64List; only check it if `feature` is NULL."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef uint64_t tag, number, unpacked = 0x08 if kind == LIST_INT64 else 0x0D if kind == LIST_FLOAT else TAG_FIRST
    cdef Span span
    cdef int status = OK
    while p < end and status == OK:
        if is_checked:
            p = take_field(p, &tag, &span)
            if tag != TAG_FIRST and tag != unpacked:
                continue
        elif likely(p[0] == TAG_FIRST):
            p = read_plain(p, end, &span)
        elif p[0] == unpacked:
            span.data = p + 1
            if kind == LIST_INT64:
                p = read_varint(p + 1, end, &number)
            else:
                p = p + 5 if end - p >= 5 else NULL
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
        (<int64_t*>feature.slots)[row] = feature.found
    elif feature.found != feature.count:
        return WRONG_COUNT
    return OK


cdef inline bint is_list_kind(uint64_t tag) noexcept nogil:
    return tag == LIST_BYTES or tag == LIST_FLOAT or tag == LIST_INT64


cdef int scan_list(Feature* feature, int64_t row, Span key, uint8_t kind, Span body) noexcept nogil:
    """Read the list of a plain entry; `feature` is NULL if it is not wanted."""
    if feature == NULL:
        if not is_list_kind(kind) or not is_utf8(key.data, key.size):
            return NOT_PLAIN
        return add_list(NULL, row, kind, body, False)
    if feature.kind != kind or feature.seen == row + 1:
        return NOT_PLAIN
    feature.seen, feature.found = row + 1, 0
    return add_list(feature, row, kind, body, False) or end_feature(feature, row)


cdef const uint8_t* split_entry(
    const uint8_t* p, const uint8_t* end, Span* key, uint8_t* kind, Span* body
) noexcept nogil:
    """Find the key and the list of a plain entry; `kind` is 0 if it has none. Return its end, or NULL."""
    cdef Span entry, value
    if p[0] != TAG_FIRST:
        return NULL
    end = read_plain(p, end, &entry)
    if end == NULL or entry.size == 0 or entry.data[0] != TAG_FIRST:
        return NULL
    p = read_plain(entry.data, end, key)
    if p == NULL or p == end or p[0] != TAG_SECOND or read_plain(p, end, &value) != end:
        return NULL
    if value.size == 0:
        kind[0] = 0
        return end
    kind[0] = value.data[0]
    return end if kind[0] and read_plain(value.data, end, body) == end else NULL


cdef int scan_entries(const Scanner* shared, const uint8_t* p, const uint8_t* end, size_t* required) noexcept nogil:
    cdef Scanner scanner = shared[0]  # a copy, which the stores below cannot alias
    cdef int64_t row = scanner.row
    cdef uint64_t key_size, size, head, word
    cdef size_t found_required = 0
    cdef const uint8_t* after
    cdef Feature* feature
    cdef Span key, body
    cdef uint8_t kind, long_kind
    cdef int status
    while p < end:
        # A short entry with one run of `size` bytes has one-byte lengths that all follow from two of them.
        size = 0
        if likely(end - p >= 12 and load32(p) & 0x80FF80FFU == 0x000A000A):
            key_size = p[3]
            size = p[1] - key_size - 8
            if unlikely(size >= 0x80 or key_size == 0 or p[1] + 2 > end - p):
                size = 0
        if likely(size != 0):
            word = load64(p + 2 + key_size) >> 16
            kind = <uint8_t>(word >> 16)
            if unlikely(word & ~<uint64_t>0xFF0000 != <uint64_t>0x0A02000412 + size * <uint64_t>0x010001000100):
                size = 0
        if likely(size != 0):
            after = p + 2 + p[1]
            head = load64(p + 4)
            if likely(key_size < 8):
                head &= (<uint64_t>1 << (key_size * 8)) - 1
            feature = find_feature(&scanner, p + 4, key_size, head)
            if likely(feature != NULL and feature.scalar_kind == kind and size <= 10 and feature.seen <= row):
                if likely(store_scalar(feature, row, kind, after, size)):
                    feature.seen = row + 1
                    found_required += feature.is_required
                    p = after
                    continue
            if feature == NULL and key_size <= 8 and not head & HIGH_BITS and is_short_run(kind, after, size):
                p = after
                continue
            key = Span(p + 4, key_size)
            body = Span(after - size - 2, size + 2)
        else:
            after = split_entry(p, end, &key, &long_kind, &body)
            if after == NULL:
                return NOT_PLAIN
            kind = long_kind
            feature = find_feature(&scanner, key.data, key.size, head_of(key.data, key.size))
            if kind == 0:
                if not is_utf8(key.data, key.size) or (feature != NULL and feature.seen > row):
                    return NOT_PLAIN
                p = after
                continue
        status = scan_list(feature, row, key, kind, body)
        if unlikely(status != OK):
            return status
        if feature != NULL:
            found_required += feature.is_required
        p = after
    required[0] += found_required
    return OK


cdef inline bint is_short_run(uint8_t kind, const uint8_t* end, uint64_t size) noexcept nogil:
    """Whether the `size` bytes before `end` are a valid run, as far as a glance can tell."""
    if kind == LIST_INT64:
        return size <= MAX_VARINT_SIZE and (end - 1)[0] < 0x80
    return kind == LIST_BYTES or (kind == LIST_FLOAT and size & 3 == 0)


cdef inline bint store_scalar(
    Feature* feature, int64_t row, uint8_t kind, const uint8_t* end, uint64_t size
) noexcept nogil:
    """Store the one value in the `size` bytes before `end`, if it is short. Its entry has eight bytes to load."""
    cdef uint64_t word = load64(end - 8)
    if kind == LIST_FLOAT:
        if unlikely(size != 4):
            return False
        store32(feature.slots + row * 4, <uint32_t>(word >> 32))
        return True
    if unlikely(size > 8):
        return False
    cdef uint64_t unused = 64 - size * 8
    if kind == LIST_BYTES:
        (<Cell*>feature.slots)[row] = Cell(word >> unused, size)
        return True
    if kind != LIST_INT64 or unlikely(((word ^ <uint64_t>0x0080808080808080) & HIGH_BITS) >> unused != 0):
        return False
    store64(feature.slots + row * 8, squeeze_varint(word >> unused))
    return True


cdef int scan_plain(const Scanner* scanner, Span payload) noexcept nogil:
    cdef const uint8_t* p = payload.data
    cdef const uint8_t* end = p + payload.size
    cdef size_t required = 0
    cdef Span features
    cdef int status = OK if payload.size <= MAX_MESSAGE_SIZE else NOT_PLAIN
    while p < end and status == OK:
        p = read_plain(p, end, &features) if p[0] == TAG_FIRST else NULL
        if p == NULL:
            return NOT_PLAIN
        status = scan_entries(scanner, features.data, p, &required)
    return status or (OK if required == scanner.required_count else NOT_PLAIN)
