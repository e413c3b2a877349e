"""Threads that are the first to use a schema at the same moment all get the same things."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastproto
from fastproto.compat import from_google, google_class
from fastproto.compat._classes import class_of
from fastproto.schemas.google.protobuf import FieldOptions
from tests.codegen.test_generate import generate_set, many
from tests.schema.samples import one_field
from tests.support import run_python

THREADS = 8


@pytest.fixture(autouse=True)
def _frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def at_once(work):
    barrier = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return set(pool.map(lambda index: (barrier.wait(), work(index))[1], range(THREADS)))


@pytest.mark.parametrize("turn", range(5))
def test_a_loaded_schema(turn):
    package = f"raced{turn}"
    extension = "extension { name: 'e' number: 5000 type: TYPE_INT32 extendee: '.google.protobuf.FieldOptions' }"
    sets = [one_field(package, more=f"name: '{index}' {extension}") for index in range(2)]

    def work(index):
        schema, options = fastproto.load(sets[index % 2]), FieldOptions()
        cls, key = schema[f"{package}.M"], schema[f"{package}.e"]
        options[key] = index
        assert FieldOptions.decode(options.encode())[key] == index
        assert pickle.loads(pickle.dumps(cls(x=index))) == cls(x=index)
        assert fastproto.descriptor(cls).field[0].name == fastproto.fields(cls)[0].name
        theirs = google_class(cls)
        return cls, key._carrier, class_of(theirs), type(from_google(theirs()))

    ((cls, _, *bridged),) = at_once(work)
    assert bridged == [cls, cls]


def test_a_module_whose_import_is_just_ending_is_not_taken_for_unloaded(tmp_path):
    generate_set(tmp_path, many(2))
    program = """
        import sys
        sys.path.insert(0, sys.argv[1])

        def in_the_gap(frame, event, function):
            if event == "c_return" and function.__name__ == "pop" and "out.p0" not in sys.modules:
                if getattr(frame.f_locals.get("spec"), "name", "") == "out.p0":
                    sys.setprofile(None)
                    import out.p1

        sys.setprofile(in_the_gap)
        import out.p0
        print(out.p0.__fastproto__.schema is sys.modules["out.p1"].__fastproto__.schema)
    """
    assert run_python(program, tmp_path).strip() == "True"


def test_a_tree_of_generated_modules(tmp_path):
    generate_set(tmp_path, many(24))
    program = """
        import importlib, sys
        from concurrent.futures import ThreadPoolExecutor
        sys.path.insert(0, sys.argv[1])
        sys.setswitchinterval(1e-5)

        def work(index):
            module = importlib.import_module(f"out.p{index}")
            module.Holder.from_json('{"x": {"@type": "x/p%d.M", "x": {}}}' % (23 - index))
            return module.M.__fastproto__.schema

        print(len(set(ThreadPoolExecutor(8).map(work, range(24)))))
    """
    assert run_python(program, tmp_path).strip() == "1"


def test_importing_a_generated_module_does_not_wait_for_a_build():
    """The builder may itself be waiting for that import."""
    program = """
        import importlib, threading
        from fastproto._schema.registry import components
        importer = threading.Thread(target=importlib.import_module, args=["fastproto.schemas.xla"], daemon=True)
        with components.lock:
            importer.start()
            importer.join(60)
            print(importer.is_alive())
    """
    assert run_python(program).strip() == "False"
