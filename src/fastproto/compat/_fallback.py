"""Put a native function in front of one of Google's, which gets every call that the native one declines."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from google.protobuf import message
from google.protobuf.internal import api_implementation

from fastproto._errors import Error
from fastproto._formats._translate import GoogleFormats
from fastproto.compat import _host

_F = TypeVar("_F", bound=Callable[..., Any])

NATIVE = GoogleFormats(_host)
# The other backends order maps in other ways, and older releases have other defaults.
_IS_KNOWN = api_implementation.Type() == "upb" and _host.RELEASE >= 529
# A native function raises these only before it has changed anything: for what it declines, for arguments that are not
# what it takes, and for a fault that Google's runtime finds.
_DECLINED = (Error, message.Error, TypeError, AttributeError, KeyError, UnicodeError, OverflowError)


def in_place_of(google_function: _F, native: Callable[..., Any]) -> _F:
    """Wrap a native function, whose options are keywords with the names and the defaults of Google's.

    The result has the signature of the installed release. An option that the native function lacks is declined,
    unless it has its default value.
    """
    theirs = inspect.signature(google_function).parameters
    positional = [name for name, each in theirs.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    required = sum(each.default is each.empty for each in theirs.values())
    shared = theirs.keys() & inspect.signature(native).parameters.keys()

    def by_name(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(positional, args, strict=False), **kwargs)
        if len(given) != len(args) + len(kwargs):
            raise TypeError("an argument is given twice, or there are too many")
        return {name: value for name, value in given.items() if value is not theirs[name].default}

    @functools.wraps(google_function, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if len(args) == required and not kwargs:
                return native(*args)
            if len(args) == required and shared.issuperset(kwargs):
                return native(*args, **kwargs)
            return native(**by_name(args, kwargs))
        except _DECLINED:
            pass  # Google's call stands outside the handler, so that its errors have no context of ours.
        return google_function(*args, **kwargs)

    call.__module__ = google_function.__module__.replace("google.protobuf", "fastproto.compat")
    return cast(_F, call) if _IS_KNOWN else google_function
