"""The one way up: the services that a low layer needs from a higher one.

`_hooks.NAME` is the object of that name in the module that the table gives. That module is imported on first use,
which also keeps it out of `import fastproto`.
"""

_PROVIDERS = {
    "from_json": "fastproto._formats",
    "from_text": "fastproto._formats",
    "to_json": "fastproto._formats",
    "to_text": "fastproto._formats",
    "looks_like": "fastproto._signatures",
    "show_array": "fastproto._codec",
    "reduce_message": "fastproto._schema.stable",
    "reduce_schema": "fastproto._schema.stable",
    "reduce_type": "fastproto._schema.stable",
    "restore_message": "fastproto._schema.stable",
    "expand": "fastproto._files.sources",
    "_bundled": "fastproto.schemas",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    if name not in _PROVIDERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    service = globals()[name] = getattr(__import__(_PROVIDERS[name], fromlist=[name]), name)
    return service
