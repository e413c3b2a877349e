# The kernels for packed varints and for UTF-8; simd/kernel.h states what each function needs.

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

    ctypedef struct TextLoops "fp_text_loops":
        size_t (*valid_prefix)(const uint8_t* text, size_t size) noexcept nogil
        size_t (*count)(const uint8_t* text, size_t size, uint8_t* largest) noexcept nogil
        void (*decode)(const uint8_t* text, size_t size, void* chars, size_t count, size_t width) noexcept nogil
        ptrdiff_t (*measure)(const void* chars, size_t count, size_t width) noexcept nogil
        void (*encode)(const void* chars, size_t count, size_t width, uint8_t* text, size_t size) noexcept nogil

    ctypedef struct Kernel "fp_kernel":
        const char* name
        ptrdiff_t (*count)(const uint8_t* wire, size_t size) noexcept nogil
        size_t (*recount)(const uint8_t* wire, size_t size) noexcept nogil
        void (*decode)(const uint8_t* wire, size_t size, void* values, size_t count, Form form) noexcept nogil
        size_t (*measure)(const void* values, size_t count, Form form) noexcept nogil
        void (*encode)(const void* values, size_t count, uint8_t* wire, size_t size, Form form) noexcept nogil
        const TextLoops* text

    # Linked into `_codec` alone; other extensions call `_codec.active_kernel`.
    const Kernel* fp_find_kernel(const char* name)
    const Kernel* fp_usable_kernel(int index)
