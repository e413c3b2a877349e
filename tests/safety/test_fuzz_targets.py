"""Run each fuzz target on its seeds and on a few damaged copies, so that the targets keep working."""

import random

import pytest

from fuzz import targets
from tests.support.inputs import damage


@pytest.mark.parametrize("name", targets.NAMES)
def test_seeds_and_their_neighbours(name):
    target = pytest.importorskip(f"fuzz.targets.{name}")
    rng, found = random.Random(name), list(target.seeds())
    assert len(found) > 20
    for seed in rng.sample(found, 6 if name in ("descriptors", "pickles") else 20):
        for data in (seed, damage(rng, seed), damage(rng, seed)):
            target.run(data)
