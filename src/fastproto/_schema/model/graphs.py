"""Walks over names that refer to each other. Neither recurses, since a chain of types can be of any length."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping


def reach(roots: Iterable[str], targets: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
    """Map each name that can be reached from `roots` to its targets."""
    edges: dict[str, list[str]] = {}
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name not in edges:
            edges[name] = list(targets(name))
            pending += edges[name]
    return edges


def strong_components(edges: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Tarjan's algorithm. Each component comes after those that it depends on."""
    done = len(edges)
    lowest: dict[str, int] = {}
    waiting: list[str] = []
    for root in edges:
        if root in lowest:
            continue
        lowest[root] = 0
        waiting.append(root)
        path = [(root, 0, iter(edges[root]))]
        while path:
            node, position, targets = path[-1]
            for target in targets:
                if target in lowest:
                    lowest[node] = min(lowest[node], lowest[target])
                elif target in edges:
                    lowest[target] = len(waiting)
                    path.append((target, len(waiting), iter(edges[target])))
                    waiting.append(target)
                    break
            else:
                path.pop()
                if lowest[node] == position:
                    members = waiting[position:]
                    del waiting[position:]
                    lowest.update(dict.fromkeys(members, done))
                    yield members
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
