"""From dotted paths to the plan that the engine follows: a tree of steps, listed in preorder.

`steps.pxi` says what the roles mean. Step 0 is the batch, as a list, and step 1 is its message.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fastproto._columns import _engine
from fastproto._suggest import did_you_mean

NUMBER, RUN, LIST, MESSAGE = range(4)

_LONGEST_PATH = 100  # names; the engine recurses along a path
_DTYPES = {
    "double": "float64",
    "float": "float32",
    "bool": "bool",
    **dict.fromkeys(["int32", "sint32", "sfixed32", "enum"], "int32"),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], "int64"),
    **dict.fromkeys(["uint32", "fixed32"], "uint32"),
    **dict.fromkeys(["uint64", "fixed64"], "uint64"),
}


@dataclass(slots=True)
class Field:
    owner: type[Any]
    index: int
    kind: str
    repeated: bool
    is_map: bool
    has_presence: bool
    message: type[Any] | None
    members: dict[str, int] | None

    @property
    def is_number(self) -> bool:
        return self.kind in _DTYPES

    @property
    def dtype(self) -> str:
        """Of a number, or of the bytes of any other value."""
        return _DTYPES.get(self.kind, "uint8")


class Step:
    has_valid = False
    position = level = after = 0  # places in the plan
    # The arrays to write, and the number of items that the offsets index.
    valid: Any = None
    values: Any = None
    offsets: Any = None
    limit = 0

    def __init__(self, role: int, field: Field | None, place: str, *, is_optional: bool = False) -> None:
        self.role = role
        self.field = field
        self.place = place
        self.is_optional = is_optional
        self.children: dict[int, Step] = {}


def plan(message_type: type[Any], paths: Iterable[str]) -> tuple[list[Step], dict[str, list[Step]]]:
    """Return all the steps, and those along each path."""
    batch = Step(LIST, None, "")
    top = batch.children[0] = Step(MESSAGE, None, _engine.describe_fields(message_type)[0])
    known: dict[type[Any], tuple[str, dict[str, int]]] = {}
    chains = {path: _follow(top, message_type, checked(path), known) for path in paths}
    steps: list[Step] = []
    _list_steps(batch, 0, steps)
    return steps, chains


def checked(path: object) -> str:
    if not isinstance(path, str):
        raise TypeError(f"a field path must be a str, not {type(path).__name__}")
    if path.count(".") >= _LONGEST_PATH:
        raise ValueError(f"a field path can have at most {_LONGEST_PATH} names")
    return path


def _follow(
    step: Step, owner: type[Any] | None, path: str, known: dict[type[Any], tuple[str, dict[str, int]]]
) -> list[Step]:
    chain = []
    in_entry = False
    for name in path.split("."):
        if owner is None:
            raise ValueError(f"{step.place} is not a message, so it has no field {name!r}")
        if owner not in known:
            known[owner] = _engine.describe_fields(owner)
        full_name, indexes = known[owner]
        if name not in indexes:
            if in_entry:
                raise _map_error(step)
            where = "" if name == path else f" (in {path!r})"
            raise ValueError(f"{full_name} has no field {name!r}{where}{did_you_mean(name, indexes)}")
        index = indexes[name]
        if index not in step.children:
            field = Field(*_engine.describe_field(owner, index))
            step.children[index] = _new_step(field, f"{step.place}.{name}", in_entry)
        step = step.children[index]
        chain.append(step)
        if step.role == LIST:
            step = step.children[0]
            chain.append(step)
        assert step.field is not None
        owner, in_entry = step.field.message, step.field.is_map
    if in_entry:
        raise _map_error(step)
    if step.role == MESSAGE:
        step.role = RUN
    return chain


def _map_error(step: Step) -> ValueError:
    return ValueError(f"{step.place} is a map: a path goes on with .key or .value")


def _new_step(field: Field, place: str, in_entry: bool) -> Step:
    role = NUMBER if field.is_number else RUN if field.message is None else MESSAGE
    if not field.repeated:
        return Step(role, field, place, is_optional=(field.has_presence or role == MESSAGE) and not in_entry)
    if role == NUMBER:
        return Step(RUN, field, place)
    step = Step(LIST, field, place)
    step.children[0] = Step(role, field, place)
    return step


def _list_steps(step: Step, level: int, steps: list[Step]) -> None:
    step.position, step.level = len(steps), level
    steps.append(step)
    for index in sorted(step.children):
        _list_steps(step.children[index], step.position if step.role == LIST else level, steps)
    step.after = len(steps)
