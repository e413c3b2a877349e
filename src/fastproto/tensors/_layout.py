"""Check that a tensor's dtype, shape and content agree, without allocating its values."""

from __future__ import annotations

from fastproto._codec import decode_varint
from fastproto._errors import DecodeError
from fastproto.schemas.tensorflow import TensorProto, TensorShapeProto
from fastproto.tensors._dtypes import ELEMENTS, Element, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_FILL_BYTES = 256 << 20
MAX_RANK = 254  # TensorFlow's.
_MAX_ELEMENTS = 2**63 - 1
_LISTS = sorted({element.field for element in ELEMENTS.values()})


class Layout:
    """What a valid tensor holds: `size` elements, as `tensor_content` or as a list that may be short."""

    __slots__ = ("element", "shape", "size")

    def __init__(self, element: Element, shape: list[int], size: int) -> None:
        self.element = element
        self.shape = shape
        self.size = size


def fault(field: str, reason: str) -> DecodeError:
    return DecodeError(reason, path=f"tensorflow.TensorProto.{field}")


def count_elements(shape: Sequence[int], *, least: int = 0) -> int:
    """Return the product of the known sizes, none of which may be below `least`."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"a shape has at most {MAX_RANK} dimensions, not {len(shape)}")
    count = 1
    for size in shape:
        if not least <= size <= _MAX_ELEMENTS:
            raise ValueError(f"the shape {list(shape)} has the size {size}")
        count *= abs(size)
    if count > _MAX_ELEMENTS:
        raise ValueError(f"the shape {list(shape)} has more than 2**63 - 1 elements")
    return count


def shape_proto(shape: Sequence[int]) -> TensorShapeProto:
    dim = TensorShapeProto.Dim
    return TensorShapeProto(dim=[dim(size=size) for size in shape])


def inspect(tensor: TensorProto, max_fill_bytes: int) -> Layout:
    """Return the layout of a tensor, or raise `DecodeError`."""
    if not isinstance(tensor, TensorProto):
        raise TypeError(f"expected a fastproto TensorProto or a copy of that type, got {type(tensor)!r}")
    element = ELEMENTS.get(tensor.dtype)
    if element is None:
        raise fault("dtype", f"{describe(tensor.dtype)} is not a dtype that a tensor can have")
    proto = tensor.tensor_shape
    if proto is not None and proto.unknown_rank:
        raise fault("tensor_shape", "the rank is unknown")
    shape = [] if proto is None else [dim.size for dim in proto.dim]
    try:
        size = count_elements(shape)
    except ValueError as error:
        raise fault("tensor_shape", str(error)) from None

    layout = Layout(element, shape, size)
    if tensor.tensor_content:
        _check_content(tensor.tensor_content, layout)
    else:
        _check_list(tensor, layout, max_fill_bytes)
    return layout


def _check_content(content: bytes, layout: Layout) -> None:
    needed = layout.size * layout.element.itemsize
    if not layout.element.code:
        split_content(content, layout.size)
    elif len(content) != needed:
        reason = f"{len(content)} bytes, but the shape {layout.shape} of {layout.element.dtype.name} needs {needed}"
        raise fault("tensor_content", reason)


def _check_list(tensor: TensorProto, layout: Layout, max_fill_bytes: int) -> None:
    element = layout.element
    count, odd = divmod(len(getattr(tensor, element.field)), element.parts)
    if odd:
        raise fault(element.field, "a complex value has no imaginary part")
    if count > max(layout.size, 1):  # TensorFlow writes one value to fill any shape, an empty one too.
        raise fault(element.field, f"{count} values, but the shape {layout.shape} holds {layout.size}")
    if not count:
        for field in _LISTS:
            if len(getattr(tensor, field)):
                raise fault(field, f"the values of {element.dtype.name} belong in {element.field}")
    filled = layout.size * element.itemsize
    if count < layout.size and filled > max_fill_bytes:
        reason = f"filling the shape {layout.shape} takes {filled} bytes, more than max_fill_bytes={max_fill_bytes}"
        raise fault("tensor_shape", reason)


def split_content(content: bytes, count: int) -> tuple[int, list[int]]:
    """Return where the values of varying size start in `content`, and the sizes that precede them."""
    disagree = fault("tensor_content", f"{len(content)} bytes are not {count} lengths followed by their values")
    if count > len(content):
        raise disagree
    start, sizes = 0, []
    try:
        for _ in range(count):
            size, start = decode_varint(content, start)
            sizes.append(size)
    except ValueError:
        raise disagree from None
    if start + sum(sizes) != len(content):
        raise disagree
    return start, sizes
