# Everything that the codec keeps from one call to the next.
#
# Only the GIL guards this state, the idle encoders and the keys aside. With `KEEPS_CACHES` off (objects.h) nothing else
# is put here, in the ring of sealing.pxi or in the loans of loans.pxi, and every object comes from the allocator.

cdef enum:
    SPARE_BYTES = 1 << 16  # of freed messages that a class keeps
    SHARED_SPARE_BYTES = 4 << 20  # of further ones, for all classes together: the items of a long list die at once
    SPARE_ARRAYS = 64
    SMALLEST_KEPT_BLOCK = 1 << 17
    LARGEST_KEPT_BLOCK = 16 << 20  # for an array, and for the one encoder of a build with a GIL
    LARGEST_KEPT_IN_LANE = 4 << 20
    KEY_CACHE_SIZE = 1024

cdef Py_ssize_t shared_room = SHARED_SPARE_BYTES
cdef PyObject* spare_arrays[SPARE_ARRAYS]
cdef size_t spare_array_count = 0
cdef PyObject* key_cache[KEY_CACHE_SIZE]  # ASCII map keys, owned

# The last large block waits for the next array. The C library would often give it back to the
# system, and faulting its pages in again costs several times as much as decoding into them.
cdef uint8_t* idle_block = NULL
cdef size_t idle_block_size = 0

# One for each lane, in a cache line of its own. An encoding that interrupts another one finds none, and makes its own.
cdef void* idle_encoders[LANES][16]


cdef inline Instance* take_spare_message(Table* table) noexcept:
    """A blank message that was freed, or NULL. Spares are chained through `source`."""
    global shared_room
    cdef Instance* m = <Instance*>storage_of(table).spare
    cdef size_t size, line
    if m != NULL:
        storage_of(table).spare, m.source = m.source, NULL
        if unlikely(storage_of(table).spare_room < 0):
            size = type_of(<PyObject*>m).tp_basicsize
            shared_room += size
            for line in range(size // 64 + 1):  # Of so many, the next is likely to be wanted soon, and to be cold.
                prefetch(<void*>(<size_t>storage_of(table).spare + 64 * line))
        storage_of(table).spare_room += 1
    return m


cdef inline bint keep_spare_message(Table* table, Instance* blank) noexcept:
    global shared_room
    if not (KEEPS_CACHES and REUSES_MEMORY):
        return False
    if unlikely(storage_of(table).spare_room <= 0):
        if shared_room < type_of(<PyObject*>blank).tp_basicsize:
            return False
        shared_room -= type_of(<PyObject*>blank).tp_basicsize
    blank.source, storage_of(table).spare = <PyObject*>storage_of(table).spare, blank
    storage_of(table).spare_room -= 1
    return True


cdef inline PyObject* take_spare_array() noexcept:
    global spare_array_count
    if not KEEPS_CACHES or spare_array_count == 0:
        return NULL
    spare_array_count -= 1
    set_refcount(spare_arrays[spare_array_count], 1)
    return spare_arrays[spare_array_count]


cdef inline void free_array_object(PyObject* array) noexcept:
    global spare_array_count
    if KEEPS_CACHES and REUSES_MEMORY and spare_array_count < SPARE_ARRAYS:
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
    if KEEPS_CACHES and REUSES_MEMORY and block != NULL and SMALLEST_KEPT_BLOCK <= size <= LARGEST_KEPT_BLOCK:
        block, idle_block, idle_block_size = idle_block, block, size
    free(block)


cdef inline void* take_idle_encoder() noexcept:
    return exchange(idle_encoders[own_lane()], NULL)


cdef inline void* keep_idle_encoder(void* encoder, size_t size) noexcept:
    """Return the encoder that there is no room for, or NULL."""
    if not REUSES_MEMORY or size > (<size_t>LARGEST_KEPT_BLOCK if HAS_GIL else <size_t>LARGEST_KEPT_IN_LANE):
        return encoder
    return exchange(idle_encoders[own_lane()], encoder)


cdef inline PyObject* cached_key(uint64_t key_hash) noexcept:
    return <PyObject*>peek(<void**>&key_cache[key_hash % KEY_CACHE_SIZE])


cdef inline void cache_key(uint64_t key_hash, PyObject* key) noexcept:
    """`key` is new. With no GIL a reader could meet one that is being freed, so the first to come stays for good."""
    if KEEPS_CACHES:
        xdecref(cached_key(key_hash))
        key_cache[key_hash % KEY_CACHE_SIZE] = share(key)
    elif not HAS_GIL and cached_key(key_hash) == NULL:
        make_immortal(key)
        exchange(<void**>&key_cache[key_hash % KEY_CACHE_SIZE], key)
