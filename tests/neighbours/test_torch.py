import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler, IterableDataset, Subset, get_worker_info

from fastproto import DecodeError, batch, records
from fastproto.records._index import write_index
from fastproto.schemas.tensorflow import Event
from tests.support import guide_snippet

CONTEXTS = pytest.mark.parametrize("context", ["fork", "spawn"])


def steps(payloads):
    return torch.from_numpy(batch.to_columns(Event, payloads, ["step"])["step"].values)


class Shards(IterableDataset):
    def __init__(self, folder):
        self.folder = folder

    def __iter__(self):
        worker = get_worker_info()
        return map(steps, records.read_batches(self.folder, 64, shard=(worker.id, worker.num_workers)))


@CONTEXTS
@pytest.mark.parametrize("indexed", [False, True])
def test_shuffled_ranks_and_workers_see_each_record_once(events, context, indexed):
    for path in list(events.iterdir()):
        write_index(str(path), f"{path}.idx")
    dataset = records.Dataset(events, index=events if indexed else None)
    dataset[5]  # The workers inherit an open file.
    seen = []
    for rank in range(2):
        sampler = DistributedSampler(dataset, num_replicas=2, rank=rank, seed=1)
        loader = DataLoader(
            dataset, 32, sampler=sampler, num_workers=2, multiprocessing_context=context, collate_fn=steps
        )
        found = torch.cat(list(loader)).tolist()
        assert found == list(sampler) != sorted(found)
        seen += found
    assert sorted(seen) == list(range(1000))


@CONTEXTS
def test_messages_come_back_from_workers(events, context):
    some = Subset(records.Dataset(events, Event), range(0, 1000, 7))
    loader = DataLoader(some, 16, shuffle=True, num_workers=2, multiprocessing_context=context, collate_fn=list)
    assert sorted(event.step for found in loader for event in found) == list(range(0, 1000, 7))


@CONTEXTS
def test_streaming_workers_see_each_record_once(events, context):
    loader = DataLoader(Shards(events), None, num_workers=2, multiprocessing_context=context)
    assert sorted(torch.cat(list(loader)).tolist()) == list(range(1000))


def test_a_fault_in_a_worker_arrives_with_its_place(events):
    data = bytearray((events / "4.tfrecord").read_bytes())
    data[19 + 13] ^= 1
    (events / "4.tfrecord").write_bytes(data)
    with pytest.raises(DecodeError, match=r"4\.tfrecord: record 1: corrupt record .* at byte 19"):
        list(DataLoader(records.Dataset(events), 32, num_workers=2, collate_fn=steps))


@pytest.mark.parametrize("word", ["DistributedSampler", "IterableDataset"])
def test_the_manual(tmp_path, monkeypatch, word):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train").mkdir()
    records.write("train/0.tfrecord", batch.build_examples({"label": range(600), "pixels": [[0.5] * 4] * 600}))
    names = {"rank": 0, "world_size": 1, "epochs": 1, "train_step": (seen := []).append}
    exec(guide_snippet("training.md", "def collate"), names)
    exec(guide_snippet("training.md", word), names)
    assert sorted(torch.cat([columns["label"] for columns in seen]).tolist()) == list(range(600))
