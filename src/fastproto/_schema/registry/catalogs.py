"""Where a schema finds its definitions and files: at hand, or in a tree of generated modules."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence

    from fastproto._schema.model.definitions import Definition
    from fastproto._schema.model.files import File

BUNDLED_ROOT = "fastproto.schemas."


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

    def extension_names(self) -> Iterable[str]:
        """Return names among which are those of all the extensions."""
        return self.names()

    def files(self) -> Sequence[File]:
        """Return the files that are known. A definition need not be in any."""
        return self._files


class GeneratedModule:
    """What a generated module declares; it is that module's `__fastproto__`."""

    def __init__(
        self,
        makers: Mapping[str, Callable[[], Definition]],
        files: Callable[[], Sequence[File]],
        comments: Mapping[str, str],
    ) -> None:
        self.makers = makers
        self.files = files
        self.comments = comments
        self.schema: object = None  # That of its run of the generator.
        self.cached: list[str] = []  # The attributes that have been put in the module's namespace.


class ModuleCatalog(Catalog):
    """The definitions of the modules from one run of the generator. A module is imported when it is needed."""

    def __init__(self, root: str, modules: Mapping[str, str]) -> None:
        super().__init__({})
        self._root = root
        self._packages = modules
        # The innermost package first, so that no more modules are imported than need be.
        prefixes = [(package and package + ".", module) for module, package in modules.items()]
        self._search_order = sorted(prefixes, reverse=True)
        self._sources: dict[str, GeneratedModule] = {}

    def _source(self, module: str) -> GeneratedModule:
        if module not in self._sources:
            __import__(self._root + module)
            source = getattr(sys.modules[self._root + module], "__fastproto__", None)
            if not isinstance(source, GeneratedModule):
                raise ImportError(f"{self._root + module} is not the generated module: another has taken its name")
            self.add(module, source)
        return self._sources[module]

    def add(self, module: str, source: GeneratedModule) -> None:
        self.comments.update(source.comments)
        self._sources[module] = source

    def is_stale(self, module: str) -> bool:
        """Tell whether `module` has run before, or any other has been unloaded since it ran."""
        return module in self._sources or any(self._root + other not in sys.modules for other in list(self._sources))

    def get(self, name: str) -> Definition | None:
        if name in self._definitions:
            return self._definitions[name]
        for prefix, module in self._search_order:
            if name.startswith(prefix) and (make := self._source(module).makers.get(name)):
                self.module_names[name] = self._root + module
                return self._definitions.setdefault(name, make()._replace(package=self._packages[module]))
        return None

    def names(self) -> Iterable[str]:
        return [name for module in self._packages for name in self._source(module).makers]

    def files(self) -> Sequence[File]:
        return [file for module in self._packages for file in self._source(module).files()]
