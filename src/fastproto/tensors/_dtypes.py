"""The table of TensorFlow's element types, and the ways to name one."""

from __future__ import annotations

import struct

from fastproto._suggest import did_you_mean
from fastproto.schemas.tensorflow import DataType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol, TypeAlias

    import numpy as np

    class _Named(Protocol):
        @property
        def name(self) -> str: ...

    DTypeLike: TypeAlias = DataType | int | str | type | np.dtype[Any] | _Named

REF = 100  # DT_X_REF is DT_X + 100.
INVALID = DataType.DT_INVALID


class Element:
    """How the elements of one type are held.

    Attributes:
        name: The name in TensorFlow's Python API, which is NumPy's too where NumPy has the type.
        kind: "bool", "int", "float", "complex", "string", "resource" or "variant".
        code: The `struct` code of what `field` lists: a value, half a complex one, or a float's bits.
        field: The list of `TensorProto` that holds the values.
        packs: Whether TensorFlow writes several values as `tensor_content`.
        extra: Whether the NumPy type comes from `ml_dtypes`.
        parts: The entries of `field` that make one value.
        itemsize: The bytes of one value in an array.
    """

    __slots__ = ("code", "dtype", "extra", "field", "itemsize", "kind", "name", "packs", "parts")

    def __init__(
        self, dtype: str, name: str, kind: str, code: str, field: str, *, packs: bool = True, extra: bool = False
    ) -> None:
        self.dtype = DataType[dtype]
        self.name = name
        self.kind = kind
        self.code = code
        self.field = field
        self.packs = packs
        self.extra = extra
        self.parts = 2 if kind == "complex" else 1
        self.itemsize = struct.calcsize(code or "P") * self.parts

    def numpy(self) -> np.dtype[Any]:
        """Return the dtype of arrays of this type."""
        import numpy as np

        if not self.extra:
            return np.dtype(self.name.removeprefix("q") if self.code else object)
        try:
            scalar: type[np.generic] = getattr(__import__("ml_dtypes"), self.name)
        except (ImportError, AttributeError) as error:
            raise ImportError(f"{self.dtype.name} needs a recent ml_dtypes: pip install -U ml_dtypes") from error
        return np.dtype(scalar)


ELEMENTS: dict[int, Element] = {
    element.dtype: element
    for element in (
        Element("DT_BOOL", "bool", "bool", "?", "bool_val", packs=False),
        Element("DT_INT8", "int8", "int", "b", "int_val"),
        Element("DT_INT16", "int16", "int", "h", "int_val"),
        Element("DT_INT32", "int32", "int", "i", "int_val"),
        Element("DT_INT64", "int64", "int", "q", "int64_val"),
        Element("DT_UINT8", "uint8", "int", "B", "int_val"),
        Element("DT_UINT16", "uint16", "int", "H", "int_val", packs=False),
        Element("DT_UINT32", "uint32", "int", "I", "uint32_val"),
        Element("DT_UINT64", "uint64", "int", "Q", "uint64_val"),
        Element("DT_QINT8", "qint8", "int", "b", "int_val"),
        Element("DT_QINT16", "qint16", "int", "h", "int_val"),
        Element("DT_QINT32", "qint32", "int", "i", "int_val"),
        Element("DT_QUINT8", "quint8", "int", "B", "int_val"),
        Element("DT_QUINT16", "quint16", "int", "H", "int_val"),
        Element("DT_INT2", "int2", "int", "b", "int_val", packs=False, extra=True),
        Element("DT_INT4", "int4", "int", "b", "int_val", packs=False, extra=True),
        Element("DT_UINT2", "uint2", "int", "B", "int_val", packs=False, extra=True),
        Element("DT_UINT4", "uint4", "int", "B", "int_val", packs=False, extra=True),
        Element("DT_HALF", "float16", "float", "H", "half_val"),
        Element("DT_FLOAT", "float32", "float", "f", "float_val"),
        Element("DT_DOUBLE", "float64", "float", "d", "double_val"),
        Element("DT_BFLOAT16", "bfloat16", "float", "H", "half_val", extra=True),
        Element("DT_FLOAT4_E2M1FN", "float4_e2m1fn", "float", "B", "float8_val", extra=True),
        Element("DT_FLOAT8_E4M3B11FNUZ", "float8_e4m3b11fnuz", "float", "B", "float8_val", extra=True),
        Element("DT_FLOAT8_E4M3FN", "float8_e4m3fn", "float", "B", "float8_val", extra=True),
        Element("DT_FLOAT8_E4M3FNUZ", "float8_e4m3fnuz", "float", "B", "float8_val", extra=True),
        Element("DT_FLOAT8_E5M2", "float8_e5m2", "float", "B", "float8_val", extra=True),
        Element("DT_FLOAT8_E5M2FNUZ", "float8_e5m2fnuz", "float", "B", "float8_val", extra=True),
        Element("DT_COMPLEX64", "complex64", "complex", "f", "scomplex_val", packs=False),
        Element("DT_COMPLEX128", "complex128", "complex", "d", "dcomplex_val", packs=False),
        Element("DT_STRING", "string", "string", "", "string_val", packs=False),
        Element("DT_RESOURCE", "resource", "resource", "", "resource_handle_val", packs=False),
        Element("DT_VARIANT", "variant", "variant", "", "variant_val", packs=False),
    )
}
BY_NAME = {element.name: element for element in ELEMENTS.values()}
MEMBERS: dict[int, DataType] = {member: member for member in DataType}

