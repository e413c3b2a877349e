# The C API as the hot paths use it: on raw pointers, with reference counts kept by hand.

cdef extern from "_message/objects.h":
    ctypedef struct PySequenceMethods:
        void* sq_item
        void* sq_ass_item

    ctypedef struct Type "PyTypeObject":
        const char* tp_name
        Py_ssize_t tp_basicsize
        unsigned long tp_flags
        Type* tp_base
        PyObject* tp_dict
        PySequenceMethods* tp_as_sequence
        PyObject* (*tp_alloc)(Type*, Py_ssize_t) except NULL
        void (*tp_free)(void*) noexcept
        void (*tp_dealloc)(PyObject*) noexcept
        int (*tp_traverse)(PyObject*, visitproc, void*) noexcept
        int (*tp_clear)(PyObject*) noexcept
        PyObject* (*tp_new)(Type*, PyObject*, PyObject*) except NULL
        void* tp_vectorcall

    ctypedef struct Instance "fp_instance":
        void* table
        PyObject* source
        PyObject* extra
        uint8_t is_open
        uint8_t is_sealed
        uint8_t has_lent
        uint8_t recent_position
        uint32_t origin
        uint64_t* slots

    ctypedef struct PyMemberDef:
        const char* name
        int type
        Py_ssize_t offset
        int flags

    ctypedef struct PyGetSetDef:
        const char* name
        PyObject* (*get)(PyObject*, void*) except NULL
        int (*set)(PyObject*, PyObject*, void*) except -1
        void* closure

    ctypedef union Descriptor "fp_descriptor":
        PyMemberDef member
        PyGetSetDef accessor

    ctypedef void* PyCFunction

    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc

    ctypedef struct PyMethodDescrObject:
        PyMethodDef* d_method

    enum:
        SLOTS_OFFSET "FP_SLOTS_OFFSET"
        KEEPS_CACHES "FP_KEEPS_CACHES"
        REUSES_MEMORY "FP_REUSES_MEMORY"
        T_OBJECT_EX
        READONLY
        METH_FASTCALL
        METH_KEYWORDS
        Py_TPFLAGS_HAVE_GC
        Py_TPFLAGS_IMMUTABLETYPE

    PyObject* Py_True
    PyObject* Py_False

    Type* type_of "Py_TYPE"(PyObject*)
    void incref "Py_INCREF"(PyObject*)
    void decref "Py_DECREF"(PyObject*)
    void xdecref "Py_XDECREF"(PyObject*)
    Py_ssize_t refcount "Py_REFCNT"(PyObject*)
    void set_refcount "Py_SET_REFCNT"(PyObject*, Py_ssize_t)
    bint is_subtype "PyType_IsSubtype"(Type*, Type*)
    void PyType_Modified(Type*)
    object PyDescr_NewMember(Type*, PyMemberDef*)
    object PyDescr_NewGetSet(Type*, PyGetSetDef*)
    object PyDescr_NewMethod(Type*, PyMethodDef*)
    object PyCFunction_NewEx(PyMethodDef*, object, PyObject*)
    object PyMethod_New(object, object)
    object Py_GenericAlias(object, object)
    int PyObject_GenericSetAttr(PyObject*, PyObject*, PyObject*) except -1
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)
    Py_ssize_t PyVectorcall_NARGS(size_t)

    void ask_for_huge_pages "fp_ask_for_huge_pages"(void*, size_t)
    void revive "fp_revive"(PyObject*)
    PyObject* _PyObject_New(Type*) except NULL
    PyObject* _PyObject_GC_New(Type*) except NULL
    void PyObject_Free(void*) noexcept
    void PyObject_GC_Del(void*) noexcept
    void PyObject_GC_Track(void*)
    void PyObject_GC_UnTrack(void*)
    bint PyObject_GC_IsTracked(PyObject*)

    bint is_exact_int "PyLong_CheckExact"(PyObject*)
    bint small_int "fp_small_int"(PyObject*, int64_t*)
    PyObject* new_int "PyLong_FromLongLong"(long long) except NULL
    PyObject* new_unsigned "PyLong_FromUnsignedLongLong"(unsigned long long) except NULL
    unsigned long long low_bits_of_int "PyLong_AsUnsignedLongLongMask"(PyObject*)

    bint is_exact_float "PyFloat_CheckExact"(PyObject*)
    PyObject* new_float "PyFloat_FromDouble"(double) except NULL
    double float_value "PyFloat_AS_DOUBLE"(PyObject*)
    double double_of_bits "fp_double_of_bits"(uint64_t) nogil
    uint64_t bits_of_double "fp_bits_of_double"(double) nogil
    double widen_float "fp_widen_float"(uint32_t) nogil
    uint32_t narrow_double "fp_narrow_double"(double) nogil

    bint is_exact_str "PyUnicode_CheckExact"(PyObject*)
    bint is_ascii_str "PyUnicode_IS_COMPACT_ASCII"(PyObject*)
    const uint8_t* ascii_data "fp_ascii_data"(PyObject*)
    Py_ssize_t str_length "PyUnicode_GET_LENGTH"(PyObject*)
    PyObject* new_blank_str "PyUnicode_New"(Py_ssize_t, uint32_t) except NULL
    PyObject* new_str_from_utf8 "PyUnicode_DecodeUTF8"(const char*, Py_ssize_t, const char*) except NULL
    const char* PyUnicode_AsUTF8AndSize(object, Py_ssize_t*) except NULL
    object PyUnicode_FromObject(object)

    bint is_exact_bytes "PyBytes_CheckExact"(PyObject*)
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char*, Py_ssize_t) except NULL
    PyObject* new_bytes_or_null "PyBytes_FromStringAndSize"(const char*, Py_ssize_t)
    char* bytes_data "PyBytes_AS_STRING"(PyObject*)
    Py_ssize_t bytes_size "PyBytes_GET_SIZE"(PyObject*)

    bint is_exact_list "PyList_CheckExact"(PyObject*)
    bint is_exact_dict "PyDict_CheckExact"(PyObject*)
    PyObject* new_list "PyList_New"(Py_ssize_t) except NULL
    Py_ssize_t list_size "PyList_GET_SIZE"(PyObject*)
    PyObject* list_item "PyList_GET_ITEM"(PyObject*, Py_ssize_t)
    PyObject** list_items "PySequence_Fast_ITEMS"(PyObject*)
    void list_put "PyList_SET_ITEM"(PyObject*, Py_ssize_t, PyObject*)
    Py_ssize_t tuple_size "PyTuple_GET_SIZE"(PyObject*)
    PyObject* tuple_item "PyTuple_GET_ITEM"(PyObject*, Py_ssize_t)
    Py_ssize_t dict_size "PyDict_GET_SIZE"(PyObject*)
    const char* items_address "fp_items_address"(PyObject*)
    bint dict_next "PyDict_Next"(PyObject*, Py_ssize_t*, PyObject**, PyObject**)


