# From any iterable to a new array. Buffers of numbers are converted without Python objects.

from _collections_abc import Sequence

from cpython.genobject cimport PyGen_CheckExact


cdef enum:
    CHUNK = 256

cdef struct Layout:  # What a buffer's format says of its items.
    char category  # "i", "u", "f" or "b"; 0 for anything else
    bint swapped


cdef Layout layout_of(const Py_buffer* view) noexcept:
    cdef const char* format = <const char*>view.format if view.format != NULL else <const char*>"B"
    cdef Layout layout = Layout(0, format[0] == b">" or format[0] == b"!")
    if format[0] in b"@=<>!":
        format += 1
    if format[0] == 0 or format[1] != 0 or view.itemsize not in (1, 2, 4, 8):
        return layout
    if format[0] in b"bhilqn":
        layout.category = b"i"
    elif format[0] in b"BHILQN":
        layout.category = b"u"
    elif format[0] in b"efd" and view.itemsize > 1:
        layout.category = b"f"
    elif format[0] == b"?":
        layout.category = b"b"
    return layout


cdef char category_of(const Field* field) noexcept:
    if field.family == FAMILY_REAL:
        return b"f"
    if field.family == FAMILY_BOOL:
        return b"b"
    if field.family == FAMILY_UNSIGNED:
        return b"u"
    return b"i"


cdef void widen(const Py_buffer* view, Layout layout, const uint8_t* p, uint64_t* wide, size_t count) noexcept:
    """Give each item 64 bits: an integer is extended and a real becomes a double."""
    cdef Py_ssize_t stride = view.strides[0] if view.strides != NULL else view.itemsize, index
    cdef int spare = 64 - 8 * view.itemsize, byte
    cdef uint64_t bits
    if spare == 0:
        for index in range(count):
            wide[index] = load64(p + index * stride)
    elif spare == 32:
        for index in range(count):
            wide[index] = load32(p + index * stride)
    else:
        for index in range(count):
            wide[index] = load16(p + index * stride) if spare == 48 else p[index * stride]
    if layout.swapped:
        for index in range(count):
            bits, wide[index] = wide[index], 0
            for byte in range(view.itemsize):
                wide[index] = wide[index] << 8 | (bits >> 8 * byte & 0xFF)
    if spare and layout.category == b"i":
        for index in range(count):
            wide[index] = extended(b"i", wide[index], 64 - spare)
    elif spare and layout.category == b"f":
        for index in range(count):
            wide[index] = extended(b"f", wide[index], 64 - spare)


cdef Py_ssize_t narrow(const Field* field, char category, const uint64_t* wide, uint8_t* out, size_t count) noexcept:
    """Store widened items as elements. Returns the index of one that is out of range, or -1."""
    cdef size_t index
    cdef uint64_t bits = 0, seen = 0
    if field.family == FAMILY_BOOL:
        for index in range(count):
            out[index] = wide[index] != 0
        return -1
    if field.family == FAMILY_REAL:
        for index in range(count):
            if not real_bits(field, real_of_wide(category, wide[index]), &bits):
                return index
            put_element(field.width, out, index, bits)
        return -1
    if field.width == 4:
        for index in range(count):
            seen |= wide[index]
            store32(out + 4 * index, <uint32_t>wide[index])
    else:
        for index in range(count):
            seen |= wide[index]
            store64(out + 8 * index, wide[index])
    if seen >> 31 or field.is_closed_enum:
        for index in range(count):
            if not fits_wide(field, category, wide[index]):
                return index
    return -1


cdef int copy_buffer(Elements array, const Py_buffer* view, Layout layout) except -1:
    cdef const Field* field = array.field
    cdef Py_ssize_t count = view.shape[0], start = 0, size, faulty
    cdef Py_ssize_t stride = view.strides[0] if view.strides != NULL else view.itemsize
    cdef uint64_t wide[CHUNK]
    cdef uint64_t bits
    cdef char own = category_of(field)
    keep_own_frame()
    if count == 0:
        return 0
    if (layout.category == b"b") != (own == b"b") or (layout.category == b"f" and own != b"f"):
        found = {"b": "bools", "f": "floats"}.get(chr(layout.category), "integers")
        raise TypeError(f"{place_of(array)}: expected {info_of(field).kind} values, got an array of {found}")
    if count > PY_SSIZE_T_MAX // 16:
        raise MemoryError()
    cdef uint8_t* out = writable(array, count)
    if (
        layout.category == own
        and stride == view.itemsize == field.width
        and not (layout.swapped or field.is_closed_enum or own == b"b")
    ):
        memcpy(out, view.buf, count * field.width)
    else:
        while start < count:
            size = min(count - start, <Py_ssize_t>CHUNK)
            widen(view, layout, <const uint8_t*>view.buf + start * stride, wide, size)
            faulty = narrow(field, layout.category, wide, out + start * field.width, size)
            if faulty >= 0:
                bits = wide[faulty]
                value = double_of_bits(bits) if layout.category == b"f" else <object>bits
                if layout.category == b"i":
                    value = <int64_t>bits
                raise move_error(out_of_range(field, value), place_of(array), f"{place_of(array)}[{start + faulty}]")
            start += size
    array.length = count
    return 0


