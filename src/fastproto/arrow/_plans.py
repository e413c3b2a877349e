"""From a message type and a shape to the plan that the reader follows, and the Arrow schema of its result."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from fastproto._columns._engine import FieldRef
from fastproto._columns.plans import checked_path, fields_of, follow
from fastproto._columns.schedule import MOST_COLUMNS
from fastproto._schema.reflection import fields as declared_fields
from fastproto._suggest import did_you_mean
from fastproto._tree.node import Node
from fastproto._tree.rows import Trail
from fastproto.arrow import _forms
from fastproto.arrow._pyarrow import pa

_MOST_LEVELS = 60  # of lists and structs; Arrow's importers stop at 64
_ADVICE = "choose the columns with fields="
_ROW_OPTIONS = ("on_error", "valid", "framing", "threads")
_FILE_OPTIONS = ("format", "compression", "max_length", "shard", "index", "storage_options")
_TYPES = {"str": pa.string(), "bytes": pa.binary()}

_Selection = dict[str, "_Selection"] | None  # the wanted fields of a message by name, or None for all


class Shape(NamedTuple):
    fields: tuple[str, ...] | None
    maps: str
    enums: str
    time_unit: str
    wellknown: bool
    recursion: int


def refuse_options(unknown: Iterable[str], *others: str) -> None:
    """The callers have taken their own options by now, so a hint draws on those of every function."""
    for name in unknown:
        known = (*others, *_ROW_OPTIONS, *_FILE_OPTIONS)
        hint = " for this function" if name in known else did_you_mean(name, known)
        raise TypeError(f"there is no option {name!r}{hint}")


def plan_for(
    message_type: Any,
    /,
    *,
    fields: Iterable[str] | None = None,
    maps: str = "map",
    enums: str = "name",
    time_unit: str = "ns",
    wellknown: bool = True,
    recursion: int = 0,
    **unknown: object,
) -> Plan:
    refuse_options(unknown, *Shape._fields, "max_depth")
    if not isinstance(message_type, type):
        raise TypeError(f"expected a message class, got {type(message_type).__name__}")
    if isinstance(fields, str):
        raise TypeError(f"fields must be a list of paths, such as [{fields!r}]")
    paths = None if fields is None else tuple(map(checked_path, fields))
    options = str(maps), str(enums), str(time_unit), bool(wellknown), operator.index(recursion)
    return _cached_plan(message_type, paths, *options)


@lru_cache(maxsize=128)  # A pipeline asks for the same table of every batch.
def _cached_plan(message_type: type[Any], *options: Any) -> Plan:
    shape = Shape(*options)
    for name, allowed in (("maps", ("map", "list")), ("enums", ("name", "number")), ("time_unit", _forms.UNITS)):
        if getattr(shape, name) not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {getattr(shape, name)!r}")
    if shape.recursion < 0:
        raise ValueError(f"recursion must not be negative, got {shape.recursion}")
    return Plan(message_type, shape)


def arrow_type(name: str) -> Any:
    """The type of a node of numbers or strings."""
    return _TYPES.get(name) or pa.from_numpy_dtype(name)


def place_of(name: str, trail: Trail) -> str:
    """The dotted path of a trail's last node, after the name of its top."""
    return ".".join([name, *(node.name for above, node in pairwise(trail) if above.type != "list")])


def _selection(message_type: type[Any], paths: tuple[str, ...]) -> _Selection:
    top: dict[str, Any] = {}
    for path in sorted(paths, key=len, reverse=True):  # The whole of a message comes after its parts, and wins.
        *above, last = follow(message_type, path, whole_maps=True)
        selection = top
        for field in above:
            selection = selection.setdefault(field.name, {})
        selection[last.name] = None
    return top


