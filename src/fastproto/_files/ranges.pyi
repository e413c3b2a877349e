from array import array
from collections.abc import Sequence
from typing import final

@final
class OpenFile:
    def __init__(self, path: str) -> None: ...
    def read_ranges(self, bounds: array[int], numbers: Sequence[int]) -> list[bytes]: ...
