"""Handles on a graph's nodes and on their outputs."""

from __future__ import annotations

from operator import index as as_index

from fastproto.tensors._dtypes import INVALID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastproto.graph._graph import Graph
    from fastproto.schemas.tensorflow import DataType, NodeDef


class Operation:
    """A node of a graph, as a builder or `Scope.operation` returns it. As an input, it is its first output.

    >>> from fastproto.graph import Scope, ops
    >>> scope = Scope()
    >>> unique = ops.unique(ops.constant([1.5, 1.5], scope), scope)
    >>> unique.name, unique.op_type, [output.dtype.name for output in unique.outputs]
    ('Unique', 'Unique', ['DT_FLOAT', 'DT_INT32'])
    """

    __slots__ = ("_dtypes", "_graph", "_name", "_op_type")

    def __init__(self, _graph: Graph, _name: str, _op_type: str, _dtypes: tuple[DataType, ...] | None, /) -> None:
        self._graph = _graph
        self._name = _name
        self._op_type = _op_type
        self._dtypes = _dtypes  # None if the op is unknown.

    @property
    def name(self) -> str:
        """The node's name, which is unique in its graph."""
        return self._name

    @property
    def op_type(self) -> str:
        """The op's name, such as `"MatMul"`."""
        return self._op_type

    @property
    def dtype(self) -> DataType:
        """The type of the first output."""
        return Output(self).dtype

    @property
    def outputs(self) -> list[Output]:
        """Every output, with lists flattened."""
        if self._dtypes is None:
            raise ValueError(f"the outputs of {self!r} are unknown; pick one with output(index)")
        return [Output(self, index) for index in range(len(self._dtypes))]

    def output(self, index: int) -> Output:
        """Return one output."""
        return Output(self, index)

    def node_def(self) -> NodeDef:
        """Return a copy of the node."""
        return self._graph.node_def(self._name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Operation):
            return NotImplemented
        return self._graph is other._graph and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"<Operation {self._name!r} of type {self._op_type}>"


class Output:
    """One tensor that an operation gives. It knows its dtype, but not its shape.

    >>> from fastproto.graph import Scope, ops
    >>> scope = Scope()
    >>> Output(ops.unique(ops.constant([1.5], scope), scope), 1)
    <Output 'Unique:1' of dtype DT_INT32>
    """

    __slots__ = ("_dtype", "_index", "_operation")

    def __init__(self, operation: Operation, index: int = 0) -> None:
        if not isinstance(operation, Operation):
            raise TypeError(f"expected an Operation, got {type(operation).__name__}")
        index, dtypes = as_index(index), operation._dtypes
        if index < 0 or (dtypes is not None and index >= len(dtypes)):
            raise IndexError(f"{operation!r} has no output {index}")
        self._operation = operation
        self._index = index
        self._dtype = INVALID if dtypes is None else dtypes[index]

    @property
    def operation(self) -> Operation:
        """The operation that gives this output."""
        return self._operation

    @property
    def index(self) -> int:
        """The place among the operation's outputs, from 0."""
        return self._index

    @property
    def dtype(self) -> DataType:
        """The element type: a `_REF` type for a reference, and `DT_INVALID` if the op is unknown."""
        return self._dtype

    @property
    def name(self) -> str:
        """The name that a TensorFlow session feeds and fetches, such as `"MatMul:0"`."""
        return f"{self._operation._name}:{self._index}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Output):
            return NotImplemented
        return self._operation == other._operation and self._index == other._index

    def __hash__(self) -> int:
        return hash((self._operation, self._index))

    def __repr__(self) -> str:
        return f"<Output {self.name!r} of dtype {self._dtype.name}>"


class Instance:
    """The base of what `build_instance` returns: `op`, and each input and output by name."""

    __slots__ = ("op",)
    op: Operation

    def __repr__(self) -> str:
        parts = "".join(f", {name}={getattr(self, name)!r}" for name in self.__slots__)
        return f"{type(self).__name__}(op={self.op!r}{parts})"


def operation_of(value: object) -> Operation:
    """Return the operation that an operation, an output or an instance stands for."""
    if isinstance(value, Operation):
        return value
    if isinstance(value, Output):
        return value._operation
    if isinstance(value, Instance):
        return value.op
    raise TypeError(f"expected an Operation or an Output, got {type(value).__name__}")
