"""Generate code that reads every field of a message, as a user would write it for each library.

A reader is made with a list to put the values in, which is how its answer is checked, or with
`None`. That one is timed: it fetches the same values and drops them, so that the harness adds no
call of its own to each.
"""

from __future__ import annotations

import keyword
from collections import deque
from collections.abc import Callable
from typing import Any

from bench.harness import OURS, PROTOBUF_PY, UPB

Reader = Callable[[Any], None]
# How repeated fields and maps are read: by a loop; by a loop unless they are empty; likewise, through `[:]` and keys.
WAYS = ("plain", "guarded", "sliced")


def _reachable(root: Any) -> list[Any]:
    found, stack = {}, [root]
    while stack:
        message = stack.pop()
        if message.full_name not in found:
            found[message.full_name] = message
            stack += [field.message_type for field in message.fields if field.message_type]
    return [message for message in found.values() if not message.GetOptions().map_entry]


def _map_value(field: Any) -> Any:
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    return field.message_type.fields_by_name["value"] if is_map else None


def _real_oneofs(message: Any) -> list[Any]:
    """Leave out those that stand for a proto3 `optional`."""
    return [oneof for oneof in message.oneofs if oneof.name != f"_{oneof.fields[0].name}"]


def _reader_name(message: Any) -> str:
    return "read_" + message.full_name.replace(".", "_")


def _protobuf_py_names(cls: Any) -> dict[tuple[str, str], str]:
    names, seen, stack = {}, set(), [cls.desc()]
    while stack:
        message = stack.pop()
        if message.type_name in seen:
            continue
        seen.add(message.type_name)
        names.update({(message.type_name, part.name): part.local_name for part in [*message.fields, *message.oneofs]})
        for field in message.fields:
            inner = (getattr(field.value, name, None) for name in ("message", "element", "value"))
            stack += [child for child in inner if hasattr(child, "members")]
    return names


def _function(library: str, message: Any, attribute: Callable[[Any, Any], str], way: str, keep: bool) -> list[str]:
    """Return the source of one message type's reader, and of its oneofs' tables."""

    def use(field: Any, value: str) -> str:
        if field.message_type:
            return f"{_reader_name(field.message_type)}({value})"
        return f"sink({value})" if keep else value

    oneofs = _real_oneofs(message)
    members = {field.name for oneof in oneofs for field in oneof.fields}
    body, tables = [], []
    for field in message.fields:
        if field.name in members:
            continue
        get, guard = attribute(message, field), ""
        if field.is_repeated and way != "plain":
            get, guard = "r", f"if r := {get}:\n        "
        items = f"{get}[:]" if way == "sliced" else get
        if value := _map_value(field):
            pairs, item = (f"k in {get}", f"{get}[k]") if way == "sliced" else (f"k, v in {get}.items()", "v")
            body.append(f"{guard}for {pairs}: {'sink(k); ' * keep}{use(value, item)}")
        elif field.is_repeated and field.message_type:
            body.append(f"{guard}for c in {items}: {use(field, 'c')}")
        elif field.is_repeated:
            body.append(f"{guard}drain({items})")
        elif field.message_type and library == UPB:
            body.append(f"if m.HasField({field.name!r}): {use(field, get)}")
        elif field.message_type:
            body.append(f"if (c := {get}) is not None: {use(field, 'c')}")
        else:
            body.append(use(field, get))
    for oneof in oneofs:
        table = f"{_reader_name(message)}__{oneof.name}"
        cases = (f"{field.name!r}: {_reader_name(field.message_type)}" for field in oneof.fields if field.message_type)
        tables.append(f"{table} = {{{', '.join(cases)}}}")
        if library == PROTOBUF_PY:
            find, name, value = attribute(message, oneof), "c.field", "c.value"
        else:
            find = f"m.{'WhichOneof' if library == UPB else 'which_oneof'}({oneof.name!r})"
            name, value = "c", "getattr(m, c)"
        scalar = f"sink({value})" if keep else value
        body.append(f"if (c := {find}) is not None: {table}[{name}]({value}) if {name} in {table} else {scalar}")
    return ["\n    ".join([f"def {_reader_name(message)}(m):", *(body or ["pass"])]), *tables]


def straight_line(library: str, classes: dict[str, Any], values: list[Any] | None, *, way: str) -> Reader:
    """Return a reader that names every field, in one of the `WAYS`."""
    local_names = _protobuf_py_names(classes[library]) if library == PROTOBUF_PY else {}

    def attribute(message: Any, part: Any) -> str:
        name = local_names.get((message.full_name, part.name), part.name)
        if library == OURS and (keyword.iskeyword(name) or callable(getattr(classes[OURS].__base__, name, None))):
            name += "_"
        return f"getattr(m, {name!r})" if keyword.iskeyword(name) else f"m.{name}"

    root = classes[UPB].DESCRIPTOR
    parts = [_function(library, message, attribute, way, values is not None) for message in _reachable(root)]
    kept = deque(maxlen=0) if values is None else values
    scope = {"sink": kept.append, "drain": kept.extend}
    exec("\n".join([part[0] for part in parts] + [table for part in parts for table in part[1:]]), scope)
    return scope[_reader_name(root)]


def list_fields(cls: Any, values: list[Any] | None) -> Reader:
    """Return a reader for upb that skips unset fields, through `ListFields`."""
    kept = deque(maxlen=0) if values is None else values
    sink, drain = None if values is None else values.append, kept.extend

    def read(message: Any) -> None:
        for field, value in message.ListFields():
            if handler := handlers[field]:
                handler(value)

    def read_each(messages: Any) -> None:
        for message in messages[:]:
            read(message)

    def read_slice(scalars: Any) -> None:
        drain(scalars[:])

    def read_message_map(entries: Any) -> None:
        for key in entries:
            if sink:
                sink(key)
            read(entries[key])

    def read_scalar_map(entries: Any) -> None:
        drain(entries)
        drain(map(entries.__getitem__, entries))

    def handler(field: Any) -> Reader | None:
        if value := _map_value(field):
            return read_message_map if value.message_type else read_scalar_map
        if field.is_repeated:
            return read_each if field.message_type else read_slice
        return read if field.message_type else sink

    handlers = {field: handler(field) for message in _reachable(cls.DESCRIPTOR) for field in message.fields}
    return read


def to_dict(cls: Any, values: list[Any] | None) -> Reader:
    """Return our reader that skips unset fields. `cls` is upb's class, which tells maps from messages."""

    def flatten(message: Any, plain: dict[str, Any]) -> None:
        for name, value in plain.items():
            field = message.fields_by_name[name]
            items = value if field.is_repeated else [value]
            if inner := _map_value(field):
                values.extend(value)
                field, items = inner, value.values()
            for item in items:
                flatten(field.message_type, item) if field.message_type else values.append(item)

    if values is None:
        return lambda message: message.to_dict()
    return lambda message: flatten(cls.DESCRIPTOR, message.to_dict())
