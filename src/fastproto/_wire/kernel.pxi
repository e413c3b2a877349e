# The kernel in use, and the check of UTF-8.

cdef const char* KERNEL_ASKED = getenv("FASTPROTO_KERNEL")
# NULL if this CPU cannot run the one asked for, and then the import fails.
cdef const Kernel* KERNEL = fp_find_kernel(KERNEL_ASKED if KERNEL_ASKED != NULL and KERNEL_ASKED[0] else NULL)


cdef const Kernel* active_kernel() noexcept nogil:
    return KERNEL


cdef size_t valid_utf8_prefix(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t offset = 0, length, index
    cdef uint8_t lead, low, high
    while offset < size:
        lead = text[offset]
        if lead < 0x80:
            offset += 8 if size - offset >= 8 and is_ascii(text + offset, 8) else 1
            continue
        if lead < 0xC2 or lead > 0xF4:
            return offset
        length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
        # The second byte's range rules out over-long forms, surrogates and what is past U+10FFFF.
        low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        if size - offset < length or not low <= text[offset + 1] <= high:
            return offset
        for index in range(2, length):
            if text[offset + index] & 0xC0 != 0x80:
                return offset
        offset += length
    return size
