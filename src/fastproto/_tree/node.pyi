from collections.abc import Iterable
from typing import Any, final

@final
class Node:
    type: str
    name: str
    length: int
    first_row: int
    unit: int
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
        name: str | None = None,
    ) -> None: ...
    def become(self, other: Node) -> None: ...
    @property
    def is_all_null(self) -> bool: ...
    @property
    def nbytes(self) -> int: ...

def split_strings(node: Node) -> list[Any]: ...
def join_runs(data: Any, starts: Any, offsets: Any) -> Any: ...
