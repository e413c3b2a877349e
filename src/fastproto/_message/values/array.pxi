# The value of a repeated number, bool or enum field.
#
# Converting an argument can run code that changes the array, so every method converts first and
# looks at the length afterwards. That also makes the array's critical section enough without the GIL, as other
# threads then get in only where other code could run anyway.

from cpython.object cimport Py_EQ, Py_NE


@cython.final
@cython.no_gc
@cython.always_allow_keywords(False)
cdef class Array(Elements):
    """A repeated number, bool or enum field: a native array with the methods of a list.

    `numpy.asarray` and `memoryview` see it without a copy, as a read-only snapshot.

    >>> from fastproto.schemas.tensorflow import Int64List
    >>> values = Int64List(value=[1, 2]).value
    >>> view = memoryview(values)
    >>> values.append(3)
    >>> values, view.tolist()
    ([1, 2, 3], [1, 2])
    """

    def __getbuffer__(self, Py_buffer* view, int flags):
        export(snapshot_of(self), view, flags)

    @cython.critical_section
    def __len__(self):
        return self.length

    def __iter__(self):
        return new_iterator(self, 0, 1)

    @cython.critical_section
    def __reversed__(self):
        return new_iterator(self, self.length - 1, -1)

    def __contains__(self, value):
        return find_element(self, value, 0, PY_SSIZE_T_MAX) >= 0

    @cython.critical_section
    def __getitem__(self, index):
        cdef Py_ssize_t start, stop, step
        if type(index) is not slice:
            return element_at(self, position_in(self, PyNumber_AsSsize_t(index, IndexError)))
        if (<slice>index).start is None and (<slice>index).stop is None and (<slice>index).step is None:
            return elements_of(self)
        PySlice_Unpack(index, &start, &stop, &step)
        return slice_of(self, start, stop, step)

    def __setitem__(self, index, value):
        cdef Py_ssize_t start, stop, step
        cdef uint64_t bits
        if type(index) is slice:
            items = source_for(self, value)
            PySlice_Unpack(index, &start, &stop, &step)
            set_slice(self, start, stop, step, items)
            return
        bits, start = checked_bits(self.field, value), PyNumber_AsSsize_t(index, IndexError)
        with cython.critical_section(self):
            start = position_in(self, start)
            put_element(self.field.width, writable(self, self.length), start, bits)

    @cython.critical_section
    def __delitem__(self, index):
        cdef Py_ssize_t start, stop, step = 1, count = 1, kept
        cdef const Field* field = self.field
        if type(index) is slice:
            PySlice_Unpack(index, &start, &stop, &step)
            count = PySlice_AdjustIndices(self.length, &start, &stop, step)
        else:
            start = position_in(self, PyNumber_AsSsize_t(index, IndexError))
        if count == 0:
            return
        if step < 0:
            start, step = start + (count - 1) * step, -step
        if step == 1 or count == 1:
            splice(self, start, start + count, NULL, 0)
            return
        cdef uint8_t* data = writable(self, self.length)
        kept = start
        for stop in range(start, self.length):
            if (stop - start) % step or (stop - start) // step >= count:
                put_element(field.width, data, kept, get_element(field, data, stop))
                kept += 1
        self.length = kept

    def __richcmp__(self, other, int op):
        if type(other) is Array:
            other = elements_of(other)
        if type(other) is list and (op == Py_EQ or op == Py_NE):
            return equals_list(self, other) == (op == Py_EQ)
        return PyObject_RichCompare(elements_of(self), other, op) if isinstance(other, list) else NotImplemented

    def __add__(self, other):
        return elements_of(self) + list(other) if isinstance(other, (list, Array)) else NotImplemented

    def __radd__(self, other):
        return other + elements_of(self) if isinstance(other, list) else NotImplemented

    def __iadd__(self, values):
        extend_array(self, values)
        return self

    def __mul__(self, times):
        return elements_of(self) * times

    def __rmul__(self, times):
        return elements_of(self) * times

    def __imul__(self, times):
        self[:] = elements_of(self) * PyNumber_Index(times)
        return self

    def __repr__(self):
        return _hooks.show_array(self) if len(self) else "[]"

    @cython.critical_section
    def __sizeof__(self):
        return type_of(<PyObject*>self).tp_basicsize + self.length * self.field.width

    def __copy__(self):
        return elements_of(self)

    def __deepcopy__(self, memo):
        return elements_of(self)

    def __reduce__(self):
        return list, (elements_of(self),)

    @classmethod
    def __class_getitem__(cls, element):
        return Py_GenericAlias(cls, element)

    @cython.critical_section
    def append(self, value, /):
        """Add one value at the end."""
        append_bits(self, checked_bits(self.field, value))

    def extend(self, values, /):
        """Add the values of an iterable, or of an array in bulk: all of them, or none."""
        extend_array(self, values)

    @cython.critical_section
    def insert(self, Py_ssize_t index, value, /):
        """Add one value before `index`."""
        cdef uint8_t item[8]
        store64(item, checked_bits(self.field, value))
        index = max(index + self.length, 0) if index < 0 else min(index, self.length)
        splice(self, index, index, item, 1)

    @cython.critical_section
    def pop(self, Py_ssize_t index=-1, /):
        """Remove and return the value at `index`."""
        index = position_in(self, index)
        value = element_at(self, index)
        splice(self, index, index + 1, NULL, 0)
        return value

    @cython.critical_section
    def remove(self, value, /):
        """Remove the first value that equals `value`."""
        del self[index_of(self, value, 0, PY_SSIZE_T_MAX)]

    @cython.critical_section
    def clear(self):
        """Remove every value."""
        if self.length:
            splice(self, 0, self.length, NULL, 0)

    @cython.critical_section
    def index(self, value, start=0, stop=None, /):
        """Return the index of the first value that equals `value`."""
        cdef Py_ssize_t first = 0, last = 0, step = 0
        PySlice_Unpack(slice(start, stop), &first, &last, &step)
        PySlice_AdjustIndices(self.length, &first, &last, 1)
        return index_of(self, value, first, last)

    @cython.critical_section
    def count(self, value, /):
        """Return how many values equal `value`."""
        cdef Py_ssize_t index = 0, count = 0
        while index < self.length:
            count += holds_at(self, index, <PyObject*>value)
            index += 1
        return count

    def reverse(self):
        """Reverse the order, in place."""
        reverse_elements(self)

    def sort(self, *, key=None, reverse=False):
        """Sort in place."""
        if len(self):
            self[:] = sorted(elements_of(self), key=key, reverse=reverse)

    def copy(self):
        """Return the values as a list."""
        return elements_of(self)

    def tolist(self):
        """Return the values as a list."""
        return elements_of(self)


