"""Where a schema finds its definitions: in a dict, or in a tree of generated modules."""

from __future__ import annotations

import sys
from _weakref import ref
from itertools import count

from fastproto._schema import names
from fastproto._schema.schema import Schema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from fastproto._schema.definitions import Definition

BUNDLED_ROOT = "fastproto.schemas."
_ModuleType = type(sys)


class Catalog:
    """Definitions that are all at hand."""

    def __init__(self, definitions: dict[str, Definition], comments: dict[str, str]) -> None:
        self._definitions = definitions
        self.comments = comments
        self._module_names: dict[str, str] = {}  # By package here, and by full name in a ModuleCatalog.

    def get(self, name: str) -> Definition | None:
        return self._definitions.get(name)

    def names(self) -> Iterable[str]:
        return self._definitions

    def module_name(self, name: str, package: str, schema: Schema) -> str:
        """Return the `__module__` of a class that `schema` builds. The caller holds the build lock."""
        if package not in self._module_names:
            self._module_names[package] = _LoadedModule.claim(schema, package)
        return self._module_names[package]


class _LoadedModule(_ModuleType):  # type: ignore[misc,valid-type]
    """The module of one package of a loaded schema.

    cloudpickle takes a class apart, which ours do not survive, unless it can find the class through
    `sys.modules`. A module whose schema has died serves the next one.
    """

    __slots__ = ("__package_name", "__schema")
    __schema: ref[Schema]
    __package_name: str

    @classmethod
    def claim(cls, schema: Schema, package: str) -> str:
        for number in count(1):
            name = f"fastproto.loaded{number if number > 1 else ''}.{package}".rstrip(".")
            module: Any = sys.modules.get(name)
            if module is None or module.__schema() is None:
                break
        module = cls(name)
        module.__schema, module.__package_name = ref(schema), package
        sys.modules[name] = module
        return name

    def __getattr__(self, attribute: str) -> Any:
        schema, name = self.__schema(), names.name_of_attribute(self.__package_name, attribute)
        if schema is None or name not in schema:
            raise AttributeError(f"module {self.__name__!r} has no attribute {attribute!r}")
        return schema._resolve(name).value


class ModuleCatalog(Catalog):
    """The definitions of the modules from one run of the generator. A module is imported when it is needed."""

    def __init__(self, root: str, modules: Mapping[str, str]) -> None:
        super().__init__({}, {})
        self._root = root
        self._packages = modules
        # The innermost package first, so that no more modules are imported than need be.
        prefixes = [(package and package + ".", module) for module, package in modules.items()]
        self._search_order = sorted(prefixes, reverse=True)
        self._makers: dict[str, Mapping[str, Callable[[], Definition]]] = {}

    def _module_makers(self, module: str) -> Mapping[str, Callable[[], Definition]]:
        if module not in self._makers:
            __import__(self._root + module)
            source = getattr(sys.modules[self._root + module], "__fastproto__", None)
            if not isinstance(source, GeneratedModule):
                raise ImportError(f"{self._root + module} is not the generated module: another has taken its name")
            self.add(module, source)
        return self._makers[module]

    def add(self, module: str, source: GeneratedModule) -> None:
        self.comments.update(source.comments)
        self._makers[module] = source.makers

    def is_stale(self, module: str) -> bool:
        """Tell whether `module` has run before, or any other has been unloaded since it ran."""
        return module in self._makers or any(self._root + other not in sys.modules for other in list(self._makers))

    def _locate(self, name: str) -> str | None:
        for prefix, module in self._search_order:
            if name.startswith(prefix) and name in self._module_makers(module):
                return module
        return None

    def get(self, name: str) -> Definition | None:
        definition = self._definitions.get(name)
        if definition is None:
            module = self._locate(name)
            if module is not None:
                self._module_names[name] = self._root + module
                made = self._makers[module][name]()._replace(package=self._packages[module])
                definition = self._definitions.setdefault(name, made)
        return definition

    def names(self) -> Iterable[str]:
        return [name for module in self._packages for name in self._module_makers(module)]

    def module_name(self, name: str, package: str, schema: Schema) -> str:
        return self._module_names[name]


class GeneratedModule:
    """What a generated module declares; it is that module's `__fastproto__`."""

    def __init__(self, makers: Mapping[str, Callable[[], Definition]], comments: Mapping[str, str]) -> None:
        self.makers = makers
        self.cached: list[str] = []  # The attributes that have been put in the module's namespace.
        self.comments = comments


_trees: dict[object, Schema] = {}


def bundled() -> Schema:
    """Return the schema of all the bundled packages."""
    if BUNDLED_ROOT not in _trees:
        from fastproto.schemas import _MODULES

        _trees.setdefault(BUNDLED_ROOT, Schema(ModuleCatalog(BUNDLED_ROOT, _MODULES), _is_bundled=True))
    return _trees[BUNDLED_ROOT]


def join_tree(root: str, module: str, modules: Mapping[str, str], source: GeneratedModule) -> Schema:
    """Add a module that is being imported to the schema of its run of the generator, and return that schema."""
    if root == BUNDLED_ROOT:
        schema = bundled()
    else:
        key, fresh = (root, tuple(modules.items())), Schema(ModuleCatalog(root, modules))
        schema = _trees.setdefault(key, fresh)
        assert isinstance(schema._catalog, ModuleCatalog)
        if schema._catalog.is_stale(module):  # The files may have been generated again.
            schema = _trees[key] = fresh
    assert isinstance(schema._catalog, ModuleCatalog)
    schema._catalog.add(module, source)
    return schema
