import copy
import json
import pickle
import random
import zlib
from pathlib import Path

import pytest

import fastproto
from fastproto._schema import stable
from fastproto.schemas.google.protobuf import FieldOptions
from fastproto.schemas.xla import PrecisionConfig
from tests.schema.samples import descriptor_set, sample
from tests.support import run_python

STORED = Path(__file__).parent / "stored"


class Tagged(PrecisionConfig):
    pass


@pytest.fixture(params=["pickle", "cloudpickle"])
def dumps(request):
    return pytest.importorskip(request.param).dumps


def order():
    gift = fastproto.pack_any(sample()["shop.Gift"](text="hi"))
    return sample()["shop.Order"](id=7, history=["PAID"], lines=[{"price": {"cents": -1}}], detail=gift)


def test_types_come_back_as_themselves(dumps):
    schema = sample()
    own = [schema[name] for name in schema if not name.startswith("google.")]
    members = [*schema["odd.import.E"], PrecisionConfig.Precision.HIGH]
    for value in (*own, *members, PrecisionConfig, PrecisionConfig.Precision, Tagged, fastproto.Message):
        assert pickle.loads(dumps(value)) is value
    assert pickle.loads(dumps(schema))["shop.Order"] is schema["shop.Order"]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_message_survives_every_protocol(protocol):
    assert pickle.loads(pickle.dumps(order(), protocol)) == order()


def test_a_pickle_opens_in_a_process_that_has_no_schema(dumps, tmp_path):
    schema = sample()
    pytest.importorskip("cloudpickle")
    things = [order(), schema["shop.Order.Line"], schema["shop.Order.State"].PAID, schema["shop.unit"]]
    (tmp_path / "things").write_bytes(dumps(things))
    program = """
        import pickle, sys, cloudpickle
        from fastproto.schemas.google.protobuf import FieldOptions
        order, line, paid, unit = pickle.loads(cloudpickle.dumps(pickle.load(open(sys.argv[1], "rb"))))
        assert type(order.lines[0]) is line and order.history[0] is paid
        assert FieldOptions.decode(b"\\x82\\xb5\\x18\\x01m")[unit] == "m"
        print(order.to_json())
    """
    assert json.loads(run_python(program, tmp_path / "things")) == {
        "id": "7",
        "history": ["PAID"],
        "lines": [{"price": {"cents": "-1"}}],
        "detail": {"@type": "type.googleapis.com/shop.Gift", "text": "hi"},
    }


def test_a_bundled_type_goes_by_name_and_another_is_carried_once():
    assert len(pickle.dumps(PrecisionConfig())) < 150
    one, hundred = (len(pickle.dumps([order() for _ in range(count)])) for count in (1, 100))
    assert hundred - one < 100 * (len(order().encode()) + 20)


def test_a_subclass_keeps_its_class_and_its_attributes(dumps):
    message = Tagged(operand_precision=[1])
    message.tag = "kept"
    restored = pickle.loads(dumps(message))
    assert (type(restored), restored.tag, restored.encode()) == (Tagged, "kept", b"\x0a\x01\x01")


def test_cloudpickle_carries_a_local_subclass():
    class Local(sample()["shop.money.Price"]):
        def doubled(self):
            return 2 * self.cents

    data = pytest.importorskip("cloudpickle").dumps(Local(cents=4))
    assert (
        run_python("import pickle, sys; print(pickle.loads(bytes.fromhex(sys.argv[1])).doubled())", data.hex()) == "8\n"
    )


def test_missing_required_fields_unknown_fields_and_depth_survive():
    customer = sample()["shop.Customer"].decode(b"\x78\x01")
    assert fastproto.unknown_fields(pickle.loads(pickle.dumps(customer))) == [(15, 0, 1)]
    deep = descriptor = fastproto.descriptor(FieldOptions)
    for _ in range(300):
        deep = type(descriptor)(nested_type=[deep])
    assert pickle.loads(pickle.dumps(deep)) == deep


def test_copying_keeps_enum_members_and_extensions():
    for value in (sample()["shop.Order.State"].PAID, sample()["billing.credit"]):
        assert copy.deepcopy(value) is value


