# Reading, changing and exporting the elements of an array. Only making a list, and comparing, can run Python code.
#
# A function that does not take the array's critical section needs its caller to hold it, unless the array is new.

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


cdef str place_of(Elements array):
    return info_of(array.field).place


cdef inline uint8_t* writable(Elements array, size_t count) except NULL:
    """Return the elements, with room for `count` of them. Unless that is 0, they are shared with no view."""
    cdef size_t size = count * array.field.width
    if unlikely(size > array.capacity):
        move_elements(array, size)
    return array.data


cdef int move_elements(Elements array, size_t size) except -1:
    cdef size_t used = array.length * array.field.width
    cdef PyObject* snapshot = array.snapshot
    cdef uint8_t* data
    # If every view has gone, take the memory back. Only the GIL makes a reference count mean that.
    if KEEPS_CACHES and snapshot != NULL and refcount(snapshot) == 1:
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


@cython.critical_section
cdef Snapshot snapshot_of(Elements array):
    """With a capacity of 0, the next change has to pass through `move_elements`."""
    cdef Snapshot snapshot
    if array.snapshot == NULL:
        snapshot = Snapshot.__new__(Snapshot)
        if array.data == <uint8_t*>array.small:
            move_elements(array, 0)
        snapshot.data, snapshot.length, snapshot.capacity = array.data, array.length, array.capacity
        snapshot.width, snapshot.format = array.field.width, kind_row(array.field.kind).format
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


cdef inline object element_at(Elements array, Py_ssize_t index):
    return adopt(box(array.field, get_element(array.field, array.data, index)))


cdef inline int append_bits(Elements array, uint64_t bits) except -1:
    put_element(array.field.width, writable(array, array.length + 1), array.length, bits)
    array.length += 1
    return 0


cdef int splice(Elements array, Py_ssize_t start, Py_ssize_t stop, const uint8_t* data, Py_ssize_t count) except -1:
    """Replace the elements from `start` up to `stop` with `count` others from elsewhere."""
    cdef size_t width = array.field.width
    cdef uint8_t* elements = writable(array, max(array.length - (stop - start) + count, 1))
    if stop < array.length and count != stop - start:
        memmove(elements + (start + count) * width, elements + stop * width, (array.length - stop) * width)
    if count:
        memcpy(elements + start * width, data, count * width)
    array.length += count - (stop - start)
    return 0


cdef int set_slice(Elements array, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t step, Elements items) except -1:
    """`items` is another array, of the same kind."""
    cdef const Field* field = array.field
    cdef Py_ssize_t count, index
    cdef uint8_t* data
    with cython.critical_section(array, items):
        count = PySlice_AdjustIndices(array.length, &start, &stop, step)
        if step == 1:
            return splice(array, start, start + count, items.data, items.length)
        if count != items.length:
            raise ValueError(f"attempt to assign sequence of size {items.length} to extended slice of size {count}")
        data = writable(array, array.length)
        for index in range(count):
            put_element(field.width, data, start + index * step, get_element(field, items.data, index))
    return 0


cdef inline size_t packed_count(const Field* field, const uint8_t* p, size_t size) noexcept:
    return KERNEL.count(p, size) if field.wire_type == WIRE_VARINT else size // field.width


cdef inline void unpack(const Field* field, const uint8_t* p, size_t size, uint8_t* out, size_t count) noexcept:
    if field.wire_type == WIRE_VARINT:
        KERNEL.decode(p, size, out, count, field.form)
    else:
        memcpy(out, p, size)


cdef inline int append_packed(Elements array, const uint8_t* p, size_t size) except -1:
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
            put_element(field.width, out, count, number_from_wire(field, raw))
            count += 1
        array.length = count
    elif size:
        count = KERNEL.recount(p, size) if field.wire_type == WIRE_VARINT else size // field.width
        unpack(field, p, size, writable(array, array.length + count) + array.length * field.width, count)
        array.length += count
    return 0


cdef Py_ssize_t position_in(Elements array, Py_ssize_t index) except -1:
    if not -array.length <= index < array.length:
        raise IndexError(f"{place_of(array)}: index {index} is out of range for {array.length} values")
    return index + array.length if index < 0 else index


cdef inline bint holds_at(Elements array, Py_ssize_t index, PyObject* value) except -1:
    """Whether an element equals the value. Comparing with an unusual one can run code that changes the array."""
    cdef const Field* field = array.field
    cdef uint64_t wanted = 0, bits = get_element(field, array.data, index)
    if field.family == FAMILY_REAL:
        if likely(is_exact_float(value)):
            return real_of(field, bits) == float_value(value)
    elif likely(quick_bits(field, value, &wanted)) or numpy_bits(field, value, &wanted):
        return bits == wanted
    held = <object>value
    return bool(element_at(array, index) == held)


@cython.critical_section
cdef Py_ssize_t find_element(Elements array, object value, Py_ssize_t start, Py_ssize_t stop) except -2:
    """The index of the first element that equals the value, or -1."""
    cdef const Field* field = array.field
    cdef uint64_t wanted = 0
    if field.family != FAMILY_REAL and quick_bits(field, <PyObject*>value, &wanted):
        for start in range(start, min(stop, array.length)):
            if get_element(field, array.data, start) == wanted:
                return start
        return -1
    if field.family == FAMILY_REAL and is_exact_float(<PyObject*>value):
        for start in range(start, min(stop, array.length)):
            if real_of(field, get_element(field, array.data, start)) == float_value(<PyObject*>value):
                return start
        return -1
    while start < min(stop, array.length):
        if holds_at(array, start, <PyObject*>value):
            return start
        start += 1
    return -1


cdef bint equals_list(Elements array, list items) except -1:
    """Both are locked: to wait for the list between a look at the length and a read would let the array shrink."""
    cdef Py_ssize_t index = 0
    with cython.critical_section(array, items):
        while index < array.length == len(items):
            if not holds_at(array, index, list_item(<PyObject*>items, index)):
                return False
            index += 1
        return array.length == len(items)


@cython.critical_section
cdef int reverse_elements(Elements array) except -1:
    cdef const Field* field = array.field
    cdef uint8_t* data = writable(array, array.length)
    cdef Py_ssize_t low, high
    cdef uint64_t bits
    for low in range(array.length // 2):
        high = array.length - 1 - low
        bits = get_element(field, data, low)
        put_element(field.width, data, low, get_element(field, data, high))
        put_element(field.width, data, high, bits)
    return 0


@cython.critical_section
cdef list slice_of(Elements array, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t step):
    cdef const Field* field = array.field
    cdef Py_ssize_t length = array.length, first = start, last = stop, index
    cdef bint is_whole = start == 0 and stop == PY_SSIZE_T_MAX and step == 1
    cdef Py_ssize_t count = length if is_whole else PySlice_AdjustIndices(length, &first, &last, step)
    items = adopt(new_list(count))
    if unlikely(array.length != length):  # Making the list ran a finalizer.
        return slice_of(array, start, stop, step)
    for index in range(count):
        list_put(<PyObject*>items, index, box(field, get_element(field, array.data, first + index * step)))
    return <list>items


cdef inline list elements_of(Elements array):
    return slice_of(array, 0, PY_SSIZE_T_MAX, 1)
