"""The commands' options."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from fastproto._suggest import did_you_mean

FORMATS = ("binary", "json", "jsonl", "text", "tfrecord", "delimited")
COMPRESSIONS = ("gzip", "zlib", "none")

_EXAMPLES = """examples:
  fastproto show graph.pb --type tensorflow.GraphDef --limit 3
  fastproto convert train.tfrecord train.jsonl --type tensorflow.Example
  fastproto diff old.pbtxt new.pbtxt --type tensorflow.ConfigProto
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


def _add_input(parser: argparse.ArgumentParser, formats: Sequence[str] = FORMATS) -> None:
    parser.add_argument("-t", "--type", metavar="NAME", help="the message type, such as tensorflow.Example")
    _add_schema(parser)
    parser.add_argument(
        "-f", "--from", "--format", dest="source_format", choices=formats, help="default: by suffix or content"
    )
    parser.add_argument("--from-compression", choices=COMPRESSIONS, help="default: by content")
    parser.add_argument("--max-depth", type=_count, default=100, metavar="N", help="the deepest nesting to accept")
    parser.add_argument("--max-length", type=_count, metavar="BYTES", help="the longest record to accept")
    if "json" in formats:
        parser.add_argument("--ignore-unknown", action="store_true", help="skip unknown names in JSON and text")


def _add_range(parser: argparse.ArgumentParser, limit_help: str) -> None:
    parser.add_argument("-n", "--limit", type=_count, metavar="N", help=limit_help)
    parser.add_argument("--skip", type=_count, default=0, metavar="N", help="leave out the first N records")


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        prog="fastproto",
        description="Convert, inspect and check Protocol Buffers messages and record files.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    group = top.add_subparsers(metavar="COMMAND")
    commands: dict[str, _Parser] = {}

    def command(name: str, summary: str) -> _Parser:
        # An abbreviation that works today would stand in the way of tomorrow's option.
        commands[name] = group.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        commands[name].set_defaults(command=name)
        return commands[name]

    convert = command("convert", "convert between binary, JSON, JSON Lines, text and record files")
    convert.add_argument("input", nargs="?", default="-", help="a file, glob or URL; default: standard input")
    convert.add_argument("target", nargs="?", metavar="output", help="default: standard output")
    convert.add_argument("-o", "--output", metavar="FILE", help="the same as the second argument")
    _add_input(convert)
    convert.add_argument("--to", choices=FORMATS, help="default: by the output's suffix")
    convert.add_argument("--compression", choices=COMPRESSIONS, help="of the output; default: by its suffix")
    _add_range(convert, "convert at most N records")
    convert.add_argument("--deterministic", action="store_true", help="give equal bytes for equal content")
    convert.add_argument("--indent", type=_count, default=2, metavar="N", help="of JSON; 0 for one line; default: 2")
    convert.add_argument("--proto-names", action="store_true", help="keep the schema's field names in JSON")
    convert.add_argument("--defaults", action="store_true", help="print fields that have their default in JSON")

    show = command("show", "print messages; without a type, their raw fields")
    show.add_argument("inputs", nargs="*", metavar="input", help="files, globs or URLs; default: standard input")
    _add_input(show)
    _add_range(show, "show at most N records or, of a single message, N items of each repeated field")

    diff = command("diff", "list the fields in which two messages, or two record files, differ")
    diff.add_argument("old", help="a file or URL, or - for standard input")
    diff.add_argument("new", help="likewise")
    _add_input(diff)
    diff.add_argument("-n", "--limit", type=_count, metavar="N", help="list at most N differences")

    verify = command("verify", "check record files; with a type, decode each record too")
    verify.add_argument("inputs", nargs="*", metavar="input", help="files, globs or URLs; default: standard input")
    _add_input(verify, ("tfrecord", "delimited"))

    types = command("types", "search the schemas; given a full name, list its fields")
    types.add_argument("words", nargs="*", metavar="word", help="parts of a name in any case, or glob patterns")
    _add_schema(types)

    generate = command("generate", "write Python modules for schemas")
    generate.add_argument("sources", nargs="*", metavar="source", help=".proto files or descriptor sets")
    generate.add_argument("-o", "--out", "--output", default=".", metavar="DIR", help="default: the current folder")
    _add_schema(generate)
    return top, commands


def parse(argv: Sequence[str]) -> argparse.Namespace:
    top, commands = _parsers()
    name = argv[0] if argv else "--help"
    if name.startswith("-"):
        top.parse_known_args([name])
        top.error("the command comes first")
    if name not in commands:
        top.error(f"no command {name!r}{did_you_mean(name, commands)}")
    parser = commands[name]
    # Intermixed, so that an option may stand between two files.
    options, rest = parser.parse_known_args(argv[1:]) if "--" in argv else parser.parse_known_intermixed_args(argv[1:])
    if rest:
        known = [word.strip("[]") for word in parser.format_help().split() if word.startswith("--")]
        hint = did_you_mean(rest[0], [word.rstrip(",") for word in known]) if rest[0].startswith("-") else ""
        parser.error(f"unexpected argument {rest[0]!r}{hint}")
    return options