def test_a_pickle_of_the_first_format_still_opens():
    customer, state = pickle.loads((STORED / "format1.pickle").read_bytes())
    assert (customer.name, customer.address.city, state.name) == ("n", "c", "PAID")
    assert customer.encode() == b"\x0a\x01n\x13\x1a\x01c\x14\xa0\x06\x05"


def test_a_newer_format_is_named():
    with pytest.raises(ValueError, match="newer fastproto"):
        stable.restore_type("M", zlib.compress(b'[2, {"M": ["Novel", []]}]'))


def test_damaged_definitions_raise_value_error():
    name, packed = sample()["shop.Customer"].__fastproto__.__reduce__()[1]
    generator, refused = random.Random(3), 0
    for size in range(0, len(packed), 7):
        with pytest.raises(ValueError, match="damaged"):
            stable.restore_type(name, packed[:size])
    for _ in range(500):
        parent = tree = json.loads(zlib.decompress(packed))
        key = 1
        while parent[key] and isinstance(parent[key], (list, dict)) and generator.random() < 0.9:
            parent = parent[key]
            key = generator.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = generator.choice(
            [None, True, -1, 3, 2**40, 1.5, "", "x", "shop.Customer", "\udc80", [], [[]], {}]
        )
        try:
            restored = stable.restore_type(name, zlib.compress(json.dumps(tree).encode()))
        except ValueError:
            refused += 1
        else:
            assert restored.decode(b"") == restored()
            assert fastproto.descriptor(restored).name == "Customer"
    assert 250 < refused < 500


def large_schema(package):
    holder = """message_type { name: 'Outer' field { name: 'inner' number: 1 type_name: 'Holder' } }
        message_type { name: 'Holder'
            field { name: 'x' number: 1 label: LABEL_REPEATED type_name: '.google.protobuf.Any' } }"""
    field = "field { name: 'n' number: 1 type: TYPE_INT32 }"
    others = " ".join(f"message_type {{ name: 'M{index}' {field} }}" for index in range(2000))
    return fastproto.load(descriptor_set(f"package: '{package}' {holder} {others}"))


def test_a_message_of_a_large_schema_takes_along_only_the_types_that_it_holds(tmp_path):
    schema = large_schema("large")
    outer, holder = schema["large.Outer"], schema["large.Holder"]

    def holding(index):
        inner = holder(x=[fastproto.pack_any(schema[f"large.M{index}"](n=index))])
        return outer(inner={"x": [fastproto.pack_any(inner), fastproto.pack_any(PrecisionConfig())]})

    messages = [holding(index) for index in range(50)]
    assert len(pickle.dumps(messages[0])) < 1000
    assert pickle.loads(pickle.dumps(odd := holder(x=[{"type_url": "x/large.Holder", "value": b"\xff"}, {}]))) == odd
    (tmp_path / "pickles").write_bytes(pickle.dumps([pickle.dumps(message) for message in messages]))
    program = """
        import gc, pickle, sys
        messages = [pickle.loads(each) for each in pickle.load(open(sys.argv[1], "rb"))]
        gc.collect()
        print(*(message.inner.to_json() for message in messages), sep="\\n")
        open(sys.argv[1], "wb").write(pickle.dumps([pickle.dumps(message) for message in messages]))
    """
    for _ in range(2):  # The second process opens what the first pickled again.
        assert run_python(program, tmp_path / "pickles").split() == [each.inner.to_json() for each in messages]


def test_a_class_of_a_large_schema_can_still_print_any_message_of_it(tmp_path):
    holder = large_schema("whole")["whole.Holder"]
    pickle.loads(pickle.dumps(holder()))
    (tmp_path / "class").write_bytes(pickle.dumps(holder))
    program = """
        import pickle, sys
        print(pickle.load(open(sys.argv[1], "rb"))(x=[{"type_url": "x/whole.M1999"}]).to_json())
    """
    assert json.loads(run_python(program, tmp_path / "class")) == {"x": [{"@type": "x/whole.M1999"}]}
