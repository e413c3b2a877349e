"""Reads, writes, merges, clones, shared children, views and encodes in any order, against a plain model.

No invariant reads a field: that would build what must be tested while it is still a span of the input.
"""

import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import fastproto
from tests.safety.model import ARRAYS, CHILDREN, CONTAINERS, DEFAULTS, NUMBERS, ONEOF, Model
from tests.support.schemas import Three

INTS = [0, 1, 2, 300, -1]
TEXTS = ["", "a", "b", "é" * 70]
MOST_MESSAGES = 60
seeds = st.integers(0, 2**32).map(random.Random)


def plain_value(rng, name):
    if name in ARRAYS:
        return rng.choices(INTS, k=rng.choice([0, 1, 3, 40]))
    if name == "repeated_string":
        return rng.choices(TEXTS, k=rng.randint(0, 3))
    if name == "map_string_string":
        return {rng.choice(TEXTS): rng.choice(TEXTS) for _ in range(rng.randint(0, 3))}
    return rng.choice(TEXTS if name == "explicit_string" else INTS[:-1])


def random_model(rng, depth=2):
    model = Model()
    for name in rng.sample(list(NUMBERS), rng.randint(0, 4 + 2 * depth)):
        if "recursive" not in name:
            model.set(name, plain_value(rng, name))
        elif depth and name in CHILDREN:
            model.set(name, random_model(rng, depth - 1))
        elif depth:
            children = [random_model(rng, depth - 1) for _ in range(rng.randint(1, 2))]
            model.set(name, dict(zip(rng.sample(INTS, 2), children, strict=False)) if "map" in name else children)
    model.unknown = rng.choices(INTS, k=rng.random() < 0.2)
    return model


def size(model):
    return sum(1 for _ in model.below())


def assert_reads_as(real, model):
    if isinstance(model, Model):
        for name in NUMBERS:
            assert_reads_as(getattr(real, name), model.get(name))
        assert [field.value for field in fastproto.unknown_fields(real)] == [n % 2**64 for n in model.unknown]
    elif isinstance(model, dict):
        assert real.keys() == model.keys()
        for key in model:
            assert_reads_as(real[key], model[key])
    elif isinstance(model, list):
        for pair in zip(real, model, strict=True):
            assert_reads_as(*pair)
    else:
        assert real == model


