"""Records to bytes and back, in memory.

    tfrecord    length (8 bytes) | its checksum (4) | payload | its checksum (4)
    delimited   length (varint)  | payload
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastproto._wire.builder cimport put_varint
from fastproto._wire.bytes cimport load32, load64, store32, store64
from fastproto._wire.cursor cimport MAX_VARINT_SIZE, read_varint

import os


cdef extern from "crc32c.h" nogil:
    const char* crc_init "fp_crc_init"(bint portable)
    uint32_t masked_crc "fp_crc_masked"(const uint8_t* p, size_t size)

cdef enum:
    HEADER_SIZE = 12
    FOOTER_SIZE = 4
    LONGEST_RECORD = 0x7FFFFFFF

cdef enum Stop:
    WHOLE
    IN_HEADER
    IN_PAYLOAD
    BAD_LENGTH
    TOO_LONG
    BAD_PAYLOAD

cdef struct Frame:
    const uint8_t* payload
    uint64_t length

KERNEL = crc_init(os.environ.get("FASTPROTO_KERNEL") == "portable").decode("ascii")
MAX_LENGTH = LONGEST_RECORD

cdef dict STOP_NAMES = {
    IN_HEADER: "in header",
    IN_PAYLOAD: "in payload",
    BAD_LENGTH: "bad length",
    TOO_LONG: "too long",
    BAD_PAYLOAD: "bad payload",
}


cdef inline Stop read_frame(
    const uint8_t* p, const uint8_t* end, bint delimited, uint64_t max_length, bint checks, Frame* frame
) noexcept nogil:
    """Read the record at `p`. Even without `checks`, WHOLE means that it lies before `end`."""
    frame.length = 0
    if delimited:
        frame.payload = read_varint(p, end, &frame.length)
        if frame.payload == NULL:
            return IN_HEADER if end - p < MAX_VARINT_SIZE else BAD_LENGTH
        if frame.payload - p == MAX_VARINT_SIZE and p[MAX_VARINT_SIZE - 1] > 1:
            return BAD_LENGTH
    else:
        if end - p < HEADER_SIZE:
            return IN_HEADER
        if checks and masked_crc(p, 8) != load32(p + 8):
            return BAD_LENGTH
        frame.length = load64(p)
        frame.payload = p + HEADER_SIZE
    if frame.length > max_length:
        return TOO_LONG
    if frame.length + (0 if delimited else FOOTER_SIZE) > <uint64_t>(end - frame.payload):
        return IN_PAYLOAD
    if checks and not delimited and masked_crc(frame.payload, frame.length) != load32(frame.payload + frame.length):
        return BAD_PAYLOAD
    return WHOLE


def split(data, bint delimited, uint32_t max_length):
    """Return the sound records at the start of `data`, the bytes they take, and why and at what length it stopped."""
    cdef Py_buffer view
    cdef Frame frame
    cdef Stop stop
    cdef uint64_t length
    cdef size_t footer = 0 if delimited else FOOTER_SIZE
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
        length = frame.length
        while read_frame(p, sound_end, delimited, max_length, False, &frame) == WHOLE:
            payloads.append(PyBytes_FromStringAndSize(<const char*>frame.payload, <Py_ssize_t>frame.length))
            p = frame.payload + frame.length + footer
        return payloads, p - start, STOP_NAMES[stop], length
    finally:
        PyBuffer_Release(&view)


def locate(bytes data not None, bint delimited, Py_ssize_t index):
    """Return where, in data that `split` accepted, the payload of record `index` starts."""
    cdef Frame frame
    cdef const uint8_t* start = <const uint8_t*>PyBytes_AS_STRING(data)
    cdef const uint8_t* p = start
    while read_frame(p, start + len(data), delimited, LONGEST_RECORD, False, &frame) == WHOLE:
        if index == 0:
            return frame.payload - start
        index -= 1
        p = frame.payload + frame.length + (0 if delimited else FOOTER_SIZE)
    raise IndexError("no such record")


def starts_tfrecord(bytes head not None):
    """Tell whether `head` starts with a length and its checksum."""
    cdef const uint8_t* p = <const uint8_t*>PyBytes_AS_STRING(head)
    return len(head) >= HEADER_SIZE and masked_crc(p, 8) == load32(p + 8)


cdef bytes payload_of(item, Py_ssize_t index):
    serialize = getattr(item, "SerializeToString", None)
    if serialize is not None and not isinstance(item, type):
        return serialize()
    if PyObject_CheckBuffer(item):
        view = memoryview(item)
        if view.ndim == 1 and view.itemsize == 1 or isinstance(item, memoryview):
            return view.tobytes()
    raise TypeError(f"record {index}: expected a message or bytes, got {type(item).__name__}")


@cython.final
cdef class Framer:
    """Collects framed records. One that is refused leaves no trace."""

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
        # No other code runs from here on, so threads cannot interleave their records.
        cdef size_t needed = self.size + HEADER_SIZE + length + FOOTER_SIZE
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
            p += HEADER_SIZE
        memcpy(p, PyBytes_AS_STRING(payload), length)
        p += length
        if not self.delimited:
            store32(p, masked_crc(<const uint8_t*>PyBytes_AS_STRING(payload), length))
            p += FOOTER_SIZE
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