_NAMED = {name: element.dtype for name, element in BY_NAME.items()} | dict(DataType.__members__)
_NAMED |= {"half": DataType.DT_HALF, "float": DataType.DT_FLOAT, "double": DataType.DT_DOUBLE}  # as in `tf.as_dtype`
_BUILTINS: dict[type, str] = {
    bool: "bool",
    int: "int32",
    float: "float32",
    complex: "complex128",
    str: "string",
    bytes: "string",
    object: "string",
}


def element_of(dtype: np.dtype[Any]) -> Element:
    """Return the element type that holds a NumPy dtype."""
    if dtype.kind in "OSUT":
        return BY_NAME["string"]
    if dtype.names and len(dtype.names) == 1:  # TensorFlow's quantized arrays are records of one named integer.
        element = BY_NAME.get(dtype.names[0])
        if element is not None and element.name == f"q{dtype[0].name}":
            return element
    if dtype.name not in BY_NAME:
        raise TypeError(f"TensorFlow has no type for NumPy's {dtype}")
    return BY_NAME[dtype.name]


def library_name(dtype: object) -> str:
    """Return the name that a dtype of TensorFlow, JAX or PyTorch shows, which is ours too."""
    name = getattr(dtype, "__name__", None) or getattr(dtype, "name", None)
    if name is None and type(dtype).__name__ == "dtype":
        name = str(dtype).rpartition(".")[2]
    return name.removesuffix("_ref") if isinstance(name, str) else ""


def as_data_type(value: Any) -> DataType:
    """Return the type that a member, number, name, Python type or library's dtype stands for, without `_REF`."""
    number: int
    if isinstance(value, int) and not isinstance(value, bool):
        number = value
    elif isinstance(value, str):
        if value not in _NAMED:
            raise ValueError(f"{value!r} is not a dtype{did_you_mean(value, _NAMED)}")
        number = _NAMED[value]
    elif isinstance(value, type) and value in _BUILTINS:
        number = _NAMED[_BUILTINS[value]]
    else:
        import numpy as np

        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            number = element_of(np.dtype(value)).dtype
        elif isinstance(value, np.integer):
            number = int(value)
        elif (name := library_name(value)) in BY_NAME:
            number = _NAMED[name]
        else:
            raise TypeError(f"expected a dtype, got {value!r:.80}")
    if number not in MEMBERS or number % REF not in ELEMENTS:
        raise ValueError(f"{describe(number)} is not a dtype that a tensor can have")
    return MEMBERS[number % REF]


def describe(number: int) -> str:
    """Return a type's name, or its number if it has none."""
    return MEMBERS[number].name if number in MEMBERS else str(number)
