"""Convert a numeric array to an element type, refusing what would not fit."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastproto.tensors._dtypes import Element


def int_range(element: Element) -> tuple[int, int]:
    """Return the least and the greatest value of an integer type."""
    bits = int(element.name.rpartition("int")[2])
    return (0, 2**bits - 1) if element.code.isupper() else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def convert(array: NDArray[Any], source: Element, target: Element) -> NDArray[Any]:
    """Return `array`, which holds `source`, as `target`. The caller has checked that the kinds fit."""
    dtype = target.numpy()
    if array.dtype.names:
        array = array[array.dtype.names[0]]
    if array.dtype == dtype:
        return array
    if source.extra:  # ml_dtypes cannot cast between all of its types.
        array = array.astype(np.int8 if source.kind == "int" else np.float32)
    if target.kind == "int":
        least, most = int_range(target)
        for value in (int(array.min(initial=0)), int(array.max(initial=0))):
            if not least <= value <= most:
                raise ValueError(f"{value} is out of range for {target.dtype.name}")
        return array.astype(target.code).astype(dtype, copy=False)
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
        if target.extra:  # Some of these saturate, so the result does not show an overflow.
            too_large = np.abs(array.astype(np.float64)) > float(__import__("ml_dtypes").finfo(dtype).max)
        else:
            too_large = ~np.isfinite(converted)
        lost = too_large & np.isfinite(array)
    if lost.any():
        raise ValueError(f"{array[lost][0]} is out of range for {target.dtype.name}")
    return converted


def payload(array: NDArray[Any], element: Element) -> bytes:
    """Return the values in row-major order, as the numbers that `element.code` names."""
    if element.kind == "int":
        array = array.astype(element.code, copy=False)  # The types below a byte get their sign extended.
    return array.tobytes()
