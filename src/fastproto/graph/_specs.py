"""Read op definitions from the generated table, one row at a time.

`_table.ROWS` is a single string, which loads at once and is searched in place. A row is a line:

    TYPE CLASS FUNCTION REMOVED|INPUT ...|OUTPUT ...|ATTRIBUTE ...

    an input or output   name:dtype:type_attr:number_attr:type_list_attr:is_ref:full_type
    an attribute         name:kind:minimum:allowed:default

REMOVED is the graph version that dropped the op, or 0. A private op has "-" for its Python names.
`full_type` is a `FullTypeDef` in hex, and `allowed` and `default` are `AttrValue` messages in hex.
A part that does not apply is empty.
"""

from __future__ import annotations

from keyword import iskeyword

from fastproto.graph._table import ROWS
from fastproto.schemas.tensorflow import AttrValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Arg:
    """An input or an output, which is a list if it has a `number_attr` or a `type_list_attr`."""

    __slots__ = ("dtype", "full_type", "is_list", "is_ref", "name", "number_attr", "type_attr", "type_list_attr")

    def __init__(
        self,
        name: str,
        dtype: int,
        type_attr: str,
        number_attr: str,
        type_list_attr: str,
        is_ref: bool,
        full_type: str = "",
    ) -> None:
        self.name = name
        self.dtype = dtype
        self.type_attr = type_attr
        self.number_attr = number_attr
        self.type_list_attr = type_list_attr
        self.is_ref = is_ref
        self.full_type = full_type
        self.is_list = bool(number_attr or type_list_attr)


class Attr:
    """An attribute. A `structural` one is a type or a length, on which inputs and outputs can depend."""

    __slots__ = ("allowed", "default", "kind", "minimum", "name", "structural")

    def __init__(self, text: str, lengths: set[str]) -> None:
        self.name, self.kind, minimum, allowed, default = text.split(":")
        self.minimum = int(minimum) if minimum else None
        self.default = AttrValue.decode(bytes.fromhex(default)) if default else None
        self.structural = self.kind in ("type", "list(type)") or self.name in lengths
        choices = AttrValue.decode(bytes.fromhex(allowed)).list
        self.allowed: list[Any] = [] if choices is None else [*choices.type, *choices.s]


class Spec:
    """The definition of one op."""

    __slots__ = ("attrs", "class_name", "function_name", "inputs", "op_type", "outputs", "removed_in", "required")

    def __init__(self, row: str) -> None:
        head, inputs, outputs, attrs = (part.split() for part in row.split("|"))
        self.op_type, self.class_name, self.function_name = head[:3]
        self.removed_in = int(head[3])
        self.inputs = [_arg(text) for text in inputs]
        self.outputs = [_arg(text) for text in outputs]
        lengths = {arg.number_attr for arg in self.inputs + self.outputs}
        self.attrs = {attr.name: attr for attr in (Attr(text, lengths) for text in attrs)}
        self.required = [name for name, attr in self.attrs.items() if attr.default is None and not attr.structural]


def _arg(text: str) -> Arg:
    name, dtype, type_attr, number_attr, type_list_attr, is_ref, full_type = text.split(":")
    return Arg(name, int(dtype or 0), type_attr, number_attr, type_list_attr, bool(is_ref), full_type)


_by_type: dict[str, Spec] = {}


def by_type(op_type: str) -> Spec | None:
    """Return the op that a `NodeDef` names, if it is known."""
    if op_type not in _by_type:
        start = ROWS.find(f"\n{op_type} ") + 1
        if not start or " " in op_type:
            return None
        _by_type[op_type] = Spec(ROWS[start : ROWS.index("\n", start)])
    return _by_type[op_type]


def by_python_name(name: str) -> Spec | None:
    """Return the public op that has this class or function."""
    found = ROWS.find(f" {name} ") if name.isidentifier() else -1  # Every item after a row's head has a colon.
    if found < 0:
        return None
    start = ROWS.rindex("\n", 0, found) + 1
    return by_type(ROWS[start : ROWS.index(" ", start)])


def python_names() -> list[str]:
    """Return the names of all builders and functions."""
    return [name for row in ROWS.splitlines() for name in row.split(" ", 3)[1:3] if name != "-"]


def python_name(name: str) -> str:
    """Return the name of an op, argument or attribute as Python can spell it."""
    return f"{name}_" if iskeyword(name) else name.replace(">", "_")
