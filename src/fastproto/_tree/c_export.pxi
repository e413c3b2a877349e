# Nodes as Arrow arrays. An exported array owns all its memory, so any thread can release it, with no GIL.

cdef struct Exported:  # Followed by an ArrowArray for each child or dictionary, then a pointer to each.
    void* buffers[3]
    size_t child_count


cdef void release_exported(ArrowArray* array) noexcept nogil:
    cdef Exported* exported = <Exported*>array.private_data
    cdef ArrowArray* children = <ArrowArray*>(exported + 1)
    cdef size_t index
    for index in range(exported.child_count):
        if children[index].release != NULL:  # The consumer may have moved it out.
            children[index].release(&children[index])
    for index in range(3):
        free(exported.buffers[index])
    free(exported)
    array.release = NULL


cdef void* cleared_block(size_t size) except NULL:
    cdef void* block = calloc(1, size + 1)
    if block == NULL:
        raise MemoryError
    return block


cdef void* export_items(object array) except NULL:
    """Take the data out of a Memory that nobody else has seen, or else copy it."""
    cdef list pins = []
    cdef Items view = pin(array, pins, ANY_SIZE, ANY_SIZE)
    if type(array) is Memory and (<Memory>array).owner is None and not (<Memory>array).is_shared and view.data != NULL:
        (<Memory>array).view = Items(NULL, 0, view.width)
        return view.data
    cdef void* copy = cleared_block(view.count * view.width)
    if view.count:
        memcpy(copy, view.data, view.count * view.width)
    return copy


cdef int64_t export_bits(object array, size_t count, void** target) except -1:
    """Pack bools, each 0 or 1, and return how many are false."""
    cdef list pins = []
    cdef const uint8_t* flags = pin(array, pins, count, 1).data
    cdef uint8_t* bits = <uint8_t*>cleared_block(count // 8 + 1)
    cdef uint64_t word
    cdef size_t index, ones = 0
    target[0] = bits
    for index in range(count // 8):  # Each product has its result in the top byte: the eight bits, and their sum.
        memcpy(&word, flags + index * 8, 8)
        bits[index] = word * 0x0102040810204080ULL >> 56
        ones += word * 0x0101010101010101ULL >> 56
    for index in range(count & ~7ULL, count):
        bits[index >> 3] |= flags[index] << (index & 7)
        ones += flags[index]
    return count - ones


cdef int export_node(Node node, ArrowArray* array) except -1:
    """A list with no offsets is one of fixed size. After an error, `array` can still be released."""
    cdef size_t index, count = len(node.children)
    cdef Exported* exported = <Exported*>cleared_block(sizeof(Exported) + count * (sizeof(ArrowArray) + sizeof(void*)))
    cdef ArrowArray* children = <ArrowArray*>(exported + 1)
    exported.child_count = count
    array.private_data, array.release, array.buffers = exported, release_exported, <const void**>exported.buffers
    array.length, array.n_buffers, array.children = node.length, 1, <ArrowArray**>(children + count)
    if node.raw_valid is not None:
        array.null_count = export_bits(node.raw_valid, node.length, &exported.buffers[0])
    if node.raw_offsets is not None:
        exported.buffers[1] = export_items(node.raw_offsets)
        array.n_buffers += 1
    if node.raw_values is not None:
        if node.type == "bool":
            export_bits(node.raw_values, node.length, &exported.buffers[1])
        else:
            exported.buffers[array.n_buffers] = export_items(node.raw_values)
        array.n_buffers += 1
    for index in range(count):
        array.children[index] = &children[index]
        export_node(node.children[index], &children[index])
    if node.type == "dictionary":
        array.dictionary = children
    else:
        array.n_children = count
    return 0


@cython.final
cdef class Export:
    """An ArrowArray that has taken the memory of a tree, until an Arrow library moves it from its `address`."""

    cdef ArrowArray array

    def __cinit__(self, Node node not None):
        export_node(node, &self.array)

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)

    @property
    def address(self):
        return <uintptr_t>&self.array
