"""The folders that imports start from, and the name that each .proto file has under them.

They are chosen for all the files together, so the order in which the user lists those does not matter.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fastproto import _encoding
from fastproto._errors import DecodeError
from fastproto._schema.model import defaults

_STRING = r""""(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'"""
_COMMENT_OR_STRING = re.compile(rf"//[^\r\n]*|/\*.*?(?:\*/|\Z)|({_STRING})", re.DOTALL)
_IMPORT = re.compile(rf"\bimport\b\s*(?:(?:public|weak|option)\s*)?((?:(?:{_STRING})\s*)+);")
_PACKAGE = re.compile(r"(?:^|;)\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_LONE_CR = re.compile(rb"\r(?!\r*\n)")
_UNICODE_LINE_END = re.compile(b"|".join(end.encode() for end in "\x85\u2028\u2029"))


class Outline(NamedTuple):
    """What is known of a file before protoc has read it."""

    data: bytes  # With a line feed for each other kind of line end.
    package: str
    imports: list[str]


def _outline(file: Path) -> Outline:
    data = file.read_bytes()
    # Beside other line ends, Unicode's own are just characters in a comment.
    data = (_LONE_CR if b"\n" in data or b"\r" in data else _UNICODE_LINE_END).sub(b"\n", data)
    try:
        code = _COMMENT_OR_STRING.sub(lambda match: match[1] or " ", _encoding.decode(data))
    except DecodeError as error:
        raise DecodeError(error.reason, file=str(file), offset=error.offset) from None
    imports = ["".join(map(_unquote, re.findall(_STRING, parts))) for parts in _IMPORT.findall(code)]
    package = _PACKAGE.search(code)
    return Outline(data, package[1] if package else "", imports)


def _unquote(string: str) -> str:
    try:
        return os.fsdecode(defaults.unescape(string[1:-1]))
    except ValueError:  # protoc names the fault.
        return ""


class Tree:
    """Some .proto files and all that they import.

    Attributes:
        requested: The name of each file that was asked for.
        places: The file of each name, requested or imported.
        missing: The imports that are under no root, each with a file that has it.
        outlines: By file.
    """

    def __init__(self, paths: Sequence[Path], include: Sequence[Path]) -> None:
        for folder in include:
            if not folder.is_dir():
                raise NotADirectoryError(f"{folder}: no such include folder")
        self._given = [Path(os.path.abspath(folder)) for folder in include]
        self._roots = dict.fromkeys(self._given)
        self._by_entry: dict[str, list[Path]] = {}  # The inferred roots, by each name in them: there can be hundreds.
        self.places: dict[str, Path] = {}
        self.missing: set[tuple[Path, str]] = set()
        self.outlines: dict[Path, Outline] = {}
        located = sorted(map(self._locate, paths))
        self._listed = sorted({os.path.realpath(file): file for file in located}.values())
        self._by_base: dict[str, list[Path]] = {}
        for file in self._listed:
            self._by_base.setdefault(file.name, []).append(file)
        self._visit(self._listed)
        while chosen := self._roots_for_missing():
            for root in chosen:
                self._add_root(root)
            self._look_again()
        imported = {os.path.realpath(file): name for name, file in self.places.items()}
        by_depth = sorted(self._listed, key=lambda file: len(self._own_root(file).parts))
        self.requested = sorted(imported.get(os.path.realpath(file)) or self._name(file) for file in by_depth)
        self._look_again()
        self._refuse_strays()

    def _locate(self, path: Path) -> Path:
        """A path is a file on disk, or else a name to look for in the given folders, as protoc allows."""
        file = next((place for place in (path, *(root / path for root in self._given)) if place.is_file()), None)
        if file is None:
            raise FileNotFoundError(f"{path}: no such file")
        if "\n" in file.name:
            raise ValueError(f"{str(file)!r}: protoc cannot read a file whose name holds a line break")
        file = Path(os.path.abspath(file))
        if not any(map(file.is_relative_to, self._given)):  # Its path and that of its folder may differ by a link.
            for root in self._given:
                if (real := file.resolve()).is_relative_to(root.resolve()):
                    return root / real.relative_to(root.resolve())
        return file

    def _find(self, name: str) -> Path | None:
        if name not in self.places:
            roots = (*self._given, *self._by_entry.get(name.partition("/")[0].casefold(), ()))
            root = next((root for root in roots if os.path.isfile(os.path.join(root, name))), None)
            return root and root / name
        return self.places[name]

    def _visit(self, files: Iterable[Path]) -> None:
        pending = list(files)
        for file in pending:
            if file not in self.outlines:
                self.outlines[file] = _outline(file)
                pending += filter(None, (self._follow(file, name) for name in self.outlines[file].imports))

    def _follow(self, importer: Path, name: str) -> Path | None:
        if {"", ".", ".."} & set(re.split(r"[/\\:]", name)) or os.path.splitdrive(name)[0]:
            return None  # It could lead out of a root, and protoc refuses it.
        if found := self._find(name):
            self.places[name] = found
        else:
            self.missing.add((importer, name))
        return found

    def _add_root(self, root: Path) -> None:
        self._roots[root] = None
        with contextlib.suppress(OSError):  # protoc may still find files in a folder that cannot be listed.
            for entry in os.listdir(root):
                self._by_entry.setdefault(entry.casefold(), []).append(root)

    def _look_again(self) -> None:
        missing, self.missing = sorted(self.missing), set()
        self._visit([found for importer, name in missing if (found := self._follow(importer, name))])

    def _candidates(self, importer: Path, name: str) -> list[Path]:
        """Return the folders above the importer that hold `name`, or else those under which a listed file has it."""
        parts = tuple(name.split("/"))
        if name.startswith("google/protobuf/") or any(map(importer.is_relative_to, self._given)):
            return []
        above = [folder for folder in importer.parents if os.path.isfile(folder / name) and folder / name != importer]
        alike = [file for file in self._by_base.get(parts[-1], ()) if file.parts[-len(parts) :] == parts]
        return above or [file.parents[len(parts) - 1] for file in alike if file != importer]

    def _roots_for_missing(self) -> list[Path]:
        """Choose for each missing import the folder that serves the most of them, and then the deepest."""
        choices = [found for importer, name in self.missing if (found := self._candidates(importer, name))]
        votes = Counter(folder for folders in choices for folder in folders)

        def rank(folder: Path) -> tuple[int, int, Path]:
            return -votes[folder], -len(folder.parts), folder

        return sorted({min(folders, key=rank) for folders in choices}.difference(self._roots), key=rank)

    def _refuse_strays(self) -> None:
        """Projects that are listed together may each have a `common.proto`. Neither must be given the other's."""
        for importer, outline in self.outlines.items():
            for name in filter(self.places.__contains__, outline.imports):
                found = self.places[name]
                root = found.parents[name.count("/")]
                if root not in self._given and not importer.is_relative_to(root):
                    for own in (folder / name for folder in self._candidates(importer, name)[:1]):
                        if _outline(own).data != self.outlines[found].data:
                            advice = "load them apart, or choose one with include= or -I"
                            raise ValueError(f"{found} and {own} are both imported as {name!r}: {advice}")

    def _own_root(self, file: Path) -> Path:
        """With no imports to go by, a file in the folders of its package is imported by that path."""
        parts = tuple(self.outlines[file].package.split("."))
        return file.parents[len(parts)] if file.parent.parts[-len(parts) :] == parts else file.parent

    def _name(self, file: Path) -> str:
        """Name a file that nothing imports, adding a root if need be. Another file may have the first name tried."""
        own = self._own_root(file)
        given = [root for root in self._given if file.is_relative_to(root)]
        for root in given[:1] or (*(folder for folder in file.parents if folder in self._roots), own, *own.parents):
            name = file.relative_to(root).as_posix()
            if root not in self._roots and self._find(name) is None:
                self._add_root(root)
            if "\n" not in name and self._find(name) in (file, None):
                self.places[name] = file
                return name
        raise ValueError(f"{file} is hidden by {self._find(name)}, whose include folder comes first")
