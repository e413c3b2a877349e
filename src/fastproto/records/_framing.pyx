"""Records to bytes and back, in memory.

    tfrecord    length (8 bytes) | its checksum (4) | payload | its checksum (4)
    delimited   length (varint)  | payload
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastproto._wire.buffer cimport Buffer, buffer_append, buffer_free, buffer_init
from fastproto._wire.builder cimport put_varint
from fastproto._wire.bytes cimport load32, load64, store32, store64
from fastproto._wire.cursor cimport MAX_VARINT_SIZE, read_varint

import os

from fastproto._codec import plain_view


cdef extern from "crc32c.h" nogil:
    const char* crc_init "fp_crc_init"(bint portable, bint narrow)
    uint32_t masked_crc "fp_crc_masked"(const uint8_t* p, size_t size)

cdef extern from "readv.h" nogil:
    size_t readv "fp_readv"(int descriptor, uint8_t* first, size_t first_size, uint8_t* second, size_t second_size)

cdef enum:
    HEADER = 12
    FOOTER = 4
    LONGEST_RECORD = 0x7FFFFFFF

cdef enum Stop:
    WHOLE
    AT_END
    IN_HEADER
    IN_PAYLOAD
    DAMAGED_LENGTH
    TOO_LONG
    DAMAGED_PAYLOAD

cdef struct Record:
    const uint8_t* payload
    uint64_t length

_WANTED = os.environ.get("FASTPROTO_KERNEL")
KERNEL = crc_init(_WANTED == "portable", _WANTED == "avx2").decode("ascii")
MAX_LENGTH = LONGEST_RECORD
HEADER_SIZE = HEADER
FOOTER_SIZE = FOOTER

cdef dict STOP_NAMES = {
    AT_END: "at end",
    IN_HEADER: "in header",
    IN_PAYLOAD: "in payload",
    DAMAGED_LENGTH: "bad length",
    TOO_LONG: "too long",
    DAMAGED_PAYLOAD: "bad payload",
}


cdef inline Stop read_header(
    const uint8_t* p, const uint8_t* end, bint delimited, bint checks, Record* frame
) noexcept nogil:
    frame.length = 0
    if delimited:
        frame.payload = read_varint(p, end, &frame.length)
        if frame.payload == NULL:
            return IN_HEADER if end - p < MAX_VARINT_SIZE else DAMAGED_LENGTH
        return DAMAGED_LENGTH if frame.payload - p == MAX_VARINT_SIZE and p[MAX_VARINT_SIZE - 1] > 1 else WHOLE
    if end - p < HEADER:
        return IN_HEADER
    if checks and masked_crc(p, 8) != load32(p + 8):
        return DAMAGED_LENGTH
    frame.length = load64(p)
    frame.payload = p + HEADER
    return WHOLE


cdef inline Stop read_frame(
    const uint8_t* p, const uint8_t* end, bint delimited, uint64_t max_length, bint checks, Record* frame
) noexcept nogil:
    """Read the record at `p`. Even without `checks`, WHOLE means that it lies before `end`."""
    cdef Stop stop = read_header(p, end, delimited, checks, frame)
    if stop != WHOLE:
        return stop
    if frame.length > max_length:
        return TOO_LONG
    if frame.length + (0 if delimited else FOOTER) > <uint64_t>(end - frame.payload):
        return IN_PAYLOAD
    if checks and not delimited and masked_crc(frame.payload, frame.length) != load32(frame.payload + frame.length):
        return DAMAGED_PAYLOAD
    return WHOLE


def split(data, bint delimited, uint32_t max_length, int64_t limit=INT64_MAX):
    """Return the sound records at the start of `data`, the bytes they take, and why and at what length it stopped.

    Only records that start before `limit` are looked at.
    """
    cdef Py_buffer view
    cdef Record frame
    cdef Stop stop
    cdef uint64_t length
    cdef size_t footer = 0 if delimited else FOOTER
    cdef list payloads = []
    PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
    cdef const uint8_t* start = <const uint8_t*>view.buf
    cdef const uint8_t* sound_end = start
    cdef const uint8_t* p = start
    try:
        if view.len == 0:
            return payloads, 0, STOP_NAMES[IN_HEADER], 0
        with nogil:
            while True:
                stop = read_frame(sound_end, start + view.len, delimited, max_length, True, &frame)
                if stop != WHOLE:
                    break
                sound_end = frame.payload + frame.length + footer
                if sound_end - start >= limit:
                    stop = AT_END
                    break
        length = frame.length
        while read_frame(p, sound_end, delimited, max_length, False, &frame) == WHOLE:
            payloads.append(PyBytes_FromStringAndSize(<const char*>frame.payload, <Py_ssize_t>frame.length))
            p = frame.payload + frame.length + footer
        return payloads, p - start, STOP_NAMES[stop], length
    finally:
        PyBuffer_Release(&view)


def ends_of(bytes data not None, bint delimited, uint64_t offset, uint64_t file_size):
    """Follow the lengths in `data`, which stands at `offset`, and return the records' ends as 64-bit numbers.

    The last may lie past `data`. It stops before a length that is cut, damaged or too long for the file.
    """
    cdef Record frame
    cdef Buffer ends
    cdef const uint8_t* start = <const uint8_t*>PyBytes_AS_STRING(data)
    cdef uint64_t size = len(data), position = 0, end
    cdef bint has_room = True
    buffer_init(&ends)
    with nogil:
        while position < size and has_room:
            if read_header(start + position, start + size, delimited, True, &frame) != WHOLE:
                break
            position = <uint64_t>(frame.payload - start) + frame.length + (0 if delimited else FOOTER)
            end = offset + position
            if frame.length > LONGEST_RECORD or end > file_size:
                break
            has_room = buffer_append(&ends, &end, 8)
    try:
        if not has_room:
            raise MemoryError()
        return PyBytes_FromStringAndSize(<const char*>ends.data, ends.size)
    finally:
        buffer_free(&ends)


def unframe(list pieces not None, bint delimited):
    """Return the payloads of pieces that are each one sound record, up to the first that is not."""
    cdef Record frame
    cdef bytes piece
    cdef const uint8_t* p
    cdef const uint8_t* end
    cdef list payloads = []
    for item in pieces:
        piece = item if type(item) is bytes else bytes(item)
        p = <const uint8_t*>PyBytes_AS_STRING(piece)
        end = p + len(piece)
        if read_frame(p, end, delimited, LONGEST_RECORD, True, &frame) != WHOLE:
            break
        if frame.payload + frame.length + (0 if delimited else FOOTER) != end:
            break
        payloads.append(PyBytes_FromStringAndSize(<const char*>frame.payload, <Py_ssize_t>frame.length))
    return payloads


def read_long(
    int descriptor, bytearray buffer not None, size_t held, uint32_t least, uint32_t most, int64_t left, int64_t limit
):
    """Read TFRecords with lengths from `least` to `most` straight into their `bytes`, while they start before `limit`.

    `buffer` has the first `held` of the `left` bytes that the file has from the first record on. The caller holds a
    view of it, so it cannot be resized. Return the payloads, the bytes they took, and what `buffer` then holds: the
    start of a record that is of another length, cut, damaged or past the limit.
    """
    cdef Record frame
    cdef uint8_t[FOOTER + HEADER] after
    cdef uint8_t* start = <uint8_t*>PyByteArray_AS_STRING(buffer)
    cdef uint8_t* p
    cdef size_t have, count
    cdef int64_t used = 0
    cdef bint is_sound
    cdef list payloads = []
    while used < limit and held <= <size_t>len(buffer):
        if read_header(start, start + held, False, True, &frame) != WHOLE:
            break
        have = held - HEADER
        if not max(least, have) <= frame.length <= most or <int64_t>frame.length > left - used:
            break
        payload = PyBytes_FromStringAndSize(NULL, <Py_ssize_t>frame.length)
        p = <uint8_t*>PyBytes_AS_STRING(payload)  # No one sees it before it is filled.
        memcpy(p, frame.payload, have)
        with nogil:
            count = readv(descriptor, p + have, frame.length - have, after, FOOTER + HEADER)
            is_sound = have + count >= frame.length + FOOTER and masked_crc(p, frame.length) == load32(after)
        if not is_sound:
            os.lseek(descriptor, -<int64_t>count, os.SEEK_CUR)
            break
        payloads.append(payload)
        used += HEADER + frame.length + FOOTER
        held = have + count - frame.length - FOOTER
        memcpy(start, after + FOOTER, held)
    return payloads, used, held


def starts_tfrecord(bytes head not None):
    """Tell whether `head` starts with a length and its checksum."""
    cdef const uint8_t* p = <const uint8_t*>PyBytes_AS_STRING(head)
    return len(head) >= HEADER and masked_crc(p, 8) == load32(p + 8)


cdef bytes payload_of(item, Py_ssize_t index):
    serialize = getattr(item, "SerializeToString", None)
    if serialize is not None and not isinstance(item, type):
        return serialize()
    if PyObject_CheckBuffer(item):
        # A scalar of Arrow, or a masked array.
        if not getattr(item, "is_valid", True) or (hasattr(item, "mask") and item.mask.any()):
            raise ValueError(f"record {index} is null")
        view = plain_view(item)
        if view.ndim == 1 and view.itemsize == 1 or isinstance(item, memoryview):
            return view.tobytes()
    raise TypeError(f"record {index}: expected a message or bytes, got {type(item).__name__}")


@cython.final
cdef class Framer:
    """Collects framed records. One that is refused leaves no trace. Only the holder of its `Writer`'s lock calls it."""

    cdef uint8_t* data
    cdef size_t size, capacity, chunk_size
    cdef bint delimited
    cdef public Py_ssize_t count

    def __cinit__(self, bint delimited, size_t chunk_size):
        self.delimited = delimited
        self.chunk_size = chunk_size

    def __dealloc__(self):
        PyMem_Free(self.data)

    cpdef bint add(self, item) except -1:
        """Frame a message or payload; return whether a chunk is ready to take."""
        cdef bytes payload = <bytes>item if type(item) is bytes else payload_of(item, self.count)
        if payload is None:
            raise TypeError(f"record {self.count}: SerializeToString returned None")
        cdef size_t length = PyBytes_GET_SIZE(payload)
        if length > LONGEST_RECORD:
            raise ValueError(f"record {self.count}: {length} bytes is over the limit of 2 GiB")
        # No other code runs from here on, so a message that writes to the same writer cannot move `data` under us.
        cdef size_t needed = self.size + HEADER + length + FOOTER
        cdef uint8_t* p
        if needed > self.capacity:
            needed += min(needed, self.chunk_size)
            p = <uint8_t*>PyMem_Realloc(self.data, needed)
            if p == NULL:
                raise MemoryError()
            self.data = p
            self.capacity = needed
        p = self.data + self.size
        if self.delimited:
            p = put_varint(p, length)
        else:
            store64(p, length)
            store32(p + 8, masked_crc(p, 8))
            p += HEADER
        memcpy(p, PyBytes_AS_STRING(payload), length)
        p += length
        if not self.delimited:
            store32(p, masked_crc(<const uint8_t*>PyBytes_AS_STRING(payload), length))
            p += FOOTER
        self.size = p - self.data
        self.count += 1
        return self.size >= self.chunk_size

    def fill(self, iterator):
        """Add items until a chunk is ready (true) or the iterator ends (false)."""
        for item in iterator:
            if self.add(item):
                return True
        return False

    def take(self):
        """Return the bytes collected so far, and forget them."""
        chunk = PyBytes_FromStringAndSize(<const char*>self.data, self.size)
        self.size = 0
        return chunk
