"""The nodes of one graph.

A node is encoded when it is added. So it shares nothing with the values that it was built from or
with any `GraphDef` handed out, costs the collector nothing, and is written by copying its bytes.
"""

from __future__ import annotations

from _thread import allocate_lock

from fastproto._codec import MAX_DEPTH_CEILING
from fastproto.graph import _inference, _specs
from fastproto.graph._table import PRODUCER
from fastproto.schemas import tensorflow
from fastproto.schemas.tensorflow import NodeDef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from fastproto.schemas.tensorflow import DataType, FunctionDef, GraphDef

_NODE_TAG = b"\x0a"  # GraphDef.node
_FIRST = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789."
_LATER = _FIRST + "_-/"


def is_valid_name(name: str) -> bool:
    """Say whether TensorFlow imports a node of this name. ">" separates namespaces."""
    for part in name.split(">"):  # noqa: SIM110 (a generator would double the cost)
        if not part or part[0] not in _FIRST or part.strip(_LATER):
            return False
    return True


class Graph:
    __slots__ = ("_functions", "_lock", "_rest", "_scopes", "_suffixes", "nodes", "producer")

    def __init__(self) -> None:
        self.nodes: dict[str, bytes] = {}  # Length-delimited.
        self.producer = PRODUCER
        self._rest: GraphDef | None = None  # All but the nodes, once that is more than the version.
        self._functions: dict[str, FunctionDef] = {}
        self._suffixes: dict[str, int] = {}  # The last suffix given to a name: every lower one is taken.
        self._scopes: dict[str, int] = {}
        self._lock = allocate_lock()

    @classmethod
    def load(cls, graph_def: GraphDef) -> Graph:
        graph = cls()
        rest = tensorflow.GraphDef.decode(graph_def.encode(), max_depth=MAX_DEPTH_CEILING)
        for index, node in enumerate(rest.node):
            if node.name in graph.nodes:
                raise ValueError(f"node[{index}]: the graph already has a node named {node.name!r}")
            graph.nodes[node.name] = node.encode_length_delimited()
        rest.clear_field("node")
        if rest.versions is None and not graph.nodes:
            rest.versions = tensorflow.VersionDef(producer=PRODUCER)
        # The version decides what the nodes that are there mean, so it stays.
        graph.producer = rest.versions.producer if rest.versions else 0
        graph._rest = rest = rest.clone()  # Lets go of the nodes' bytes.
        for function in rest.library.function if rest.library else ():
            graph._functions[_name_of(function)] = function
        return graph

    def _others(self) -> GraphDef:
        return self._rest or tensorflow.GraphDef(versions=tensorflow.VersionDef(producer=PRODUCER))

    def graph_def(self) -> GraphDef:
        with self._lock:
            parts = [b"", *self.nodes.values()]
            rest = self._others().encode()
        parts[-1] += rest
        return tensorflow.GraphDef.decode(_NODE_TAG.join(parts), max_depth=MAX_DEPTH_CEILING)

    def node_def(self, name: str) -> NodeDef:
        return NodeDef.decode_length_delimited(self.nodes[name], max_depth=MAX_DEPTH_CEILING)

    def add(self, node: NodeDef, functions: Sequence[tuple[str, FunctionDef]] = ()) -> str:
        """Add a node under the first free form of its name, which is returned. A failure changes nothing.

        `functions` join the library. Each comes with the attribute that holds it.
        """
        name = wanted = node.name
        nodes = self.nodes
        with self._lock:
            suffix = 0
            if name in nodes:
                suffix = self._suffixes.get(wanted, 0)
                while name in nodes:
                    suffix += 1
                    name = f"{wanted}_{suffix}"
                node.name = name
            data = node.encode_length_delimited()
            if functions:
                self._define(node.op, functions)
            nodes[name] = data
            if suffix:
                self._suffixes[wanted] = suffix
        return name

    def _define(self, op_type: str, functions: Sequence[tuple[str, FunctionDef]]) -> None:
        new: dict[str, FunctionDef] = {}
        for attr, function in functions:
            name = _name_of(function)
            known = self._functions.get(name) or new.get(name)
            if not name:
                raise ValueError(f"{op_type}: attribute {attr!r}: the function's signature has no name")
            if known is None:
                new[name] = function.clone()
            elif known != function:
                raise ValueError(f"{op_type}: attribute {attr!r}: the graph has another function named {name!r}")
        self._rest = rest = self._others()
        if rest.library is None:
            rest.library = tensorflow.FunctionDefLibrary()
        rest.library.function.extend(new.values())
        self._functions.update(new)

    def claim_scope(self, wanted: str) -> str:
        """Return the first form of a sub-scope's name that no other sub-scope has."""
        with self._lock:
            name, suffix = wanted, self._scopes.get(wanted, 0)
            while name in self._scopes:
                suffix += 1
                name = f"{wanted}_{suffix}"
            self._scopes[name] = 0
            self._scopes[wanted] = suffix
        return name

    def output_dtypes(self, node: NodeDef) -> tuple[DataType, ...] | None:
        """Return the types of a node's outputs, or None if its op or a needed attribute is unknown."""
        spec = _specs.by_type(node.op)
        function = self._functions.get(node.op)
        if spec is not None:
            outputs = spec.outputs
            defaults = {name: attr.default for name, attr in spec.attrs.items() if attr.default}
        elif function is not None and function.signature is not None:
            outputs = [
                _specs.Arg(arg.name, arg.type, arg.type_attr, arg.number_attr, arg.type_list_attr, arg.is_ref)
                for arg in function.signature.output_arg
            ]
            defaults = {attr.name: attr.default_value for attr in function.signature.attr if attr.default_value}
        else:
            return None
        try:
            found = _inference.output_dtypes(node.op, outputs, defaults | node.attr)
        except KeyError:
            return None
        return tuple(dtype for dtypes in found for dtype in dtypes)


def _name_of(function: FunctionDef) -> str:
    return function.signature.name if function.signature else ""
