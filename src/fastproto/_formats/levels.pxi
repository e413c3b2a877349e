# What readers and printers share: the way down from the top message, which makes an error's path.

cdef enum:
    SHOWN_STEPS = 24


cdef struct Nesting:  # One message on the way down; a map entry is one too.
    const Table* table
    const Field* field  # the one in hand, or NULL
    Py_ssize_t index  # of the element in hand, or -1
    MapKey key  # of the map entry in hand, if it `has_key`
    bint has_key
    const Table* holder  # the table that `field` is in: another schema's extension has its own
    # A reader's own:
    const uint8_t* start  # of the message in the input
    size_t counts_at
    bint dropped  # `ignore_unknown` dropped an enum value, which takes its map entry with it


@cython.no_gc  # It lives for one call, and nothing refers to it.
cdef class Translator:
    cdef object cls
    cdef const Table* table
    cdef object schema
    cdef Nesting* levels
    cdef Nesting* level  # levels[depth]
    cdef int depth
    cdef int max_depth
    cdef dict found  # Classes by type URL and by (table, extension), which this also keeps alive.
    cdef dict held  # See `held_carrier`.
    cdef int open_anys
    cdef object message  # the one that is printed, or Google's that is read into
    cdef bint as_google  # Do exactly as Google's Python does, or else decline; see google.pxi.
    cdef object host
    cdef dict found_in_pool  # Like `found`, for as long as the pool of Google's message lives.
    cdef bint asks_own_pool  # `schema` is that pool.

    def __dealloc__(self):
        free(self.levels)


cdef int start_translator(Translator t, object cls, object schema, int max_depth) except -1:
    if schema is not None:
        from fastproto._schema.loading import as_schema

        schema = as_schema(schema)
    if cls is not None:
        t.table = table_of(cls)
    t.cls = cls
    t.schema = schema
    t.max_depth = max_depth
    t.levels = t.level = <Nesting*>malloc((max_depth + 1) * sizeof(Nesting))
    if t.levels == NULL:
        raise MemoryError
    start_level(t.level, t.table)
    return 0


cdef int decline() except -1:
    raise Error("Google's code must do this")


cdef inline int decline_if(Translator t, bint google_differs) except -1:
    return decline() if unlikely(t.as_google and google_differs) else 0


cdef inline int decline_before(Translator t, int release, bint older_ones_differ) except -1:
    """`release` is a version of Google's package, such as 630 for 6.30."""
    return decline() if unlikely(t.as_google and older_ones_differ) and t.host.RELEASE < release else 0


cdef inline void start_level(Nesting* level, const Table* table) noexcept:
    level.table = level.holder = table
    turn_to(level, NULL)


cdef inline void turn_to(Nesting* level, const Field* field) noexcept:
    level.field = field
    level.index = -1
    level.has_key = False


cdef inline bint descend(Translator t, const Table* table) noexcept:
    """False, with nothing changed, at the depth limit."""
    if unlikely(t.depth >= t.max_depth):
        return False
    t.depth += 1
    t.level += 1
    start_level(t.level, table)
    return True


cdef inline void ascend(Translator t) noexcept:
    t.depth -= 1
    t.level -= 1


cdef object key_value(const Field* field, MapKey key):
    if field.family == FAMILY_STRING:
        return excerpt(Span(key.text, key.rank))
    if field.family == FAMILY_SIGNED:
        return <int64_t>(key.rank ^ <uint64_t>1 << 63)
    return key.rank != 0 if field.family == FAMILY_BOOL else <object>key.rank


cdef str path_of(Translator t):
    cdef list steps = []
    cdef const Nesting* level
    cdef int depth
    for depth in range(t.depth + 1):
        level = &t.levels[depth]
        if level.field == NULL or (depth and t.levels[depth - 1].has_key):
            continue
        step = f".[{name_str(level.field.name)}]" if level.field.is_extension else f".{name_str(level.field.name)}"
        if level.has_key:
            step += f"[{key_value(&level.field.message.fields[0], level.key)!r}]"
        elif level.index >= 0:
            step += f"[{level.index}]"
        steps.append(step)
    if len(steps) > SHOWN_STEPS:
        steps[SHOWN_STEPS - 4:len(steps) - 4] = [f".<{len(steps) - SHOWN_STEPS} more>"]
    return "" if t.table == NULL else name_str(t.table.name) + "".join(steps)
