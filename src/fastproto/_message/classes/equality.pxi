# `==`, field by field, so that it stops at the first difference.
#
# Two messages are equal if their deterministic bytes are. This gives the same answer without them, and builds no
# span: an unread child is compared as a *sketch*, a message that lives only for that. At anything unusual it is
# UNSURE, and the bytes decide; they also name a cycle or a wrong value.
#
# Making a sketch can run other code, and so can taking a lock. So whatever is being compared is held, and slots are
# read afresh.

cdef enum:
    DIFFERENT = 0
    SAME = 1
    UNSURE = 2

cdef enum:
    MOST_COMPARED = 1 << 24  # messages. Children that are shared can stand for more than could ever be written.
    BATCH = 16  # items of two lists, for `are_twins`
    BYTES_A_MESSAGE = 16  # To write so many takes about as long as to compare one.

cdef struct Operand:  # A value: an object, or a span.
    PyObject* held  # the object, NULL for an empty container, or else the span's source. Borrowed
    Span span  # with NULL data for an object

cdef struct Comparison:
    int depth
    size_t compared  # messages
    size_t wasted_on_twins  # likewise, by each short way where it gave up
    size_t wasted_on_writing


cdef inline Operand operand_in(Instance* m, uint64_t slot) noexcept:
    return Operand(m.source, span_in(m.source, slot)) if is_span(slot) else Operand(object_in(slot), Span(NULL, 0))


cdef inline bint are_same_spans(Operand a, Operand b) noexcept:
    return a.span.data != NULL and b.span.data != NULL and have_same_bytes(a.span, b.span)


cdef inline bint find_text(const Field* field, Operand* value) noexcept:
    """Set the span of a string or `bytes` that is an object. False if it is unusual."""
    if value.span.data != NULL:
        return True
    if field.family == FAMILY_STRING:
        return is_exact_str(value.held) and utf8_in(value.held, &value.span)
    if is_exact_bytes(value.held):
        value.span = span_of_bytes(value.held)
    return value.span.data != NULL


cdef inline int compare_texts(const Field* field, Operand a, Operand b) noexcept:
    pin(a.held)
    pin(b.held)
    cdef int outcome = have_same_bytes(a.span, b.span) if find_text(field, &a) and find_text(field, &b) else UNSURE
    unpin(a.held)
    unpin(b.held)
    return outcome


cdef inline bint find_bits(const Field* field, Operand value, uint64_t* bits) noexcept:
    """For a number in a map. An empty span is a value that its entry leaves out."""
    if value.span.data == NULL:
        return quick_bits(field, value.held, bits)
    bits[0] = field.default_bits
    if value.span.size:
        take_number(value.span.data, field.wire_type, bits)
        bits[0] = number_from_wire(field, bits[0])
    return True


cdef inline object message_in(const Table* table, Operand value):
    """None for an object that is no such message."""
    if value.span.data == NULL:
        return <object>value.held if is_instance_of(value.held, table) else None
    sketch = adopt(<PyObject*>new_instance(table))
    fill(<Instance*>sketch, value.held, value.span, SKETCH)
    return sketch


cdef inline bint differ_in_first_string(const Table* table, Operand a, Operand b) noexcept:
    """Messages often start with a name. If `a` is unread and its name is not that of `b`, neither needs a sketch."""
    cdef uint64_t tag, other_tag, slot
    cdef Span name, other_name
    if a.span.size == 0 or a.span.data[0] & 7 != WIRE_LENGTH:
        return False
    cdef const uint8_t* p = take_span(take_varint(a.span.data, &tag), &name)
    cdef const Field* field = known_field(table, tag)
    if field == NULL or field.family != FAMILY_STRING or field.shape != SHAPE_SINGLE or field.oneof >= 0:
        return False
    a.span = Span(p, a.span.data + a.span.size - p)
    if b.span.size:
        p = take_field(b.span.data, &other_tag, &other_name)
        b.span = Span(p, b.span.data + b.span.size - p)
        if other_tag != tag:
            return False
    else:
        if not (HAS_GIL and b.span.data == NULL and is_instance_of(b.held, table)):  # We do not have its lock.
            return False
        slot = (<Instance*>b.held).slots[field.slot]
        if not is_ascii_str(object_in(slot)):
            return False
        other_name = Span(ascii_data(object_in(slot)), str_length(object_in(slot)))
    if have_same_bytes(name, other_name):
        return False
    return not (has_field_tag(a.span, tag) or has_field_tag(b.span, tag))  # A later value would win.


