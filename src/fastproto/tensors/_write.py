"""Make tensors from arrays and from Python values. Plain Python numbers and strings need no NumPy."""

from __future__ import annotations

import struct
from itertools import chain

from fastproto._codec import Message
from fastproto.schemas.tensorflow import TensorProto
from fastproto.tensors._dtypes import BY_NAME, ELEMENTS, Element, element_of, library_name
from fastproto.tensors._layout import MAX_RANK, inspect, shape_proto

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from typing import Any

    from fastproto.schemas.tensorflow import DataType

_NESTS = (list, tuple, range)
_KINDS = {bool: "bool", int: "int", float: "float", complex: "complex", str: "string", bytes: "string"}
_MESSAGE_KINDS = {"ResourceHandleProto": "resource", "VariantTensorDataProto": "variant"}
_WIDENING = ("int", "float", "complex")
_WIDE = {"int": "int64", "float": "float64", "complex": "complex128"}
_NARROW = {"int": "int32", "float": "float32", "complex": "complex128"}


def make_tensor(value: Any, dtype: DataType | None, *, narrow: bool) -> TensorProto:
    """Return `value` as a tensor.

    Without `dtype`, Python numbers take 32 bits if `narrow`, as in TensorFlow, and else 64, as in NumPy.
    """
    target = None if dtype is None else ELEMENTS[dtype]
    if type(value) in _KINDS:
        return _from_values([value], [], _KINDS[type(value)], target, narrow)
    if isinstance(value, _NESTS) or _kind_of(type(value)):
        shape, values, types = _flatten(value)
        if all(map(_kind_of, types)):
            return _from_values(values, shape, _common_kind(types), target, narrow)
        _common_kind(types, arrays=True)
    return _from_array(value, target, narrow)


def _kind_of(cls: type) -> str | None:
    """Return the kind of a Python scalar's class, or None: NumPy's numbers keep their own dtype."""
    if issubclass(cls, Message):
        return _MESSAGE_KINDS.get(cls.__name__)
    if issubclass(cls, str | bytes):
        return "string"
    if hasattr(cls, "dtype"):
        return None
    return next((kind for base, kind in _KINDS.items() if issubclass(cls, base)), None)


def _flatten(value: Any) -> tuple[list[int], list[Any], set[type]]:
    """Return the shape of nested lists, their leaves, and the leaves' classes."""
    first, depth = value, 0
    while isinstance(first, _NESTS) and first:  # Before any level is flattened: a list can hold itself twice.
        first, depth = first[0], depth + 1
        if depth > MAX_RANK:
            raise ValueError(f"the lists are nested more than {MAX_RANK} deep")
    shape: list[int] = []
    level, types = [value], {type(value)}
    while types and all(issubclass(cls, _NESTS) for cls in types):
        sizes = set(map(len, level))
        if len(sizes) > 1:
            raise ValueError(f"the lists in dimension {len(shape)} differ in length: {min(sizes)} and {max(sizes)}")
        shape.append(sizes.pop())
        level = list(chain.from_iterable(level))
        types = set(map(type, level))
    if not types.isdisjoint(_NESTS) and any(map(_kind_of, types)):
        raise ValueError(f"dimension {len(shape) - 1} holds both lists and values")
    return shape, level, types


def _common_kind(types: set[type], *, arrays: bool = False) -> str | None:
    """Return the kind that holds all of these scalars, or None if there are none."""
    kinds = {_kind_of(cls) or cls.__name__ for cls in types}
    if arrays and "string" not in kinds:  # NumPy finds the common type, unless it would print numbers as text.
        return None
    if len(kinds) <= 1:
        return next(iter(kinds), None)
    if kinds.issubset(_WIDENING):
        return max(kinds, key=_WIDENING.index)
    raise TypeError(f"one tensor cannot hold {' and '.join(sorted(kinds))} values")


def _check_kind(kind: str, target: Element) -> None:
    widens = kind in _WIDENING and target.kind in _WIDENING[_WIDENING.index(kind) :]
    if kind != target.kind and not widens:
        raise TypeError(f"{target.dtype.name} cannot hold {kind} values")


