"""What the targets for JSON and the text format share."""

import contextlib

import fastproto
from fastproto import DecodeError, EncodeError, _codec
from fuzz.targets._messages import (
    FROM_BINARY,
    IGNORE_UNKNOWN,
    OPTION,
    TYPES,
    exercise,
    messages,
    split,
)


def check_format(data, read, write):
    """Read text, or binary to drive the writer. What is written must read back, and then print the same."""
    choice, data = split(data)
    cls = TYPES[choice % 16 % len(TYPES)]
    try:
        message = cls.decode(data) if choice & FROM_BINARY else read(cls, data, bool(choice & IGNORE_UNKNOWN))
    except DecodeError as error:
        assert str(error) and (choice & FROM_BINARY or error.line >= 1 <= error.column)
        return
    exercise(message)
    try:
        text = write(message, bool(choice & OPTION))
    except EncodeError:
        return
    assert write(read(cls, text, False, _codec.MAX_DEPTH_CEILING), bool(choice & OPTION)) == text, text


def texts(write, extra):
    for count, message in enumerate(messages()):
        index = TYPES.index(type(message))
        yield bytes([index | FROM_BINARY]) + _codec.encode_partial(message)
        with contextlib.suppress(fastproto.EncodeError):
            yield bytes([index | count % 4 * OPTION]) + write(message).encode()
    for index, text in extra:
        yield bytes([index | IGNORE_UNKNOWN]) + text.encode()
