"""Scopes: a graph, with the name, device and control inputs that new nodes get."""

from __future__ import annotations

from fastproto._suggest import did_you_mean
from fastproto.graph._graph import Graph
from fastproto.graph._operation import Instance, Operation, Output, operation_of
from fastproto.schemas import tensorflow
from fastproto.tensors._copies import adopt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from fastproto.schemas.tensorflow import GraphDef

_MOST_NAMES_TO_SEARCH = 2000  # For a hint, which costs a comparison with each.


class Scope:
    """A place to add nodes to a graph. `Scope()` starts an empty graph.

    A scope never changes: each `new_` and `with_` method returns another on the same graph.

    >>> from fastproto.graph import ops
    >>> scope = Scope()
    >>> layer = scope.new_sub_scope("layer").with_device("/device:CPU:0")
    >>> ops.constant(0.0, layer.with_op_name("bias")).name, ops.no_op(layer).name, ops.no_op(layer).name
    ('layer/bias', 'layer/NoOp', 'layer/NoOp_1')
    >>> len(scope.graph_def().node)
    3
    """

    __slots__ = ("_controls", "_device", "_graph", "_op_name", "_prefix")

    def __init__(self) -> None:
        self._graph = Graph()
        self._prefix = ""
        self._op_name: str | None = None
        self._device = ""
        self._controls: tuple[Operation, ...] = ()

    @classmethod
    def from_graph_def(cls, graph: GraphDef) -> Scope:
        """Return a scope on a copy of a graph, which keeps its nodes, functions and versions.

        >>> from fastproto.graph import ops
        >>> first = Scope()
        >>> _ = ops.constant(2, first.with_op_name("two"))
        >>> scope = Scope.from_graph_def(first.graph_def())
        >>> ops.neg(scope.operation("two"), scope).dtype.name
        'DT_INT32'
        """
        graph = adopt(graph, tensorflow.GraphDef)
        if not isinstance(graph, tensorflow.GraphDef):
            raise TypeError(f"expected a fastproto GraphDef, got {type(graph).__module__}.{type(graph).__name__}")
        scope = cls()
        scope._graph = Graph.load(graph)
        return scope

    def _copy(self) -> Scope:
        scope = object.__new__(type(self))
        scope._graph = self._graph
        scope._prefix = self._prefix
        scope._op_name = self._op_name
        scope._device = self._device
        scope._controls = self._controls
        return scope

    def new_sub_scope(self, name: str) -> Scope:
        """Return a scope whose nodes are named `name/...`. The second sub-scope of a name is `name_1`."""
        scope = self._copy()
        if _text(name, "a sub-scope's name"):
            scope._prefix = self._graph.claim_scope(self._prefix + name) + "/"
        return scope

    def with_op_name(self, name: str) -> Scope:
        """Return a scope whose nodes are named `name`, `name_1` and so on, and not after their op."""
        scope = self._copy()
        scope._op_name = _text(name, "an op's name")
        return scope

    def with_device(self, device: str) -> Scope:
        """Return a scope whose nodes ask for a device, such as `"/device:GPU:0"`, or for none with `""`."""
        scope = self._copy()
        scope._device = _text(device, "a device")
        return scope

    def with_control_dependencies(self, operations: Iterable[Operation | Output | Instance]) -> Scope:
        """Return a scope whose nodes run after these operations, and after those of this scope."""
        if isinstance(operations, Operation | Output | Instance):
            raise TypeError("expected a list of operations, got one")
        scope = self._copy()
        scope._controls = (*self._controls, *map(operation_of, operations))
        return scope

    def operation(self, name: str) -> Operation:
        """Return the node with this full name, or raise `KeyError`."""
        graph = self._graph
        if _text(name, "a node's name") not in graph.nodes:
            hint = did_you_mean(name, list(graph.nodes)) if len(graph.nodes) <= _MOST_NAMES_TO_SEARCH else ""
            raise KeyError(f"the graph has no node named {name!r}{hint}")
        node = graph.node_def(name)
        return Operation(graph, name, node.op, graph.output_dtypes(node))

    def graph_def(self) -> GraphDef:
        """Return the whole graph as it is now. The message shares nothing with the scope or with earlier ones."""
        return self._graph.graph_def()

    def __repr__(self) -> str:
        return f"<Scope {self._prefix!r} on a graph of {len(self._graph.nodes)} nodes>"


def _text(value: str, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    return value
