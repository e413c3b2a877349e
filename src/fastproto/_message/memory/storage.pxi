# The half of a table that only the codec reads: how the class stores its messages.

cdef struct Attribute:
    PyObject* name  # interned
    const Field* field


cdef struct Storage:
    Table table
    uint32_t words  # in a message's bitmap
    uint8_t is_defined
    uint8_t is_collected  # its messages can hold a container
    uint64_t* blank  # the slots and bitmap of an empty message
    uint64_t* required_mask
    uint64_t* oneof_masks  # `words` for each oneof
    Attribute* attributes  # open addressing on the name's address
    size_t attribute_mask
    void* descriptors  # what CPython's descriptors point to
    void* spare  # a chain of blank messages, for reuse
    int32_t spare_room  # in messages; below 0, so many are in the room that all classes share
    const Field* slot_zero  # minus a slot gives its field
    uint64_t leaf_mask  # the bits that a leaf cannot have; bit 0, which is no field's, rules all out
    size_t leaf_room  # for a tag and a number for every field
    uint64_t* scalar_mask  # the slots of single numbers, strings and bytes
    uint64_t* nested_mask  # the slots that can hold a child, a list or a dict


cdef inline Storage* storage_of(const Table* table) noexcept:
    """Every table that a class owns is the start of a `Storage`. NO_FIELDS is not, and has no messages."""
    return <Storage*>table
