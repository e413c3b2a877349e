"""Files and services: what a schema holds besides definitions. No class depends on them.

Like definitions, these records are a stored format. See `pickling`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

EDITION_PROTO2, EDITION_PROTO3, EDITION_2023, EDITION_UNSTABLE = 998, 999, 1000, 9999


class Method(NamedTuple):
    name: str
    input: str  # The full name of a message.
    output: str
    client_streaming: bool = False
    server_streaming: bool = False
    options: bytes = b""


class Service(NamedTuple):
    name: str
    methods: tuple[Method, ...] = ()
    options: bytes = b""


class File(NamedTuple):
    name: str
    package: str = ""
    declared: tuple[str, ...] = ()  # The short names of its top-level messages, enums and extensions.
    syntax: str = "proto3"
    edition: int = 0
    imports: tuple[str, ...] = ()
    public_imports: tuple[str, ...] = ()  # Some of `imports`.
    option_imports: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    options: bytes = b""


def messages_of(services: Iterable[Service]) -> list[str]:
    """Return the full name of each request and response."""
    return [name for service in services for method in service.methods for name in (method.input, method.output)]
