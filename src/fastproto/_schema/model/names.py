"""From proto names to Python's, JSON's and the text format's.

An escape adds one underscore to every name of a family (`from`, `from_`, `from__`, ...), so two
proto names never meet in one Python name.
"""

from __future__ import annotations

from keyword import kwlist

from fastproto._codec import MESSAGE_METHODS

_KEYWORDS = frozenset(kwlist)
_TAKEN_IN_MESSAGE = _KEYWORDS | MESSAGE_METHODS
_TAKEN_IN_ENUM = _KEYWORDS | {"mro"}
_TAKEN_IN_MODULE = _KEYWORDS | {"_proto"}  # A generated module's one import.


def _escape(name: str, taken: frozenset[str]) -> str:
    stem = name.rstrip("_")
    return name + "_" if stem in taken or (stem != name and name[:2] == name[-2:] == "__") else name


def message_attribute(name: str) -> str:
    """Return the Python name of a field, or of a type or extension inside a message."""
    return _escape(name, _TAKEN_IN_MESSAGE)


def module_attribute(name: str) -> str:
    """Return the Python name of a top-level type or extension, or of a part of a package's name."""
    return _escape(name, _TAKEN_IN_MODULE)


def method_attribute(name: str) -> str:
    """Return the Python name of a service's method.

    Inside a class, Python mangles `__name` and gives `__name__` a meaning. With three more underscores it does neither.
    """
    return name + "___" if name.startswith("__") else module_attribute(name)


def name_of_attribute(package: str, attribute: str) -> str:
    """Return the full name that an attribute of a package's module would stand for, or `""`."""
    for name in (attribute, attribute[:-1]):
        if name.isidentifier() and module_attribute(name) == attribute:
            return join(package, name)
    return ""


def enum_member(enum_name: str, name: str) -> str:
    """Return the Python name of a value of the enum class called `enum_name`."""
    # The enum module keeps `_sunder_` names for itself, and takes `_Class__name` for a private attribute.
    if name.startswith(f"_{enum_name}__"):
        return name + "__"
    if name[0] == name[-1] == "_" and name[1:2] != "_":
        return name + "_"
    return _escape(name, _TAKEN_IN_ENUM)


def qualified_name(full_name: str, package: str) -> str:
    """Return the path from a type's module to the type, such as `Outer.Inner`."""
    outermost, *inner = local_name(full_name, package).split(".")
    return ".".join([module_attribute(outermost), *map(message_attribute, inner)])


def local_name(full_name: str, package: str) -> str:
    return full_name[len(package) + 1 :] if package else full_name


def outermost_name(full_name: str, package: str) -> str:
    """Return the full name of the top-level type that is, or holds, `full_name`."""
    return join(package, local_name(full_name, package).partition(".")[0])


def join(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def derive_json_name(name: str) -> str:
    if "_" not in name:
        return name
    first, *rest = name.split("_")
    return first + "".join([part[:1].upper() + part[1:] for part in rest])
