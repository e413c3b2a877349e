"""TensorFlow's `TensorProto` to and from NumPy arrays.

>>> import numpy as np
>>> to_numpy(from_numpy(np.arange(3, dtype=np.int16)))
array([0, 1, 2], dtype=int16)
"""

from __future__ import annotations

from fastproto.schemas.tensorflow import TensorProto
from fastproto.tensors import _copies, _dtypes, _layout, _write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar, overload

    from numpy.typing import NDArray

    _Tensor = TypeVar("_Tensor")

__all__ = ["from_numpy", "to_numpy"]


def to_numpy(tensor_proto: object, *, max_fill_bytes: int = _layout.MAX_FILL_BYTES) -> NDArray[Any]:
    """Return a tensor's values as an array.

    `tensor_content` is viewed, read-only, without a copy. A list of values that is shorter than
    the shape is filled with its last value, or with zeros if it is empty. Strings, resources and
    variants give arrays of objects, and quantized types their plain integers.

    Args:
        tensor_proto: A `TensorProto`: the bundled one, or another copy of the type, such as TensorBoard's.
        max_fill_bytes: The largest array that a short list may be filled to; 256 MiB by default.

    Raises:
        DecodeError: The dtype, shape and content disagree, or the fill is too large.
        ImportError: The dtype needs the package `ml_dtypes`, which is not installed.

    >>> from fastproto.schemas.tensorflow import TensorProto
    >>> to_numpy(TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 3}]}, float_val=[1, 2]))
    array([1., 2., 2.], dtype=float32)
    """
    tensor = _copies.adopt(tensor_proto, TensorProto)
    found = _layout.inspect(tensor, max_fill_bytes)  # Before NumPy is imported: a refusal needs no memory.

    from fastproto.tensors import _read

    return _read.to_array(tensor, found)


if TYPE_CHECKING:

    @overload
    def from_numpy(array: object, dtype: _dtypes.DTypeLike | None = None, *, cls: None = None) -> TensorProto: ...
    @overload
    def from_numpy(array: object, dtype: _dtypes.DTypeLike | None = None, *, cls: type[_Tensor]) -> _Tensor: ...


def from_numpy(array: object, dtype: _dtypes.DTypeLike | None = None, *, cls: Any = None) -> Any:
    """Return a copy of an array as a `TensorProto`, stored as TensorFlow would store it.

    Args:
        array: An array, a scalar or nested lists. Text is written as UTF-8. A null or masked value is a `ValueError`.
        dtype: The tensor's type, if it is not the array's. Floats may be rounded, but a change of
            kind that loses data is a `TypeError`, and a value out of range a `ValueError`.
        cls: Another copy of `TensorProto` to make, in place of the bundled one.

    >>> import numpy as np
    >>> from_numpy(np.array([1, 2], np.int16)).tensor_content
    b'\\x01\\x00\\x02\\x00'
    >>> from_numpy(np.array([1, 2]), "qint8").dtype.name
    'DT_QINT8'
    """
    if cls is not None and not _copies.is_copy(cls, TensorProto):
        raise TypeError(f"cls must be a copy of TensorFlow's TensorProto, not {cls!r:.80}")
    tensor = _write.make_tensor(array, None if dtype is None else _dtypes.as_data_type(dtype), narrow=False)
    if cls is None:
        return tensor
    return cls.FromString(_write.within(tensor, _copies.declared(cls)).encode())
