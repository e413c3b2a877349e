# An array's memory. values/ has what can be done with it.

cdef enum:
    INLINE_WORDS = 4
    INLINE_BYTES = 8 * INLINE_WORDS


@cython.no_gc
@cython.internal
cdef class Elements:
    """The base of `Array`, which is its only subclass. `new_elements` and `dealloc_elements` keep these by hand."""
    cdef const Field* field  # that of a FieldInfo, since an array can outlive the table
    cdef PyObject* keeper  # holds that FieldInfo, or is it
    cdef uint8_t* data  # `small`, the snapshot's memory, or memory of its own
    cdef Py_ssize_t length
    cdef size_t capacity  # in bytes
    cdef PyObject* snapshot  # or NULL
    cdef uint64_t small[INLINE_WORDS]


cdef inline PyObject* keeper_of(const Field* field) except NULL:
    """Borrowed from the field."""
    if HAS_GIL:
        return field.info
    cdef PyObject* keeper = lane_item(<PyObject*>(<FieldInfo>field.info).keepers)
    if likely(keeper != <PyObject*>None):
        return keeper
    made = fill_lane(info_of(field).keepers, (info_of(field),))
    return <PyObject*>made


cdef inline void give_field(Elements array, const Field* field, PyObject* keeper) noexcept:
    array.field, array.keeper = &(<FieldInfo>field.info).field, share(keeper)


cdef inline Elements new_elements(Type* array_type, const Field* field):
    cdef PyObject* keeper = keeper_of(field)
    cdef PyObject* spare = take_spare_array()
    cdef Elements array = <Elements>adopt(spare if spare != NULL else _PyObject_New(array_type))
    give_field(array, field, keeper)
    array.data, array.length, array.capacity, array.snapshot = <uint8_t*>array.small, 0, INLINE_BYTES, NULL
    return array


cdef void dealloc_elements(PyObject* array) noexcept:
    """Cython's own would cost a short array more than its decoding does."""
    cdef PyObject* keeper = (<Elements>array).keeper
    if (<Elements>array).snapshot != NULL:
        decref((<Elements>array).snapshot)
    elif (<Elements>array).data != <uint8_t*>(<Elements>array).small:
        free_block((<Elements>array).data, (<Elements>array).capacity)
    free_array_object(array)
    decref(keeper)
