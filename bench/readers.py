"""Generate code that reads every field of a message, as a user would write it for each library.

Every reader hands the same values to `sink`, one at a time, or to `drain`, as an iterable.
"""

from __future__ import annotations

import keyword
from collections.abc import Callable
from typing import Any

from bench.harness import OURS, PROTOBUF_PY, UPB

Reader = Callable[[Any], None]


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


def _function(library: str, message: Any, attribute: Callable[[Any, Any], str], sliced: bool) -> list[str]:
    """Return the source of one message type's reader, and of its oneofs' tables."""
    oneofs = _real_oneofs(message)
    members = {field.name for oneof in oneofs for field in oneof.fields}
    scalars, body, tables = [], [], []
    for field in message.fields:
        if field.name in members:
            continue
        get = attribute(message, field)
        if value := _map_value(field):
            read = _reader_name(value.message_type) if value.message_type else "sink"
            if sliced:
                body += [f"c = {get}", f"for k in c: sink(k); {read}(c[k])"]
            else:
                body.append(f"for k, v in {get}.items(): sink(k); {read}(v)")
        elif field.is_repeated and field.message_type:
            body.append(f"for c in {get}{'[:]' * sliced}: {_reader_name(field.message_type)}(c)")
        elif field.is_repeated:
            body.append(f"drain({get}{'[:]' * sliced})")
        elif field.message_type and library == UPB:
            body.append(f"if m.HasField({field.name!r}): {_reader_name(field.message_type)}({get})")
        elif field.message_type:
            body.append(f"if (c := {get}) is not None: {_reader_name(field.message_type)}(c)")
        else:
            scalars.append(get)
    for oneof in oneofs:
        table = f"{_reader_name(message)}__{oneof.name}"
        cases = (f"{f.name!r}: {_reader_name(f.message_type) if f.message_type else 'sink'}" for f in oneof.fields)
        tables.append(f"{table} = {{{', '.join(cases)}}}")
        if library == PROTOBUF_PY:
            body.append(f"if (c := {attribute(message, oneof)}) is not None: {table}[c.field](c.value)")
        else:
            which = "WhichOneof" if library == UPB else "which_oneof"
            body.append(f"if (c := m.{which}({oneof.name!r})) is not None: {table}[c](getattr(m, c))")
    if scalars:
        body.insert(0, f"sink({scalars[0]})" if len(scalars) == 1 else f"drain(({', '.join(scalars)}))")
    return ["\n    ".join([f"def {_reader_name(message)}(m):", *(body or ["pass"])]), *tables]


def straight_line(library: str, classes: dict[str, Any], values: Any, *, sliced: bool = False) -> Reader:
    """Return a reader that names every field. `sliced` reads repeated fields with `[:]`, and maps by key."""
    local_names = _protobuf_py_names(classes[library]) if library == PROTOBUF_PY else {}

    def attribute(message: Any, part: Any) -> str:
        name = local_names.get((message.full_name, part.name), part.name)
        if library == OURS and (keyword.iskeyword(name) or callable(getattr(classes[OURS].__base__, name, None))):
            name += "_"
        return f"getattr(m, {name!r})" if keyword.iskeyword(name) else f"m.{name}"

    root = classes[UPB].DESCRIPTOR
    parts = [_function(library, message, attribute, sliced) for message in _reachable(root)]
    scope = {"sink": values.append, "drain": values.extend}
    exec("\n".join([part[0] for part in parts] + [table for part in parts for table in part[1:]]), scope)
    return scope[_reader_name(root)]


def list_fields(cls: Any, values: Any) -> Reader:
    """Return a reader for upb that skips unset fields, through `ListFields`."""
    sink, drain = values.append, values.extend

    def read(message: Any) -> None:
        for field, value in message.ListFields():
            handlers[field](value)

    def read_each(messages: Any) -> None:
        for message in messages[:]:
            read(message)

    def read_slice(scalars: Any) -> None:
        drain(scalars[:])

    def map_reader(read_value: Reader) -> Reader:
        def read_map(entries: Any) -> None:
            for key in entries:
                sink(key)
                read_value(entries[key])

        return read_map

    def handler(field: Any) -> Reader:
        if value := _map_value(field):
            return map_reader(read if value.message_type else sink)
        if field.is_repeated:
            return read_each if field.message_type else read_slice
        return read if field.message_type else sink

    handlers = {field: handler(field) for message in _reachable(cls.DESCRIPTOR) for field in message.fields}
    return read
