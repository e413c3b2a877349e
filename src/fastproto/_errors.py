"""The exceptions that fastproto raises for bad data."""

from __future__ import annotations

from fastproto import _hooks


class Error(ValueError):
    """The base of `DecodeError` and `EncodeError`."""

    __module__ = "fastproto"


class _Reason:
    """What is wrong, without the place."""

    # An error that the codec made has the start of its input as `_input` instead. To say what that looks like costs
    # several times as much as the failure, and many callers never read the reason.

    def __get__(self, error: Error | None, cls: type) -> object:
        if error is None:
            return self
        head = vars(error).get("_input")
        what = head and _hooks.looks_like(head, "binary")
        reason = f"{error.args[0]} (the input looks like {what})" if what else error.args[0]
        reason = vars(error).setdefault("reason", reason)
        vars(error).pop("_input", None)
        return reason


class DecodeError(Error):
    """The input is not a valid message.

    Attributes:
        reason: What is wrong, without the place.
        path: The field that holds the fault, such as `tensorflow.GraphDef.node[3].name`.
        offset: The byte at which binary input is wrong, or `None`.
        line: The line, from 1, at which text input is wrong, or `None`.
        column: The character in that line, from 1, or `None`.
        file: The name of the file, or `None`.
        record: The index, from 0, of the record in its file or batch, or `None`.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> try:
    ...     NodeDef.decode(b"\\x0a\\x01\\xff")
    ... except DecodeError as error:
    ...     print(error)
    tensorflow.NodeDef.name: invalid UTF-8 at byte 2
    """

    __module__ = "fastproto"

    reason: str = _Reason()  # type: ignore[assignment]

    def __init__(
        self,
        reason: str,
        *,
        path: str = "",
        offset: int | None = None,
        line: int | None = None,
        column: int | None = None,
        file: str | None = None,
        record: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path
        self.offset = offset
        self.line = line
        self.column = column
        self.file = file
        self.record = record

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self.args, {"reason": self.reason, **vars(self)}

    def __str__(self) -> str:
        record = None if self.record is None else f"record {self.record}"
        text = ": ".join(part for part in (self.file, record, self.path, self.reason) if part)
        if self.line is not None:
            return f"{text} at {self.line}:{self.column}"
        if self.offset is not None:
            return f"{text} at byte {self.offset}"
        return text


class EncodeError(Error):
    """The message cannot be written.

    Attributes:
        reason: What is wrong, without the place.
        path: The field that holds the fault.
        required: The bytes that `encode_into` needed, or `None`.
        remaining: The bytes that `encode_into` was given, or `None`.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> try:
    ...     NodeDef(name="add").encode_into(bytearray(2))
    ... except EncodeError as error:
    ...     print(error.required, error.remaining)
    5 2
    """

    __module__ = "fastproto"

    def __init__(
        self,
        reason: str,
        *,
        path: str = "",
        required: int | None = None,
        remaining: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = path
        self.required = required
        self.remaining = remaining

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason
