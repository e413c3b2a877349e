"""Our classes for Google's, exactly as its pools describe them, so that the formats can work on its messages' bytes.

Nothing that is kept here refers to a pool or to one of Google's classes, so those are freed when the user drops them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary, finalize

from fastproto._codec import Message
from fastproto._schema.building.schema import Schema
from fastproto._schema.loading.reading import DescriptorCatalog
from fastproto._schema.model import definitions
from fastproto._schema.model.graphs import reach
from fastproto._schema.registry import components
from fastproto._schema.registry.catalogs import Catalog


class _Mirror:
    """The types of one pool that have been asked for, and all that they reach.

    No message has its extensions as fields, because a pool can gain more at any time.
    """

    def __init__(self) -> None:
        self._definitions: dict[str, definitions.Definition] = {}
        self._files: dict[str, DescriptorCatalog] = {}  # By the name of each type that a file declares.
        self._schema = Schema(Catalog(self._definitions))
        self.found: dict[object, Any] = {}  # What the formats have looked up in the pool.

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


# What the formats need for one of Google's classes: our class, its mirror's `found`, its pool's id, and the mirror.
_Counterpart = tuple[type[Message], dict[object, Any], int, _Mirror]

# Both are by `id`, since Google's pools take no weak references and a plain dict is quick to ask. A counterpart goes
# with Google's class, and a mirror with its last counterpart, so no later than the pool whose id finds it.
_mirrors: WeakValueDictionary[int, _Mirror] = WeakValueDictionary()
counterparts: dict[int, _Counterpart] = {}


def counterpart_of(google_class: Any) -> _Counterpart:
    key = id(google_class)
    if key not in counterparts:
        pool = google_class.DESCRIPTOR.file.pool
        with components.lock:
            mirror = _mirrors.setdefault(id(pool), _Mirror())
        cls = mirror.take(google_class.DESCRIPTOR.full_name, pool)
        finalize(google_class, counterparts.pop, key, None).atexit = False
        counterparts[key] = cls, mirror.found, id(pool), mirror
    return counterparts[key]


def class_of(google_class: Any) -> type[Message]:
    """Return our class with the fields of one of Google's."""
    return counterpart_of(google_class)[0]


def extension_of(name: str, google_class: Any) -> Any:
    """Return our key for an extension in the pool of one of Google's classes."""
    return counterpart_of(google_class)[-1].take(name, google_class.DESCRIPTOR.file.pool)
