# Arrow arrays as nodes. Numbers, offsets and the bytes of strings stay where they are.
#
# The interface does not say how long a buffer is, so that is the producer's word. All else is checked: the
# counts of buffers and children, the children's lengths, every offset, index and view.

cdef enum:
    DEEPEST = 200
    VIEW_SIZE = 16  # An int32 size; then up to 12 bytes, or else 4 of them, the index of a buffer and an offset in it.
    LONGEST_INLINE = 12

cdef dict NUMBERS = {
    b"c": "int8", b"C": "uint8", b"s": "int16", b"S": "uint16", b"i": "int32", b"I": "uint32", b"l": "int64",
    b"L": "uint64", b"e": "float16", b"f": "float32", b"g": "float64",
}
cdef dict TIMES = {b"ts": "timestamp", b"tD": "duration", b"td": "date", b"tt": "time"}
cdef dict UNITS = {b"n": 1, b"u": 10**3, b"m": 10**6, b"s": 10**9, b"D": 86_400 * 10**9}
cdef int64_t[2] NO_ROWS = [0, 0]  # stands for every buffer of an array that has no rows


cdef struct Slice:  # Some rows of an array.
    const ArrowSchema* schema
    const ArrowArray* array  # NULL for the rows of a stream that has none
    int64_t start  # in its buffers
    int64_t length
    int depth


cdef object malformed(str what):
    return ValueError(f"the Arrow array is not valid: {what}")


cdef Slice rows_of_array(
    const ArrowSchema* schema, const ArrowArray* array, int64_t start, int64_t length, int depth
) except *:
    """`length` can be ANY_SIZE, for all the rows."""
    if depth > DEEPEST:
        raise malformed(f"it has more than {DEEPEST} levels")
    if array == NULL:
        return Slice(schema, NULL, 0, 0, depth)
    if length == ANY_SIZE:
        length = array.length
    if min(array.offset, array.length, start, length) < 0 or length > array.length - start:
        raise malformed("its offsets or its length pass the end of a child")
    if array.n_children != schema.n_children or (array.dictionary == NULL) != (schema.dictionary == NULL):
        raise malformed("its children are not those of its type")
    return Slice(schema, array, array.offset + start, length, depth)


cdef const uint8_t* buffer_of(Slice part, int64_t index) except NULL:
    if part.length == 0:
        return <const uint8_t*>NO_ROWS
    if index >= part.array.n_buffers or part.array.buffers[index] == NULL:
        raise malformed("a buffer is missing")
    return <const uint8_t*>part.array.buffers[index]


cdef Memory import_bits(Slice part, int64_t index):
    cdef const uint8_t* bits = buffer_of(part, index)
    cdef Memory memory = new_memory(part.length, "bool")
    cdef uint8_t* flags = memory.view.data
    cdef uint64_t spread
    cdef int64_t row = 0, at
    while row < part.length:
        at = part.start + row
        if at & 7 or part.length - row < 8:
            flags[row] = bits[at >> 3] >> (at & 7) & 1
            row += 1
        else:  # Byte n keeps bit n of a copy of the eight, and the addition carries that to its top.
            spread = (bits[at >> 3] * 0x0101010101010101ULL & 0x8040201008040201ULL) + 0x7F7F7F7F7F7F7F7FULL
            spread = spread >> 7 & 0x0101010101010101ULL
            memcpy(flags + row, &spread, 8)
            row += 8
    return memory


cdef int64_t int32_at(const uint8_t* p) noexcept nogil:
    cdef int32_t number
    memcpy(&number, p, 4)
    return number


cdef bytes extension_name(const ArrowSchema* schema):
    """Metadata is a count of pairs, and then each key and each value after its size."""
    cdef const uint8_t* p = <const uint8_t*>schema.metadata
    cdef list texts = []
    cdef int64_t size, count = 0 if p == NULL else int32_at(p)
    for _ in range(2 * count):
        size = int32_at(p + 4)
        if size < 0:
            raise malformed("its metadata has a negative size")
        texts.append(p[8:8 + size])
        p += 4 + size
    return dict(zip(texts[::2], texts[1::2])).get(b"ARROW:extension:name")


