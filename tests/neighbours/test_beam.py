import doctest
import pickle

import apache_beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to

import fastproto
from fastproto import beam
from fastproto.schemas.google.protobuf import FileDescriptorSet
from fastproto.schemas.tensorflow import AttrValue, Event, NodeDef
from tests.support import guide_snippet, run_python

RUNNER = "FnApiRunner"  # The default would download a program.


def test_the_bytes_are_the_payload_whatever_the_order_of_a_map():
    coder = pickle.loads(pickle.dumps(beam.Coder(NodeDef)))
    expected = b"\x2a\x07\x0a\x01a\x12\x02\x18\x01\x2a\x07\x0a\x01b\x12\x02\x18\x01"
    for keys in "ab", "ba":
        node = NodeDef(attr={key: {"i": 1} for key in keys})
        assert coder.encode(node) == coder.get_impl().encode(node) == expected
        assert coder.decode(expected) == node and coder.estimate_size(node) == len(expected)
    assert coder.is_deterministic() and coder == beam.Coder(NodeDef) != beam.Coder(Event)


def test_a_deep_message_comes_back():
    value, coder = AttrValue(i=1), beam.Coder(AttrValue)
    for _ in range(60):
        value = AttrValue(func={"attr": {"a": value}})
    assert coder.decode(coder.encode(value)) == value


def test_other_types_are_refused():
    for call in lambda: beam.Coder(NodeDef).encode(Event()), lambda: beam.Coder(NodeDef()), lambda: beam.register(dict):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("mode", ["in_memory", "multi_processing"])
def test_group_by_a_message(mode):
    point = {"name": "Point", "field": [{"name": "x", "number": 1, "type": "TYPE_INT32", "label": "LABEL_OPTIONAL"}]}
    Point = fastproto.load(FileDescriptorSet(file=[{"name": "p.proto", "message_type": [point]}]))["Point"]
    beam.register(NodeDef, Point)

    def keyed(number):
        return NodeDef(name=str(number % 2), attr={key: {"i": 1} for key in ("ab", "ba")[number // 2 % 2]}), Point(
            x=number
        )

    options = PipelineOptions([], direct_running_mode=mode, direct_num_workers=2)
    with apache_beam.Pipeline(RUNNER, options) as pipeline:
        groups = (
            pipeline
            | apache_beam.Create(range(8))
            | apache_beam.Map(keyed).with_output_types(tuple[NodeDef, Point])
            | apache_beam.GroupByKey()
            | apache_beam.MapTuple(lambda node, points: (node.name, sorted(point.x for point in points)))
        )
        assert_that(groups, equal_to([("0", [0, 2, 4, 6]), ("1", [1, 3, 5, 7])]))


def test_a_class_of_the_main_module():
    source = """
        import apache_beam
        from fastproto import beam
        from fastproto.schemas.tensorflow import Event
        class Mine(Event):
            pass
        beam.register(Mine)
        print(type(apache_beam.coders.registry.get_coder(Mine).decode(b"")).__name__)
    """
    assert run_python(source).strip() == "Mine"


def test_the_manual_and_the_docstrings():
    with apache_beam.Pipeline(RUNNER) as pipeline:
        nodes = pipeline | apache_beam.Create([NodeDef(op="Add"), NodeDef(op="Mul"), NodeDef(op="Add")])
        exec(guide_snippet("dask.md", "apache_beam"), names := {"nodes": nodes})
        assert_that(names["counts"], equal_to([(NodeDef(op="Add"), 2), (NodeDef(op="Mul"), 1)]))
    result = doctest.testmod(beam)
    assert result.attempted and not result.failed
