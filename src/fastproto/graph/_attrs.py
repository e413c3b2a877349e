"""Turn Python values into attribute values. Errors name the cause; the caller adds the place."""

from __future__ import annotations

from _collections_abc import Sequence

from fastproto._codec import Array, plain_view
from fastproto._tree.detect import is_foreign
from fastproto.schemas import tensorflow
from fastproto.schemas.tensorflow import AttrValue, NameAttrList, TensorProto, TensorShapeProto
from fastproto.tensors import _layout as layout
from fastproto.tensors._copies import adopt
from fastproto.tensors._dtypes import as_data_type, describe
from fastproto.tensors._write import make_tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from fastproto.graph._specs import Attr


def _expected(what: str, value: object) -> TypeError:
    return TypeError(f"expected {what}, got {type(value).__name__}")


def _plain(value: Any) -> Any:
    """Return an array with no axes as Python's scalar, a masked one as None, and anything else as it is."""
    if not (getattr(value, "shape", None) == () and hasattr(value, "__array__")):
        return value
    import numpy as np

    return np.asanyarray(value).tolist()


def _bool(value: Any) -> bool:
    value = _plain(value)
    if not isinstance(value, bool):
        raise _expected("a bool", value)
    return value


def _int(value: Any) -> int:
    if type(value) is not int:
        value = _plain(value)
        if not isinstance(value, int) or isinstance(value, bool):
            raise _expected("an int", value)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{value} does not fit in 64 bits")
    return int(value)


def _float(value: Any) -> float:
    value = _plain(value)
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise _expected("a float", value)
    return value


def _string(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if not isinstance(value, bytes | bytearray | memoryview):
        raise _expected("str or bytes", value)
    return bytes(plain_view(value))


def items_of(value: Any) -> Any:
    """Return a list's items. An iterator is refused, because a builder can be used again."""
    if isinstance(value, list | tuple | range | Array):
        return value
    if is_foreign(value):
        from fastproto._foreign import to_values

        return list(to_values(value))
    is_sequence = isinstance(value, Sequence) or hasattr(value, "index")
    if getattr(value, "ndim", 0) > 0 or (is_sequence and not isinstance(value, str | bytes | bytearray | memoryview)):
        return list(value)
    raise _expected("a list", value)


def sizes_of(value: Any) -> list[int]:
    """Return the sizes in a list, with -1 for None."""
    if hasattr(value, "as_list"):  # TensorFlow's TensorShape.
        value = value.as_list()
    return [-1 if size is None else _int(size) for size in items_of(value)]


def _shape(value: Any) -> TensorShapeProto:
    if hasattr(value, "as_proto"):  # TensorFlow's TensorShape.
        value = value.as_proto()
    value = adopt(value, TensorShapeProto)
    if value is None:
        return TensorShapeProto(unknown_rank=True)
    if isinstance(value, TensorShapeProto):
        if value.unknown_rank and value.dim:
            raise ValueError("a shape of unknown rank cannot have dimensions")
        layout.count_elements([dim.size for dim in value.dim], least=-1)
        return value
    sizes = sizes_of(value)
    layout.count_elements(sizes, least=-1)
    return layout.shape_proto(sizes)


def _tensor(value: Any) -> TensorProto:
    value = adopt(value, TensorProto)
    if not isinstance(value, TensorProto):
        return make_tensor(value, None, narrow=True)
    layout.inspect(value, layout.MAX_FILL_BYTES)
    return value


def _func(value: Any) -> NameAttrList:
    value = adopt(adopt(value, NameAttrList), tensorflow.FunctionDef)
    if isinstance(value, str):
        value = NameAttrList(name=value)
    elif isinstance(value, tensorflow.FunctionDef):
        value = NameAttrList(name=value.signature.name if value.signature else "")
    elif not isinstance(value, NameAttrList):
        raise _expected("a function's name, a NameAttrList or a FunctionDef", value)
    return value  # type: ignore[no-any-return]


# For each kind: its field in `AttrValue` and in `AttrValue.ListValue`, and what makes the field's value.
_KINDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "bool": ("b", _bool),
    "int": ("i", _int),
    "float": ("f", _float),
    "string": ("s", _string),
    "type": ("type", as_data_type),
    "shape": ("shape", _shape),
    "tensor": ("tensor", _tensor),
    "func": ("func", _func),
}
_KINDS |= {f"list({kind})": row for kind, row in _KINDS.items()}


def convert(attr: Attr, value: Any) -> Any:
    """Return a value in the form that its field takes; a list becomes a tuple."""
    one = _KINDS[attr.kind][1]
    return tuple(map(one, items_of(value))) if attr.kind[-1] == ")" else one(value)


def check(attr: Attr, value: Any) -> None:
    """Hold a converted value to the attribute's minimum and its allowed values."""
    is_list = attr.kind[-1] == ")"
    if attr.minimum is not None:
        if is_list and len(value) < attr.minimum:
            raise ValueError(f"needs at least {attr.minimum} items, got {len(value)}")
        if not is_list and value < attr.minimum:
            raise ValueError(f"must be at least {attr.minimum}, got {value}")
    if attr.allowed:
        for item in value if is_list else (value,):
            if item not in attr.allowed:
                raise ValueError(f"{show(item)} is not allowed; use one of {', '.join(map(show, attr.allowed))}")


def show(item: int | bytes) -> str:
    return repr(item.decode(errors="replace")) if isinstance(item, bytes) else describe(item)


def wrap(attr: Attr, value: Any) -> AttrValue:
    """Return the message that holds a converted value."""
    fields = {_KINDS[attr.kind][0]: value}
    return AttrValue(list=AttrValue.ListValue(**fields)) if attr.kind[-1] == ")" else AttrValue(**fields)


def unwrap(value: AttrValue) -> int | tuple[int, ...] | None:
    """Return the type, length or list of types that a message holds, or None if it holds none."""
    if value.list is not None:
        return tuple(value.list.type)
    held = value.which_oneof("value")
    return value.type if held == "type" else value.i if held == "i" else None


def placed(error: TypeError | ValueError, place: str) -> TypeError | ValueError:
    """Return an error of the same kind that names its place."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")
