"""The comments at the top of a text file that name its type and its schema."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fastproto import _encoding
from fastproto._files.sources import is_url

_LINE = re.compile(r"(?:^|(?<=[\r\n]))[ \t]*#[ \t]*proto-(message|file|import):[ \t]*(\S[^\r\n]*)")
_SEARCHED = 16_384  # bytes, with room for a licence above


class Header(NamedTuple):
    type: str | None = None
    files: Sequence[str] = ()

    def paths(self, beside: str, include: Sequence[str]) -> tuple[Path, ...]:
        """Find the schema of the file `beside`. The names are often relative to the root of its repository."""
        above = [] if is_url(beside) else Path(beside).absolute().parents
        folders = [*map(Path, include), *above, Path.cwd()]
        found = []
        for name in self.files:
            if is_url(name):
                raise ValueError(f"its header names {name}, which is not a local file; name its schema with --schema")
            relative = name.removeprefix("//")  # As Bazel writes the root.
            root = next((folder for folder in folders if (folder / relative).is_file()), None)
            if root is None:
                raise ValueError(f"its header names {name}, which was not found; pass -I, or name it with --schema")
            found.append(root / relative)
        return tuple(found)


def read(data: bytes) -> Header:
    lines = _LINE.findall(_encoding.to_utf8(data)[:_SEARCHED].decode(errors="replace"))
    type = next((value.split()[0] for key, value in lines if key == "message"), None)
    return Header(type, [value.strip().strip('"') for key, value in lines if key != "message"])