def _default_element(values: list[Any], kind: str, narrow: bool) -> Element:
    if kind == "int":
        most = max(values)
        if most >= 2**63:
            return BY_NAME["uint64"]
        narrow = narrow and most < 2**31 and min(values) >= -(2**31)
    return BY_NAME[(_NARROW if narrow else _WIDE).get(kind, kind)]


def _from_values(
    values: list[Any], shape: list[int], kind: str | None, target: Element | None, narrow: bool
) -> TensorProto:
    if target is None:
        target = _default_element(values, kind or "float", narrow)
    elif kind is not None:
        _check_kind(kind, target)
    if target.kind == "string":
        return _listed(target, shape, [value.encode() if isinstance(value, str) else value for value in values])
    if not target.code:
        return _listed(target, shape, [value.clone() for value in values])
    if target.kind == "complex":
        values = [part for value in values for part in (value.real, value.imag)]
    if not target.extra:
        return _stored(target, shape, _pack(values, "e" if target.name == "float16" else target.code, target))
    import numpy as np

    code = "q" if target.kind == "int" else "d"
    return _from_array(np.frombuffer(_pack(values, code, target), code).reshape(shape), target, narrow)


def _pack(values: list[Any], code: str, target: Element) -> bytes:
    try:
        return struct.pack(f"={len(values)}{code}", *values)
    except (struct.error, OverflowError):
        misfit = next(value for value in values if not _fits(value, code))
        raise ValueError(f"{misfit!r:.40} is out of range for {target.dtype.name}") from None


def _fits(value: float, code: str) -> bool:
    try:
        struct.pack(f"={code}", value)
    except (struct.error, OverflowError):
        return False
    return True


def _from_array(value: Any, target: Element | None, narrow: bool) -> TensorProto:
    import numpy as np

    from fastproto._foreign import to_numpy
    from fastproto.tensors import _arrays as arrays

    array = to_numpy(value)
    shape = list(array.shape)
    source = element_of(array.dtype)
    if source.kind == "string":
        values = [item.item() if isinstance(item, np.generic) else item for item in array.ravel().tolist()]
        types = set(map(type, values))
        for cls in types:
            if not _kind_of(cls):
                raise TypeError(f"a tensor cannot hold {cls.__name__} values")
        return _from_values(values, shape, _common_kind(types), target or (None if values else source), narrow)
    if target is None and array is not value and library_name(getattr(value, "dtype", None)) == f"q{source.name}":
        target = BY_NAME[f"q{source.name}"]  # TensorFlow gives NumPy a quantized tensor as plain integers.
    target = target or source
    _check_kind(source.kind, target)
    return _stored(target, shape, arrays.payload(arrays.convert(array, source, target), target))


def _stored(element: Element, shape: list[int], payload: bytes) -> TensorProto:
    """Store numbers in the form that TensorFlow's own writer picks, so that equal graphs compare equal."""
    return _as(element, shape, payload, content=element.packs and len(payload) > element.itemsize)


def within(tensor: TensorProto, fields: Container[str]) -> TensorProto:
    """Return a tensor of ours in a form that needs only `fields`, which are those of a trimmed `TensorProto`."""
    layout = inspect(tensor, 0)
    element = layout.element
    used, other = ("tensor_content", element.field) if tensor.tensor_content else (element.field, "tensor_content")
    if not layout.size or used in fields:
        return tensor
    if not element.code or other not in fields:
        raise TypeError(f"cls has no field {used!r}, which {element.dtype.name} needs")

    from fastproto.tensors import _arrays, _read

    array = _read.to_array(tensor, layout)
    if used == "tensor_content":
        return _as(element, layout.shape, _arrays.payload(array, element), content=False)
    return _as(element, layout.shape, array.tobytes(), content=True)


def _as(element: Element, shape: list[int], payload: bytes, *, content: bool) -> TensorProto:
    if content:
        return TensorProto(dtype=element.dtype, tensor_shape=shape_proto(shape), tensor_content=payload)
    if element.field == "float8_val":
        return _listed(element, shape, payload)
    return _listed(element, shape, memoryview(payload).cast(element.code))  # type: ignore[call-overload]


def _listed(element: Element, shape: list[int], values: object) -> TensorProto:
    tensor = TensorProto(dtype=element.dtype, tensor_shape=shape_proto(shape))
    setattr(tensor, element.field, values)
    return tensor