cdef inline bint differ_in_first_item(Instance* m, Instance* other, const Field* field) noexcept:
    """`differ_in_first_string` for a field that both have set."""
    if not is_span(m.slots[field.slot]):
        m, other = other, m
    cdef uint64_t a_slot = m.slots[field.slot], b_slot = other.slots[field.slot]
    cdef Operand a = Operand(NULL, Span(NULL, 0)), b = Operand(NULL, Span(NULL, 0))
    if field.shape != SHAPE_LIST or not is_span(a_slot) or is_scattered(a_slot) or is_scattered(b_slot):
        return False
    take_span(span_in(m.source, a_slot).data + field.tag_size, &a.span)
    if is_span(b_slot):
        take_span(span_in(other.source, b_slot).data + field.tag_size, &b.span)
    elif HAS_GIL and list_size(object_in(b_slot)):
        b.held = list_item(object_in(b_slot), 0)
    else:
        return False
    return differ_in_first_string(field.message, a, b)


cdef inline bint has_field_tag(Span fields, uint64_t wanted) noexcept:
    cdef Span unused
    return fields.size != 0 and count_tags(fields.data, fields.data + fields.size, wanted, &unused) != 0


cdef inline bint may_try_short_way(const Comparison* comparison, size_t wasted) noexcept:
    """Messages that differ often do so at once. Later, what is wasted stays a small part of the work."""
    return 1 < comparison.compared < MOST_COMPARED and 8 * wasted <= comparison.compared


cdef inline bint is_shown_same(bint is_same, size_t work, Comparison* comparison, size_t* wasted) noexcept:
    if is_same:
        comparison.compared += work
    else:
        wasted[0] += work
    return is_same


cdef inline bint are_shown_twins(
    const Field* field, PyObject** a, PyObject** b, size_t count, Comparison* comparison
) noexcept:
    cdef size_t messages = 0
    if not (HAS_GIL and may_try_short_way(comparison, comparison.wasted_on_twins)):
        return False
    cdef bint are_same = are_twins(field, a, b, count, &messages)
    return is_shown_same(are_same, messages, comparison, &comparison.wasted_on_twins)


cdef inline Py_ssize_t skip_twin_items(
    const Field* field, PyObject* a, PyObject* b, Py_ssize_t index, Comparison* comparison
) noexcept:
    """For two lists of messages. Returns the index from which they have to be compared the general way."""
    cdef Py_ssize_t count
    while HAS_GIL and index < min(list_size(a), list_size(b)):
        count = min(list_size(a) - index, list_size(b) - index, <Py_ssize_t>BATCH)
        if not are_shown_twins(field, list_items(a) + index, list_items(b) + index, count, comparison):
            break
        index += count
    return index


cdef inline int compare_values(const Field* field, Operand a, Operand b, Comparison* comparison) except -1:
    """For a single value, an item or a map's value. The caller holds a span's source, but need not hold an object."""
    cdef uint64_t a_bits = 0, b_bits = 0
    if field.width:
        return a_bits == b_bits if find_bits(field, a, &a_bits) and find_bits(field, b, &b_bits) else UNSURE
    if field.family != FAMILY_MESSAGE:
        return compare_texts(field, a, b)
    if unlikely(a.span.data != NULL or b.span.data != NULL):
        return compare_unread(field.message, a, b, comparison)
    if are_shown_twins(field, &a.held, &b.held, 1, comparison):
        return SAME
    if unlikely(not (is_instance_of(a.held, field.message) and is_instance_of(b.held, field.message))):
        return UNSURE
    left, right = <object>a.held, <object>b.held
    return compare_messages(<Instance*>left, <Instance*>right, comparison)


