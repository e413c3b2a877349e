"""The commands' options."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from fastproto._suggest import did_you_mean

FORMATS = ("binary", "json", "jsonl", "text", "yaml", "tfrecord", "delimited", "parquet")
COMPRESSIONS = ("gzip", "zlib", "none")

_EXAMPLES = """examples:
  fastproto show graph.pb --type tensorflow.GraphDef --limit 3
  fastproto convert train.tfrecord train.jsonl --type tensorflow.Example
  fastproto diff old.pbtxt new.pbtxt --type tensorflow.ConfigProto
  fastproto set config.pbtxt gpu_options.allow_growth=true --type tensorflow.ConfigProto -i
  fastproto verify 'data/*.tfrecord.gz'
  fastproto types embedding"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("fastproto", version("fastproto-codec"))
        parser.exit()


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, 0 or more, got {text!r}")
    return min(int(text), 1 << 61)


def _add_schema(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-s",
        "--schema",
        action="append",
        default=[],
        metavar="FILE",
        help="a descriptor set or .proto file; repeatable",
    )
    _add_include(parser)


def _add_include(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-I", "--include", action="append", default=[], metavar="DIR", help="where .proto imports are; repeatable"
    )


def _add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-t", "--type", metavar="NAME", help="the message type, such as tensorflow.Example")
    _add_schema(parser)
    parser.add_argument(
        "-f", "--from", "--format", dest="source_format", choices=FORMATS, help="default: by suffix or content"
    )
    parser.add_argument("--from-compression", choices=COMPRESSIONS, help="default: by content")
    parser.add_argument("--max-depth", type=_count, default=100, metavar="N", help="the deepest nesting to accept")
    parser.add_argument("--max-length", type=_count, metavar="BYTES", help="the longest record to accept")
    parser.add_argument("--ignore-unknown", action="store_true", help="skip names and columns that the type lacks")
    parser.set_defaults(fields=[])


