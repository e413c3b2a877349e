"""The mapping from full names to classes."""

from __future__ import annotations

from _collections_abc import Mapping  # Python has this one loaded at start.

from fastproto import _hooks
from fastproto._schema.building.classes import build
from fastproto._schema.model.definitions import Definition, is_map_entry
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.registry.infos import Registry, TypeInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class _UnknownName(KeyError):
    def __str__(self) -> str:  # KeyError would put the whole sentence in quotes.
        return str(self.args[0])


class Schema(Registry, Mapping[str, "Any"]):
    """A read-only mapping from full names to message classes, enums and extensions, as `load` returns it.

    A class is built when it is first asked for; listing the names builds none.

    >>> import fastproto
    >>> from fastproto.schemas.google.protobuf import FileDescriptorSet
    >>> schema = fastproto.load(FileDescriptorSet(file=[{"package": "shop", "message_type": [{"name": "Cart"}]}]))
    >>> list(schema)
    ['shop.Cart']
    >>> schema["shop.Cart"]().encode()
    b''
    """

    __module__ = "fastproto"
    __eq__ = object.__eq__  # Mapping's would build every class.
    __hash__ = object.__hash__

    def __init__(self, catalog: Catalog, *, _is_bundled: bool = False) -> None:
        if not isinstance(catalog, Catalog):
            raise TypeError("a Schema comes from fastproto.load()")
        super().__init__(catalog, _is_bundled)
        self._asked: dict[str, TypeInfo] = {}
        self._listed: list[str] | None = None

    def __getitem__(self, name: str) -> Any:
        info = self._asked.get(name)
        if info is None:
            if name not in self:
                raise _UnknownName(f"the schema has no {name!r}{self._hint(str(name))}")
            info = self._asked[name] = self._resolve(name)
        if info._kept[0] is not self:
            info.keep(self)
        return info.value

    def get(self, name: str, default: Any = None) -> Any:
        """Return the class, enum or extension of that full name, or `default` if there is none."""
        return self[name] if name in self else default  # noqa: SIM401

    def __contains__(self, name: object) -> bool:
        definition = self._catalog.get(name) if isinstance(name, str) else None
        return definition is not None and not is_map_entry(definition)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<fastproto.Schema of {len(self)} names>"

    def __reduce__(self) -> Any:
        return _hooks.reduce_schema(self)

    def _names(self) -> list[str]:
        if self._listed is None:
            self._listed = sorted(name for name in self._catalog.names() if name in self)
        return self._listed

    def _hint(self, name: str) -> str:
        from fastproto._suggest import did_you_mean

        ending = "." + name.lstrip(".")
        for known in self:
            if ("." + known).endswith(ending):
                return f"; did you mean {known!r}?"
        return did_you_mean(name, self)

    def _take(self, name: str) -> Any:
        """Return a class, enum or extension for a user."""
        info = self._resolve(name)
        info.keep(self)
        return info.value

    def _resolve(self, name: str) -> TypeInfo:
        if name not in self._built:
            build(self, name)
        return self._built[name]


def bundled() -> Schema:
    """Return the schema of all the bundled packages."""
    schema: Schema = _hooks._bundled
    return schema


def bundled_google_type(name: str) -> Definition | None:
    """Return the bundled definition of a name in `google.protobuf`, which stands in for that of any other schema."""
    return bundled()._catalog.get(name) if name.startswith("google.protobuf.") else None


def definition_of(name: str, catalog: Catalog) -> Definition:
    """Return a definition that the catalog has, or borrows from the bundled one."""
    found = catalog.get(name) or bundled()._catalog.get(name)
    assert found is not None
    return found
