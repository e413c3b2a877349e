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

GOLDEN = Path(__file__).parent / "golden"
PROMISED = (GOLDEN / "api.txt").read_text(encoding="utf-8").splitlines()
MODULES = ["fastproto", *(f"fastproto.{m.name}" for m in pkgutil.iter_modules(fastproto.__path__) if m.name[0] != "_")]
# The builders all come from one table, so one of each form stands for the rest.
OPS = ["constant", "add_v2", "conv2d", "concat_v2", "placeholder", "assert_"]
# What the generator writes is held by a golden module instead.
MODULES.remove("fastproto.schemas")
NEEDS = {
    "fastproto.arrow": "pyarrow",
    "fastproto.beam": "apache_beam",
    "fastproto.compat": "google.protobuf",
    "fastproto.dask": "dask",
}


def signature(function):
    """Leave annotations out: they print differently in each Python."""
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    bare = bare[1:] if bare and bare[0].name in ("self", "cls") else bare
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


def need_package_of(name):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name])


@pytest.mark.parametrize("name", sorted({*MODULES, *(line.partition(":")[0] for line in PROMISED)}))
def test_names_and_signatures(name):
    need_package_of(name)
    assert listing(name) == [line for line in PROMISED if line.startswith(f"{name}:")]


def parameters_in(text):
    return inspect.signature(eval(f"lambda {text[1:-1]}: None")).parameters


def assert_takes_every_call(old, new):
    """Each argument keeps its place, name and default, and no new one is needed."""
    for place, before in enumerate(old.values()):
        if before.kind in (before.VAR_POSITIONAL, before.VAR_KEYWORD):
            assert before.kind in [each.kind for each in new.values()]
            continue
        now = new[before.name] if before.kind is before.KEYWORD_ONLY else list(new.values())[place]
        assert now.kind in (before.kind, now.POSITIONAL_OR_KEYWORD)
        assert before.kind is before.POSITIONAL_ONLY or now.name == before.name
        assert before.default is before.empty or now.default == before.default
    needed = [each for each in old.values() if each.default is each.empty and not each.kind.name.startswith("VAR")]
    by_name = {each.name: None for each in needed if each.kind is each.KEYWORD_ONLY}
    inspect.Signature(list(new.values())).bind(*[None] * (len(needed) - len(by_name)), **by_name)


@pytest.mark.parametrize("new", ["(b, a=1, *, c=2)", "(a, b=0, *, c=2)", "(a, *, b=1, c=2)", "(a, b=1, *, c=2, d)"])
def test_a_changed_signature_is_noticed(new):
    with pytest.raises((AssertionError, TypeError)):
        assert_takes_every_call(parameters_in("(a, b=1, *, c=2)"), parameters_in(new))


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("release", sorted(path.parent.name for path in GOLDEN.glob("*/api.txt")))
def test_the_calls_of_a_release_still_bind(release, name):
    need_package_of(name)
    split = re.compile(r"([^(]*)(.*)").fullmatch
    present = dict(split(line).groups() for line in listing(name))
    for line in (GOLDEN / release / "api.txt").read_text(encoding="utf-8").splitlines():
        path, old = split(line).groups()
        if path.startswith(f"{name}:"):
            assert path in present
            if old:
                assert_takes_every_call(parameters_in(old), parameters_in(present[path]))


if __name__ == "__main__":
    print("\n".join(line for name in MODULES for line in listing(name)))
