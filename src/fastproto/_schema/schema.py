"""The mapping from full names to classes."""

from __future__ import annotations

from collections.abc import Mapping

from fastproto._schema import building, definitions
from fastproto._suggest import did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from fastproto._schema.catalogs import Catalog
    from fastproto._schema.infos import TypeInfo


class _UnknownName(KeyError):
    def __str__(self) -> str:  # KeyError would put the whole sentence in quotes.
        return str(self.args[0])


class Schema(Mapping[str, "Any"]):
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
        if not hasattr(catalog, "module_name"):
            raise TypeError("a Schema comes from fastproto.load()")
        self._catalog = catalog
        self._is_bundled = _is_bundled
        self._built: dict[str, TypeInfo] = {}
        self._listed: list[str] | None = None
        self._extensions: dict[tuple[str, str | int], str] | None = None

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise _UnknownName(f"the schema has no {name!r}{self._hint(str(name))}")
        return self._take(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __contains__(self, name: object) -> bool:
        definition = self._catalog.get(name) if isinstance(name, str) else None
        return definition is not None and not definitions.is_map_entry(definition)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<fastproto.Schema of {len(self)} names>"

    def __reduce__(self) -> tuple[Any, ...]:
        from fastproto._schema.pickling import reduce_schema

        return reduce_schema(self)

    def _names(self) -> list[str]:
        if self._listed is None:
            self._listed = sorted(name for name in self._catalog.names() if name in self)
        return self._listed

    def _hint(self, name: str) -> str:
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
        """Build a name that the schema has, or that it borrows from the bundled one."""
        if name not in self._built:
            from fastproto._schema.catalogs import bundled

            building.build(self, name, bundled())
        return self._built[name]

    def _extension_names(self) -> dict[tuple[str, str | int], str]:
        """Map an extendee, with a number or either name of an extension, to that extension's full name."""
        if self._extensions is None:
            index: dict[tuple[str, str | int], str] = {}
            for name in self:
                extension = self._catalog.get(name)
                if isinstance(extension, definitions.Extension):
                    for key in (name, building.extension_text_name(name, extension), extension.field.number):
                        index.setdefault((extension.extendee, key), name)
            self._extensions = index
        return self._extensions
