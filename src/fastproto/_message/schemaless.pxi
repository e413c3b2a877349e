# The kernels and the wire format on their own, with no schema.

# A field that stands for each kind. With no enum to look at, "enum" is "int32".
cdef dict PACKED_FIELDS = {
    name: FieldInfo("values", 1, "int32" if name == "enum" else name, repeated=True)
    for name, number in KINDS.items()
    if kind_row(number).width
}


def usable_kernels():
    cdef list names = []
    while fp_usable_kernel(len(names)) != NULL:
        names.append(fp_usable_kernel(len(names)).name.decode())
    return names


if KERNEL == NULL:
    raise ImportError(
        f"FASTPROTO_KERNEL is {KERNEL_ASKED.decode('utf-8', 'replace')!r}, "
        f"but this CPU can run only: {', '.join(usable_kernels())}"
    )


def kernel():
    return KERNEL.name.decode()


cdef const Field* packed_field(object kind) except NULL:
    if kind not in PACKED_FIELDS:
        raise ValueError(f"{kind!r} is not a kind that can be packed; those are {', '.join(PACKED_FIELDS)}")
    return &(<FieldInfo>PACKED_FIELDS[kind]).field


def encode_packed(values, kind):
    cdef const Field* field = packed_field(kind)
    cdef Array array = checked_array(field, values)
    cdef size_t size = packed_size(field, array.data, array.length)
    result = bytes_from(NULL, size)
    pack(field, array.data, array.length, <uint8_t*>data_of(<PyObject*>result), size)
    return result


def decode_packed(data, kind):
    cdef const Field* field = packed_field(kind)
    source = whole_source(&NO_FIELDS, data)
    cdef const uint8_t* p = data_of(<PyObject*>source)
    cdef const uint8_t* faulty
    cdef size_t size = len(source)
    cdef Py_ssize_t count = packed_count(field, p, size)
    if count < 0:
        faulty = first_bad_varint(p, p + size)
        raise DecodeError(varint_problem("packed varint", faulty, p + size, MAX_VARINT_SIZE), offset=faulty - p)
    if field.wire_type != WIRE_VARINT and size % field.width:
        raise DecodeError(f"the input ends inside a {kind}", offset=count * field.width)
    result = PyByteArray_FromStringAndSize(NULL, count * field.width)
    if count:
        unpack(field, p, size, <uint8_t*>PyByteArray_AS_STRING(result), count)
    return memoryview(result).cast(kind_row(field.kind).format.decode())


def encode_varint(value):
    cdef uint8_t out[MAX_VARINT_SIZE]
    if number_class(value) not in ("i", "u"):
        raise TypeError(f"expected an int, got {type_name(value)}")
    number = PyNumber_Index(value)
    if not -0x8000000000000000 <= number <= 0xFFFFFFFFFFFFFFFF:
        raise ValueError("a varint holds 64 bits, from -2**63 to 2**64 - 1")
    return bytes_from(out, put_varint(out, low_bits_of_int(<PyObject*>number)) - out)


def decode_varint(data, Py_ssize_t offset=0):
    cdef View view = view_of(data, offset)
    cdef uint64_t value
    cdef const uint8_t* after = read_varint(view.start, view.end, &value)
    if after == NULL:
        raise DecodeError(varint_problem("varint", view.start, view.end, MAX_VARINT_SIZE), offset=offset)
    return value, offset + (after - view.start)


def split_fields(data, max_depth=100):
    source = whole_source(&NO_FIELDS, data)
    checked_source(&NO_FIELDS, <PyObject*>source, checked_depth(max_depth), 0)
    cdef const uint8_t* p = data_of(<PyObject*>source)
    cdef const uint8_t* end = p + len(source)
    cdef uint64_t tag, raw
    cdef Span value
    cdef list fields = []
    while p < end:
        p = take_field(p, &tag, &value)
        if tag & 7 == WIRE_LENGTH or tag & 7 == WIRE_GROUP:
            fields.append((tag >> 3, tag & 7, bytes_from(value.data, value.size)))
        else:
            take_number(value.data, tag & 7, &raw)
            fields.append((tag >> 3, tag & 7, raw))
    return fields