cdef bint is_ascending(Items offsets) noexcept nogil:
    cdef const int32_t* narrow = <const int32_t*>offsets.data
    cdef const int64_t* wide = <const int64_t*>offsets.data
    cdef size_t index, lane
    cdef int falls = integer_at(offsets.data, offsets.width == 8, 0) < 0
    if offsets.width == 8:
        for index in range(1, offsets.count):
            falls |= wide[index] < wide[index - 1]
        return not falls
    index = 1
    while index + 16 <= offsets.count:
        for lane in range(16):  # With a fixed count, compilers make this a few vector instructions.
            falls |= narrow[index + lane] < narrow[index + lane - 1]
        index += 16
    for lane in range(index, offsets.count):
        falls |= narrow[lane] < narrow[lane - 1]
    return not falls


cdef int import_views(Slice part, Node node) except -1:
    """Copy the strings of a view array end to end: one pass measures them, and one moves them."""
    cdef const uint8_t* views = buffer_of(part, 1) + VIEW_SIZE * part.start * (part.length != 0)
    cdef const uint8_t* valid = pin(node.raw_valid, [], ANY_SIZE, ANY_SIZE).data
    cdef Memory offsets = new_memory(part.length + 1, "int64")
    cdef int64_t* ends = <int64_t*>offsets.view.data
    cdef int64_t row, size, index, start, buffer_size
    cdef const uint8_t* source
    ends[0] = 0
    for row in range(part.length):
        size = int32_at(views + row * VIEW_SIZE) if valid == NULL or valid[row] else 0
        if size < 0:
            raise malformed("a string has a negative size")
        ends[row + 1] = ends[row] + size
    cdef Memory block = new_memory(ends[part.length] + LONGEST_INLINE, "uint8")
    for row in range(part.length):
        source, size = views + row * VIEW_SIZE, ends[row + 1] - ends[row]
        if size <= LONGEST_INLINE:
            memcpy(block.view.data + ends[row], source + 4, LONGEST_INLINE)
            continue
        index, start, buffer_size = int32_at(source + 8), int32_at(source + 12), 0
        if 0 <= index < part.array.n_buffers - 3:  # The last buffer has the sizes of those that hold strings.
            memcpy(&buffer_size, buffer_of(part, part.array.n_buffers - 1) + 8 * index, 8)
        if start < 0 or start + size > buffer_size:
            raise malformed("the offsets of a view are out of range")
        memcpy(block.view.data + ends[row], buffer_of(part, 2 + index) + start, size)
    block.view.count -= LONGEST_INLINE
    node.raw_values, node.raw_offsets = block, offsets
    return 0


