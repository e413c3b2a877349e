"""The modules that loaded classes claim to be in."""

from __future__ import annotations

import sys
from _weakref import ref
from itertools import count
from types import ModuleType

from fastproto._schema.model import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastproto._schema.registry.infos import Registry


class _LoadedModule(ModuleType):
    """One package of a loaded schema.

    cloudpickle takes a class apart, which ours do not survive, unless it can find the class through
    `sys.modules`. A module whose schema has died serves the next one.
    """

    __slots__ = ("__package_name", "__schema")

    def __init__(self, name: str, schema: Registry, package: str) -> None:
        super().__init__(name)
        self.__schema, self.__package_name = ref(schema), package

    def __getattr__(self, attribute: str) -> Any:
        schema, name = self.__schema(), names.name_of_attribute(self.__package_name, attribute)
        if schema is None or schema._catalog.get(name) is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {attribute!r}")
        return schema._resolve(name).value


def loaded_module_name(schema: Registry, package: str) -> str:
    """Return the `__module__` of the classes that `schema` builds for a package. The caller holds the build lock."""
    if package not in schema._module_names:
        candidates = (f"fastproto.loaded{number if number > 1 else ''}.{package}".rstrip(".") for number in count(1))
        name = next(
            each
            for each in candidates
            if not (each in sys.modules and sys.modules[each]._LoadedModule__schema() is not None)
        )
        sys.modules[name], schema._module_names[package] = _LoadedModule(name, schema, package), name
    return schema._module_names[package]
