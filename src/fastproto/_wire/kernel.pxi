# The kernel in use.

cdef const char* KERNEL_ASKED = getenv("FASTPROTO_KERNEL")
# NULL if this CPU cannot run the one asked for, and then the import fails.
cdef const Kernel* KERNEL = fp_find_kernel(KERNEL_ASKED if KERNEL_ASKED != NULL and KERNEL_ASKED[0] else NULL)


cdef const Kernel* active_kernel() noexcept nogil:
    return KERNEL


cdef size_t valid_utf8_prefix(const uint8_t* text, size_t size) noexcept nogil:
    return KERNEL.text.valid_prefix(text, size)