class Plan:
    """Nothing changes once it is made, so threads can share it."""

    def __init__(self, message_type: type[Any], shape: Shape) -> None:
        fields_of(message_type)
        self.name = message_type.__fastproto__.full_name
        self.top = Node("struct")
        self.finishers: list[tuple[_forms.Finisher, Trail]] = []  # those of children first
        self._shape = shape
        self._columns = 0
        selection = None if shape.fields is None else _selection(message_type, shape.fields)
        self.schema = pa.schema(self._add_fields([self.top], message_type, selection, [message_type]))

    def _add_fields(self, trail: Trail, owner: type[Any], selection: _Selection, around: list[Any]) -> list[Any]:
        """Give a struct its children. `around` has the message types that it lies in, its own too."""
        refs = fields_of(owner)
        names = [field.name for field in declared_fields(owner) if selection is None or field.name in selection]
        return [self._add_field(trail, refs[name], selection and selection[name], around) for name in names]

    def _add_node(self, trail: Trail, kind: str, field: FieldRef) -> Trail:
        if len(trail) > _MOST_LEVELS:
            raise ValueError(f"a table of {self.name} would nest more than {_MOST_LEVELS} levels deep: {_ADVICE}")
        trail[-1].children.append(Node(kind, field=field, name=field.name))
        return [*trail, trail[-1].children[-1]]

    def _add_field(self, trail: Trail, field: FieldRef, selection: _Selection, around: list[Any]) -> Any:
        self._columns += 1
        if self._columns > MOST_COLUMNS:
            raise ValueError(f"a table of {self.name} would have more than {MOST_COLUMNS:,} columns: {_ADVICE}")
        if field.repeated:
            trail = self._add_node(trail, "list", field)
        trail = self._add_node(trail, field.type, field)
        trail[-1].nullable = field.is_optional
        if field.is_map:
            trail[-1].type = "struct"
            key, value = fields_of(field.message).values()
            pair = [
                self._add_field(trail, each, selection and selection.get(each.name), around) for each in (key, value)
            ]
            is_map = self._shape.maps == "map"
            kind = pa.map_(pair[0].with_nullable(False), pair[1]) if is_map else pa.list_(pa.struct(pair))
        else:
            kind = self._message_type(trail, selection, around) if field.message else self._scalar_type(trail)
            kind = pa.list_(kind) if field.repeated else kind
        return pa.field(field.name, kind, metadata={"PARQUET:field_id": str(field.number)})

    def _scalar_type(self, trail: Trail) -> Any:
        field = trail[-1].field
        if field.members is not None and self._shape.enums == "name":
            self.finishers.append((_forms.enum_finisher(field.members), trail))
            return pa.dictionary(pa.int32(), pa.string())
        if field.type == "str" and not field.checks_utf8:
            self.finishers.append((_forms.finish_text, trail))
        return arrow_type(field.type)

    def _message_type(self, trail: Trail, selection: _Selection, around: list[Any]) -> Any:
        node, unit = trail[-1], self._shape.time_unit
        owner = node.field.message
        form = _forms.form_of(owner)
        if selection is not None or (form != "empty" and not self._shape.wellknown):
            form = None
        if form == "json":
            self.finishers.append((_forms.finish_json, trail))
            return pa.string()
        if form is None and selection is None and around.count(owner) > self._shape.recursion:
            return pa.binary()
        node.type = "struct"
        children = self._add_fields(trail, owner, selection, [*around, owner])
        if form is None:
            return pa.struct(children)
        if form in ("timestamp", "duration"):
            kind = pa.timestamp(unit, "UTC") if form == "timestamp" else pa.duration(unit)
            finisher = _forms.time_finisher(form, unit)
        elif form == "wrapper":
            kind, finisher = children[0].type, _forms.finish_wrapper
        else:
            kind, finisher = _FIXED_FORMS[form]
        node.children.sort(key=lambda child: child.field.number)
        self.finishers.append((finisher, trail))
        return kind


_FIXED_FORMS: dict[str, tuple[Any, _forms.Finisher]] = {
    "date": (pa.date32(), _forms.finish_date),
    "time": (pa.time64("ns"), _forms.finish_time),
    "empty": (pa.bool_(), _forms.finish_empty),
}
