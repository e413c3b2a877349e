import operator

import grain
import pytest
from absl import flags

from fastproto import records
from fastproto.schemas.tensorflow import Event
from tests.support import guide_snippet


@pytest.fixture(autouse=True)
def parsed_flags():
    flags.FLAGS.mark_as_parsed()  # Grain's workers read flags, which pytest does not parse.


def test_a_source_for_threads(events):
    steps = grain.MapDataset.source(records.Dataset(events, Event)).shuffle(1).map(operator.attrgetter("step"))
    found = [step for steps in steps.batch(32).to_iter_dataset() for step in steps.tolist()]
    assert found != sorted(found) == list(range(1000))


def test_worker_processes_resume_from_a_checkpoint(events):
    def start():
        source = records.Dataset(events, Event)
        sampler = grain.samplers.IndexSampler(len(source), shuffle=True, num_epochs=1, seed=1)
        return iter(grain.DataLoader(data_source=source, sampler=sampler, worker_count=2))

    first, second = start(), start()
    found = [next(first).step for _ in range(300)]
    second.set_state(first.get_state())
    assert sorted(found + [event.step for event in second]) == list(range(1000))


def test_the_manual(tmp_path, monkeypatch):
    from fastproto import batch

    monkeypatch.chdir(tmp_path)
    (tmp_path / "train").mkdir()
    records.write("train/0.tfrecord", batch.build_examples({"label": range(600)}))
    names = {"records": records, "batch": batch, "FEATURES": {"label": batch.Fixed("int64")}}
    exec(guide_snippet("training.md", "grain"), names)
    assert sorted(label for columns in names["batches"] for label in columns["label"]) == list(range(600))