cdef bint copy_if_numbers(Elements array, object values) except -1:
    cdef Py_buffer view
    if isinstance(values, str) or not PyObject_CheckBuffer(values):
        return False
    if not type_of(<PyObject*>values).tp_flags & Py_TPFLAGS_IMMUTABLETYPE and hasattr(values, "mask"):
        return False  # The buffer of a masked array holds whatever lies under the mask.
    try:
        PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
    except (BufferError, ValueError):  # NumPy exports no dates, for one.
        return False
    try:
        if view.ndim != 1:
            raise TypeError(f"{place_of(array)}: expected one dimension, got an array with {view.ndim}")
        if not layout_of(&view).category:
            return False
        copy_buffer(array, &view, layout_of(&view))
        return True
    finally:
        PyBuffer_Release(&view)


cdef bint is_foreign_array(object values) except -1:
    """Whether it must go by `_foreign`. A sequence, such as Google's repeated field, yields plain values as it is."""
    if type(values) is range or type(values) is set or PyGen_CheckExact(values):
        return False
    if hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__"):
        return True
    return (hasattr(values, "__array__") or hasattr(values, "dtype")) and not isinstance(values, Sequence)


cdef object unwrapped(const Field* field, object values):
    """Another library's array as a list or a NumPy array of numbers, if it has no null. Anything else as it is."""
    cdef Py_ssize_t index
    if is_numpy_type(type_of(<PyObject*>values)):
        is_objects = getattr(values, "ndim", 0) == 1 and values.dtype.kind in "OSUT"
        return values.tolist() if is_objects else values
    if not is_foreign_array(values):
        return values
    from fastproto._foreign import to_values
    try:
        values = to_values(values)
    except TypeError as error:
        raise TypeError(f"{info_of(field).place}: {error}") from None
    for index in range(len(values) if type(values) is list else 0):
        if values[index] is None:
            raise ValueError(f"{info_of(field).place}[{index}]: row {index} is null or masked; fill or drop it first")
    return values


cdef object iterator_for(const Field* field, object values):
    if not isinstance(values, str):
        try:
            return iter(values)
        except TypeError:
            if hasattr(type(values), "__iter__"):
                raise
    raise wrong_type(field, f"an iterable of {info_of(field).kind} values", values)


cdef inline bint holds_alike(Elements array, object values) noexcept:
    """Whether `values` is an array whose elements this one can take as they are."""
    if type(values) is not type(array) or (<Elements>values).field.kind != array.field.kind:
        return False
    cdef const Field* source = (<Elements>values).field
    return not array.field.is_closed_enum or (source.is_closed_enum and source.enumeration == array.field.enumeration)


cdef Elements fill_checked(Elements array, object values):
    """`array` is new, so no code that a conversion runs can reach it."""
    cdef const Field* field = array.field
    cdef Py_ssize_t count, index
    cdef PyObject** items
    cdef uint8_t* out
    cdef uint64_t bits = 0
    if type(values) is list or type(values) is tuple:
        with cython.critical_section(values):  # Nothing in here runs Python code, so the items stay.
            count, items = PySequence_Fast_GET_SIZE(values), PySequence_Fast_ITEMS(values)
            out, index = writable(array, count), 0
            while index < count and (
                likely(quick_bits(field, items[index], &bits)) or numpy_bits(field, items[index], &bits)
            ):
                put_element(field.width, out, index, bits)
                index += 1
        if likely(index == count):
            array.length = count
            return array
    elif holds_alike(array, values):
        with cython.critical_section(values):
            splice(array, 0, 0, (<Elements>values).data, (<Elements>values).length)
        return array
    elif copy_if_numbers(array, values):
        return array
    else:
        values = unwrapped(field, values)
        if copy_if_numbers(array, values):
            return array
    for value in iterator_for(field, values):
        if unlikely(not quick_bits(field, <PyObject*>value, &bits)):
            try:
                bits = converted_bits(field, value)
            except (TypeError, ValueError) as error:
                move_error(error, place_of(array), f"{place_of(array)}[{array.length}]")
                raise
        append_bits(array, bits)
    return array
