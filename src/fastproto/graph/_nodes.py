"""Check an op's inputs and attributes, and add its node to a graph."""

from __future__ import annotations

from fastproto._suggest import did_you_mean
from fastproto.graph import _attrs, _inference
from fastproto.graph._graph import is_valid_name
from fastproto.graph._operation import Instance, Operation, Output, operation_of
from fastproto.graph._scope import Scope
from fastproto.schemas import tensorflow
from fastproto.schemas.tensorflow import NodeDef, TensorProto
from fastproto.tensors._copies import adopt
from fastproto.tensors._dtypes import INVALID, as_data_type, describe
from fastproto.tensors._write import make_tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from fastproto.graph._graph import Graph
    from fastproto.graph._specs import Arg, Spec
    from fastproto.schemas.tensorflow import AttrValue, DataType, FullTypeDef, FunctionDef

_CONSTANTS = ("Const", "HostConst")


def build(
    spec: Spec, inputs: Sequence[Any], scope: Scope, given: Mapping[str, Any], controls: Sequence[Any]
) -> tuple[Operation, _inference.Plan]:
    """Add one node. Nothing changes until every check has passed."""
    op_type = spec.op_type
    graph = graph_of(op_type, scope)
    names: list[str] = []
    dtypes: list[Any] = []
    for arg, value in zip(spec.inputs, inputs):  # noqa: B905 (the caller's signature makes them match)
        if arg.is_list:
            items = enumerate(_list_input(op_type, arg, value))
            dtypes.append(tuple([_connect(op_type, arg, index, item, graph, names) for index, item in items]))
        elif type(value) is Operation and value._graph is graph and value._dtypes:
            names.append(value._name)
            dtypes.append(value._dtypes[0])
        else:
            dtypes.append(_connect(op_type, arg, None, value, graph, names))

    functions: list[tuple[str, FunctionDef]] = []
    if given or spec.required:
        structural, others = _split_attrs(spec, given, functions)
        plan = _inference.plan(spec, tuple(dtypes), structural)
        attrs = plan.attrs | others
    else:
        plan = _inference.plan(spec, tuple(dtypes), ())
        attrs = plan.attrs
    if 0 < spec.removed_in <= graph.producer:
        import warnings

        reason = f"TensorFlow removed {op_type} in graph version {spec.removed_in}, and will refuse this graph"
        warnings.warn(reason, DeprecationWarning, stacklevel=3)
    name = add_node(op_type, names, attrs, scope, controls, functions, plan.full_type)
    return Operation(graph, name, op_type, plan.dtypes), plan


def graph_of(op_type: str, scope: Scope) -> Graph:
    if not isinstance(scope, Scope):
        raise TypeError(f"{op_type}: 'scope' must be a Scope, not {type(scope).__name__}")
    return scope._graph


def add_node(
    op_type: str,
    inputs: list[str],
    attrs: dict[str, AttrValue],
    scope: Scope,
    controls: Sequence[Any] = (),
    functions: Sequence[tuple[str, FunctionDef]] = (),
    full_type: FullTypeDef | None = None,
) -> str:
    """Give a node what its scope says, add it, and return its name."""
    name = op_type
    if scope._prefix or scope._op_name is not None:
        name = scope._prefix + (op_type if scope._op_name is None else scope._op_name)
        if scope._op_name == "" or not is_valid_name(name):
            rule = "a letter, a digit or '.', followed by any of those, '_', '-' and '/'"
            raise ValueError(f"{op_type}: TensorFlow refuses the name {name!r}; a name is {rule}")
    if controls or scope._controls:
        inputs += _control_inputs(op_type, (*scope._controls, *controls), scope._graph)
    try:
        node = NodeDef(name=name, op=op_type, input=inputs, device=scope._device, attr=attrs)
    except ValueError as error:
        raise _attrs.placed(error, op_type) from None
    if full_type is not None:
        node.experimental_type = full_type
    return scope._graph.add(node, functions)


