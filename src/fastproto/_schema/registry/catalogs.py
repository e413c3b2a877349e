"""Where a schema finds its definitions and files: at hand, or in a tree of generated modules."""

from __future__ import annotations

import sys
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence

    from fastproto._schema.model.definitions import Definition
    from fastproto._schema.model.files import File

BUNDLED_ROOT = "fastproto.schemas."
FEW_MODULES = 16  # Up to this many modules of one run all list each other.
_SMALL = 128  # definitions


class Catalog:
    """Definitions that are all at hand. `comments` are by full name: of types, services, and their members."""

    def __init__(
        self, definitions: dict[str, Definition], files: Sequence[File] = (), comments: Mapping[str, str] | None = None
    ) -> None:
        self._definitions = definitions
        self._files = files
        self.comments = dict(comments or ())
        self.module_names: dict[str, str] = {}  # Of the generated definitions that have been asked for.

    def get(self, name: str) -> Definition | None:
        return self._definitions.get(name)

    def names(self) -> Iterable[str]:
        return self._definitions

    def is_small(self) -> bool:
        """Tell whether a pickle may as well carry all of it."""
        return len(list(islice(self.names(), _SMALL + 1))) <= _SMALL

    def extension_names(self) -> Iterable[str]:
        """Return names among which are those of all the extensions."""
        return self.names()

    def files(self) -> Sequence[File]:
        """Return the files that are known. A definition need not be in any."""
        return self._files

    def has_lost_module(self, name: str) -> bool:
        """Tell whether a definition came from a generated module that has been unloaded since."""
        return False


class GeneratedModule:
    """What a generated module declares; it is that module's `__fastproto__`."""

    def __init__(
        self,
        modules: Mapping[str, str],
        makers: Mapping[str, Callable[[], Definition]],
        files: Callable[[], Sequence[File]],
        comments: Mapping[str, str],
        spec: object,
    ) -> None:
        self.modules = modules
        self.makers = makers
        self.files = files
        self.comments = comments
        self.spec = spec
        self.schema: object = None  # That of its run of the generator.
        self.cached: list[str] = []  # The attributes that have been put in the module's namespace.


class ModuleCatalog(Catalog):
    """The definitions of the modules from one run of the generator. A module is imported when it is needed.

    In a large run each module lists only those that it depends on, and the module `index` lists them all.
    """

    def __init__(self, root: str, modules: Mapping[str, str], index: str | None = None) -> None:
        super().__init__({})
        self._root = root
        self._index = index
        self._packages: dict[str, str] = {}  # By module.
        self._modules: dict[str, dict[str, None]] = {}  # Ordered sets, by package. Only the empty one has several.
        self._sources: dict[str, GeneratedModule] = {}
        self._homes: dict[str, str] = {}  # The module of each name in `_sources`.
        self._first: tuple[str, ...] = ()  # The module that was added first.
        self._learn(modules)

    def _learn(self, modules: Mapping[str, str]) -> None:
        for module, package in modules.items():
            self._packages[module] = package
            self._modules.setdefault(package, {})[module] = None

    def _source(self, module: str) -> GeneratedModule:
        if module not in self._sources:
            __import__(self._root + module)
            source = getattr(sys.modules[self._root + module], "__fastproto__", None)
            if not isinstance(source, GeneratedModule):
                raise ImportError(f"{self._root + module} is not the generated module: another has taken its name")
            self.add(module, source)
        return self._sources[module]

    def add(self, module: str, source: GeneratedModule) -> None:
        if self._index:
            self._learn(source.modules)
        self.comments.update(source.comments)
        self._homes.update(dict.fromkeys(source.makers, module))
        self._sources[module] = source
        self._first = self._first or (module,)

    def is_stale(self, module: str, source: GeneratedModule) -> bool:
        """Tell whether `module` has run before, or the first module or one that it lists has been unloaded."""
        others = [*self._first, *(other for other in source.modules if other in self._sources)]
        return module in self._sources or any(map(self._is_unloaded, others))

    def has_lost_module(self, name: str) -> bool:
        return self._is_unloaded(self._homes[name])

    def _is_unloaded(self, module: str) -> bool:
        # As its last step, an import in another thread takes the module out of `sys.modules` and puts it back.
        is_importing = getattr(self._sources[module].spec, "_initializing", False)
        return not is_importing and self._root + module not in sys.modules

    def _all_modules(self) -> list[str]:
        if self._index:
            self._source(self._index)
        return list(self._packages)

    def _locate(self, name: str, *, beyond_packages: bool) -> str | None:
        scope = name
        while scope and name not in self._homes:  # The innermost package first, so as to import the least.
            scope = scope.rpartition(".")[0]
            for module in list(self._modules.get(scope, ())) if scope or beyond_packages else ():
                if name in self._source(module).makers:
                    return module
        return self._homes.get(name)

    def get(self, name: str) -> Definition | None:
        if name in self._definitions:
            return self._definitions[name]
        # Most schemas borrow these, which is no reason to import the index and every module that has no package.
        is_google = name.startswith("google.protobuf.")
        module = self._locate(name, beyond_packages=not is_google)
        if module is None and not is_google and self._index and self._index not in self._sources:
            self._source(self._index)
            module = self._locate(name, beyond_packages=True)
        if module is None:
            return None
        self.module_names[name] = self._root + module
        made = self._source(module).makers[name]()._replace(package=self._packages[module])
        return self._definitions.setdefault(name, made)

    def is_small(self) -> bool:
        return not self._index and len(self._packages) <= FEW_MODULES and super().is_small()

    def names(self) -> Iterable[str]:
        return (name for module in self._all_modules() for name in self._source(module).makers)

    def files(self) -> Sequence[File]:
        return [file for module in self._all_modules() for file in self._source(module).files()]
