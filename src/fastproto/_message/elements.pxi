# The memory of an array. Nothing here runs Python code.

cdef enum:
    INLINE_WORDS = 4
    INLINE_BYTES = 8 * INLINE_WORDS
    SPARE_ARRAYS = 64
    SMALLEST_KEPT_BLOCK = 1 << 17
    LARGEST_KEPT_BLOCK = 16 << 20

cdef PyObject* spare_arrays[SPARE_ARRAYS]
cdef size_t spare_array_count = 0

# The last large block waits for the next array. The C library would often give it back to the
# system, and faulting its pages in again costs several times as much as decoding into them.
cdef uint8_t* idle_block = NULL
cdef size_t idle_block_size = 0


cdef inline uint8_t* new_block(size_t* size) noexcept:
    """This may raise `size`."""
    global idle_block, idle_block_size
    cdef uint8_t* block = idle_block
    if not size[0] <= idle_block_size <= 2 * size[0]:
        return <uint8_t*>malloc(size[0])
    size[0], idle_block, idle_block_size = idle_block_size, NULL, 0
    return block


cdef inline void free_block(uint8_t* block, size_t size) noexcept:
    global idle_block, idle_block_size
    if REUSES_MEMORY and block != NULL and SMALLEST_KEPT_BLOCK <= size <= LARGEST_KEPT_BLOCK:
        block, idle_block, idle_block_size = idle_block, block, size
    free(block)


@cython.final
@cython.no_gc
@cython.internal
cdef class Snapshot:
    """Owns elements that were exported. They never change while anything but their array holds this."""
    cdef uint8_t* data
    cdef Py_ssize_t length
    cdef Py_ssize_t width
    cdef size_t capacity
    cdef const char* format

    def __getbuffer__(self, Py_buffer* view, int flags):
        export(self, view, flags)

    def __dealloc__(self):
        free_block(self.data, self.capacity)


cdef int export(Snapshot snapshot, Py_buffer* view, int flags) except -1:
    if flags & PyBUF_WRITABLE:
        raise BufferError("a view of a repeated field is read-only")
    view.obj = snapshot
    view.buf = snapshot.data
    view.len = snapshot.length * snapshot.width
    view.readonly = True
    view.itemsize = snapshot.width
    view.ndim = 1
    view.format = <char*>snapshot.format if flags & PyBUF_FORMAT else NULL
    view.shape = &snapshot.length if flags & PyBUF_ND else NULL
    view.strides = &snapshot.width if flags & PyBUF_STRIDES == PyBUF_STRIDES else NULL
    view.suboffsets = NULL
    view.internal = NULL
    return 0


cdef const char* format_of(const Field* field) noexcept:
    """NumPy takes "l" for its int64 wherever a long has 64 bits."""
    if field.family == FAMILY_BOOL:
        return "?"
    if field.family == FAMILY_REAL:
        return "f" if field.width == 4 else "d"
    if field.family == FAMILY_UNSIGNED:
        return "I" if field.width == 4 else "L" if sizeof(long) == 8 else "Q"
    return "i" if field.width == 4 else "l" if sizeof(long) == 8 else "q"


cdef inline void give_field(Array array, const Field* field) noexcept:
    """An array can outlive the table, so it reads the FieldInfo's own copy of the field."""
    incref(field.info)
    array.field = &(<FieldInfo>field.info).field


cdef inline Array new_array(const Field* field):
    global spare_array_count
    cdef PyObject* memory
    if spare_array_count:
        spare_array_count -= 1
        memory = spare_arrays[spare_array_count]
        set_refcount(memory, 1)
    else:
        memory = _PyObject_New(<Type*>Array)
    cdef Array array = <Array>adopt(memory)
    give_field(array, field)
    array.data, array.length, array.capacity, array.snapshot = <uint8_t*>array.small, 0, INLINE_BYTES, NULL
    return array


cdef void dealloc_array(PyObject* array) noexcept:
    """Cython's own would cost a short array more than its decoding does."""
    global spare_array_count
    cdef PyObject* info = (<Array>array).field.info
    if (<Array>array).snapshot != NULL:
        decref((<Array>array).snapshot)
    elif (<Array>array).data != <uint8_t*>(<Array>array).small:
        free_block((<Array>array).data, (<Array>array).capacity)
    if REUSES_MEMORY and spare_array_count < SPARE_ARRAYS:
        spare_arrays[spare_array_count] = array
        spare_array_count += 1
    else:
        PyObject_Free(array)
    decref(info)


cdef str place_of(Array array):
    return info_of(array.field).place


