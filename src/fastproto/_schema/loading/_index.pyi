from collections.abc import Callable

def index_files(
    files: list[tuple[bytes, str, bool, bool]],
    is_plain_outside: Callable[[str], bool],
) -> tuple[list[tuple[str, int, int, int, int, int]], list[int]]: ...
