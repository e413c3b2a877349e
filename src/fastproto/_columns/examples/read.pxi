# `parse_examples`: from the features' specs to their arrays.

cdef enum:
    DEFAULTS_BYTES = 1 << 14  # slots get their defaults in blocks that stay in the cache
    CACHE_BITS = 10
    LONGEST_CACHED = 32

cdef dict KIND_OF_DTYPE = {"int64": LIST_INT64, "float32": LIST_FLOAT, "bytes": LIST_BYTES, "str": LIST_BYTES, None: 0}
cdef dict NAME_OF_KIND = {LIST_INT64: "int64", LIST_FLOAT: "float32", LIST_BYTES: "bytes"}


cdef struct Cached:
    Cell cell
    PyObject* string  # owned by the array


cdef int make_objects(
    const Feature* feature, size_t rows, PyObject** objects, tuple default, Cached* cache, int cache_bits
) except -1:
    """Turn a feature's cells into objects. Categories repeat, so equal short strings share one."""
    cdef const Cell* cells = <const Cell*>feature.slots
    cdef const uint8_t* data
    cdef Cached* cached
    cdef PyObject* item
    cdef Cell cell
    cdef size_t index
    cdef bint is_hit
    memset(cache, 0xFF, sizeof(Cached) << cache_bits)
    for index in range(rows * feature.count):
        cell = cells[index]
        if cell.size == ALL_BITS:
            item = <PyObject*>default[index % feature.count if feature.count > 1 else 0]
        else:
            if cell.size <= 8:
                data = <const uint8_t*>&cells[index].word
                cached = &cache[(cell.word * MIXER) >> (64 - cache_bits)]
                is_hit = cached.cell.word == cell.word and cached.cell.size == cell.size
            elif cell.size <= LONGEST_CACHED:
                data = <const uint8_t*><uintptr_t>cell.word
                cached = &cache[hash_of(data, cell.size, load64(data)) >> (64 - cache_bits)]
                is_hit = cached.cell.size == cell.size and (
                    memcmp(<const void*><uintptr_t>cached.cell.word, data, cell.size) == 0
                )
            else:
                data, cached, is_hit = <const uint8_t*><uintptr_t>cell.word, cache, False
            if not is_hit:
                string = make_string(data, cell.size, feature.is_text)
                cached.cell, cached.string = cell, <PyObject*>string
            item = cached.string
        Py_XINCREF(item)
        Py_XDECREF(objects[index])
        objects[index] = item
    return 0


