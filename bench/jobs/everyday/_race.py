"""Rows in which fastproto and upb each run a line of source on objects of their own."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from bench.harness import OURS, UPB, Row
from fastproto import Message


def content(result: Any) -> Any:
    """A message of either library as bytes in one order; anything else as it is."""
    if isinstance(result, Message):
        return result.encode(deterministic=True)
    if hasattr(result, "DESCRIPTOR"):
        return result.SerializeToString(deterministic=True)
    return result


class Race:
    """Makes rows. A name in `ours` and `upb` stands for each library's own object in that library's source."""

    def __init__(self, ours: Mapping[str, Any], upb: Mapping[str, Any]) -> None:
        self.objects = {OURS: ours, UPB: upb}

    def __call__(self, job: str, ours: str, upb: str | list[str] | None = None, **options: Any) -> Row:
        """`upb` is the source for upb, or several ways to write it, where that differs from ours."""
        names: dict[str, Any] = {}

        def qualified(library: str, source: str) -> str:
            def rename(word: re.Match[str]) -> str:
                if word[0] not in self.objects[library]:
                    return word[0]
                names[f"{library}_{word[0]}"] = self.objects[library][word[0]]
                return f"{library}_{word[0]}"

            return re.sub(r"""(?<![\w.'"])[A-Za-z_]\w*\b(?!=[^=])""", rename, source)

        theirs = upb if isinstance(upb, list) else [upb or ours]
        runs = {OURS: [qualified(OURS, ours)], UPB: [qualified(UPB, way) for way in theirs]}
        return Row(job, runs, names=names, **{"target": 1, "answer": content, **options})
