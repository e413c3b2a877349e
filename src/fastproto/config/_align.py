"""Which items of a changed list are which: one insertion should be one difference, in time near linear."""

from __future__ import annotations

import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest
from math import isqrt
from typing import Any, TypeAlias

from fastproto._codec import Message, encode_partial, set_fields

Keys: TypeAlias = Sequence[Hashable]
Pair: TypeAlias = tuple[int | None, int | None]
Step: TypeAlias = tuple[int | None, int | None, bool]
Match: TypeAlias = tuple[int, int]

_STRIDE = 24  # Edits that are weighed at a time where the best alignment would cost too much.


def identity(value: Any) -> Hashable:
    """Equal for equal content: a NaN equals itself, and 0.0 is not -0.0."""
    if isinstance(value, Message):
        return encode_partial(value, True)
    return struct.pack("<d", value) if isinstance(value, float) else value


def align(old: Sequence[Any], new: Sequence[Any]) -> list[Step]:
    """List, in order, an index of `old`, the index of the same item in `new`, and whether it is unchanged.

    An item that only one list has is paired with None.
    """
    a, b = [*map(identity, old)], [*map(identity, new)]
    by_position: list[Step] = [(i, i, a[i] == b[i]) for i in range(len(a))] if len(a) == len(b) else []
    # Numbers in equal count are a vector, in which each position has its meaning.
    if by_position and (_cost(by_position) <= 1 or isinstance(old[0], int | float)):
        return by_position
    pairs = _pairs(old, new, a, b, range(len(a)), range(len(b)), 0)
    aligned = [(i, j, i is not None and j is not None and a[i] == b[j]) for i, j in pairs]
    return by_position if by_position and not _is_named(old) and _cost(by_position) < _cost(aligned) else aligned


def _cost(steps: list[Step]) -> int:
    return sum(not is_same for _, _, is_same in steps)


def name_of(message: Message) -> str | None:
    name = getattr(message, "name", None)
    return name if isinstance(name, str) and name else None


def _is_named(items: Sequence[Any]) -> bool:
    return bool(items) and isinstance(items[0], Message) and isinstance(getattr(items[0], "name", None), str)


def _first_field(message: Message) -> Hashable:
    scalars = ((field.number, value) for field, value in set_fields(message) if isinstance(value, Hashable))
    return next(scalars, None)


def _pairs(
    old: Sequence[Any], new: Sequence[Any], a: Keys, b: Keys, olds: range, news: range, stage: int
) -> Iterator[Pair]:
    """Pair items by content; those between by name, then by their first field, and at last by position."""
    if stage == 3 or not (olds and news):
        yield from zip_longest(olds, news)
        return
    matches: list[Match] = []
    if stage == 0:
        matches = _matches(a, b)
    elif stage == 1 and _is_named(old):
        matches = _matches([old[i].name for i in olds], [new[j].name for j in news])
    elif stage == 2 and len(olds) != len(news) and isinstance(old[0], Message):
        matches = _matches([_first_field(old[i]) for i in olds], [_first_field(new[j]) for j in news])
    x = y = 0
    for i, j in matches:
        if x < i or y < j:
            yield from _pairs(old, new, a, b, olds[x:i], news[y:j], stage + 1)
        yield olds[i], news[j]
        x, y = i + 1, j + 1
    yield from _pairs(old, new, a, b, olds[x:], news[y:], stage + 1)


def _matches(a: Keys, b: Keys) -> list[Match]:
    """Return a long common subsequence: the longest, if few edits lead to it."""
    shorter = min(len(a), len(b))
    head = next((i for i in range(shorter) if a[i] != b[i]), shorter)
    tail = next((i for i in range(shorter - head) if a[-1 - i] != b[-1 - i]), shorter - head)
    # A key that the other side lacks matches nothing, so it need not count as an edit.
    shared = set(a[head : len(a) - tail]).intersection(b[head : len(b) - tail])
    olds = [i for i in range(head, len(a) - tail) if a[i] in shared]
    news = [j for j in range(head, len(b) - tail) if b[j] in shared]
    middle = _middle_matches([a[i] for i in olds], [b[j] for j in news]) if shared else []
    return [
        *zip(range(head), range(head), strict=True),
        *((olds[i], news[j]) for i, j in middle),
        *zip(range(len(a) - tail, len(a)), range(len(b) - tail, len(b)), strict=True),
    ]


def _middle_matches(a: Keys, b: Keys) -> list[Match]:
    matches, reached = _search(a, b, (0, 0), (len(a), len(b)), _STRIDE + 2 * isqrt(len(a) + len(b)))
    if reached == (len(a), len(b)):
        return matches
    matches, start = [], (0, 0)
    for anchor in [*_anchors(a, b), (len(a), len(b))]:
        while start[0] < anchor[0] and start[1] < anchor[1]:
            found, start = _search(a, b, start, anchor, _STRIDE)
            matches += found
        matches.append(anchor)
        start = anchor[0] + 1, anchor[1] + 1
    return matches[:-1]


def _anchors(a: Keys, b: Keys) -> list[Match]:
    """Of the keys that each side has once, return the most that stand in the same order, by patience sorting."""
    in_a, in_b = Counter(a), Counter(b)
    places = {key: j for j, key in enumerate(b) if in_a[key] == in_b[key] == 1}
    tops: list[int] = []
    chains: list[Any] = [None]  # For each length, the chain that ends lowest, as (last match, the chain before it).
    for i, key in enumerate(a):
        if key in places:
            pile = bisect_left(tops, places[key])
            tops[pile : pile + 1] = [places[key]]
            chains[pile + 1 : pile + 2] = [((i, places[key]), chains[pile])]
    return _unchained(chains[-1])


def _search(a: Keys, b: Keys, start: Match, end: Match, most_edits: int) -> tuple[list[Match], Match]:
    """Myers's algorithm. Return the matches on the way to `end`, or as far as `most_edits` reach, and that point."""
    arrivals: dict[int, tuple[int, Any]] = {start[0] - start[1]: (start[0], None)}  # By diagonal: x, and the runs.
    for _ in range(most_edits):
        front, arrivals = arrivals, {}
        for diagonal, (first, runs) in front.items():
            x, y = first, first - diagonal
            while x < end[0] and y < end[1] and a[x] == b[y]:
                x, y = x + 1, y + 1
            if x > first:
                runs = ((first, x, diagonal), runs)
            front[diagonal] = x, runs
            if (x, y) == end:
                return _matches_in(runs), end
            for next_x, next_y in (x + 1, y), (x, y + 1):
                if next_x <= end[0] and next_y <= end[1] and next_x > arrivals.get(next_x - next_y, (-1,))[0]:
                    arrivals[next_x - next_y] = next_x, runs
    diagonal = max(front, key=lambda diagonal: 2 * front[diagonal][0] - diagonal)
    x, runs = front[diagonal]
    return _matches_in(runs), (x, x - diagonal)


def _matches_in(runs: Any) -> list[Match]:
    return [(x, x - diagonal) for first, last, diagonal in _unchained(runs) for x in range(first, last)]


def _unchained(chain: Any) -> list[Any]:
    links = []
    while chain is not None:
        link, chain = chain
        links.append(link)
    return links[::-1]
