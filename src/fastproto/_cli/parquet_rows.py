"""The rows of a Parquet file as payloads, a few at a time."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastproto._cli.batches import MOST_BYTES, MOST_ROWS
from fastproto._errors import DecodeError
from fastproto._signatures import looks_like
from fastproto._suggest import did_you_mean
from fastproto.config._fields import Scope, type_name

TYPE_KEY = b"fastproto.type"  # In the file's metadata: the full name of the messages' type.
EXAMPLE, SEQUENCE_EXAMPLE = "tensorflow.Example", "tensorflow.SequenceExample"

_ROW_LABELS = re.compile(r"__index_level_\d+__")


class Rows:
    """`type` is the name that the file gives its messages' type, if it gives one."""

    def __init__(self, binary: Any, name: str) -> None:
        from fastproto.arrow._pyarrow import pa  # noqa: F401, I001 - First, because its error names the extra.
        from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped, import-not-found, unused-ignore]

        self._name = name
        if not getattr(binary, "seekable", bool)():  # The table of contents is at the end.
            import tempfile

            copy = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(binary, copy)
            binary = copy
        binary.seek(0)
        with self._explaining(looks_like(binary.read(512), "parquet", name)):
            # Without these options a whole row group is read at once, however large.
            self._file = ParquetFile(binary, buffer_size=1 << 16, pre_buffer=False)
        self.count: int = self._file.metadata.num_rows
        self.type = (self._file.schema_arrow.metadata or {}).get(TYPE_KEY, b"").decode(errors="replace") or None

    def chunks(self, scope: Scope, fields: Sequence[str]) -> Iterator[list[bytes]]:
        from fastproto import arrow
        from fastproto.arrow import _encoding, _examples

        name = type_name(scope.top)
        is_example = name in (EXAMPLE, SEQUENCE_EXAMPLE)
        # pandas stores the row labels of a frame that was filtered or sorted.
        columns = [column for column in self._file.schema_arrow.names if not _ROW_LABELS.fullmatch(column)]
        if fields and is_example:
            schema = self._file.schema_arrow
            columns = check_features(
                fields, [*schema.names, *(part.name for each in schema for part in each.flatten())]
            )
        elif fields:
            arrow.schema(scope.top, fields=fields)
            columns = list({path.partition(".")[0] for path in fields}.intersection(self._file.schema_arrow.names))
        first = 0
        for batch in self._batches(None if columns == self._file.schema_arrow.names else columns):
            try:
                if is_example:
                    payloads = _examples.encode_table(batch, sequence=name == SEQUENCE_EXAMPLE, first_row=first)
                else:
                    payloads = _encoding.encode_table(
                        scope.top, batch, first_row=first, ignore_unknown=scope.ignore_unknown
                    )
            except (TypeError, ValueError, OverflowError) as error:
                raise DecodeError(str(error), file=self._name) from error
            if not is_example and any("." in path for path in fields):
                payloads = arrow.encode(scope.top, arrow.decode(scope.top, payloads, fields=fields, wellknown=False))
            first += batch.num_rows
            yield payloads.to_pylist()

    def _batches(self, columns: list[str] | None) -> Iterator[Any]:
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        row_size = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)
        rows = max(1, min(MOST_ROWS, MOST_BYTES // (row_size + 1)))
        with self._explaining(None):
            # Each row group has dictionaries of its own, which pyarrow cannot join in a nested column.
            for group in range(self._file.num_row_groups):
                yield from self._file.iter_batches(rows, [group], columns, use_threads=False)

    @contextmanager
    def _explaining(self, what: str | None) -> Iterator[None]:
        from fastproto.arrow._pyarrow import pa

        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):  # Damage is an OSError with no number.
                raise
            reason = f"it looks like {what}" if what else error
            raise DecodeError(f"not a sound Parquet file: {reason}", file=self._name) from None


def check_features(wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in wanted:
        if name not in known:
            raise ValueError(f"the input has no feature {name!r}{did_you_mean(name, known)}")
    return list(dict.fromkeys(wanted))
