"""The public names and signatures are a promise: `golden/api.txt` may gain lines and arguments, never lose them.

`python -m tests.safety.test_public_names` prints the present listing.
"""

import enum
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import fastproto
from fastproto.graph import ops

PROMISED = (Path(__file__).parent / "golden" / "api.txt").read_text(encoding="utf-8").splitlines()
MODULES = ["fastproto", *(f"fastproto.{m.name}" for m in pkgutil.iter_modules(fastproto.__path__) if m.name[0] != "_")]
# The builders all come from one table, so one of each form stands for the rest.
OPS = ["constant", "add_v2", "conv2d", "concat_v2", "placeholder", "assert_"]
# What the generator writes is held by a golden module instead.
MODULES.remove("fastproto.schemas")


def signature(function):
    """Leave annotations out: they print differently in each Python."""
    found = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty) for each in found.parameters.values() if each.name not in ("self", "cls")
    ]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "fastproto"]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    return sorted(name for name in names if not name.startswith("_"))


def describe(path, thing):
    if isinstance(thing, enum.EnumMeta):
        yield from (f"{path}.{member.name} = {member.value}" for member in thing)
    elif isinstance(thing, type):
        made = signature(thing.__init__) if inspect.isfunction(thing.__init__) else ""
        yield path + ("" if re.search(r"\b_", made) else made)  # A private argument: users do not call it.
        for name in members(thing):
            member = getattr(thing, name, None)
            is_method = callable(member) and not isinstance(member, type)
            yield f"{path}.{name}{signature(member) if is_method else ''}"
    else:
        yield path + (signature(thing) if callable(thing) else "")


def listing(name):
    module = importlib.import_module(name)
    lines = [line for each in sorted(module.__all__) for line in describe(f"{name}:{each}", getattr(module, each))]
    if name == "fastproto.graph":
        lines += [line for each in OPS for line in describe(f"{name}:ops.{each}", getattr(ops, each))]
    return lines


@pytest.mark.parametrize("name", sorted({*MODULES, *(line.partition(":")[0] for line in PROMISED)}))
def test_names_and_signatures(name):
    if name == "fastproto.dask":
        pytest.importorskip("dask")
    assert listing(name) == [line for line in PROMISED if line.startswith(f"{name}:")]


if __name__ == "__main__":
    print("\n".join(line for name in MODULES for line in listing(name)))
