# The packed-varint kernels; simd/kernel.h states what each function needs.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t


cdef extern from "simd/kernel.h" nogil:
    ctypedef enum Form "fp_form":
        FORM_INT32 "FP_FORM_INT32"
        FORM_UINT32 "FP_FORM_UINT32"
        FORM_SINT32 "FP_FORM_SINT32"
        FORM_INT64 "FP_FORM_INT64"
        FORM_SINT64 "FP_FORM_SINT64"
        FORM_BOOL "FP_FORM_BOOL"

    ctypedef struct Kernel "fp_kernel":
        const char* name
        ptrdiff_t (*count)(const uint8_t* wire, size_t size) noexcept nogil
        void (*decode)(const uint8_t* wire, size_t size, void* values, size_t count, Form form) noexcept nogil
        size_t (*measure)(const void* values, size_t count, Form form) noexcept nogil
        void (*encode)(const void* values, size_t count, uint8_t* wire, size_t size, Form form) noexcept nogil

    # Linked into `_codec` alone; other extensions call `_codec.active_kernel`.
    const Kernel* fp_find_kernel(const char* name)
    const Kernel* fp_usable_kernel(int index)
