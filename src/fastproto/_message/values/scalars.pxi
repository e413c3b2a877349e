# Between Python objects and single values. A number travels as its bits: see `number_from_wire`.

cdef extern from "_message/values/scalars.h":
    bint split_int "fp_split_int"(PyObject*, int* is_negative, uint64_t* magnitude)

cdef extern from "Python.h":
    # Whether a class or a base defines the name. `hasattr` would make an exception each time that it does not.
    bint defines "!!_PyType_Lookup"(Type* cls, object name)

cdef enum:
    CACHED_INTS = 1024

cdef tuple cached_ints = tuple(range(CACHED_INTS))
cdef double FLOAT32_OVERFLOW = 3.4028235677973366e38  # The least double that rounds to infinity.


cdef inline PyObject* box_signed(int64_t value) except NULL:
    if <uint64_t>value < CACHED_INTS:
        return share(tuple_item(<PyObject*>cached_ints, value))
    return new_int(value)


cdef inline PyObject* box_enum(const Field* field, int32_t number) except NULL:
    cdef const EnumValue* value = find_enum_value(field.enumeration, number)
    return share(value.member) if likely(value != NULL) else new_int(number)


cdef inline double real_of(const Field* field, uint64_t bits) noexcept:
    return widen_float(<uint32_t>bits) if field.width == 4 else double_of_bits(bits)


cdef inline PyObject* box(const Field* field, uint64_t bits) except NULL:
    if field.family == FAMILY_SIGNED:
        return box_signed(<int64_t>bits)
    if field.family == FAMILY_REAL:
        return new_float(real_of(field, bits))
    if field.family == FAMILY_ENUM:
        return box_enum(field, <int32_t>bits)
    if field.family == FAMILY_BOOL:
        return share(Py_True if bits else Py_False)
    return new_unsigned(bits) if bits >> 63 else box_signed(<int64_t>bits)


cdef inline uint64_t bits_of_int(PyObject* number) noexcept:
    cdef int64_t value
    return <uint64_t>value if small_int(number, &value) else low_bits_of_int(number)


cdef inline uint64_t unbox(const Field* field, PyObject* value) noexcept:
    """The inverse of `box`."""
    if field.family != FAMILY_REAL:
        return bits_of_int(value)
    return narrow_double(float_value(value)) if field.width == 4 else bits_of_double(float_value(value))


cdef inline bint fits(const Field* field, int64_t value) noexcept nogil:
    """Whether an integer or enum field can hold the value."""
    if field.family == FAMILY_UNSIGNED:
        return value >= 0 and (field.width == 8 or value <= 0xFFFFFFFFLL)
    return (field.width == 8 or value == <int32_t>value) and not is_undeclared(field, value)


cdef inline bint fits_wide(const Field* field, char category, uint64_t bits) noexcept:
    """`fits` for the 64 bits of an integer of the category "i" or "u"."""
    if category == b"u" and bits >> 63:
        return field.family == FAMILY_UNSIGNED and field.width == 8
    return fits(field, <int64_t>bits)


cdef inline bint real_bits(const Field* field, double value, uint64_t* bits) noexcept nogil:
    if field.width == 8:
        bits[0] = bits_of_double(value)
        return True
    if unlikely(fabs(value) >= FLOAT32_OVERFLOW) and not isinf(value):
        return False
    bits[0] = narrow_double(value)
    return True


cdef bint large_int_bits(const Field* field, PyObject* number, uint64_t* bits) noexcept:
    """`quick_bits` for an int of any size, and an integer or enum field."""
    cdef int is_negative
    cdef uint64_t magnitude
    if not split_int(number, &is_negative, &magnitude) or (is_negative and magnitude > 1ULL << 63):
        return False
    bits[0] = 0 - magnitude if is_negative else magnitude
    return fits_wide(field, <char>b"i" if is_negative else <char>b"u", bits[0])


cdef inline bint quick_bits(const Field* field, PyObject* value, uint64_t* bits) noexcept:
    """Convert a value of the usual type, if it is in range. Runs no Python code."""
    cdef int64_t number
    if field.family == FAMILY_REAL:
        if likely(is_exact_float(value)):
            return real_bits(field, float_value(value), bits)
        return is_exact_int(value) and small_int(value, &number) and real_bits(field, number, bits)
    if field.family == FAMILY_BOOL:
        bits[0] = value == Py_True
        return bits[0] or value == Py_False
    if not is_exact_int(value) and not (
        field.family == FAMILY_ENUM and type_of(value) == type_of(field.enumeration.values[0].member)
    ):
        return False
    if not small_int(value, &number):
        return large_int_bits(field, value, bits)
    bits[0] = <uint64_t>number
    return fits(field, number)