def _control_inputs(op_type: str, controls: Sequence[Any], graph: Graph) -> dict[str, None]:
    names: dict[str, None] = {}
    for control in controls:
        try:
            operation = operation_of(control)
        except TypeError as error:
            raise _attrs.placed(error, f"{op_type}: control input") from None
        if operation._graph is not graph:
            raise ValueError(f"{op_type}: control input {operation._name!r} belongs to another graph")
        names[f"^{operation._name}"] = None
    return names


def _list_input(op_type: str, arg: Arg, value: Any) -> Any:
    if not hasattr(value, "__iter__") or isinstance(value, str | bytes):
        raise TypeError(f"{op_type}: input {arg.name!r}: expected a list of outputs, got {type(value).__name__}")
    return value


def _connect(op_type: str, arg: Arg, position: int | None, value: Any, graph: Graph, names: list[str]) -> DataType:
    """Append an input's name to `names`, and return its dtype."""
    error: type[Exception] = ValueError
    if isinstance(value, Output):
        operation, index = value._operation, value._index
    else:
        operation, index = value.op if isinstance(value, Instance) else value, 0
    if not isinstance(operation, Operation):
        error = TypeError
        reason = f"expected an Output or an Operation, got {type(value).__name__}; ops.constant makes one from a value"
    elif operation._graph is not graph:
        reason = f"{operation._name!r} belongs to another graph"
    elif operation._dtypes == ():
        reason = f"{operation._name!r} has no outputs; it can only be a control input"
    else:
        names.append(f"{operation._name}:{index}" if index else operation._name)
        return INVALID if operation._dtypes is None else operation._dtypes[index]
    raise error(f"{op_type}: input {arg.name!r}{'' if position is None else [position]}: {reason}")


def _split_attrs(
    spec: Spec, given: Mapping[str, Any], functions: list[tuple[str, FunctionDef]]
) -> tuple[tuple[tuple[str, Any], ...], dict[str, AttrValue]]:
    """Return the structural attributes, converted, and the others as messages. Collect any `FunctionDef`."""
    if spec.op_type in _CONSTANTS and "value" in given:
        given = _typed_constant(spec.op_type, given)
    structural, others = [], {}
    for name, value in given.items():
        attr = spec.attrs.get(name)
        if attr is None:
            raise TypeError(f"{spec.op_type}: there is no attribute {name!r}{did_you_mean(name, spec.attrs)}")
        try:
            converted = _attrs.convert(attr, value)
            if attr.structural:
                structural.append((name, converted))
                continue
            _attrs.check(attr, converted)
            others[name] = _attrs.wrap(attr, converted)
        except (TypeError, ValueError) as error:
            raise _attrs.placed(error, f"{spec.op_type}: attribute {name!r}") from None
        if "func" in attr.kind:
            items = [adopt(item, tensorflow.FunctionDef) for item in ([value] if attr.kind == "func" else value)]
            functions += [(name, item) for item in items if isinstance(item, tensorflow.FunctionDef)]
    for name in spec.required:
        if name not in others:
            raise _inference.missing(spec.op_type, name)
    return tuple(structural), others


def _typed_constant(op_type: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Tie a constant's `value` to its `dtype`, which the op's definition does not."""
    name, value = "dtype", given["value"]
    try:
        dtype = as_data_type(given["dtype"]) if "dtype" in given else None
        name = "value"
        tensor = typed_tensor(value, dtype)
    except (TypeError, ValueError) as error:
        raise _attrs.placed(error, f"{op_type}: attribute {name!r}") from None
    return {**given, "value": tensor, "dtype": tensor.dtype}


def typed_tensor(value: Any, dtype: DataType | None) -> TensorProto:
    """Return a constant's value as a tensor of `dtype`. A `TensorProto` is returned as it is, unchecked."""
    value = adopt(value, TensorProto)
    if not isinstance(value, TensorProto):
        return make_tensor(value, dtype, narrow=True)
    if dtype is not None and dtype != value.dtype:
        raise ValueError(f"the tensor is {describe(value.dtype)}, but 'dtype' is {dtype.name}")
    return value