cdef inline uint8_t* writable(Array array, size_t count) except NULL:
    """Return the elements, with room for `count` of them and shared with no view."""
    cdef size_t size = count * array.field.width
    if unlikely(size > array.capacity):
        move_elements(array, size)
    return array.data


cdef int move_elements(Array array, size_t size) except -1:
    cdef size_t used = array.length * array.field.width
    cdef PyObject* snapshot = array.snapshot
    cdef uint8_t* data
    if snapshot != NULL and refcount(snapshot) == 1:  # Every view has gone: take the memory back.
        (<Snapshot>snapshot).data, array.snapshot = NULL, NULL
        array.capacity = (<Snapshot>snapshot).capacity
        decref(snapshot)
        return 0 if size <= array.capacity else move_elements(array, size)
    cdef bint on_heap = snapshot == NULL and array.data != <uint8_t*>array.small
    size = max(size, used + used // 2, <size_t>INLINE_BYTES)
    data = <uint8_t*>realloc(array.data, size) if on_heap else new_block(&size)
    if data == NULL:
        raise MemoryError()
    if not on_heap:
        memcpy(data, array.data, used)
    array.data, array.capacity, array.snapshot = data, size, NULL
    xdecref(snapshot)
    return 0


cdef Snapshot snapshot_of(Array array):
    """With a capacity of 0, the next change has to pass through `move_elements`."""
    cdef Snapshot snapshot
    if array.snapshot == NULL:
        snapshot = Snapshot.__new__(Snapshot)
        if array.data == <uint8_t*>array.small:
            move_elements(array, 0)
        snapshot.data, snapshot.length, snapshot.capacity = array.data, array.length, array.capacity
        snapshot.width, snapshot.format = array.field.width, format_of(array.field)
        array.snapshot, array.capacity = share(<PyObject*>snapshot), 0
    return <Snapshot>array.snapshot


cdef inline uint64_t get_element(const Field* field, const uint8_t* data, size_t index) noexcept nogil:
    if field.width == 8:
        return load64(data + 8 * index)
    if field.width == 1:
        return data[index]
    if field.family == FAMILY_SIGNED or field.family == FAMILY_ENUM:
        return <uint64_t><int32_t>load32(data + 4 * index)
    return load32(data + 4 * index)


cdef inline void put_element(size_t width, uint8_t* data, size_t index, uint64_t bits) noexcept nogil:
    if width == 8:
        store64(data + 8 * index, bits)
    elif width == 4:
        store32(data + 4 * index, <uint32_t>bits)
    else:
        data[index] = <uint8_t>bits


cdef inline object element_at(Array array, Py_ssize_t index):
    return adopt(box(array.field, get_element(array.field, array.data, index)))


cdef inline int append_bits(Array array, uint64_t bits) except -1:
    put_element(array.field.width, writable(array, array.length + 1), array.length, bits)
    array.length += 1
    return 0


cdef int splice(Array array, Py_ssize_t start, Py_ssize_t stop, const uint8_t* data, Py_ssize_t count) except -1:
    """Replace the elements from `start` up to `stop` with `count` others from elsewhere."""
    cdef size_t width = array.field.width
    cdef uint8_t* elements = writable(array, max(array.length - (stop - start) + count, 1))
    memmove(elements + (start + count) * width, elements + stop * width, (array.length - stop) * width)
    if count:
        memcpy(elements + start * width, data, count * width)
    array.length += count - (stop - start)
    return 0


cdef inline size_t packed_count(const Field* field, const uint8_t* p, size_t size) noexcept:
    return KERNEL.count(p, size) if field.wire_type == WIRE_VARINT else size // field.width


cdef inline void unpack(const Field* field, const uint8_t* p, size_t size, uint8_t* out, size_t count) noexcept:
    if field.wire_type == WIRE_VARINT:
        KERNEL.decode(p, size, out, count, field.form)
    else:
        memcpy(out, p, size)


cdef inline int append_packed(Array array, const uint8_t* p, size_t size) except -1:
    """The run is valid."""
    cdef const Field* field = array.field
    cdef const uint8_t* end = p + size
    cdef uint64_t raw
    cdef size_t count
    cdef uint8_t* out
    if 0 < size <= INLINE_WORDS and field.wire_type == WIRE_VARINT:  # Too short to be worth a kernel's two calls.
        out, count = writable(array, array.length + size), array.length
        while p < end:
            p = take_varint(p, &raw)
            put_element(field.width, out, count, bits_of_wire(field, raw))
            count += 1
        array.length = count
    elif size:
        count = packed_count(field, p, size)
        unpack(field, p, size, writable(array, array.length + count) + array.length * field.width, count)
        array.length += count
    return 0
