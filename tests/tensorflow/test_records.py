import gzip
import random

import pytest
import tensorflow as tf

from fastproto import DecodeError, records
from fastproto.schemas.tensorflow import Event
from tests.files.test_compression import straddling
from tests.records.reference import frame, until_fault
from tests.support import manifest, shared_path

PAYLOADS = [random.Random(size).randbytes(size) for size in (0, 1, 191, 192, 3072, 0x9C78, 600_000, 7)]
KINDS = pytest.mark.parametrize("kind", ["", "GZIP", "ZLIB"])


def their_records(path, kind=""):
    return tf.data.TFRecordDataset(str(path), compression_type=kind).as_numpy_iterator()


def test_the_corpus_reads_as_tensorflow_reads_it():
    rows = [row for row in manifest() if row["format"].startswith("tfrecord")]
    assert rows
    for row in rows:
        path = shared_path("corpus", row["file"])
        assert list(records.read(path)) == list(their_records(path, row["format"].partition("+")[2].upper()))


def test_events_decode_as_tensorflow_decodes_them():
    def facts(event):
        values = event.summary.value if event.summary else []
        return event.wall_time, event.step, [(value.tag, value.simple_value) for value in values]

    path = shared_path("corpus", "events.out.tfevents")
    theirs = [facts(tf.compat.v1.Event.FromString(payload)) for payload in their_records(path)]
    assert [facts(event) for event in records.read(path, Event)] == theirs


@KINDS
def test_tensorflow_reads_ours_appended_to(tmp_path, kind):
    records.write(tmp_path / "ours", PAYLOADS, compression=kind)
    assert list(their_records(tmp_path / "ours", kind)) == PAYLOADS
    records.write(tmp_path / "ours", PAYLOADS[::-1], append=True)
    assert list(their_records(tmp_path / "ours", kind)) == PAYLOADS + PAYLOADS[::-1]


@KINDS
def test_tensorflow_reads_past_empty_writes(tmp_path, kind):
    expected = []
    for payloads in [], [], [b"a"] * 1000, [], [b"b"]:
        records.write(tmp_path / "ours", payloads, compression=kind, append=True)
        expected += payloads
        assert list(their_records(tmp_path / "ours", kind)) == expected


@pytest.mark.parametrize("buffers", [1, 2])
def test_tensorflow_reads_past_a_member_that_ends_near_its_buffer(tmp_path, buffers):
    path, stops = tmp_path / "a.gz", 0
    for size in range(buffers * 2**18 - 14, buffers * 2**18 + 15):
        payload, member = straddling(size)
        path.write_bytes(member + gzip.compress(frame([b"b"])))
        stops += list(their_records(path, "GZIP")) == [payload]
        records.write(path, [b"c"], append=True)
        assert list(their_records(path, "GZIP")) == [payload, b"b", b"c"]
        path.write_bytes(member)
        records.write(path, [b"b"], append=True)
        assert list(their_records(path, "GZIP")) == [payload, b"b"]
    assert stops, "TensorFlow no longer stops at such a member"


@KINDS
def test_we_read_tensorflows_without_being_told_the_compression(tmp_path, kind):
    with tf.io.TFRecordWriter(str(tmp_path / "theirs"), kind) as writer:
        for payload in PAYLOADS:
            writer.write(payload)
    assert list(records.read(tmp_path / "theirs")) == PAYLOADS
    with tf.io.gfile.GFile(str(tmp_path / "theirs"), "rb") as file:
        assert list(records.read(file)) == PAYLOADS


def test_both_stop_at_the_same_damaged_record(tmp_path):
    path = tmp_path / "damaged"
    records.write(path, PAYLOADS)
    data = bytearray(path.read_bytes())
    data[1000] ^= 1
    path.write_bytes(data)
    theirs, _ = until_fault(their_records(path), tf.errors.DataLossError)
    assert until_fault(records.read(path), DecodeError)[0] == theirs == PAYLOADS[:4]


def test_tensorflows_messages_can_be_written(tmp_path):
    records.write(tmp_path / "events", [tf.compat.v1.Event(step=3)])
    assert list(records.read(tmp_path / "events", Event)) == [Event(step=3)]