def _add_output(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("--to", choices=formats, help="default: by the output's suffix")
    parser.add_argument("--compression", choices=COMPRESSIONS, help="of the output; default: by its suffix")
    parser.add_argument("--deterministic", action="store_true", help="give equal bytes for equal content")
    parser.add_argument("--indent", type=_count, default=2, metavar="N", help="of JSON; 0 for one line; default: 2")
    parser.add_argument("--proto-names", action="store_true", help="keep the schema's field names in JSON")
    parser.add_argument("--defaults", action="store_true", help="print fields that have their default in JSON")
    parser.add_argument("--enum-numbers", action="store_true", help="write enums as numbers in JSON and Parquet")
    parser.add_argument("--short-lists", action="store_true", help="write lists of scalars as [1, 2] in text")


def _add_table(parser: argparse.ArgumentParser) -> None:
    table = parser.add_argument_group("Parquet")
    table.add_argument(
        "--fields",
        action="extend",
        type=lambda text: [name.strip() for name in text.split(",")],
        default=[],
        metavar="PATH,...",
        help="keep only these fields or features; repeatable",
    )
    table.add_argument("--time-unit", choices=("s", "ms", "us", "ns"), default="ns", help="default: ns")
    table.add_argument("--recursion", type=_count, default=0, metavar="N", help="unroll a type inside itself N times")
    table.add_argument("--no-wellknown", action="store_true", help="keep times, wrappers and Struct as structs")


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    help = "files, folders, globs or URLs; default: standard input"
    parser.add_argument("inputs", nargs="*", metavar="input", help=help)


def _add_range(parser: argparse.ArgumentParser, limit_help: str) -> None:
    parser.add_argument("-n", "--limit", type=_count, metavar="N", help=limit_help)
    parser.add_argument("--skip", type=_count, default=0, metavar="N", help="leave out the first N records")


def _convert(parser: _Parser) -> None:
    parser.add_argument("input", nargs="?", default="-", help="a file, folder, glob or URL; default: standard input")
    parser.add_argument("target", nargs="?", metavar="output", help="default: standard output")
    parser.add_argument("-o", "--output", metavar="FILE", help="the same as the second argument")
    _add_input(parser)
    _add_output(parser, FORMATS)
    _add_range(parser, "convert at most N records")
    _add_table(parser)


def _show(parser: _Parser) -> None:
    _add_inputs(parser)
    _add_input(parser)
    _add_range(parser, "show at most N records or, of a single message, N items of each repeated field")
    parser.add_argument("--features", action="store_true", help="list the features of Example records instead")


def _get(parser: _Parser) -> None:
    parser.add_argument("input", help="a file, glob or URL, or - for standard input")
    parser.add_argument("paths", nargs="+", metavar="path", help="such as 'input[0].dims'")
    _add_input(parser)


def _set(parser: _Parser) -> None:
    parser.add_argument("input", help="a file or URL, - for standard input or, with -i, a glob")
    parser.add_argument("assignments", nargs="*", metavar="path=value", help="or path+=item")
    parser.add_argument("--delete", action="append", default=[], metavar="PATH", help="remove this; repeatable")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-i", "--in-place", action="store_true", help="replace the file")
    where.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    _add_input(parser)
    _add_output(parser, FORMATS[:-1])


def _merge(parser: _Parser) -> None:
    _add_inputs(parser)
    parser.add_argument("--set", action="append", default=[], metavar="PATH=VALUE", help="then change this; repeatable")
    parser.add_argument("--lists", choices=("replace", "append"), default="replace", help="default: replace")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    _add_input(parser)
    _add_output(parser, FORMATS[:-1])


def _diff(parser: _Parser) -> None:
    parser.add_argument("old", help="a file or URL, or - for standard input")
    parser.add_argument("new", help="likewise")
    _add_input(parser)
    parser.add_argument("-n", "--limit", type=_count, metavar="N", help="list at most N differences")


def _verify(parser: _Parser) -> None:
    _add_inputs(parser)
    _add_input(parser)


def _index(parser: _Parser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="input", help="files, folders, globs or URLs")
    parser.add_argument(
        "-o", "--output", "--out", metavar="PATH", help="a folder or a file; default: NAME.idx beside it"
    )
    parser.add_argument("-f", "--from", "--format", dest="source_format", choices=("tfrecord", "delimited"))


def _types(parser: _Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="word", help="parts of a name in any case, or glob patterns")
    _add_schema(parser)


def _generate(parser: _Parser) -> None:
    parser.add_argument("sources", nargs="*", metavar="source", help=".proto files or descriptor sets")
    parser.add_argument("-o", "--out", "--output", default=".", metavar="DIR", help="default: the current folder")
    parser.add_argument("--grpc", action="store_true", help="also write stubs and servicers for the services")
    _add_schema(parser)


_COMMANDS = {
    "convert": (_convert, "convert between binary, JSON, JSON Lines, text, YAML, record files and Parquet"),
    "show": (_show, "print messages; without a type, their raw fields"),
    "get": (_get, "print the values at some paths"),
    "set": (_set, "change values, and keep the file's comments and layout"),
    "merge": (_merge, "lay each file over those before it"),
    "diff": (_diff, "list the fields in which two messages, or two record files, differ"),
    "verify": (_verify, "check files; with a type, parse each message and check its required fields"),
    "index": (_index, "write an index of each record file, for random access and shards"),
    "types": (_types, "search the schemas; given a full name, list its fields"),
    "generate": (_generate, "write Python modules for schemas"),
}


def _top_parser() -> _Parser:
    top = _Parser(
        prog="fastproto",
        description="Convert, inspect and check Protocol Buffers messages and record files.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    group = top.add_subparsers(metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        group.add_parser(name, help=summary)
    return top


def parse(argv: Sequence[str]) -> argparse.Namespace:
    name = argv[0] if argv else "--help"
    if name.startswith("-"):
        top = _top_parser()
        top.parse_known_args([name])
        top.error("the command comes first")
    if name not in _COMMANDS:
        _top_parser().error(f"no command {name!r}{did_you_mean(name, _COMMANDS)}")
    add_arguments, summary = _COMMANDS[name]
    # An abbreviation that works today would stand in the way of tomorrow's option.
    parser = _Parser(prog=f"fastproto {name}", description=summary, allow_abbrev=False)
    add_arguments(parser)
    # Intermixed, so that an option may stand between two files.
    options, rest = parser.parse_known_args(argv[1:]) if "--" in argv else parser.parse_known_intermixed_args(argv[1:])
    if rest:
        known = [word.strip("[]") for word in parser.format_help().split() if word.startswith("--")]
        hint = did_you_mean(rest[0], [word.rstrip(",") for word in known]) if rest[0].startswith("-") else ""
        if name in ("convert", "diff") and not rest[0].startswith("-"):
            hint = "; for several inputs, quote a glob"
        parser.error(f"unexpected argument {rest[0]!r}{hint}")
    if name == "set":
        options.changes = _in_given_order(argv, options.assignments, options.delete)
    return options


def _in_given_order(argv: Sequence[str], assignments: list[str], deletions: list[str]) -> list[tuple[bool, str]]:
    """Return each change, and whether it is a deletion. Intermixed parsing has lost which came first."""
    changes = []
    for word in argv:
        if deletions and word.partition("=")[0] == "--delete":
            changes.append((True, deletions.pop(0)))
        elif assignments and word == assignments[0]:
            changes.append((False, assignments.pop(0)))
    return changes
