from collections.abc import Iterable
from typing import Any, final

@final
class Node:
    type: str
    length: int
    values: Any
    offsets: Any
    valid: Any
    children: list[Node]
    field: Any
    nullable: bool
    def __init__(
        self,
        type: str,
        length: int = 0,
        values: Any = None,
        offsets: Any = None,
        valid: Any = None,
        children: Iterable[Node] = (),
        field: Any = None,
    ) -> None: ...

def split_strings(node: Node) -> list[Any]: ...