cdef int compare_unread(const Table* table, Operand a, Operand b, Comparison* comparison) except -1:
    cdef size_t size = 0
    cdef bint are_same
    if are_same_spans(a, b):
        return SAME
    if a.span.size == 0 and b.span.data != NULL:
        a, b = b, a
    if differ_in_first_string(table, a, b):
        return DIFFERENT
    right = <object>b.held
    cdef size_t* wasted = &comparison.wasted_on_writing
    if b.span.data == NULL and a.span.size < LARGE_VALUE and may_try_short_way(comparison, wasted[0]):
        are_same = is_instance_of(b.held, table) and is_written_as(right, a.span, &size)
        if is_shown_same(are_same, 1 + size // BYTES_A_MESSAGE, comparison, wasted):
            return SAME
    left = message_in(table, a)
    right = message_in(table, b)
    return UNSURE if left is None or right is None else compare_messages(<Instance*>left, <Instance*>right, comparison)


cdef inline bint pin_next_item(const Field* field, Operand* items, Py_ssize_t index, Operand* item) noexcept:
    """Find the item at `index` of a list, or the next one of a run. False at the end."""
    cdef const uint8_t* after
    if items.span.data == NULL:
        item.held, item.span = NULL, Span(NULL, 0)
        if items.held != NULL:
            item.held = pinned_item(items.held, index)
        if HAS_GIL and index and item.held != NULL:  # Lists that differ often do so at once.
            prefetch_items(items.held, index, 1, field.message)
        return item.held != NULL
    if items.span.size == 0:
        return False
    after = take_span(items.span.data + field.tag_size, &item.span)
    item.held, items.span = items.held, Span(after, items.span.data + items.span.size - after)
    pin(item.held)
    return True


cdef int compare_lists(const Field* field, Operand a, Operand b, Comparison* comparison) except -1:
    cdef Operand a_item = a, b_item = b
    cdef Py_ssize_t index = 0
    cdef bint a_has_more = True, b_has_more
    cdef int outcome = SAME
    if a.span.data == NULL and b.span.data == NULL and length_of(field, a.held) != length_of(field, b.held):
        # A wrong value that was appended is an error still.
        a = a if length_of(field, a.held) > length_of(field, b.held) else b
        if a.held == NULL or not pin_next_item(field, &a, max(length_of(field, a.held) - 1, 0), &a_item):
            return UNSURE
        outcome = DIFFERENT if is_ready(field, a_item.held) else UNSURE
        unpin(a_item.held)
    while outcome == SAME and a_has_more:
        if field.holds_messages and a.span.data == NULL == b.span.data and a.held != NULL != b.held:
            index = skip_twin_items(field, a.held, b.held, index, comparison)
        a_has_more, b_has_more = pin_next_item(field, &a, index, &a_item), pin_next_item(field, &b, index, &b_item)
        try:
            outcome = a_has_more == b_has_more
            if a_has_more and b_has_more:
                outcome = compare_values(field, a_item, b_item, comparison)
        finally:
            if a_has_more:
                unpin(a_item.held)
            if b_has_more:
                unpin(b_item.held)
        index += 1
    return outcome


cdef bint has_unusual_key(const Field* field, Operand entries) except -1:
    cdef MapKey unused
    if entries.span.data == NULL and entries.held != NULL:
        for key in <dict>entries.held if HAS_GIL else (<dict>entries.held).copy():
            if not key_of(field.message.fields, <PyObject*>key, &unused):
                return True
    return False


cdef int unless_keys_are_unusual(const Field* field, Operand a, Operand b) except -1:
    """The outcome for two maps that differ in Python's eyes."""
    return UNSURE if has_unusual_key(field, a) or has_unusual_key(field, b) else DIFFERENT


cdef inline int compare_with_item(
    const Field* field, object key, Operand value, Operand a, Operand b, Comparison* comparison
) except -1:
    """Compare a value of the map `a` with the one that the dict `b` has for its key."""
    found = (<dict>b.held).get(key)
    if found is None:
        return unless_keys_are_unusual(field, a, b)
    return compare_values(&field.message.fields[1], value, Operand(<PyObject*>found, Span(NULL, 0)), comparison)


cdef int compare_dicts(const Field* field, Operand a, Operand b, Comparison* comparison) except -1:
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* value
    cdef MapKey unused
    cdef int outcome = length_of(field, a.held) == length_of(field, b.held)
    entries = None if a.held == NULL or b.held == NULL else <object>a.held
    while outcome == SAME and entries is not None:
        held_key = held_value = None
        with cython.critical_section(entries):
            if not dict_next(a.held, &position, &key, &value):
                break
            held_key, held_value = <object>key, <object>value
        if unlikely(not key_of(field.message.fields, key, &unused)):
            return UNSURE
        outcome = compare_with_item(field, held_key, Operand(<PyObject*>held_value, Span(NULL, 0)), a, b, comparison)
    return unless_keys_are_unusual(field, a, b) if outcome == DIFFERENT else outcome


cdef size_t collect_entries(const Field* field, Span run, Buffer* out) except? 0:
    """Append the entries of a map's run that count, in the order of their keys, and return how many."""
    cdef const uint8_t* p = run.data
    cdef size_t first = out.size
    cdef MapEntry entry
    cdef Span body
    while p < run.data + run.size:
        p = take_span(p + field.tag_size, &body)
        take_key(field.message, body, &entry.key)
        entry.data, entry.size = body.data, body.size
        if not buffer_append(out, &entry, sizeof(MapEntry)):
            raise MemoryError()
    cdef size_t count = sort_entries(<MapEntry*>(out.data + first), (out.size - first) // sizeof(MapEntry))
    out.size = first + count * sizeof(MapEntry)
    return count


cdef inline bint find_value(const Table* table, const MapEntry* entry, Operand* value) noexcept:
    """Set the span of an entry's value. False if it has several."""
    cdef const uint8_t* p = entry.data
    cdef uint64_t tag
    cdef Span part
    value.span = Span(p, 0)
    while p < entry.data + entry.size:
        p = take_field(p, &tag, &part)
        if tag == table.fields[1].tag:
            if value.span.size:
                return False
            value.span = part
    return True


cdef inline object key_object(const Field* field, MapKey key):
    if field.width:
        return adopt(box(field, key.rank ^ <uint64_t>(field.family == FAMILY_SIGNED) << 63))
    return adopt(new_key(key.text, key.rank))


cdef int compare_run_with_map(const Field* field, Operand a, Operand b, Comparison* comparison) except -1:
    """`a` is a run; `b` is a run or a dict."""
    cdef const Field* parts = field.message.fields
    cdef Operand a_value = a, b_value = b
    cdef const MapEntry* entry
    cdef size_t count, b_count, index
    cdef int outcome = SAME
    cdef Buffer listed
    buffer_init(&listed)
    try:
        count = collect_entries(field, a.span, &listed)
        b_count = collect_entries(field, b.span, &listed) if b.span.data != NULL else <size_t>length_of(field, b.held)
        if count != b_count:
            return unless_keys_are_unusual(field, a, b)
        for index in range(count):
            entry = <MapEntry*>listed.data + index
            if not find_value(field.message, entry, &a_value):
                return UNSURE
            if b.span.data == NULL:
                outcome = compare_with_item(field, key_object(parts, entry.key), a_value, a, b, comparison)
            elif compare_keys(&entry.key, &entry[count].key) != 0:
                return DIFFERENT
            elif find_value(field.message, entry + count, &b_value):
                outcome = compare_values(&parts[1], a_value, b_value, comparison)
            else:
                return UNSURE
            if outcome != SAME:
                break
        return outcome
    finally:
        buffer_free(&listed)


cdef inline object array_of(const Table* table, const Field* field, Operand value, uint64_t slot):
    return value_from_span(table, field, value.held, slot) if is_span(slot) or slot == 0 else <object>value.held


cdef int compare_containers(Instance* m, Instance* other, const Field* field, Comparison* comparison) except -1:
    """Children too."""
    cdef uint64_t a_slot = m.slots[field.slot], b_slot = other.slots[field.slot]
    cdef Operand a = operand_in(m, a_slot), b = operand_in(other, b_slot)
    if is_scattered(a_slot) == is_scattered(b_slot) and are_same_spans(a, b):
        return SAME
    if a_slot and b_slot and (field.shape == SHAPE_LIST or field.shape == SHAPE_MAP):
        if field.holds_messages:
            if comparison.compared == 1 and differ_in_first_item(m, other, field):
                return DIFFERENT
        elif HAS_GIL and not is_span(a_slot | b_slot) and hold_twin_scalars(field, a.held, b.held):
            return SAME
    held, other_held = <object>a.held if a_slot else None, <object>b.held if b_slot else None  # no-cython-lint
    if field.shape == SHAPE_ARRAY:
        return have_same_elements(array_of(table_in(m), field, a, a_slot), array_of(table_in(m), field, b, b_slot))
    if unlikely(is_scattered(a_slot) or is_scattered(b_slot)):
        return UNSURE
    if field.shape == SHAPE_SINGLE:
        return compare_values(field, a, b, comparison) if a_slot and b_slot else a_slot == b_slot
    if field.shape == SHAPE_LIST:
        return compare_lists(field, a, b, comparison)
    if a.span.data == NULL and b.span.data == NULL:
        return compare_dicts(field, a, b, comparison)
    return compare_run_with_map(field, a if is_span(a_slot) else b, b if is_span(a_slot) else a, comparison)


cdef inline int compare_scalars(Instance* m, Instance* other, const Field* field) noexcept:
    cdef uint64_t a = m.slots[field.slot], b = other.slots[field.slot]
    if a == b and not is_span(a):
        return SAME
    if field.width:
        return unbox(field, object_in(a)) == unbox(field, object_in(b))
    return compare_texts(field, operand_in(m, a), operand_in(other, b))


cdef int compare_extras(Instance* m, Instance* other) except -1:
    if carriers_of(m) or carriers_of(other):
        return UNSURE
    a, b = copy_of_unknown(m), copy_of_unknown(other)
    return a == b or canonical_bytes(&NO_FIELDS, a) == canonical_bytes(&NO_FIELDS, b)


cdef int compare_messages(Instance* m, Instance* other, Comparison* comparison) except -1:
    cdef PairLock lock
    lock_pair(&lock, m, other)
    try:
        return compare_fields(m, other, comparison)
    finally:
        unlock_pair(&lock)


cdef inline int compare_fields(Instance* m, Instance* other, Comparison* comparison) except -1:
    """Scalars go first, since they cost least. The highest bit is the lowest number."""
    cdef const Table* table = table_in(m)
    cdef const Storage* storage = storage_of(table)
    cdef size_t word, bit
    cdef uint64_t pending
    cdef int outcome = SAME
    comparison.compared += 1
    if unlikely(comparison.depth >= DEFAULT_DEPTH or comparison.compared > MOST_COMPARED or table.is_map_entry):
        return UNSURE
    if comparison.compared > 2:
        prefetch_values(m)
        prefetch_values(other)
    for word in range(storage.words):
        pending = bitmap_of(m)[word] & storage.scalar_mask[word]
        if pending != bitmap_of(other)[word] & storage.scalar_mask[word]:
            return DIFFERENT
        while pending:
            bit = highest_bit(pending)
            pending ^= 1ULL << bit
            outcome = compare_scalars(m, other, field_at(table, 64 * word + bit))
            if outcome != SAME:
                return outcome
    comparison.depth += 1
    for word in range(storage.words):
        pending = (bitmap_of(m)[word] | bitmap_of(other)[word]) & ~storage.scalar_mask[word]
        while pending:
            bit = highest_bit(pending)
            pending ^= 1ULL << bit
            outcome = compare_containers(m, other, field_at(table, 64 * word + bit), comparison)
            if outcome != SAME:
                return outcome
    comparison.depth -= 1
    return compare_extras(m, other) if unlikely(m.extra != NULL or other.extra != NULL) else SAME


cdef inline bint are_equal(Instance* m, Instance* other) except -1:
    cdef Comparison comparison = Comparison(0, 0, 0, 0)
    cdef int outcome = compare_messages(m, other, &comparison)
    if likely(outcome != UNSURE):
        return outcome
    return encode_deterministic(m, PARTIAL) == encode_deterministic(other, PARTIAL)