cdef double widen_half(uint64_t bits) noexcept:
    cdef int exponent = bits >> 10 & 31
    cdef double size
    if exponent == 31:
        return double_of_bits(bits >> 15 << 63 | 0x7FFULL << 52 | (bits & 1023) << 42)
    size = ldexp((bits & 1023) + (1024 if exponent else 0), max(exponent, 1) - 25)
    return -size if bits >> 15 else size


cdef inline uint64_t extended(char category, uint64_t narrow, int size) noexcept:
    """Give a number of `size` bits all 64: an integer ("i", "u") keeps its value, and a real ("f") becomes a double."""
    cdef uint64_t sign = 1ULL << (size - 1)
    if category == b"f" and size < 64:
        return bits_of_double(widen_float(<uint32_t>narrow) if size == 32 else widen_half(narrow))
    return (narrow ^ sign) - sign if category == b"i" else narrow


cdef inline double real_of_wide(char category, uint64_t wide) noexcept:
    return double_of_bits(wide) if category == b"f" else <double><int64_t>wide if category == b"i" else <double>wide


cdef bint numpy_bits(const Field* field, PyObject* value, uint64_t* bits) noexcept:
    """`quick_bits` for NumPy's integers and floats of up to 64 bits.

    We do not import NumPy, so the type's name tells them. The number follows the object's header: NumPy's
    `arrayscalars.h` makes that part of its ABI.
    """
    if not is_numpy_type(type_of(value)) or field.family == FAMILY_BOOL:
        return False
    cdef const char* name = type_of(value).tp_name + 6
    cdef char category = name[0]
    cdef int letters = 3 if category == b"i" else 4 if category == b"u" else 5
    if strncmp(name, "int" if category == b"i" else "uint" if category == b"u" else "float", letters) != 0:
        return False
    name += letters
    cdef int size = 0
    while b"0" <= name[0] <= b"9":
        size, name = 10 * size + name[0] - 48, name + 1
    if name[0] or size not in (8, 16, 32, 64):
        return False
    cdef const uint8_t* p = <const uint8_t*>(value + 1)
    cdef uint64_t wide = load64(p) if size == 64 else load32(p) if size == 32 else load16(p) if size == 16 else p[0]
    bits[0] = wide = extended(category, wide, size)
    if field.family == FAMILY_REAL:
        return real_bits(field, real_of_wide(category, wide), bits)
    return category != b"f" and fits_wide(field, category, wide)


cdef object wrong_type(const Field* field, str wanted, object value):
    return TypeError(f"{info_of(field).place}: expected {wanted}, got {type_name(value)}")


cdef object out_of_range(const Field* field, object value):
    cdef FieldInfo info = info_of(field)
    shown = "the integer" if isinstance(value, int) and value.bit_length() > 128 else value
    if field.is_closed_enum:
        return ValueError(f"{info.place}: {shown} is not a value of the closed enum {info.enum.full_name}")
    return ValueError(f"{info.place}: {shown} is out of range for {info.kind}")


cdef object move_error(object error, str old_place, str new_place):
    """Give one of our errors a fuller place, on its way out of a container."""
    if type(error) in (TypeError, ValueError) and str(error).startswith((f"{old_place}:", f"{old_place}.")):
        error.args = (new_place + str(error)[len(old_place):],)
    return error


cdef str number_class(object value):
    """Say what a value is as NumPy would: "b", "i", "u", "f" or something else."""
    cdef Type* cls = type_of(<PyObject*>value)
    if type(value) is bool:
        return "b"
    if isinstance(value, int):
        return "i"
    if isinstance(value, float):
        return "f"
    if defines(cls, "__len__"):
        return ""
    if is_numpy_type(cls):
        if strncmp(cls.tp_name, "numpy.bool", 10) == 0:  # NumPy 1 calls it `bool_`, and gives it an `__index__`.
            return "b"
        return "i" if PyIndex_Check(value) else getattr(getattr(value, "dtype", None), "kind", "")
    return "i" if PyIndex_Check(value) else "f" if defines(cls, "__float__") else ""


