"""Payloads of any schema to Arrow tables and back, with no message objects made.

>>> from fastproto.schemas.tensorflow import Event
>>> table = decode(Event, [Event(step=1).encode(), Event(step=2).encode()], fields=["step"])
>>> table.to_pydict()
{'step': [1, 2]}
>>> encode(Event, table).to_pylist()
[b'\\x10\\x01', b'\\x10\\x02']
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastproto.arrow import _decoding, _encoding, _examples, _files, _plans

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]

    from fastproto._codec import Message
    from fastproto._errors import DecodeError
    from fastproto._files.sources import Source

__all__ = ["decode", "decode_examples", "encode", "encode_examples", "read", "read_examples", "schema"]


def schema(M: type[Message], **shape: Any) -> pa.Schema:
    """Return the schema of the tables that `decode` gives for this class and shape.

    Args:
        **shape: `fields=[paths]` keeps only those. `maps="list"` gives lists of key and value. `enums="number"`
            gives int32. `time_unit="us"`, `"ms"` or `"s"` rounds times down. `wellknown=False` keeps times, wrappers
            and JSON values as structs. `recursion=N` unrolls a type inside itself N times before it stays encoded.

    >>> from fastproto.schemas.tensorflow import TensorShapeProto
    >>> str(schema(TensorShapeProto).field("dim").type)
    'list<item: struct<size: int64, name: string>>'
    """
    return _plans.plan_for(M, **shape).schema


def decode(
    M: type[Message],
    payloads: Any,
    *,
    on_error: Callable[[DecodeError], object] | None = None,
    valid: str | None = None,
    framing: str | None = None,
    threads: int = 1,
    max_depth: int = 100,
    **shape: Any,
) -> pa.Table:
    """Return a table with a row for each payload. A null payload gives a row of nulls.

    Args:
        payloads: An iterable of buffers, messages and `None`, or a binary column of Arrow, Polars or pandas.
        on_error: Called with the `DecodeError` of each bad payload, in order, which then gives a row of nulls.
            Without it, the first is raised. The error's `.record` is the row.
        valid: The name of a last, bool column that is false for the null and the bad payloads.
        framing: `"confluent"` skips the Schema Registry's prefix.
        max_depth: As for `M.decode`.
        **shape: As for `schema`.

    >>> from fastproto.schemas.tensorflow import Event
    >>> errors = []
    >>> decode(Event, [b"\\x10\\x01", b"\\x10"], on_error=errors.append, valid="ok", fields=["step"]).to_pydict()
    {'step': [1, None], 'ok': [True, False]}
    >>> errors[0].record
    1
    """
    decoder = _decoding.MessageDecoder(
        M, on_error=on_error, valid=valid, framing=framing, threads=threads, max_depth=max_depth, **shape
    )
    return decoder.decode(payloads)


def encode(
    M: type[Message], table: Any, *, valid: str | None = None, ignore_unknown: bool = False, threads: int = 1
) -> pa.LargeBinaryArray:
    """Return a payload for each row of a table, in any shape that `decode` gives or another tool turns that into.

    Args:
        table: Whatever has `__arrow_c_stream__` or `__arrow_c_array__`, or a pandas `DataFrame`.
        valid: The name of a bool column. Where it is not true, the result is null.
        ignore_unknown: Leave out the columns that the message has no field for, which are otherwise an error.

    >>> import pyarrow as pa
    >>> from fastproto.schemas.tensorflow import Event
    >>> encode(Event, pa.table({"step": [1, 2], "ok": [True, False]}), valid="ok").to_pylist()
    [b'\\x10\\x01', None]
    """
    return _encoding.encode_table(M, table, valid=valid, ignore_unknown=ignore_unknown, threads=threads)


def read(source: Source, M: type[Message], **options: Any) -> pa.RecordBatchReader:
    """Read record files a few megabytes at a time. An error names the file and the record.

    Args:
        **options: Those of `decode`, and `format`, `compression`, `max_length`, `shard`, `index` and
            `storage_options` as in `records.read`.

    >>> from fastproto import records
    >>> from fastproto.schemas.tensorflow import Event
    >>> records.write("steps.tfrecord", [Event(step=1), Event(step=2)])
    2
    >>> read("steps.tfrecord", Event, fields=["step"]).read_all().to_pydict()
    {'step': [1, 2]}
    """
    files = _files.RecordFiles(source, options)
    return files.batches(_decoding.MessageDecoder(M, **options))


def decode_examples(
    payloads: Any,
    features: Mapping[str, Any] | None = None,
    *,
    sequence: bool = False,
    on_error: Callable[[DecodeError], object] | None = None,
    valid: str | None = None,
    framing: str | None = None,
    threads: int = 1,
) -> pa.Table:
    """Return a table of `tf.train.Example`s with a column for each feature. A missing feature is null.

    Args:
        features: Maps names to `batch.Fixed` or `batch.Ragged`, and `"feature_lists"` to another such mapping.
            Without it, the features are found from all the payloads, as lists, sorted by name.
        sequence: The payloads are `SequenceExample`s. Their feature lists are in the struct column `feature_lists`.

    The other arguments are those of `decode`.

    >>> from fastproto import batch
    >>> decode_examples(batch.build_examples({"label": [1, None], "ids": [[7, 8], []]})).to_pydict()
    {'ids': [[7, 8], []], 'label': [[1], None]}
    """
    options: dict[str, Any] = {"on_error": on_error, "valid": valid, "framing": framing, "threads": threads}
    return _examples.ExampleDecoder(features, sequence=sequence, **options).decode(payloads)


def encode_examples(table: Any, *, sequence: bool = False) -> pa.LargeBinaryArray:
    """Return an `Example`, or a `SequenceExample`, for each row. The type of a column chooses the kind of its list.

    >>> import pyarrow as pa
    >>> from fastproto.schemas.tensorflow import Example
    >>> (payload,) = encode_examples(pa.table({"ids": [[7, 8]]})).to_pylist()
    >>> list(Example.decode(payload).features.feature["ids"].int64_list.value)
    [7, 8]
    """
    return _examples.encode_table(table, sequence=sequence)


def read_examples(
    source: Source, features: Mapping[str, Any] | None = None, *, sequence: bool = False, **options: Any
) -> pa.RecordBatchReader:
    """`read` for the tables of `decode_examples`. Without `features`, a first pass over all the files finds them.

    >>> from fastproto import batch, records
    >>> records.write("labels.tfrecord", batch.build_examples({"label": [1, None]}))
    2
    >>> read_examples("labels.tfrecord").read_all().to_pydict()
    {'label': [[1], None]}
    """
    files = _files.RecordFiles(source, options)
    decoder = _examples.ExampleDecoder(features, sequence=sequence, **options)
    if decoder.survey is not None:
        decoder = _examples.ExampleDecoder(files.first_pass(decoder.survey, decoder), sequence=sequence, **options)
    return files.batches(decoder)