@cython.final
cdef class ExamplePart(Part):
    cdef Scanner scanner
    cdef Buffer strangers
    cdef list wanted  # (name as bytes, spec, is a feature list); a spec is (dtype, shape or None, count, default)
    cdef list outputs

    def __dealloc__(self):
        cdef size_t index
        for index in range(self.scanner.rewritten.size // sizeof(Buffer)):
            buffer_free(<Buffer*>self.scanner.rewritten.data + index)
        buffer_free(&self.scanner.rewritten)
        buffer_free(&self.strangers)
        free(self.scanner.features)
        free(self.scanner.buckets)

    cdef int build_features(
        self, Payloads payloads, Py_ssize_t start, Py_ssize_t stop, list wanted, list arrays, bint is_chunk
    ) except -1:
        cdef Scanner* scanner = &self.scanner
        cdef size_t index, bucket
        cdef Feature* feature
        cdef Feature** buckets
        cdef bytes name
        cdef int bits = highest_bit(len(wanted) + 1) + 5
        self.prepare(payloads, start, stop, len(wanted) * SINKS_OF_FEATURE, arrays)
        self.wanted, scanner.table = wanted, table_of(payloads.message_type)
        scanner.features = <Feature*>allocate(len(wanted), sizeof(Feature))
        scanner.buckets = <Feature**>allocate(<size_t>(1 + is_chunk) << bits, sizeof(Feature*))
        if is_chunk and scanner.table.field_count == 2:
            scanner.list_buckets = scanner.buckets + (<size_t>1 << bits)
        scanner.feature_count = len(wanted)
        scanner.bucket_mask, scanner.bucket_shift = (<size_t>1 << bits) - 1, 64 - bits
        for index in range(scanner.feature_count):
            feature = &scanner.features[index]
            name, (dtype, shape, count, default), feature.has_steps = <tuple>wanted[index]
            feature.name = Span(data_of_bytes(<PyObject*>name), len(name))
            feature.head = head_of(feature.name.data, feature.name.size)
            feature.kind, feature.is_text, feature.mark = KIND_OF_DTYPE[dtype], dtype == "str", is_chunk
            feature.count = <size_t>ANY_SIZE if shape is None else count
            feature.is_ragged = is_chunk or shape is None
            feature.is_required = not feature.is_ragged and default is None
            feature.scalar_kind = feature.kind if (shape is None or count == 1) and not feature.is_text else 0
            feature.sinks = self.sinks + index * SINKS_OF_FEATURE
            if feature.is_ragged:
                feature.row_size = 8
            elif feature.kind == LIST_BYTES:
                feature.row_size = count * sizeof(Cell)
            else:
                feature.row_size = count * (4 if feature.kind == LIST_FLOAT else 8)
                if default is not None:
                    feature.default_row = <const uint8_t*>PyBytes_AS_STRING(<bytes?>default)
            scanner.required_count += feature.is_required
            bucket = hash_of(feature.name.data, feature.name.size, feature.head) >> scanner.bucket_shift
            buckets = scanner.list_buckets if feature.has_steps else scanner.buckets
            while buckets[bucket] != NULL:
                bucket = (bucket + 1) & scanner.bucket_mask
            buckets[bucket] = feature
        return 0

    cdef int scan_rows(self) noexcept nogil:
        cdef Scanner* scanner = &self.scanner
        cdef int64_t row, first = 0, rows = self.stop - self.start
        cdef size_t index, row_size = 1
        cdef int64_t* ends
        cdef int status
        for index in range(scanner.feature_count):
            row_size += scanner.features[index].row_size
        cdef int64_t count = max(<size_t>DEFAULTS_BYTES // row_size, <size_t>16)
        while first < rows:
            count = min(count, rows - first)
            for index in range(scanner.feature_count):
                fill_defaults(&scanner.features[index], first, count)
            for row in range(first, first + count):
                scanner.row = row
                status = scan_payload(scanner, self.held.at(row))
                if unlikely(status != OK):
                    return status
            for index in range(scanner.feature_count):
                if scanner.features[index].is_ragged:
                    ends = <int64_t*>scanner.features[index].slots
                    for row in range(max(first, 1), first + count):
                        ends[row] += ends[row - 1]
            first += count
        return OK

    def scan(self):
        cdef Scanner* scanner = &self.scanner
        cdef Feature* feature
        cdef size_t index, rows = self.stop - self.start
        cdef int status, cache_bits = min(highest_bit(rows | 1) + 1, CACHE_BITS)
        cdef Cached* cache = <Cached*>allocate(1 << cache_bits, sizeof(Cached))
        cdef PyObject** objects
        try:
            self.held = self.payloads.hold(self.start, self.stop)
            for index in range(scanner.feature_count):
                feature = &scanner.features[index]
                feature.slots = slots_for(&feature.sinks[SINK_SLOTS], 0, rows * feature.row_size)
                if feature.slots == NULL:
                    raise MemoryError
            with nogil:
                status = self.scan_rows()
            if status != OK:
                raise self.fault(status)
            for index in range(scanner.feature_count):
                feature = &scanner.features[index]
                if feature.kind == LIST_BYTES and not feature.is_ragged:
                    objects = <PyObject**>data_of_array(self.outputs[index]) + self.start * feature.count
                    make_objects(feature, rows, objects, self.wanted[index][1][3], cache, cache_bits)
                    sink_free(&feature.sinks[SINK_SLOTS])
            self.end_scan()
        finally:
            free(cache)

    cdef object fault(self, int status):
        cdef const Feature* feature
        cdef Py_ssize_t row = self.start + self.scanner.row
        if status == NO_MEMORY:
            return MemoryError()
        if status == INVALID:
            return refusal(self.scanner.table, self.held.at(self.scanner.row), row, DEFAULT_DEPTH)
        for index in range(self.scanner.feature_count):
            feature = &self.scanner.features[index]
            if feature.fault == WRONG_KIND:
                reason = f"holds {NAME_OF_KIND[feature.found_kind]}, not {NAME_OF_KIND[feature.kind]}"
            elif feature.fault == WRONG_COUNT:
                length = feature.found - feature.step_start
                reason = f"has length {length}, but shape {self.wanted[index][1][1]} needs {feature.count}"
            elif feature.fault == NOT_TEXT:
                reason = "is not valid UTF-8; read it as bytes"
            elif feature.is_required and feature.seen <= self.scanner.row:
                reason = "is missing and has no default"
            else:
                continue
            return DecodeError(f"feature {self.wanted[index][0].decode()!r} {reason}", record=row)
        return DecodeError("the Example is larger than 2 GiB once its lists are joined", record=row)


def read_examples(Payloads payloads not None, list wanted not None, schedule):
    """Return an array for each Fixed feature, and (offsets, values, offsets of strings or None) for each Ragged."""
    from numpy import empty

    cdef list parts = [], arrays = [], outputs = [], specs = [spec for _, spec, _ in wanted]
    cdef Py_ssize_t index, first, rows = payloads.count
    cdef ExamplePart part
    cdef const Feature* feature
    for start, stop in schedule.ranges:
        part = ExamplePart.__new__(ExamplePart)
        part.build_features(payloads, start, stop, wanted, arrays, False)
        part.outputs = outputs
        parts.append(part)

    for index in range(len(specs)):
        feature, first = &part.scanner.features[index], index * SINKS_OF_FEATURE
        dtype, shape = specs[index][0], specs[index][1]
        if feature.is_ragged:
            outputs.append(lend_array(parts, first + SINK_SLOTS, empty(rows + 1, "int64"), 8, True))
        elif feature.kind == LIST_BYTES:
            outputs.append(empty((rows, *shape), object))
        else:
            outputs.append(lend_array(parts, first + SINK_SLOTS, empty((rows, *shape), dtype), feature.row_size, False))
    schedule.run(ExamplePart.scan, parts)

    cdef bint has_ragged = False
    for index in range(len(specs)):
        feature, first = &part.scanner.features[index], index * SINKS_OF_FEATURE
        if not feature.is_ragged:
            continue
        has_ragged = True
        set_bases(parts, first + SINK_SLOTS)
        if feature.kind == LIST_BYTES:
            values = collect_array(parts, first + SINK_VALUES, empty, "uint8", 1, False)
            ends = collect_array(parts, first + SINK_STRING_ENDS, empty, "int64", 8, True)
        else:
            width = 4 if feature.kind == LIST_FLOAT else 8
            values, ends = collect_array(parts, first + SINK_VALUES, empty, specs[index][0], width, False), None
        outputs[index] = outputs[index], values, ends
    if has_ragged:
        schedule.run(Part.finish, parts)
    return outputs
