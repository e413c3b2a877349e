"""The types that have been built, and the schemas that each belongs to."""

from __future__ import annotations

from _weakref import ref
from itertools import count

from fastproto import _hooks
from fastproto._schema.model import definitions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypeAlias

    from fastproto._codec import EnumTable, Message
    from fastproto._schema.registry.catalogs import Catalog

    Named: TypeAlias = "Registry | tuple[Registry, ...] | None"  # What `loading.as_schema` makes of a `schema=`.

_KEPT_SCHEMAS = 16
_serials = count()


class Registry:
    """A catalog and the types that have been built from it: all of a `Schema` but the building."""

    def __init__(self, catalog: Catalog, is_bundled: bool) -> None:
        self._catalog = catalog
        self._is_bundled = is_bundled
        self._built: dict[str, TypeInfo] = {}
        self._found: dict[object, Any] = {}  # What `_find_message` and `_find_extension` found in the catalog.
        self._held: dict[str, Any] = {}  # Classes that came in pickles, inside `Any` fields.
        self._packed: bytes | None = None  # All its definitions, for pickles.
        self._module_names: dict[str, str] = {}  # By package, for a loaded schema.
        self._extensions: dict[str, dict[str | int, str]] | None = None

    def _resolve(self, name: str) -> TypeInfo:
        """Build a name that the catalog has, or that it borrows from the bundled one."""
        raise NotImplementedError

    def _find_message(self, name: str) -> Any:
        if isinstance(self._catalog.get(name), definitions.Message):
            return self._found.setdefault(name, self._resolve(name).value)
        return self._held.get(name)

    def _find_extension(self, extendee: str, key: str | int) -> Any:
        found = self._extensions_of(extendee).get(key)
        return found and self._found.setdefault((extendee, key), self._resolve(found).value)

    def _extensions_of(self, extendee: str) -> dict[str | int, str]:
        """Map the number and both names of each extension of a message to that extension's full name."""
        if self._extensions is None:
            index: dict[str, dict[str | int, str]] = {}
            for name in sorted(self._catalog.extension_names()):
                extension = self._catalog.get(name)
                if isinstance(extension, definitions.Extension):
                    for key in (name, definitions.extension_text_name(name, extension), extension.field.number):
                        index.setdefault(extension.extendee, {}).setdefault(key, name)
            self._extensions = index
        return self._extensions.get(extendee, {})


class TypeInfo:
    """The `__fastproto__` of a message class, an enum or an extension. Its `value` is what users see."""

    value: Any
    enum_table: EnumTable
    json_names: dict[str, str]  # Of an enum's values, where the schema gives them one.
    component: object
    # Filled on first use by the modules above.
    fields_by_name: dict[str, Any] | None = None
    descriptor: bytes | None = None
    needs: Any = None
    pickle_token: object = None  # What stands for the class in every message's pickle, if one thing does.
    accessors: Any = None

    def __init__(self, full_name: str, definition: definitions.Definition, schema: Registry) -> None:
        self.full_name = full_name
        self.definition = definition
        self.schema = schema  # The one that built it.
        self.serial = next(_serials)
        self.fields: tuple[Any, ...] | None = None  # Like those above, but read faster with no default in the class.
        self.reserved_names = frozenset(getattr(definition, "reserved_names", ()))
        self._sharers: tuple[ref[Registry], ...] = ()  # Replaced and never changed, so that readers need no lock.
        self._kept: tuple[Registry, ...] = (schema,)

    def share_with(self, schema: Registry) -> None:
        """Count `schema` among the type's own for as long as it lives. The caller holds the build lock."""
        if schema is not self.schema:
            others = [each for each in self._sharers if each() is not None and each() is not schema]
            self._sharers = (ref(schema), *others)

    def keep(self, schema: Registry) -> None:
        """Put first, and keep alive, a schema from which a user took this type and which the user may now drop.

        Only the latest few are kept, and none by a bundled type, or they would never be freed.
        """
        if schema is not self._kept[0] and not self.schema._is_bundled:
            self._kept = (schema, *(each for each in self._kept if each is not schema))[:_KEPT_SCHEMAS]
            self.pickle_token = None

    @property
    def latest_schema(self) -> Registry:
        return self._kept[0]

    @property
    def filed_schema(self) -> Registry:
        """The latest schema that knows its files, as one from the pickle of a class does not."""
        return next((each for each in (*self._kept, self.schema) if each._catalog.files()), self.latest_schema)

    def _schemas(self, named: Named) -> Iterator[Registry]:
        others = named if isinstance(named, tuple) else () if named is None else (named,)
        # Schemas that share this type can disagree on another. The one that the caller names decides, then the latest.
        yield from (other for other in others if other._built.get(self.full_name) is self)
        yield from (*self._kept, self.schema, *others)
        yield from (sharer for each in self._sharers if (sharer := each()) is not None)
        yield _hooks._bundled

    def find_type(self, full_name: str, schema: Named = None) -> type[Message] | None:
        """Find a message class: in this type's own schemas, in `schema`, and last among the bundled ones."""
        found: type[Message] | None = self._found_before(full_name, schema)
        return found or next(filter(None, (each._find_message(full_name) for each in self._schemas(schema))), None)

    def _found_before(self, key: object, named: Named) -> Any:
        """Return what the first of `_schemas` has found for `key`, at a tenth of the cost of a search."""
        if named is None:
            return self._kept[0]._found.get(key)
        if isinstance(named, tuple) or named._built.get(self.full_name) is not self:
            return None
        return named._found.get(key)

    def _extenders(self, schema: Named) -> Iterator[Registry]:
        if getattr(self.definition, "extension_ranges", ()):
            yield from (each for each in self._schemas(schema) if not each._is_bundled)  # Those have no extensions.

    def find_extension(self, key: str | int, schema: Named = None) -> Any:
        """Find an extension of this message by number, by full name or by its name in the text format."""
        name = self.full_name
        found = self._found_before((name, key), schema) if getattr(self.definition, "extension_ranges", ()) else None
        return found or next(filter(None, (each._find_extension(name, key) for each in self._extenders(schema))), None)

    def extension_names(self, schema: Named = None) -> list[str]:
        """Return the full names that `find_extension` knows."""
        return sorted(
            {name for each in self._extenders(schema) for name in each._extensions_of(self.full_name).values()}
        )

    def __reduce__(self) -> Any:
        """Stand for `value` in a pickle."""
        return _hooks.reduce_type(self)
