"""Telling others' arrays from plain values, with no import of NumPy or of their library."""

from __future__ import annotations

FIXED_WIDTH = "an array of dtype S drops the zero bytes at the end of a payload: use dtype=object"


def has_capsules(value: object) -> bool:
    """Whether it has the Arrow PyCapsule interface."""
    return hasattr(type(value), "__arrow_c_array__") or hasattr(type(value), "__arrow_c_stream__")


def _comes_from(kind: type, package: str) -> bool:
    for base in kind.__mro__:  # noqa: SIM110 - a generator costs more than the rest of a small call
        if f"{base.__module__}.".startswith(package):
            return True
    return False


def is_pandas(value: object) -> bool:
    return _comes_from(type(value), "pandas.")


def is_foreign(value: object) -> bool:
    """Whether the value can have nulls that `np.asarray`, a buffer or a loop over it would hide or change."""
    return has_capsules(value) or is_pandas(value) or _comes_from(type(value), "numpy.ma.")


def is_fixed_width(value: object) -> bool:
    """Whether it is an array of NumPy's dtype S, whose items lose the zero bytes at their ends."""
    return getattr(getattr(value, "dtype", None), "kind", None) == "S"
