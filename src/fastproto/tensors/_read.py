"""Turn a tensor whose layout was checked into an array."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastproto._errors import DecodeError
from fastproto.schemas.tensorflow import ResourceHandleProto, TensorProto, VariantTensorDataProto
from fastproto.tensors._arrays import int_range
from fastproto.tensors._dtypes import Element
from fastproto.tensors._layout import Layout, fault, split_content

_MESSAGES: dict[str, type[ResourceHandleProto | VariantTensorDataProto]] = {
    "resource": ResourceHandleProto,
    "variant": VariantTensorDataProto,
}


def to_array(tensor: TensorProto, layout: Layout) -> NDArray[Any]:
    element = layout.element
    if not element.code:
        flat = _objects(tensor, layout)
    elif tensor.tensor_content:
        flat = _view(tensor.tensor_content, element)
    else:
        flat = _listed(getattr(tensor, element.field), element)
    if len(flat) != layout.size:
        flat = _fill(flat, layout.size)
    try:
        return flat.reshape(layout.shape)
    except ValueError as error:
        raise fault("tensor_shape", f"NumPy cannot hold the shape {layout.shape}: {error}") from None


def _view(content: bytes, element: Element) -> NDArray[Any]:
    if element.kind == "bool" and np.frombuffer(content, np.uint8).max() > 1:
        raise fault("tensor_content", "a bool is neither 0 nor 1")
    return np.frombuffer(content, element.numpy())


def _listed(field: Any, element: Element) -> NDArray[Any]:
    dtype = element.numpy()
    if not len(field):
        return np.empty(0, dtype)
    values = np.asarray(memoryview(field))
    if element.field in ("int_val", "half_val"):  # These are wider than most of the types that they serve.
        least, most = int_range(element) if element.kind == "int" else (0, 0xFFFF)
        for value in (int(values.min()), int(values.max())):
            if not least <= value <= most:
                raise fault(element.field, f"{value} is out of range for {element.dtype.name}")
    return values.astype(dtype) if element.kind == "int" else values.astype(element.code).view(dtype)


def _objects(tensor: TensorProto, layout: Layout) -> NDArray[Any]:
    message = _MESSAGES.get(layout.element.kind)
    content = tensor.tensor_content
    values: list[Any]
    if content:
        start, sizes = split_content(content, layout.size)
        values = [content[begin:end] for begin, end in pairwise(accumulate(sizes, initial=start))]
        if message is not None:
            try:
                values = [message.decode(value) for value in values]
            except DecodeError as error:
                raise fault("tensor_content", str(error)) from None
    elif message is None:
        values = tensor.string_val or [b""]
    else:
        values = [value.clone() for value in getattr(tensor, layout.element.field)] or [message()]
    return np.fromiter(values, object, len(values))


def _fill(values: NDArray[Any], size: int) -> NDArray[Any]:
    if not len(values) or not size:
        return np.zeros(size, values.dtype)
    filled = np.empty(size, values.dtype)
    filled[: len(values)] = values
    filled[len(values) :] = values[-1:]
    return filled
