"""Messages and classes from Google's runtime to ours, and back."""

import gc
import pickle
import weakref

import pytest
from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, duration_pb2, message_factory, text_format

import fastproto
from fastproto.compat import from_google, google_class, json_format, to_google
from fastproto.compat._classes import class_of
from fastproto.schemas.google.protobuf import Duration, Timestamp
from fastproto.schemas.tensorflow import GraphDef, NodeDef
from tests.compat.differential import handovers
from tests.schema.samples import descriptor_set, sample, upb_class
from tests.support import run_python

ORDER = {"id": 7, "lines": [{"price": {"cents": -1}}], "extras": {"k": {"weight": 0.5}}, "placed": {"seconds": 3}}
AS_JSON = ORDER | {"placed": "1970-01-01T00:00:03Z"}


def pool_of(*files):
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(text_format.Parse(file, descriptor_pb2.FileDescriptorProto()))
    return pool


def found(pool, name):
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def test_a_message_goes_there_and_back():
    theirs, ours = json_format.ParseDict(AS_JSON, upb_class("shop.Order")()), sample()["shop.Order"](**ORDER)
    assert (
        from_google(theirs)
        == from_google(theirs, type(ours))
        == ours
        == pickle.loads(pickle.dumps(from_google(theirs)))
    )
    assert to_google(ours, type(theirs)) == theirs
    assert type(from_google(duration_pb2.Duration())) is Duration


def test_a_partial_message_keeps_its_extensions_and_unknown_fields():
    data = b"\xa0\x06\x05\x78\x01"
    ours = from_google(upb_class("shop.Customer").FromString(data), sample()["shop.Customer"])
    assert ours[sample()["billing.credit"]] == 5
    assert to_google(ours, upb_class("shop.Customer")).SerializePartialToString() == data


def test_the_class_needs_only_the_same_name():
    other = found(pool_of("name: 'a' package: 'tensorflow' message_type { name: 'NodeDef' }"), "tensorflow.NodeDef")
    assert from_google(to_google(NodeDef(op="x"), other), NodeDef) == NodeDef(op="x")


def test_googles_own_types_need_no_import():
    program = """
        from fastproto.compat import to_google
        from fastproto.schemas.google.protobuf import Field
        print(type(to_google(Field())).__module__)
    """
    assert run_python(program).strip() == "google.protobuf.type_pb2"


@pytest.mark.parametrize(
    ("call", "error", "complaint"),
    [
        (lambda: to_google(sample()["shop.Gift"]()), ValueError, r"no shop\.Gift.*cls="),
        (lambda: to_google(Timestamp(), duration_pb2.Duration), TypeError, "Timestamp, but cls is .*Duration"),
        (lambda: from_google(duration_pb2.Duration(), Timestamp), TypeError, "Duration, but cls is .*Timestamp"),
        (lambda: to_google(duration_pb2.Duration()), TypeError, "needs a fastproto message"),
        (lambda: to_google(Duration(), Duration), TypeError, "one of Google's message classes"),
        (lambda: from_google(Duration()), TypeError, "one of Google's messages"),
        (lambda: google_class(fastproto.Message), TypeError, "fastproto message class"),
    ],
)
def test_a_wrong_argument_is_named(call, error, complaint):
    with pytest.raises(error, match=complaint):
        call()


def test_the_private_classes_of_one_schema_hold_each_other():
    graph = google_class(GraphDef)(node=[google_class(NodeDef)(name="a")])
    assert from_google(graph) == GraphDef(node=[{"name": "a"}])
    assert google_class(GraphDef) is type(graph)
    assert graph.DESCRIPTOR.file.pool is not descriptor_pool.Default()


def test_a_private_class_has_its_file_services_options_and_extensions():
    order, customer = (google_class(sample()[name]).DESCRIPTOR for name in ("shop.Order", "shop.Customer"))
    assert order.file.serialized_pb == upb_class("shop.Order").DESCRIPTOR.file.serialized_pb
    assert order.file.pool.FindExtensionByNumber(customer, 100).full_name == "billing.credit"


def test_only_the_types_that_a_message_reaches_are_built():
    others = " ".join(f"message_type {{ name: 'Other{index}' }}" for index in range(50))
    pool = pool_of(
        f"name: 'a' package: 'few' message_type {{ name: 'Leaf' }} {others}",
        "name: 'b' package: 'few' dependency: 'a'"
        "message_type { name: 'M' field { name: 'x' number: 1 type_name: 'Leaf' } }",
    )
    assert sorted(class_of(found(pool, "few.M")).__fastproto__.schema._built) == ["few.Leaf", "few.M"]


def test_a_pool_is_searched_alone_and_as_it_is_now():
    pool = pool_of("name: 'a' package: 'live' message_type { name: 'M' extension_range { start: 1 end: 9 } }")
    cls, packed = found(pool, "live.M"), any_pb2.Any(type_url="a/live.Late")
    for name in "live.Late", "tensorflow.NodeDef":
        with pytest.raises(TypeError, match="Can not find message descriptor"):
            json_format.MessageToDict(any_pb2.Any(type_url=f"a/{name}"), descriptor_pool=pool)
    assert json_format.MessageToDict(cls.FromString(b"\x2a\x00")) == {}
    later = """name: 'b' package: 'live' dependency: 'a' message_type { name: 'Late' }
        extension { name: 'e' number: 5 extendee: '.live.M' type_name: '.live.Late' }"""
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(descriptor_set(later)).file[0])
    with handovers() as started:
        assert json_format.MessageToDict(packed, descriptor_pool=pool) == {"@type": "a/live.Late"}
        assert json_format.MessageToDict(cls.FromString(b"\x2a\x00")) == {"[live.e]": {}}
    assert not started
    with pytest.raises(TypeError, match="Can not find message descriptor"):
        json_format.MessageToDict(packed)


@pytest.mark.parametrize("convert", [class_of, lambda cls: type(from_google(cls()))])
def test_a_dropped_pool_is_freed(convert):
    theirs = found(pool_of("name: 'a' package: 'dropped' message_type { name: 'M' }"), "dropped.M")
    ours, gone = convert(theirs), weakref.ref(theirs)
    del theirs
    gc.collect()
    assert gone() is None
    gone = weakref.ref(ours)
    del ours
    gc.collect()
    assert gone() is None


def test_a_private_pool_goes_with_its_schema():
    gone = weakref.ref(google_class(fastproto.load(descriptor_set("message_type { name: 'Brief' }"))["Brief"]))
    for _ in range(2):
        gc.collect()
    assert gone() is None
