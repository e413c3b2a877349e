"""Our classes for Google's, exactly as its pools describe them, so that the formats can work on its messages' bytes.

Nothing that is kept here refers to a pool or to one of Google's classes, so those are freed when the user drops them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from google.protobuf.message_factory import GetMessageClass

from fastproto._codec import Message
from fastproto._schema.building.schema import Schema
from fastproto._schema.loading.reading import DescriptorCatalog
from fastproto._schema.model import definitions
from fastproto._schema.model.graphs import reach
from fastproto._schema.registry import components
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.registry.infos import Registry


class _Mirror:
    """The types of one pool that have been asked for, and all that they reach.

    No message has its extensions as fields, because a pool can gain more at any time.
    """

    def __init__(self) -> None:
        self._definitions: dict[str, definitions.Definition] = {}
        self._files: dict[str, DescriptorCatalog] = {}  # By the name of each type that a file declares.
        self._schema = Schema(Catalog(self._definitions))

    def take(self, name: str, pool: Any) -> Any:
        found: dict[str, definitions.Definition] = {}

        def needs(each: str) -> Iterable[str]:
            if each in self._definitions:
                return ()
            found[each] = self._read(each, pool)
            return definitions.requirements(each, found[each])

        with components.lock:  # No other thread may see a type without its needs.
            reach([name], needs)
            self._definitions.update(found)
        return self._schema._resolve(name).value

    def _read(self, name: str, pool: Any) -> Any:
        if name not in self._files:
            file = DescriptorCatalog([pool.FindFileContainingSymbol(name).serialized_pb], lambda name: None)
            self._files.update(dict.fromkeys(file.names(), file))
        found = self._files[name].get(name)
        if isinstance(found, definitions.Extension):
            return found._replace(message_set=self._read(found.extendee, pool).message_set)
        return found._replace(extensions=()) if isinstance(found, definitions.Message) else found


# A mirror lives as long as one of Google's classes in `_known`, and so no longer than the pool whose id finds it.
_mirrors: WeakValueDictionary[int, _Mirror] = WeakValueDictionary()
_known: WeakKeyDictionary[type, tuple[type[Message], _Mirror]] = WeakKeyDictionary()


def class_of(google_class: Any) -> type[Message]:
    """Return our class with the fields of one of Google's."""
    try:
        return _known[google_class][0]
    except KeyError:
        pass
    pool = google_class.DESCRIPTOR.file.pool
    mirror = _mirrors.setdefault(id(pool), _Mirror())
    return _known.setdefault(google_class, (mirror.take(google_class.DESCRIPTOR.full_name, pool), mirror))[0]


class _PoolSchema(Registry):
    """A `schema=` under which only Google's pools are searched, as they are now."""

    _is_exclusive = True
    _is_bundled = False

    def __init__(self, pool: Any, extension_pool: Any = None) -> None:
        self._pool, self._extension_pool = pool, extension_pool or pool

    def _find_message(self, name: str) -> Any:
        try:
            descriptor = self._pool.FindMessageTypeByName(name)
        except (KeyError, TypeError):  # The latter for a name that is not valid Unicode.
            return None
        return class_of(GetMessageClass(descriptor))

    def _find_extension(self, extendee: str, key: str | int) -> Any:
        pool = self._extension_pool
        try:
            holder = pool.FindMessageTypeByName(extendee)
            found = pool.FindExtensionByName(key) if isinstance(key, str) else pool.FindExtensionByNumber(holder, key)
        except (KeyError, TypeError):
            return None
        if found.containing_type.full_name != extendee:
            return None
        class_of(google_class := GetMessageClass(holder))
        return _known[google_class][1].take(found.full_name, pool)


schema_of = _PoolSchema