cdef object member_named(const Field* field, object name):
    cdef EnumTable enum = info_of(field).enum
    member = enum.by_name.get(name)
    if member is None:
        hint = suggestion(name, enum.by_name)
        raise ValueError(f"{info_of(field).place}: {enum.full_name} has no value {name!r}{hint}")
    return member


cdef uint64_t converted_bits(const Field* field, object value) except? 0xFEEDFEED:
    cdef uint64_t bits = 0
    if numpy_bits(field, <PyObject*>value, &bits):
        return bits
    if field.family == FAMILY_ENUM and field.enumeration != NULL:
        if isinstance(value, str):
            member = member_named(field, value)
            return bits_of_int(<PyObject*>member)
        if defines(type_of(<PyObject*>value), "__fastproto_enum__"):
            if type(value).__fastproto_enum__ != info_of(field).enum.full_name:
                raise wrong_type(field, info_of(field).enum.full_name, value)
    found = number_class(value)
    if field.family == FAMILY_BOOL:
        if found != "b":
            raise wrong_type(field, "a bool", value)
        return 1 if value else 0
    if field.family == FAMILY_REAL:
        if found not in ("f", "i", "u"):
            raise wrong_type(field, "a float", value)
        try:
            real = PyFloat_AsDouble(value)
            if real_bits(field, real, &bits) and not (isinf(real) and value != real):
                return bits
        except OverflowError:
            pass
        except TypeError as error:  # such as Arrow's scalar for a null
            raise wrong_type(field, "a float", value) from error
        raise out_of_range(field, value)
    if found not in ("i", "u"):
        raise wrong_type(field, "an enum member, number or name" if field.family == FAMILY_ENUM else "an int", value)
    try:
        number = PyNumber_Index(value)
    except TypeError as error:
        raise wrong_type(field, "an int", value) from error
    if quick_bits(field, <PyObject*>number, &bits):
        return bits
    raise out_of_range(field, number)


cdef inline uint64_t checked_bits(const Field* field, object value) except? 0xFEEDFEED:
    cdef uint64_t bits = 0
    return bits if likely(quick_bits(field, <PyObject*>value, &bits)) else converted_bits(field, value)


cdef bytes utf8_of(const Field* field, str text):
    try:
        return text.encode("utf-8", "strict" if field.checks_utf8 else "surrogateescape")
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{info_of(field).place}: the surrogate at index {error.start} cannot be written as UTF-8"
        ) from None


cdef object checked_str(const Field* field, object value):
    if not isinstance(value, str):
        raise wrong_type(field, "a str", value)
    text = PyUnicode_FromObject(value)
    cdef Py_ssize_t size
    try:
        str_utf8(<PyObject*>text, &size)  # The `str` keeps it for `encode`.
    except UnicodeEncodeError:
        utf8_of(field, text)
    return text


cdef object checked_bytes(const Field* field, object value):
    if isinstance(value, bytes):
        return bytes_from(data_of(<PyObject*>value), bytes_size(<PyObject*>value))
    if type(value) is bytearray:
        return bytes(value)
    if isinstance(value, str) or not PyObject_CheckBuffer(value):
        raise wrong_type(field, "bytes or a buffer", value)
    refuse_masked(value, info_of(field).place)
    try:
        view = plain_view(value)
    except TypeError as error:
        raise TypeError(f"{info_of(field).place}: {error}") from None
    with view:
        if view.ndim == 0 and number_class(value) in ("b", "i", "u", "f", "c"):  # A NumPy number has a buffer too.
            raise wrong_type(field, "bytes or a buffer", value)
        return view.tobytes()


cdef inline PyObject* new_text(const Field* field, Span value) except NULL:
    """From a value that passed `is_valid` as this field."""
    if field.family == FAMILY_STRING:
        return new_str(value.data, value.size, field.checks_utf8)
    return new_bytes(<const char*>value.data, value.size)


cdef inline PyObject* new_scalar(const Field* field, Span value) except NULL:
    """From a valid value of any kind but a message."""
    cdef uint64_t raw
    if not field.width:
        return new_text(field, value)
    take_number(value.data, field.wire_type, &raw)
    return box(field, number_from_wire(field, raw))
