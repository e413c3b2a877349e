"""Work out an op's types and lengths from its inputs, and its outputs from those."""

from __future__ import annotations

from functools import lru_cache

from fastproto.graph import _attrs
from fastproto.tensors._dtypes import INVALID, MEMBERS, REF, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from fastproto.graph._specs import Arg, Spec
    from fastproto.schemas.tensorflow import AttrValue, DataType, FullTypeDef

MAX_OUTPUTS = 1 << 20  # A length attribute is a bare number, and each output costs memory.


class Plan:
    """What all nodes of one op share when their types and lengths are the same.

    Attributes:
        attrs: The types, the lengths and every default. These messages are never handed out.
        dtypes: The type of each output.
        counts: How many of those belong to each output argument.
        full_type: The node's `experimental_type`, which few ops have.
    """

    __slots__ = ("attrs", "counts", "dtypes", "full_type")

    def __init__(self, spec: Spec, attrs: dict[str, AttrValue]) -> None:
        outputs = output_dtypes(spec.op_type, spec.outputs, attrs)
        self.attrs = attrs
        self.dtypes = tuple(dtype for dtypes in outputs for dtype in dtypes)
        self.counts = tuple(map(len, outputs))
        self.full_type: FullTypeDef | None = None
        # MakeIterator has a full type but no output on which its definition could say so.
        if any(arg.full_type for arg in spec.outputs) or spec.op_type == "MakeIterator":
            from fastproto.graph._full_types import node_type

            self.full_type = node_type(spec.outputs, attrs)


class _Bindings:
    """The structural attributes found so far, and where each came from."""

    def __init__(self, op_type: str, given: Sequence[tuple[str, Any]]) -> None:
        self.op_type = op_type
        self.values = dict(given)
        self.sources: dict[str, str] = {}

    def bind(self, name: str, value: int, place: str) -> None:
        """Set a type from an input, or check that it agrees."""
        known = self.values.get(name)
        if known is None:
            self.values[name], self.sources[name] = value, place
        elif known != value:
            raise self._clash(name, f"{place} is {describe(value)}", describe(known))

    def bind_length(self, name: str, length: int, place: str) -> None:
        known = self.values.get(name)
        if known is None:
            self.values[name], self.sources[name] = length, place
        elif known != length:
            raise self._clash(name, f"{place} has {length} items", str(known))

    def bind_list(self, name: str, dtypes: tuple[int, ...], place: str) -> None:
        known = self.values.get(name)
        if known is None:
            if INVALID not in dtypes:
                self.values[name], self.sources[name] = dtypes, place
        elif len(known) != len(dtypes) or any(
            new not in (old, INVALID) for old, new in zip(known, dtypes, strict=True)
        ):
            raise self._clash(name, f"{place} is {_listed(dtypes)}", _listed(known))

    def _clash(self, name: str, found: str, known: str) -> ValueError:
        source = f", from {self.sources[name]}" if name in self.sources else ""
        return ValueError(f"{self.op_type}: {found}, but attribute {name!r} is {known}{source}")


def _listed(dtypes: Sequence[int]) -> str:
    return f"[{', '.join(map(describe, dtypes))}]"


def missing(op_type: str, name: str) -> ValueError:
    return ValueError(f"{op_type}: attribute {name!r} is not set, and has no default")


@lru_cache(maxsize=4096)
def plan(spec: Spec, inputs: tuple[Any, ...], given: tuple[tuple[str, Any], ...]) -> Plan:
    """Check an op against the dtypes of its inputs and the structural attributes that were set.

    `inputs` has a dtype for each input argument, or a tuple of them for a list. DT_INVALID is an
    output of an op that is not in the table: it fits anywhere, and says nothing.
    """
    bindings = _Bindings(spec.op_type, given)
    untyped = set()
    for arg, found in zip(spec.inputs, inputs, strict=True):
        dtypes = found if arg.is_list else (found,)
        _bind_input(bindings, arg, dtypes)
        if INVALID in dtypes:
            untyped.add(arg.type_attr or arg.type_list_attr)

    attrs = {}
    for name, attr in spec.attrs.items():
        if name in bindings.values:
            try:
                _attrs.check(attr, bindings.values[name])
            except ValueError as error:
                source = f", from {bindings.sources[name]}" if name in bindings.sources else ""
                raise _attrs.placed(error, f"{spec.op_type}: attribute {name!r}{source}") from None
            attrs[name] = _attrs.wrap(attr, bindings.values[name])
        elif name in untyped:
            raise ValueError(f"{spec.op_type}: attribute {name!r} must be set, because an input's dtype is unknown")
        elif attr.default is not None:
            attrs[name] = attr.default
        elif attr.structural:
            raise missing(spec.op_type, name)
    return Plan(spec, attrs)


def _bind_input(bindings: _Bindings, arg: Arg, dtypes: tuple[int, ...]) -> None:
    whole = f"input {arg.name!r}"
    if arg.number_attr:
        bindings.bind_length(arg.number_attr, len(dtypes), whole)
    if arg.type_list_attr:
        bindings.bind_list(arg.type_list_attr, tuple(dtype % REF for dtype in dtypes), whole)
    for index, dtype in enumerate(dtypes):
        if dtype == INVALID:
            continue
        place = f"{whole}[{index}]" if arg.is_list else whole
        if arg.is_ref and dtype < REF:
            raise ValueError(f"{bindings.op_type}: {place} must be a reference, such as a VariableV2, not a value")
        if arg.type_attr:
            bindings.bind(arg.type_attr, dtype % REF, place)
        elif arg.dtype and dtype % REF != arg.dtype:
            raise ValueError(f"{bindings.op_type}: {place} must be {describe(arg.dtype)}, not {describe(dtype)}")


def output_dtypes(op_type: str, outputs: Sequence[Arg], attrs: Mapping[str, AttrValue]) -> list[list[DataType]]:
    """Return the dtypes of each output argument. Raise `KeyError` for an attribute that is needed and not set."""

    def read(name: str, kind: type) -> Any:
        value = _attrs.unwrap(attrs[name])
        if not isinstance(value, kind):
            raise KeyError(name)
        return value

    found = []
    for arg in outputs:
        if arg.type_list_attr:
            dtypes = list(read(arg.type_list_attr, tuple))
        else:
            count = read(arg.number_attr, int) if arg.number_attr else 1
            if not 0 <= count <= MAX_OUTPUTS:
                raise ValueError(f"{op_type}: attribute {arg.number_attr!r}: {count} is not in 0 to {MAX_OUTPUTS}")
            dtypes = [read(arg.type_attr, int) if arg.type_attr else arg.dtype] * count
        found.append([MEMBERS.get(dtype + REF * arg.is_ref, INVALID) for dtype in dtypes])
    return found
