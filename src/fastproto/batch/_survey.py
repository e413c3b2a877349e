"""Finding the features of Examples while they are read."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

import numpy as np

from fastproto._columns import _engine
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import MOST_CHUNK_BYTES, MOST_COLUMNS, read_chunks
from fastproto._errors import DecodeError
from fastproto.batch._features import Ragged
from fastproto.schemas.tensorflow import Example, SequenceExample

LISTS = "feature_lists"
_FIRST_STRANGERS = 256  # entries to meet before the first new start; doubled for each further one

Key = tuple[str, bool]  # a name, and whether it is that of a feature list
Dtypes = dict[Key, str | None]  # None for a feature list that has had no value


class Statistics(NamedTuple):
    dtype: str
    rows: int  # that have it
    shortest: int  # in values, or for a feature list in steps
    longest: int


class Survey:
    """The features met so far. Threads can read with one survey at once."""

    def __init__(self, sequence: bool = False, *, framed: bool = False) -> None:
        self.message_type = SequenceExample if sequence else Example
        self.rows = 0
        self._framed = framed
        self._dtypes: Dtypes = {}
        self._seen: dict[Key, tuple[int, int, int]] = {}
        self._lock = threading.Lock()

    @property
    def features(self) -> dict[str, Any]:
        return self.features_of(self._dtypes)

    def features_of(self, dtypes: Dtypes) -> dict[str, Any]:
        """As `decode_examples` takes them, sorted by name. A feature list that never had a value holds bytes."""
        found: list[dict[str, Any]] = [{}, {}]
        for (name, is_list), dtype in sorted(dtypes.items()):
            found[is_list][name] = Ragged(dtype or "bytes")
        if self.message_type is SequenceExample and LISTS in found[0]:
            raise ValueError(f"a feature is named {LISTS!r}, as the column of feature lists is")
        return {**found[0], LISTS: found[1]} if found[1] else found[0]

    @property
    def stats(self) -> dict[str, Statistics]:
        return self._statistics(False)

    @property
    def list_stats(self) -> dict[str, Statistics]:
        return self._statistics(True)

    def _statistics(self, of_lists: bool) -> dict[str, Statistics]:
        keys = sorted(key for key in self._seen if key[1] == of_lists)
        return {key[0]: Statistics(self._dtypes[key] or "bytes", *self._seen[key]) for key in keys}

    def add(self, payloads: Any, *, skip_bad: bool = False, threads: int = 1) -> None:
        """Count the features of a batch."""
        held = gather(payloads, self.message_type, keep_nulls=True)
        for keys, chunk in read_chunks(held, threads, self.read):
            if chunk.errors and not skip_bad:
                raise chunk.errors[0]
            for key, node in zip(keys, chunk.top.children, strict=True):
                if len(sizes := np.diff(node.offsets)[node.valid]):
                    low, high = int(sizes.min()), int(sizes.max())
                    count, shortest, longest = self._seen.get(key, (0, low, high))
                    self._seen[key] = count + len(sizes), min(shortest, low), max(longest, high)
        self.rows += held.count

    def read(self, payloads: _engine.Payloads, start: int, stop: int) -> tuple[Dtypes, _engine.Chunk]:
        """Read those rows with all their features. The reading starts again whenever it has met new ones."""
        most_strangers = _FIRST_STRANGERS
        while True:
            with self._lock:
                dtypes = dict(self._dtypes)
            wanted = [(name.encode(), (dtype, None, 0, None), is_list) for (name, is_list), dtype in dtypes.items()]
            try:
                result = _engine.read_example_chunk(
                    payloads, start, stop, wanted, self._framed, most_strangers, MOST_CHUNK_BYTES
                )
            except DecodeError as error:
                error.reason += " as elsewhere; a feature can have only one kind"
                raise
            if not isinstance(result, dict):
                return dtypes, result
            most_strangers *= 2
            with self._lock:
                self._dtypes.update({key: self._dtypes.get(key) or dtype for key, dtype in result.items()})
                if len(self._dtypes) > MOST_COLUMNS:
                    raise ValueError(f"there are more than {MOST_COLUMNS:,} features: choose some with features=")
