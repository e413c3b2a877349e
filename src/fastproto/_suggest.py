"""Hints for misspelt names."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_LONGEST_NAME = 200  # The comparison is quadratic, and the name can come from untrusted input.


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return `"; did you mean 'x'?"` for the nearest known name, or `""` if none is near."""
    import difflib

    by_lowercase = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:_LONGEST_NAME].lower(), by_lowercase, n=1)
    return f"; did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
