# cython: boundscheck=False, wraparound=False
"""Payloads from a template of wire bytes and the values of its holes. `_template.py` makes the template."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from fastproto._codec cimport table_of
from fastproto._wire.buffer cimport buffer_append
from fastproto._wire.builder cimport Builder, add_varint, body_start, builder_free, close_length, open_length
from fastproto._wire.bytes cimport Span
from fastproto._wire.cursor cimport WIRE_LENGTH, take_field, take_value
from fastproto._wire.table cimport MAX_MESSAGE_SIZE, SHAPE_MAP, Field, find_field

from fastproto._errors import EncodeError


cpdef enum Action:  # Each writes its instruction's bytes first.
    COPY
    OPEN  # a length
    CLOSE  # that length
    CLOSE_OR_DROP  # that length; an empty body takes all back, from the bytes of its OPEN on
    FILL  # the axis's value for this row
    FILL_UNLESS_ZERO  # the same, but a zero is left out, with the instruction's bytes


cdef struct Choices:
    Span* values
    uint32_t count, stride  # A value lasts `stride` rows. Neither is 0.
    bint needs_length


cdef struct Instruction:
    Action action
    Span before
    const Choices* choices  # to fill from
    Instruction* opened  # the OPEN to close
    size_t start, gap, last_length  # of an OPEN, in the row in hand


cdef inline Span contents_of(bytes data) noexcept:
    return Span(<const uint8_t*>PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


def wire_type_of(cls, uint32_t number):
    """That of one value of a field or a map; None for a MessageSet's item and for another schema's extension."""
    cdef const Field* field = find_field(table_of(cls), number)
    if field == NULL or field.is_item:
        return None
    return field.message.fields[1].wire_type if field.shape == SHAPE_MAP else field.wire_type


def cut(bytes data not None):
    """List (number, bare value, all its bytes) for each field of a message. The bytes must be the encoder's own."""
    cdef const uint8_t* p = contents_of(data).data
    cdef const uint8_t* end = p + len(data)
    cdef const uint8_t* start
    cdef uint64_t tag
    cdef Span value
    records = []
    while p < end:
        start = p
        p = take_field(p, &tag, &value)
        records.append((tag >> 3, value.data[:value.size], start[:p - start]))
    return records


cdef inline bint is_zero_value(Span value, bint needs_length) noexcept:
    cdef size_t i
    if not needs_length:
        for i in range(value.size):
            if value.data[i]:
                return False
    return value.size == 0 or not needs_length


@cython.final
cdef class Values:
    """An axis on the wire: our own packed run, or a tuple of bytes; these get a length if the wire type has one.

    The spans point into `values`, which cannot change. Nor does this object.
    """

    cdef object owner
    cdef Choices choices

    def __cinit__(self, values, uint32_t count, int wire_type, uint32_t stride):
        cdef Span* spans = <Span*>calloc(count, sizeof(Span))
        cdef uint32_t i
        if spans == NULL:
            raise MemoryError
        self.owner, self.choices = values, Choices(spans, count, stride, wire_type == WIRE_LENGTH)
        cdef bint is_run = isinstance(values, bytes)
        cdef const uint8_t* p = contents_of(values).data if is_run else NULL
        cdef const uint8_t* end = p + len(values) if is_run else NULL
        for i in range(count):
            if p == end if is_run else i == <size_t>len(values):
                raise ValueError("an axis changed its length during the sweep")
            if is_run:
                p = take_value(p, wire_type, &spans[i])
            else:
                spans[i] = contents_of((<tuple?>values)[i])

    def __dealloc__(self):
        free(self.choices.values)


@cython.final
cdef class Template:
    """`program` is (action, bytes, operand): the `Values` to fill from, or the index of the OPEN to close.

    Lengths must nest. The instructions point into the tuple, which cannot change.
    An instance serves one call, so no other thread sees it.
    """

    cdef tuple owner
    cdef Instruction* program
    cdef size_t program_size
    cdef Builder builder

    def __cinit__(self, tuple program):
        cdef Instruction* instruction
        self.owner = program
        self.program = <Instruction*>calloc(len(program) + 1, sizeof(Instruction))
        if self.program == NULL:
            raise MemoryError
        for action, before, operand in program:
            instruction = &self.program[self.program_size]
            instruction.action, instruction.before = action, contents_of(before)
            if isinstance(operand, Values):
                instruction.choices = &(<Values>operand).choices
            else:
                instruction.opened = &self.program[<size_t>operand]
            self.program_size += 1

    def __dealloc__(self):
        free(self.program)
        builder_free(&self.builder)

    def rows(self, bytes numbers not None):
        """Return the payloads of the rows with these numbers, which are native uint32."""
        cdef list payloads = []
        cdef uint32_t row = 0
        cdef size_t done, i
        for done in range(<size_t>len(numbers) // sizeof(row)):
            memcpy(&row, contents_of(numbers).data + done * sizeof(row), sizeof(row))
            self.builder.out.size = 0
            for i in range(self.program_size):
                if not self.follow(&self.program[i], row):
                    raise MemoryError
            if self.builder.out.size > <size_t>MAX_MESSAGE_SIZE:
                raise EncodeError(f"row {row} is larger than 2 GiB")
            payloads.append(PyBytes_FromStringAndSize(<const char*>self.builder.out.data, self.builder.out.size))
            if done & 0xFFF == 0:
                PyErr_CheckSignals()
        return payloads

    @cython.cdivision(True)
    cdef inline bint follow(self, Instruction* instruction, uint32_t row) noexcept:
        """False if memory ran out."""
        cdef Builder* builder = &self.builder
        cdef Action action = instruction.action
        cdef const Choices* axis = instruction.choices
        cdef Instruction* opened = instruction.opened
        cdef Span value = Span(NULL, 0)
        cdef ptrdiff_t gap
        if axis != NULL:
            value = axis.values[row // axis.stride % axis.count]
            if action == FILL_UNLESS_ZERO and is_zero_value(value, axis.needs_length):
                return True
        instruction.start = builder.out.size
        if not buffer_append(&builder.out, instruction.before.data, instruction.before.size):
            return False
        if axis != NULL:
            if axis.needs_length and not add_varint(&builder.out, value.size):
                return False
            return buffer_append(&builder.out, value.data, value.size)
        if action == OPEN:
            gap = open_length(builder, instruction.last_length)
            instruction.gap = <size_t>gap
            return gap >= 0
        if action != COPY:
            opened.last_length = builder.out.size - body_start(builder, opened.gap)
            if not close_length(builder, opened.gap):
                return False
            if action == CLOSE_OR_DROP and opened.last_length == 0:
                builder.out.size = opened.start
        return True
