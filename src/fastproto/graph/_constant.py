"""`ops.constant`."""

from __future__ import annotations

from fastproto.graph import _attrs, _nodes
from fastproto.graph._operation import Operation
from fastproto.schemas.tensorflow import AttrValue, TensorProto
from fastproto.tensors import _layout as layout
from fastproto.tensors import from_numpy, to_numpy
from fastproto.tensors._copies import adopt
from fastproto.tensors._dtypes import MEMBERS, as_data_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from fastproto.graph._scope import Scope
    from fastproto.tensors._dtypes import DTypeLike


def constant(
    value: object,
    scope: Scope,
    *,
    dtype: DTypeLike | None = None,
    shape: Sequence[int] | None = None,
    max_fill_bytes: int = layout.MAX_FILL_BYTES,
) -> Operation:
    """Add a `Const` node.

    Args:
        value: A scalar, nested lists, an array or a `TensorProto`. It is copied.
        scope: Where the node goes.
        dtype: The type. Without it, an array keeps its own, and Python's floats and ints become
            `DT_FLOAT` and `DT_INT32` (or 64 bits, for ints that need them), as in TensorFlow.
        shape: Another shape for the same number of values, or a shape that a single value fills.
        max_fill_bytes: The largest tensor that fewer values may fill; 256 MiB by default.

    >>> from fastproto.graph import Scope
    >>> zeros = constant(0, Scope(), dtype="float32", shape=[784, 10])
    >>> zeros.dtype.name, zeros.node_def().attr["value"].tensor.float_val.tolist()
    ('DT_FLOAT', [0.0])
    """
    graph = _nodes.graph_of("Const", scope)
    argument = "dtype"
    try:
        data_type = None if dtype is None else as_data_type(dtype)
        argument = "value"
        value = adopt(value, TensorProto)
        tensor = _nodes.typed_tensor(value, data_type)
        if tensor is value:
            layout.inspect(tensor, max_fill_bytes)
        if shape is not None:
            argument = "shape"
            tensor = _reshaped(tensor.clone() if tensor is value else tensor, _attrs.sizes_of(shape), max_fill_bytes)
    except (TypeError, ValueError) as error:
        raise _attrs.placed(error, f"Const: {argument!r}") from None
    attrs = {"dtype": AttrValue(type=tensor.dtype), "value": AttrValue(tensor=tensor)}
    return Operation(graph, _nodes.add_node("Const", [], attrs, scope), "Const", (MEMBERS[tensor.dtype],))


def _reshaped(tensor: TensorProto, shape: list[int], max_fill_bytes: int) -> TensorProto:
    found, wanted = layout.inspect(tensor, max_fill_bytes), layout.count_elements(shape)
    if found.size not in (1, wanted):
        raise ValueError(f"{found.size} values, but the shape {shape} holds {wanted}")
    if found.size != wanted and tensor.tensor_content:  # Only a listed value can fill a shape.
        tensor = from_numpy(to_numpy(tensor), tensor.dtype)
    tensor.tensor_shape = layout.shape_proto(shape)
    layout.inspect(tensor, max_fill_bytes)
    return tensor
