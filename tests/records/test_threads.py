import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fastproto import records
from fastproto.schemas.tensorflow import Event
from tests.records.reference import index_of


def test_threads_share_a_writer_while_its_items_change():
    file, buffer, event = io.BytesIO(), bytearray(b"aa"), Event(step=1)

    def work(seed):
        rng = random.Random(seed)
        for _ in range(500):
            with suppress(BufferError):  # Another thread is reading it.
                buffer[:] = b"a" * rng.choice([2, 3000])
            event.step = rng.choice([1, 2])
            writer.write_all([buffer, event])

    with records.Writer(file, compression="gzip") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    found = list(records.read(io.BytesIO(file.getvalue())))
    assert len(found) == 4000 and set(found[1::2]) <= {b"\x10\x01", b"\x10\x02"}


def test_threads_load_the_indexes_of_an_unpickled_dataset(tmp_path):
    payloads = [Event(step=step).encode() for step in range(400)]
    for part in range(40):
        records.write(tmp_path / f"{part:02}", some := payloads[10 * part : 10 * part + 10])
        (tmp_path / f"{part:02}.idx").write_bytes(index_of(some))
    dataset = pickle.loads(pickle.dumps(records.Dataset(tmp_path, Event, index=tmp_path)))
    batches = [random.Random(seed).choices(range(400), k=50) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert [[event.step for event in found] for found in pool.map(dataset.__getitems__, batches)] == batches
