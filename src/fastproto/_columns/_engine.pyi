from collections.abc import Iterable
from typing import Any, TypeVar, final

from fastproto._codec import Message
from fastproto._columns.schedule import Schedule
from fastproto._tree.node import Node

_M = TypeVar("_M", bound=Message)

@final
class Payloads:
    @property
    def count(self) -> int: ...
    @property
    def size(self) -> int: ...

@final
class FieldRef:
    name: str
    type: str
    message: Any
    members: dict[str, int] | None
    number: int
    repeated: bool
    is_map: bool
    is_key: bool
    is_optional: bool

def list_payloads(items: list[Any], message_type: type[Message]) -> Payloads: ...
def block_payloads(block: bytes, offsets: bytes) -> Payloads: ...
def decode_all(message_type: type[_M], payloads: Payloads, max_depth: int) -> list[_M]: ...
def encode_all(messages: Iterable[Message], deterministic: bool) -> list[bytes]: ...
def join_strings(items: Iterable[Any], text: bool) -> tuple[bytes, bytes]: ...
def fields_of(message_type: type[Message]) -> dict[str, FieldRef]: ...
def read_tree(
    message_type: type[Message], payloads: Payloads, plan: Node, max_depth: int, schedule: Schedule
) -> dict[Node, Node]: ...
def write_tree(message_type: type[Message], top: Node, schedule: Schedule) -> list[bytes]: ...
def read_examples(
    example_type: type[Message], payloads: Payloads, names: list[bytes], specs: list[Any], schedule: Schedule
) -> list[Any]: ...
def write_examples(features: list[tuple[bytes, Node]], rows: int, schedule: Schedule) -> list[bytes]: ...
