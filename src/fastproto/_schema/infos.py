"""What each built type knows of itself: the `__fastproto__` of a class, an enum or an extension."""

from __future__ import annotations

from _weakref import ref
from itertools import count
from types import GenericAlias

from fastproto._schema import definitions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Generic, TypeVar

    from fastproto._codec import EnumTable, Message
    from fastproto._schema.reflection import FieldDescription
    from fastproto._schema.schema import Schema

    _T_co = TypeVar("_T_co", covariant=True)
else:
    _T_co = None

    class Generic:
        """Stands in for `typing.Generic`, which is slow to import."""

        __slots__ = ()
        __class_getitem__ = classmethod(GenericAlias)


_KEPT_SCHEMAS = 16
_serials = count()


class Component(dict[str, "TypeInfo"]):
    """Types that depend on each other, and so are built, shared and freed together."""


class TypeInfo:
    """One message, enum or extension. Its `value` is what users see."""

    value: Any
    enum_table: EnumTable

    def __init__(self, full_name: str, definition: definitions.Definition, schema: Schema) -> None:
        self.full_name = full_name
        self.definition = definition
        self.schema = schema  # The one that built it.
        self.serial = next(_serials)
        self.component = Component()
        self.pickled: bytes | None = None
        self._sharers: tuple[ref[Schema], ...] = ()  # Replaced and never changed, so that readers need no lock.
        self._kept: tuple[Schema, ...] = (schema,)
        self._fields: tuple[FieldDescription, ...] | None = None
        self.reserved_names = frozenset(getattr(definition, "reserved_names", ()))

    def share_with(self, schema: Schema) -> None:
        """Count `schema` among the type's own for as long as it lives. The caller holds the build lock."""
        if schema is not self.schema:
            others = [each for each in self._sharers if each() is not None and each() is not schema]
            self._sharers = (ref(schema), *others)

    def keep(self, schema: Schema) -> None:
        """Put first, and keep alive, a schema from which a user took this type and which the user may now drop.

        Only the latest few are kept, and none by a bundled type, or they would never be freed.
        """
        if schema is not self.latest_schema and not self.schema._is_bundled:
            self._kept = (schema, *(each for each in self._kept if each is not schema))[:_KEPT_SCHEMAS]
            self.pickled = None

    @property
    def latest_schema(self) -> Schema:
        return self._kept[0]

    def _schemas(self, other: Schema | None) -> Iterator[Schema]:
        from fastproto._schema.schema import Schema

        if other is not None and not isinstance(other, Schema):
            raise TypeError(f"schema must be a fastproto.Schema, not {type(other).__name__}")
        # Schemas that share this type can disagree on another. The one that the caller names decides, then the latest.
        if other is not None and other._built.get(self.full_name) is self:
            yield other
        yield from self._kept
        yield self.schema
        if other is not None:
            yield other
        yield from (sharer for each in self._sharers if (sharer := each()) is not None)

    def find_type(self, full_name: str, schema: Schema | None = None) -> type[Message] | None:
        """Find a message class: in this type's own schemas, in `schema`, and last among the bundled ones."""
        from fastproto._schema.catalogs import bundled

        for candidate in (*self._schemas(schema), bundled()):
            if isinstance(candidate._catalog.get(full_name), definitions.Message):
                found: type[Message] = candidate._resolve(full_name).value
                return found
        return None

    def find_extension(self, key: str | int, schema: Schema | None = None) -> Extension[Any] | None:
        """Find an extension of this message by number, by full name or by its name in the text format."""
        if getattr(self.definition, "extension_ranges", ()):
            for candidate in self._schemas(schema):
                name = candidate._extension_names().get((self.full_name, key))
                if name is not None:
                    found: Extension[Any] = candidate._resolve(name).value
                    return found
        return None

    @property
    def fields(self) -> tuple[FieldDescription, ...]:
        if self._fields is None:
            from fastproto._schema.reflection import describe_fields

            self._fields = describe_fields(self)
        return self._fields

    def __reduce__(self) -> tuple[Any, ...]:
        """Stand for `value` in a pickle."""
        from fastproto._schema.pickling import reduce_type

        return reduce_type(self)


class Extension(Generic[_T_co]):
    """A field that a schema adds to a message from outside. Use it as a key: `message[extension]`.

    Attributes:
        full_name: Its name, with its package.
        number: Its field number.
        extendee: The full name of the message that it extends.

    >>> import fastproto
    >>> from fastproto.schemas.google.protobuf import FieldOptions, FileDescriptorSet
    >>> unit = {"name": "unit", "number": 5000, "type": "TYPE_STRING", "extendee": ".google.protobuf.FieldOptions"}
    >>> schema = fastproto.load(FileDescriptorSet(file=[{"package": "lab", "extension": [unit]}]))
    >>> options = FieldOptions()
    >>> options[schema["lab.unit"]] = "kg"
    >>> options[schema["lab.unit"]]
    'kg'
    """

    __module__ = "fastproto"
    __slots__ = ("__fastproto__", "__weakref__", "_carrier_class")
    __fastproto__: TypeInfo
    _carrier_class: type[Message] | None

    def __init__(self) -> None:
        raise TypeError("an Extension comes from a schema or a generated module")

    @classmethod
    def _create(cls, info: TypeInfo) -> Extension[Any]:
        extension = cls.__new__(cls)
        extension.__fastproto__ = info
        extension._carrier_class = None
        return extension

    @property
    def _definition(self) -> definitions.Extension:
        definition = self.__fastproto__.definition
        assert isinstance(definition, definitions.Extension)
        return definition

    @property
    def full_name(self) -> str:
        return self.__fastproto__.full_name

    @property
    def number(self) -> int:
        return self._definition.field.number

    @property
    def extendee(self) -> str:
        return self._definition.extendee

    @property
    def _carrier(self) -> type[Message]:
        """A class with the extendee's name and no field but this one, through which the codec reads and writes it."""
        if self._carrier_class is None:
            from fastproto._schema.building import build_carrier

            self._carrier_class = build_carrier(self.__fastproto__, self._definition)
        return self._carrier_class

    def __repr__(self) -> str:
        return f"<extension {self.full_name} = {self.number} of {self.extendee}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.__fastproto__.__reduce__()
