# The values that have a form of their own in a table, a column at a time: times, the names of enums, and text.

cdef enum:
    SECOND = 1_000_000_000  # in nanoseconds
    DAY_SECONDS = 86_400
    NAME_CACHE_BITS = 10


cdef inline int64_t floor_divide(int64_t number, int64_t divisor) noexcept nogil:
    return number // divisor - (number % divisor < 0)  # These are C's operators, which round toward zero.


cdef inline int64_t ticks_of_nanos(int64_t nanos, int64_t unit) noexcept nogil:
    """The branches give the common units a division by a constant, which is a multiplication."""
    return nanos if unit == 1 else <uint32_t>nanos // 1000 if unit == 1000 else <uint32_t>nanos // <uint32_t>unit


def join_time(Node node not None, str type, int64_t unit):
    """Make a struct of seconds and nanos a "timestamp" or a "duration", rounded down to `unit`.

    Return None, or a code for each row: 1 where it is out of range, and 2 where its parts break the type's rule.
    """
    cdef list pins = []
    cdef const int64_t* seconds = <const int64_t*>pin((<Node>node.children[0]).raw_values, pins, node.length, 8).data
    cdef const int32_t* nanos = <const int32_t*>pin((<Node>node.children[1]).raw_values, pins, node.length, 4).data
    cdef Memory joined = new_memory(node.length, "int64"), codes = new_memory(node.length, "uint8")
    cdef int64_t* ticks = <int64_t*>joined.view.data
    cdef uint8_t* faults = codes.view.data
    cdef int64_t whole, part, per_second = SECOND // unit
    cdef int64_t least = floor_divide(INT64_MIN, per_second), greatest = INT64_MAX // per_second
    cdef bint is_signed = type == "duration", is_broken, has_fault = False
    cdef Py_ssize_t row
    with nogil:
        for row in range(node.length):
            whole, part = seconds[row], nanos[row]
            is_broken = not -SECOND < part < SECOND or (is_signed and whole < 0 < part)
            if unlikely(part < 0):
                is_broken |= not is_signed or whole > 0 or whole == INT64_MIN
                whole, part = <uint64_t>whole - 1, part + SECOND
            ticks[row] = <uint64_t>whole * per_second + ticks_of_nanos(part, unit)
            # In the first and the last second that can fit, a sum that wraps around has the wrong sign.
            faults[row] = 2 if is_broken else not least <= whole <= greatest or (ticks[row] < 0) != (whole < 0)
            has_fault |= faults[row]
    node.type, node.unit, node.raw_values, node.children = type, unit, joined, []
    return codes if has_fault else None


def split_time(Node node not None):
    """Make a "timestamp" or a "duration" a struct of seconds and nanos. A duration's have the same sign."""
    cdef list pins = []
    cdef const volatile int64_t* ticks = <const int64_t*>pin(node.raw_values, pins, node.length, 8).data
    cdef Node seconds = new_node("int64", node.length), nanos = new_node("int32", node.length)
    seconds.name, seconds.raw_values = "seconds", new_memory(node.length, "int64")
    nanos.name, nanos.raw_values = "nanos", new_memory(node.length, "int32")
    cdef int64_t* wholes = <int64_t*>(<Memory>seconds.raw_values).view.data
    cdef int32_t* parts = <int32_t*>(<Memory>nanos.raw_values).view.data
    cdef int64_t count, whole, part, unit = node.unit, per_second = SECOND // unit
    cdef bint is_signed = node.type == "duration"
    cdef Py_ssize_t row
    for row in range(node.length):
        count = ticks[row]
        whole = count // SECOND if unit == 1 else count // 1_000_000 if unit == 1000 else count // per_second
        part = (count - whole * per_second) * unit
        if part < 0 and not is_signed:
            whole, part = whole - 1, part + SECOND
        wholes[row], parts[row] = whole, <int32_t>part
    node.type, node.raw_values, node.children = "struct", None, [seconds, nanos]


def index_enum(Node node not None, list numbers not None):
    """Turn the reader's numbers of an enum, in place, into indexes of its sorted `numbers`.

    Return the undeclared numbers, whose indexes follow those.
    """
    cdef int32_t* values = <int32_t*>(<Memory?>node.raw_values).view.data
    cdef const Enum* enumeration = field_of(node).enumeration
    cdef const EnumValue* found
    cdef Memory places = None
    cdef Py_ssize_t row, index, count = len(numbers)
    cdef dict undeclared = {}
    for row in range(node.length):
        if likely(<uint32_t>values[row] < enumeration.dense):
            continue
        found = find_enum_value(enumeration, values[row])
        if found == NULL:
            values[row] = undeclared.setdefault(values[row], count + len(undeclared))
            continue
        if places is None:  # by position among the enum's values, which has aliases too
            places = new_memory(enumeration.count, "int32")
            for index in range(enumeration.count):
                (<int32_t*>places.view.data)[index] = bisect_left(numbers, enumeration.values[index].number)
        values[row] = (<int32_t*>places.view.data)[found - enumeration.values]
    return list(undeclared)


cdef struct SeenName:
    Span text
    int32_t index


def index_strings(Node node not None):
    """Return the distinct strings of a column, and an int32 index for each row. A repeat makes no object."""
    cdef list pins = []
    cdef Items block = pin(node.raw_values, pins, ANY_SIZE, 1)
    cdef Offsets offsets = pin_offsets(node.raw_offsets, pins, node.length, block.count)
    cdef Memory indexes = new_memory(node.length, "int32")
    cdef SeenName[1 << NAME_CACHE_BITS] cache
    cdef SeenName* seen
    cdef const uint8_t* text
    cdef size_t row, first, size
    cdef dict distinct = {}
    memset(cache, 0xFF, sizeof(cache))
    for row in range(<size_t>node.length):
        if not read_bounds(&offsets, row, &first, &size):
            raise ValueError("the offsets are out of order or out of range")
        text = block.data + first
        seen = &cache[hash_of(text, size, head_of(text, size)) >> (64 - NAME_CACHE_BITS)]
        if seen.text.size != size or (size and memcmp(seen.text.data, text, size) != 0):
            seen.text, seen.index = Span(text, size), distinct.setdefault(make_string(text, size, True), len(distinct))
        (<int32_t*>indexes.view.data)[row] = seen.index
    return list(distinct), indexes


def flag_stray_bytes(Node node not None):
    """Return None if every string is UTF-8, and else a bool for each row that is true if it is not."""
    cdef list pins = []
    cdef Items block = pin(node.raw_values, pins, ANY_SIZE, 1)
    cdef Offsets offsets = pin_offsets(node.raw_offsets, pins, node.length, block.count)
    if is_ascii(block.data, block.count):
        return None
    cdef Memory flags = new_memory(node.length, "bool")
    cdef size_t row, first, size
    for row in range(<size_t>node.length):
        flags.view.data[row] = not (read_bounds(&offsets, row, &first, &size) and is_utf8(block.data + first, size))
    return flags if memchr(flags.view.data, True, node.length) != NULL else None