cdef inline object adopt(PyObject* owned):
    """Hand a reference that we own over to Cython."""
    result = <object>owned
    decref(owned)
    return result


cdef inline PyObject* share(PyObject* borrowed) noexcept:
    incref(borrowed)
    return borrowed


cdef inline const uint8_t* data_of(PyObject* exact_bytes) noexcept:
    return <const uint8_t*>bytes_data(exact_bytes)


cdef inline Span span_of_bytes(PyObject* data) noexcept:
    return Span(data_of(data), bytes_size(data))


cdef inline bytes bytes_from(const uint8_t* data, size_t size):
    return <bytes>adopt(new_bytes(<const char*>data, size))


cdef inline PyObject* blank_bytes(size_t size) noexcept:
    """A `bytes` for the caller to fill before anyone sees it, or NULL with an error set. This runs no other code."""
    cdef PyObject* result = new_bytes_or_null(NULL, size)
    if result != NULL:
        ask_for_huge_pages(bytes_data(result), size)
    return result


cdef inline str text_of(Name name):
    return name.text[:name.size].decode()


cdef str type_name(object value):
    return type(value).__name__


cdef PyObject* refuse_new(Type* cls, PyObject* args, PyObject* keywords) except NULL:
    raise TypeError(f"{cls.tp_name.decode()} objects come from a message's fields and cannot be made directly")


cdef void set_maker(type cls, PyObject* (*make)(Type*, PyObject*, PyObject*) except NULL) noexcept:
    """Cython's own code goes on making instances the direct way."""
    (<Type*>cls).tp_new = make
    (<Type*>cls).tp_vectorcall = NULL


cdef object new_exception(object cls, tuple arguments):
    """Make an exception without a call of its `__init__`, which is in Python."""
    return adopt((<Type*>cls).tp_new(<Type*>cls, <PyObject*>arguments, NULL))
