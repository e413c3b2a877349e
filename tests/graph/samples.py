"""Make up valid arguments for any op, from its `OpDef` alone."""

import keyword

from fastproto.graph import ops
from fastproto.schemas.tensorflow import DataType, TensorProto

TENSOR = TensorProto(dtype="DT_INT32", tensor_shape={"dim": [{"size": 2}]}, int_val=[3, 4])
ITEMS = {"bool": True, "float": 0.25, "string": "text", "shape": [2, None], "tensor": TENSOR, "func": "body"}


def python_name(name):
    return name + "_" if keyword.iskeyword(name) else name.replace(">", "_")


def sample_value(attr):
    """Return a value that the attribute allows."""
    kind = attr.type.removeprefix("list(").removesuffix(")")
    allowed = attr.allowed_values.list if attr.allowed_values else None
    if kind == "type":
        choices = list(allowed.type) if allowed else [DataType.DT_FLOAT, DataType.DT_INT64]
        choices.sort(key=lambda dtype: dtype != DataType.DT_FLOAT)
    elif kind == "int":
        choices = [max(attr.minimum, 2)] if kind == attr.type else [1]
    else:
        choices = [value.decode() for value in allowed.s] if allowed else [ITEMS[kind]]
    if kind == attr.type:
        return choices[0]
    length = max(attr.minimum, {"strides": 4, "ksize": 4, "dilations": 4}.get(attr.name, 2))
    return [choices[index % len(choices)] for index in range(length)]


def sample_arguments(op, *, optional):
    """Return the inputs as (is_ref, a dtype or a list of them) by name, and the attributes that no input implies."""
    values = {attr.name: sample_value(attr) for attr in op.attr}
    inputs = {}
    for arg in op.input_arg:
        dtype = values[arg.type_list_attr or arg.type_attr] if not arg.type else arg.type
        inputs[python_name(arg.name)] = (arg.is_ref, [dtype] * values[arg.number_attr] if arg.number_attr else dtype)
    implied = {name for arg in op.input_arg for name in (arg.type_attr, arg.number_attr, arg.type_list_attr)}
    wanted = [attr for attr in op.attr if attr.name not in implied and (optional or attr.default_value is None)]
    attrs = {attr.name: values[attr.name] for attr in wanted}
    if op.name in ("Const", "HostConst"):
        attrs["dtype"] = TENSOR.dtype
    return inputs, attrs


def make_inputs(inputs, source):
    """Call `source(is_ref, dtype)` for each tensor of each input."""
    return {
        name: [source(is_ref, item) for item in dtype] if isinstance(dtype, list) else source(is_ref, dtype)
        for name, (is_ref, dtype) in inputs.items()
    }


def our_inputs(inputs, scope):
    def source(is_ref, dtype):
        return (ops.variable_v2 if is_ref else ops.placeholder)(scope.with_op_name("in"), dtype=dtype, shape=None)

    return make_inputs(inputs, source)
