from enum import IntEnum

class Action(IntEnum):
    COPY = 0
    OPEN = 1
    CLOSE = 2
    CLOSE_OR_DROP = 3
    FILL = 4
    FILL_UNLESS_ZERO = 5

def wire_type_of(cls: type, number: int) -> int | None: ...
def cut(data: bytes) -> list[tuple[int, bytes, bytes]]: ...

class Values:
    def __init__(self, values: bytes | tuple[bytes, ...], count: int, wire_type: int, stride: int) -> None: ...

class Template:
    def __init__(self, program: tuple[tuple[Action, bytes, Values | int], ...]) -> None: ...
    def rows(self, numbers: bytes) -> list[bytes]: ...
