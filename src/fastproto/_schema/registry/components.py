"""The live components: types that depend on each other, and so are built, shared and freed together.

A component is known by its definitions and by the identity of all that it depends on. So equal
descriptors give the same class, whichever schema asks, for as long as anything uses that class.
"""

from __future__ import annotations

import os
from _thread import RLock
from _weakref import _remove_dead_weakref, ref  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from fastproto._schema.registry.infos import TypeInfo


class Component(dict[str, "TypeInfo"]):
    """A dict that a weak reference can point to. Each of its types keeps it alive."""


_live: dict[object, ref[Component]] = {}
lock = RLock()  # The build lock. Read it from this module each time: a fork replaces it.


def intern(key: object, make: Callable[[], Component]) -> Component:
    """Return the live component with this key, or else a new one. The caller holds the lock."""
    reference, live, forget = _live.get(key), _live, _remove_dead_weakref  # The callback can outlive the globals.
    component = reference() if reference else None
    if component is None:
        component = make()
        live[key] = ref(component, lambda _: forget(live, key))  # Atomic, and a no-op if the key is in use again.
        for info in component.values():
            info.component = component
    return component


if hasattr(os, "register_at_fork"):  # The thread that holds the lock may not exist in the child.
    os.register_at_fork(after_in_child=lambda: globals().update(lock=RLock()))