class Machine(RuleBasedStateMachine):
    """Each rule does one thing to a real object and to its model, chosen among all that were ever handed out."""

    def __init__(self):
        super().__init__()
        self.messages, self.containers, self.views = [], [], []

    def pick(self, rng):
        return rng.choice(self.messages[-4:] if rng.random() < 0.5 else self.messages)

    def keep(self, real, model):
        """One model object must always stand for one real object."""
        known = [each for each, other in self.messages if other is model]
        assert all(each is real for each in known)
        if not known:
            self.messages.append((real, model))

    def adoptable(self, rng, holds):
        """Return a small message under which `holds` is true of nothing, so that adopting it makes no cycle."""
        real, model = self.pick(rng)
        if size(model) > 8 or any(map(holds, model.below())):
            real, model = Three(), Model()
            self.keep(real, model)
        return real, model

    @initialize(rng=seeds)
    def start(self, rng):
        self.decode(rng)

    @rule(rng=seeds)
    def decode(self, rng):
        pieces, model = [random_model(rng) for _ in range(rng.choice([1, 1, 2]))], Model()
        data = b"".join(piece.encode() for piece in pieces)
        for piece in pieces:
            model.absorb(piece)
        self.keep(Three.decode(rng.choice([bytes, bytearray])(data)), model)

    @rule(rng=seeds)
    def read(self, rng):
        real, model = self.pick(rng)
        name = rng.choice(list(model.values) if model.values and rng.random() < 0.7 else list(NUMBERS))
        value, expected = getattr(real, name), model.get(name)
        if name in CONTAINERS:
            assert len(value) == len(expected)
            self.containers.append((name, value, expected))
            if "recursive" in name and expected:
                key = rng.choice(list(expected) if "map" in name else range(len(expected)))
                self.keep(value[key], expected[key])
        elif isinstance(expected, Model):
            self.keep(value, expected)
        else:
            assert value == expected

    @rule(rng=seeds)
    def glance(self, rng):
        """Read and let go, here and in many other messages, which lets the codec take containers back."""
        real, model = self.pick(rng)
        assert_reads_as(real, model)
        assert not any(other.repeated_string or other.repeated_int32 for other in [Three() for _ in range(70)])

    @rule(rng=seeds)
    def presence(self, rng):
        real, model = self.pick(rng)
        assert real.which_oneof("choice") == next((name for name in ONEOF if name in model.values), None)
        for name in [*CHILDREN, "explicit_string"]:
            assert real.has_field(name) == (name in model.values)

    @rule(rng=seeds)
    def assign(self, rng):
        real, model = self.pick(rng)
        name = rng.choice([name for name in NUMBERS if "recursive" not in name])
        value = plain_value(rng, name)
        setattr(real, name, value)
        model.set(name, copy.copy(value))

    @rule(rng=seeds)
    def share(self, rng):
        real, model = self.pick(rng)
        child, child_model = self.adoptable(rng, lambda each: each is model)
        name = rng.choice([*CHILDREN, "repeated_recursive", "map_int32_recursive"])
        wrap = {"repeated_recursive": lambda c: [c, c], "map_int32_recursive": lambda c: {1: c}}.get(name, lambda c: c)
        setattr(real, name, wrap(child))
        model.set(name, wrap(child_model))

    @rule(rng=seeds)
    def change_container(self, rng):
        if not self.containers:
            return
        name, real, model = rng.choice(self.containers)
        item = twin = rng.choice(TEXTS if "string" in name else INTS)
        key = rng.choice(TEXTS if "string" in name else INTS)
        if model and rng.random() < 0.3:
            key = rng.choice(list(model)) if "map" in name else rng.randrange(len(model))
            del real[key], model[key]
            return
        if "recursive" in name:
            item, twin = self.adoptable(rng, lambda each: each.get(name) is model)
        if "map" in name:
            real[key], model[key] = item, twin
        elif model and rng.random() < 0.3:
            real[0], model[0] = item, twin
        else:
            real.append(item)
            model.append(twin)

    @rule(rng=seeds)
    def view(self, rng):
        real, model = self.pick(rng)
        name = rng.choice(ARRAYS)
        self.containers.append((name, getattr(real, name), model.get(name)))
        self.views.append((rng.choice([np.asarray, memoryview])(getattr(real, name)), list(model.get(name))))

    @rule(rng=seeds)
    def clear(self, rng):
        real, model = self.pick(rng)
        if rng.random() < 0.1:
            real.clear()
            model.values, model.unknown = {}, []
            return
        name = rng.choice(list(NUMBERS))
        rng.choice([Three.clear_field, delattr])(real, name)
        model.values.pop(name, None)

    @rule(rng=seeds)
    def merge(self, rng):
        (real, model), other = self.pick(rng), random_model(rng, 1)
        with pytest.raises(fastproto.DecodeError):
            real.merge(other.encode() + b"\x08")
        real.merge(other.encode())
        model.absorb(other)

    @rule(rng=seeds)
    def copy_from(self, rng):
        (real, model), (source, source_model) = self.pick(rng), self.pick(rng)
        if size(model) + size(source_model) > MOST_MESSAGES:
            return
        other = source_model.clone()
        if rng.random() < 0.5:
            real.merge_from(source)
            model.absorb(other)
        elif real is not source:
            real.clone_from(source)
            model.values, model.unknown = other.values, other.unknown

    @rule(rng=seeds)
    def clone(self, rng):
        real, model = self.pick(rng)
        ways = [Three.clone, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), lambda m: Three.decode(m.encode())]
        self.keep(rng.choice(ways)(real), model.clone())

    @rule(rng=seeds)
    def refuse(self, rng):
        with pytest.raises(TypeError):
            setattr(self.pick(rng)[0], rng.choice([*DEFAULTS, *CHILDREN, *CONTAINERS]), [object()])

    @rule(rng=seeds)
    def encode(self, rng):
        (real, model), (other, other_model) = self.pick(rng), self.pick(rng)
        data = real.encode()
        assert Three.decode(data).encode(deterministic=True) == model.encode() and real.encoded_len() == len(data)
        if rng.random() < 0.3:
            assert real.encode(deterministic=True) == model.encode()
            assert (real == other) == (model.encode() == other_model.encode())

    def teardown(self):
        for real, model in self.messages:
            assert real.encode(deterministic=True) == model.encode()
        for real, model in [*self.messages, *(entry[1:] for entry in self.containers)]:
            assert_reads_as(real, model)
        for view, snapshot in self.views:
            assert view.tolist() == snapshot


def test_any_order_of_operations():
    run_state_machine_as_test(Machine, settings=settings(stateful_step_count=40))
