# A column of payloads to a column of compact JSON, and back: for the types that Arrow tables hold as JSON.

ctypedef int (*TranslateRow)(object, Span, Buffer*) except -1


cdef int json_of_row(object cls, Span row, Buffer* out) except -1:
    cdef Printer w = new_printer(cls, None, DEPTH_CEILING)
    if not is_valid(w.table, row.data, row.size, DEPTH_CEILING):
        raise decode_error(w.table, row.data, row.size, DEPTH_CEILING)
    if text_table(w.table).well_known == VALUE and not has_known_field(w.table, row):
        return 0
    print_document(w, print_json_message, row)
    return append(out, w.out.data, w.out.size)


cdef int row_of_json(object cls, Span row, Buffer* out) except -1:
    cdef Reader r = new_reader(cls, None, DEPTH_CEILING, True)
    cdef bytes text = span_bytes(row)  # for the NUL after it
    read_from(r, text, bytes_span(text))
    read_json_document(r)
    check_size(r)
    return append(out, r.wire.out.data, r.wire.out.size)


cdef tuple translate_rows(object cls, TranslateRow translate, bytes data, bytes offsets, bytes valid):
    cdef Py_ssize_t count = len(offsets) // 8 - 1, index
    cdef uint64_t start, stop
    cdef dict errors = {}
    cdef Buffer out
    if count < 0 or (valid is not None and len(valid) < count):
        raise ValueError("a column needs an offset for each row and one more, and a byte of `valid` for each row")
    cdef bytearray ends = bytearray(8 * (count + 1))
    buffer_init(&out)
    try:
        for index in range(count):
            start, stop = load64(bytes_span(offsets).data + 8 * index), load64(bytes_span(offsets).data + 8 * index + 8)
            if not start <= stop <= <uint64_t>len(data):
                raise ValueError(f"row {index} lies outside the column's bytes")
            if valid is None or bytes_span(valid).data[index]:
                try:
                    translate(cls, Span(bytes_span(data).data + start, stop - start), &out)
                except (DecodeError, EncodeError) as error:
                    errors[index] = error.with_traceback(None)
            store64(<char*>ends + 8 * index + 8, out.size)
        return span_bytes(Span(out.data, out.size)), bytes(ends), errors
    finally:
        buffer_free(&out)


def json_of_many(cls, data, offsets, valid, /):
    return translate_rows(cls, json_of_row, bytes(data), bytes(offsets), None if valid is None else bytes(valid))


def many_of_json(cls, data, offsets, valid, /):
    return translate_rows(cls, row_of_json, bytes(data), bytes(offsets), None if valid is None else bytes(valid))