@cython.final
@cython.no_gc
@cython.internal
cdef class ArrayIterator:
    cdef Elements array
    cdef Py_ssize_t index  # -1 once it is used up. The array's critical section guards it.
    cdef Py_ssize_t step

    def __iter__(self):
        return self

    def __next__(self):
        with cython.critical_section(self.array):
            if 0 <= self.index < self.array.length:
                self.index += self.step
                return element_at(self.array, self.index - self.step)
            self.index = -1
        raise StopIteration


cdef inline ArrayIterator new_iterator(Elements array, Py_ssize_t index, Py_ssize_t step):
    cdef ArrayIterator iterator = ArrayIterator.__new__(ArrayIterator)
    iterator.array, iterator.index, iterator.step = array, index, step
    return iterator


cdef Py_ssize_t index_of(Elements array, object value, Py_ssize_t start, Py_ssize_t stop) except -1:
    cdef Py_ssize_t index = find_element(array, value, start, stop)
    if index < 0:
        raise ValueError(f"{value!r} is not in list")
    return index


cdef object sequence_item(Elements array, Py_ssize_t index):
    """For C callers, such as `bisect`. Cython's own boxes the index, and counts a negative one from the end twice."""
    with cython.critical_section(array):
        return element_at(array, position_in(array, index - array.length if index < 0 else index))


cdef inline Array new_array(const Field* field):
    return <Array>new_elements(<Type*>Array, field)


cdef inline Array checked_array(const Field* field, object values):
    return <Array>fill_checked(new_array(field), values)


cdef inline Array source_for(Array array, object values):
    """The values as elements that `array` can take as they are. The result is never `array` itself."""
    return <Array>values if values is not array and holds_alike(array, values) else checked_array(array.field, values)


cdef inline int extend_array(Array array, object values) except -1:
    items = source_for(array, values)
    with cython.critical_section(array, items):
        return splice(array, array.length, array.length, items.data, items.length)


(<Type*>Array).tp_dealloc = dealloc_elements
(<Type*>Array).tp_as_sequence.sq_item = <void*>sequence_item
set_maker(Elements, refuse_new)
set_maker(Array, refuse_new)
set_maker(ArrayIterator, refuse_new)
set_maker(Snapshot, refuse_new)
