# Everything that the codec keeps from one call to the next.
#
# Only the GIL guards this state. With `KEEPS_CACHES` off (objects.h) nothing is put here, in the ring of
# sealing.pxi or in the loans of loans.pxi, and every object comes from the allocator.

cdef enum:
    SPARE_BYTES = 1 << 16  # of freed messages that a class keeps
    SPARE_ARRAYS = 64
    SMALLEST_KEPT_BLOCK = 1 << 17
    LARGEST_KEPT_BLOCK = 16 << 20  # for an array, and for an encoder
    KEY_CACHE_SIZE = 1024

cdef PyObject* spare_arrays[SPARE_ARRAYS]
cdef size_t spare_array_count = 0
cdef PyObject* key_cache[KEY_CACHE_SIZE]  # ASCII map keys, owned

# The last large block waits for the next array. The C library would often give it back to the
# system, and faulting its pages in again costs several times as much as decoding into them.
cdef uint8_t* idle_block = NULL
cdef size_t idle_block_size = 0

cdef void* idle_encoder = NULL  # An encoding that interrupts another one finds none, and makes its own.


cdef inline Instance* take_spare_message(Table* table) noexcept:
    """A blank message that was freed, or NULL. Spares are chained through `source`."""
    cdef Instance* m = <Instance*>storage_of(table).spare
    if m != NULL:
        storage_of(table).spare, m.source = m.source, NULL
        storage_of(table).spare_room += 1
    return m


cdef inline bint keep_spare_message(Table* table, Instance* blank) noexcept:
    if not (REUSES_MEMORY and storage_of(table).spare_room):
        return False
    blank.source, storage_of(table).spare = <PyObject*>storage_of(table).spare, blank
    storage_of(table).spare_room -= 1
    return True


cdef inline PyObject* take_spare_array() noexcept:
    global spare_array_count
    if spare_array_count == 0:
        return NULL
    spare_array_count -= 1
    set_refcount(spare_arrays[spare_array_count], 1)
    return spare_arrays[spare_array_count]


cdef inline void free_array_object(PyObject* array) noexcept:
    global spare_array_count
    if REUSES_MEMORY and spare_array_count < SPARE_ARRAYS:
        spare_arrays[spare_array_count] = array
        spare_array_count += 1
    else:
        PyObject_Free(array)


cdef inline uint8_t* new_block(size_t* size) noexcept:
    """This may raise `size`."""
    global idle_block, idle_block_size
    cdef uint8_t* block = idle_block
    if not size[0] <= idle_block_size <= 2 * size[0]:
        return <uint8_t*>malloc(size[0])
    size[0], idle_block, idle_block_size = idle_block_size, NULL, 0
    return block


cdef inline void free_block(uint8_t* block, size_t size) noexcept:
    global idle_block, idle_block_size
    if REUSES_MEMORY and block != NULL and SMALLEST_KEPT_BLOCK <= size <= LARGEST_KEPT_BLOCK:
        block, idle_block, idle_block_size = idle_block, block, size
    free(block)


cdef inline void* take_idle_encoder() noexcept:
    global idle_encoder
    cdef void* encoder = idle_encoder
    if REUSES_MEMORY:
        idle_encoder = NULL
    return encoder


cdef inline bint keep_idle_encoder(void* encoder, size_t size) noexcept:
    global idle_encoder
    if not (REUSES_MEMORY and idle_encoder == NULL and size <= LARGEST_KEPT_BLOCK):
        return False
    idle_encoder = encoder
    return True


cdef inline PyObject* cached_key(uint64_t key_hash) noexcept:
    return key_cache[key_hash % KEY_CACHE_SIZE]


cdef inline void cache_key(uint64_t key_hash, PyObject* key) noexcept:
    if KEEPS_CACHES:
        xdecref(cached_key(key_hash))
        key_cache[key_hash % KEY_CACHE_SIZE] = share(key)