@cython.final
@cython.no_gc
cdef class Imported:
    """An array that was handed over, and that is released when the last of its buffers is let go of."""

    cdef ArrowArray array
    cdef bint keeps_dictionaries

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)

    cdef Memory items(self, Slice part, int64_t index, str dtype, int64_t per_row=1, int64_t extra=0):
        cdef size_t count = part.length * per_row + extra
        cdef const uint8_t* data = buffer_of(part, index) if count else <const uint8_t*>NO_ROWS
        cdef Memory aligned, memory = wrap_memory(data, count, dtype, self)
        if part.length:
            memory.view.data += part.start * per_row * memory.view.width
        if <uintptr_t>memory.view.data & (memory.view.width - 1) == 0:
            return memory
        aligned = new_memory(count, dtype)
        memcpy(aligned.view.data, memory.view.data, count * memory.view.width)
        return aligned

    cdef (int64_t, int64_t) read_offsets(self, Slice part, Node node, bint is_wide) except *:
        """Give the node its offsets, and return the first and the last."""
        cdef Memory offsets = self.items(part, 1, "int64" if is_wide else "int32", 1, 1)
        cdef int64_t first = integer_at(offsets.view.data, is_wide, 0)
        cdef int64_t last = integer_at(offsets.view.data, is_wide, part.length)
        # Only the last offset of the whole array vouches for the size of its values, and these rows may end sooner.
        cdef int64_t greatest = 0, width = offsets.view.width
        if part.length:
            memcpy(&greatest, buffer_of(part, 1) + (part.array.offset + part.array.length) * width, width)
        if not (0 <= first <= last <= (greatest if is_wide else <int32_t>greatest) and is_ascending(offsets.view)):
            raise malformed("its offsets are out of order or out of range")
        node.raw_offsets = offsets
        return first, last

    cdef Node child(self, Slice part, int64_t index, int64_t start, int64_t length):
        if index >= part.schema.n_children:
            raise malformed("a child is missing")
        cdef const ArrowArray* array = NULL
        if part.array != NULL:
            array = part.array.children[index]
        return self.node(rows_of_array(part.schema.children[index], array, start, length, part.depth + 1))

    cdef Node node(self, Slice part):
        cdef bytes format = part.schema.format
        cdef Node node = new_node(NUMBERS.get(format), part.length)
        if part.length and part.array.null_count and part.array.n_buffers and format != b"n":
            if part.array.buffers[0] != NULL and not format.startswith(b"+u"):
                node.raw_valid = import_bits(part, 0)
        if node.type is not None:
            node.raw_values = self.items(part, 1, node.type)
            if part.schema.dictionary != NULL:
                self.read_dictionary(part, node)
            elif node.type == "int8" and extension_name(part.schema) == b"arrow.bool8":
                node.type, node.raw_values = "bool", node.values != 0
        elif part.schema.format[0] == b"+":
            self.read_nested(part, format, node)
        else:
            self.read_flat(part, format, node)
        node.name = "" if part.schema.name == NULL else part.schema.name.decode("utf-8", "replace")
        return node

    cdef int read_dictionary(self, Slice part, Node node) except -1:
        cdef const ArrowArray* array = NULL
        if part.array != NULL:
            array = part.array.dictionary
        cdef Node entries = self.node(rows_of_array(part.schema.dictionary, array, 0, ANY_SIZE, part.depth + 1))
        cdef Items indexes = (<Memory>node.raw_values).view
        cdef const uint8_t* valid = pin(node.raw_valid, [], ANY_SIZE, ANY_SIZE).data
        cdef uint64_t index, limit = entries.length
        cdef size_t row
        if node.type.startswith("int"):  # A negative index reads as a large one.
            limit = min(limit, 1ULL << (indexes.width * 8 - 1))
        for row in range(indexes.count):
            if indexes.width == 4:
                index = int32_at(indexes.data + row * 4) & 0xFFFFFFFFULL
            else:
                index = 0
                memcpy(&index, indexes.data + row * indexes.width, indexes.width)
            if index >= limit and (valid == NULL or valid[row]):
                raise malformed("an index is outside its dictionary")
        node.type, node.children = "dictionary", [entries]
        if not self.keeps_dictionaries:
            rows.look_up(node)
        return 0

    cdef int read_flat(self, Slice part, bytes format, Node node) except -1:
        cdef int64_t size
        if format in (b"u", b"z", b"U", b"Z"):
            node.type = "str" if format in (b"u", b"U") else "bytes"
            size = self.read_offsets(part, node, format in (b"U", b"Z"))[1]
            node.raw_values = wrap_memory(buffer_of(part, 2) if size else <const uint8_t*>NO_ROWS, size, "uint8", self)
        elif format == b"b":
            node.type, node.raw_values = "bool", import_bits(part, 1)
        elif format[:2] in TIMES:
            node.type, node.unit = TIMES[format[:2]], UNITS[format[2:3]]
            node.raw_values = self.items(part, 1, "int32" if format in (b"tdD", b"tts", b"ttm") else "int64")
        elif format in (b"vu", b"vz"):
            node.type = "str" if format == b"vu" else "bytes"
            import_views(part, node)
        elif format.startswith(b"w:"):
            node.type, size = "bytes", int(format[2:])
            node.raw_values, node.raw_offsets = self.items(part, 1, "uint8", size), rows.even_offsets(part.length, size)
        elif format == b"tin":
            node.type, node.raw_values = "interval", self.items(part, 1, "int64", 2)
            node.raw_values = node.values.reshape(-1, 2)
        elif format == b"n":
            node.become(rows.nulls_node(part.length))
        elif format.startswith(b"d:"):  # the precision, the scale, and the width in bits if it is not 128
            scale, bits = map(int, (format + b",128").split(b",")[1:3])
            node.become(rows.decimals_node(self.items(part, 1, "uint8", bits // 8), bits // 8, scale, node.valid))
        elif format in (b"_pli128", b"_plu128"):  # Polars' own formats for Int128 and UInt128
            values = self.items(part, 1, "uint8", 16)
            node.become(rows.decimals_node(values, 16, 0, node.valid, signed=format == b"_pli128"))
        else:  # Nothing takes such a node, but it may be one that is ignored.
            node.type = f"format {format.decode()!r}"
        return 0

    cdef int read_nested(self, Slice part, bytes format, Node node) except -1:
        cdef int64_t index, first, last, start = part.start if part.length else 0
        cdef Node child
        if format == b"+s":
            node.type = "struct"
            for index in range(part.schema.n_children):
                node.children.append(self.child(part, index, start, part.length))
        elif format in (b"+l", b"+L", b"+m"):
            first, last = self.read_offsets(part, node, format == b"+L")
            child = self.child(part, 0, first, last - first)
            node.type, node.children = "list", [child]
            if first:
                node.raw_offsets = node.offsets - first
            if format == b"+m" and len(child.children) == 2:
                child.children[0].name, child.children[1].name = "key", "value"
        elif format.startswith(b"+w:"):
            size = int(format[3:])
            node.type, node.children = "list", [self.child(part, 0, start * size, part.length * size)]
            node.raw_offsets = rows.even_offsets(part.length, size)
        elif format in (b"+vl", b"+vL"):
            dtype = "int32" if format == b"+vl" else "int64"
            node.raw_offsets, node.raw_values = self.items(part, 1, dtype), self.items(part, 2, dtype)
            node.become(rows.list_of_views(self.child(part, 0, 0, ANY_SIZE), node.offsets, node.values, node.valid))
        elif format == b"+r":
            ends, child = self.child(part, 0, 0, ANY_SIZE), self.child(part, 1, 0, ANY_SIZE)
            node.become(rows.expand_runs(ends, child, start, part.length))
        else:
            node.type = "union"
        return 0


def import_array(schema, array, bint keeps_dictionaries):
    """Take over the two capsules that `__arrow_c_array__` gives."""
    cdef const ArrowSchema* described = <ArrowSchema*>PyCapsule_GetPointer(schema, "arrow_schema")
    cdef ArrowArray* given = <ArrowArray*>PyCapsule_GetPointer(array, "arrow_array")
    cdef Imported owner = Imported.__new__(Imported)
    if given.release == NULL or described.release == NULL:
        raise malformed("it has been released")
    owner.array, owner.keeps_dictionaries = given[0], keeps_dictionaries
    given.release = NULL
    return owner.node(rows_of_array(described, &owner.array, 0, ANY_SIZE, 0))


def import_stream(stream, bint keeps_dictionaries):
    """Yield the arrays of the capsule that `__arrow_c_stream__` gives; if it has none, one with no rows."""
    cdef ArrowArrayStream* source = <ArrowArrayStream*>PyCapsule_GetPointer(stream, "arrow_array_stream")
    cdef ArrowSchema schema
    cdef Imported owner
    cdef bint is_first = True
    cdef int status
    if source.release == NULL:
        raise malformed("it has been released")
    with nogil:  # The producer may run a query, on threads that need the GIL.
        status = source.get_schema(source, &schema)
    check_stream(source, status)
    try:
        while True:
            owner = Imported.__new__(Imported)
            owner.keeps_dictionaries = keeps_dictionaries
            with nogil:
                status = source.get_next(source, &owner.array)
            check_stream(source, status)
            if owner.array.release == NULL:
                break
            is_first = False
            yield owner.node(rows_of_array(&schema, &owner.array, 0, ANY_SIZE, 0))
        if is_first:
            yield owner.node(rows_of_array(&schema, NULL, 0, 0, 0))
    finally:
        schema.release(&schema)


cdef int check_stream(ArrowArrayStream* source, int status) except -1:
    if status == 0:
        return 0
    cdef const char* reason = source.get_last_error(source)
    text = "it gives no reason" if reason == NULL else reason.decode("utf-8", "replace")
    raise OSError(status, f"the Arrow stream failed: {text}")
