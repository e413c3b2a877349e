"""`compat.json_format` and `compat.text_format` against Google's modules."""

import collections
import contextlib
import csv
import gc
import inspect
import io
import json
import pickle
import random
import weakref

import numpy as np
import pytest
from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory, struct_pb2, wrappers_pb2
from google.protobuf import json_format as google_json
from google.protobuf import text_format as google_text
from google.protobuf.message import DecodeError

from fastproto.compat import json_format, text_format
from tests.compat import differential
from tests.compat.differential import CLASSES, GOOGLES, check_parse, check_print, handovers
from tests.formats.schemas import KNOWN
from tests.support import manifest, shared_path
from tests.support.inputs import random_message
from tests.support.schemas import OWN, PROTOS, Pair

Two, Three, Known = OWN.upb("two.All"), OWN.upb("three.All"), KNOWN.upb("known.Known")


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.DESCRIPTOR.full_name)
def test_random_calls_give_what_googles_give(cls):
    rng = random.Random(cls.DESCRIPTOR.full_name)
    for _ in range(60):
        differential.check_random_calls(rng, cls)


@pytest.mark.parametrize("kind", ["int32", "uint64", "float", "double", "bool", "string", "bytes", "enum"])
@pytest.mark.parametrize("cls", [Two, Three])
def test_odd_spellings_of_a_value(cls, kind):
    for token in differential.JSON_TOKENS:
        for text in f'{{"optional_{kind}": {token}}}', f'{{"repeated_{kind}": [{token}]}}', f'{{"x": {token}}}':
            check_parse(json_format, "Parse", text, cls, ignore_unknown_fields=True)
            if token != "NaN":
                check_parse(json_format, "ParseDict", json.loads(text), cls, ignore_unknown_fields=True)
    for token in differential.TEXT_TOKENS:
        for text in f"optional_{kind}: {token}", f"x: {token}", f"{token} optional_{kind}: 1":
            check_parse(text_format, "Parse", text, cls, allow_unknown_field=True, allow_unknown_extension=True)


def test_floats_have_googles_digits():
    rng = np.random.default_rng(0)
    powers = np.ldexp(np.float32(1), np.arange(-149, 128))
    bits = np.concatenate(
        [rng.integers(0, 2**32, 5000), np.arange(300), np.arange(0x15AE43FC, 0x15AE4400), [0x7F7FFFFF]]
    )
    values = [*bits.astype(np.uint32).view(np.float32), *rng.normal(size=2000), *powers, *np.nextafter(powers, 0)]
    message = Three(repeated_float=values)
    with handovers() as started:
        printed = json_format.MessageToJson(message), text_format.MessageToString(message)
    assert not started
    assert printed == (google_json.MessageToJson(message), google_text.MessageToString(message))
    check_print(json_format, "MessageToDict", message)


def assert_native(message, pool):
    """Every function, with the usual options, gives Google's answer without running Google's code."""
    cls, common = type(message), {"descriptor_pool": pool}
    text, values = google_text.MessageToString(message, **common), google_json.MessageToDict(message, **common)
    flags = {"preserving_proto_field_name": True, "use_integers_for_enums": True}
    flags |= {"always_print_fields_with_no_presence": True}
    calls = [
        lambda j, t: repr(j.MessageToDict(message, **flags, **common)),
        lambda j, t: j.MessageToJson(message, **common),
        lambda j, t: j.MessageToJson(message, indent=None, sort_keys=True, ensure_ascii=False, **flags, **common),
        lambda j, t: j.Parse(json.dumps(values), cls(), True, pool),
        lambda j, t: j.ParseDict(values, cls.FromString(message.SerializePartialToString()), **common),
        lambda j, t: t.MessageToString(message, False, True, True, **common),
        lambda j, t: t.Parse(text, cls(), allow_unknown_field=True, **common),
        lambda j, t: t.MergeLines(io.StringIO(text), cls.FromString(message.SerializePartialToString()), **common),
    ]
    for call in calls:
        with handovers() as started:
            ours = call(json_format, text_format)
        assert not started and ours == call(google_json, google_text)


def test_the_usual_options_run_natively():
    message = Known(note="é\x7f😀", counts={"b": 1, 'a"': 2, "a#": 0}, int64={"value": 0}, time={"nanos": 1000})
    message.struct.update({"a": [None, 1.5, {"b": True}]})
    message.options.Extensions[KNOWN.pool.FindExtensionByName("known.weight")] = 3
    message.any.Pack(Known(counts={str(key): key for key in range(9)}, options=message.options))
    assert_native(message, KNOWN.pool)


def test_no_shared_config_is_handed_over():
    folder = shared_path("configs")
    for row in csv.DictReader(io.StringIO((folder / "manifest.tsv").read_text()), delimiter="\t"):
        pair, data = Pair((folder / row["schema"]).read_bytes(), schema=True), (folder / row["file"]).read_bytes()
        cls = pair.upb(row["message_type"])
        with handovers() as started:
            message = text_format.Parse(data, cls(), descriptor_pool=pair.pool)
        assert not started and message == google_text.Parse(data, cls(), descriptor_pool=pair.pool)
        assert_native(message, pair.pool)


def test_no_file_of_the_corpus_is_handed_over():
    sets = {"onnx": "onnx.binpb", "tf2.3": "tensorflow-2.3.binpb", "": "tensorflow-2.21.binpb"}
    pairs = {word: Pair(shared_path("schemas", name).read_bytes(), schema=True) for word, name in sets.items()}
    for row in manifest():
        if row["format"] not in ("binary", "text", "json"):
            continue
        pair = next(pair for word, pair in pairs.items() if word in row["file"])
        data = shared_path("corpus", row["file"]).read_bytes()
        message, pool = pair.upb(row["message_type"])(), {"descriptor_pool": pair.pool}
        with handovers() as started:
            if row["format"] == "binary":
                message.ParseFromString(data)
            else:
                (text_format if row["format"] == "text" else json_format).Parse(data, message, **pool)
            text_format.Parse(text_format.MessageToString(message, **pool), type(message)(), **pool)
            json_format.Parse(json_format.MessageToJson(message, **pool), type(message)(), **pool)
            json_format.ParseDict(json_format.MessageToDict(message, **pool), type(message)(), **pool)
        assert not started, row["file"]
        if len(data) < 20_000:
            assert_native(message, pair.pool)


@pytest.mark.parametrize(
    ("module", "name", "source"),
    [
        (text_format, "Merge", "optional_int32: 0 optional_string: '' repeated_int32: 2 recursive_message {}"),
        (text_format, "Parse", "optional_bool: false repeated_int32: [2]"),
        (
            json_format,
            "Parse",
            '{"optionalInt32": 0, "repeatedInt32": [], "recursiveMessage": {"optionalInt32": null}}',
        ),
        (json_format, "ParseDict", {"recursiveMessage": {"repeatedInt32": [5]}, "optionalString": None}),
        (json_format, "ParseDict", collections.OrderedDict(recursiveMessage=None)),
    ],
)
def test_parsing_into_content_is_native(module, name, source):
    inner = {"optional_int32": 1, "optional_string": "s", "repeated_int32": [1]}
    content = Three(**inner, recursive_message=inner).SerializeToString()
    with handovers() as started:
        getattr(module, name)(source, Three.FromString(content))
    assert not started
    check_parse(module, name, source, Three, content)


@pytest.mark.parametrize(
    ("field", "module", "name", "source"),
    [
        *(("options", text_format, "Merge", text) for text in ["", "targets: []", "packed: false", "x"]),
        *(("options", json_format, "Parse", text) for text in ["{}", '{"targets": []}', '{"packed": null}']),
        *((field, json_format, "ParseDict", {}) for field in ["struct", "any", "value", "empty"]),
        ("list", json_format, "ParseDict", []),
        ("mask", json_format, "ParseDict", ""),
        ("int64", json_format, "ParseDict", 0),
    ],
)
def test_an_unset_child_becomes_present_when_googles_would(field, module, name, source):
    ours, theirs = Known(), Known()
    assert differential.outcome(getattr(module, name), source, getattr(ours, field)) == differential.outcome(
        getattr(GOOGLES[module], name), source, getattr(theirs, field)
    )
    assert ours.HasField(field) == theirs.HasField(field)


def test_input_on_which_googles_releases_disagree():
    pool = {"descriptor_pool": KNOWN.pool}
    check_parse(json_format, "ParseDict", {"repeatedInt32": (1, 2)}, Three)
    check_parse(json_format, "Parse", '{"optionalInt32": "1e2"}', Three)
    check_parse(text_format, "Parse", "optional_float: 1F", Three)
    check_parse(text_format, "Parse", "x: [{}, {}]", Three, allow_unknown_field=True)
    for url in "a/known.Known", "type.googleapis.com/a/known.Known", "type.googleapis.com/known.Known":
        check_parse(text_format, "Parse", f"any {{ [{url}] {{}} }}", Known, **pool)
    check_print(text_format, "MessageToString", Known(any={"type_url": "a/google.protobuf.Struct"}), **pool)
    extended = OWN.upb("two.All")
    for text in '{"[two.ext_packed]": [1]}', '{"[two.ext_int32]": null}':
        check_parse(json_format, "Parse", text, extended)
    check_print(json_format, "MessageToDict", google_text.Parse("[two.ext_packed]: 1", extended()))


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.DESCRIPTOR.full_name)
def test_the_payload_of_an_any_is_as_googles_class_leaves_it(cls):
    rng, pool = random.Random(0), {"descriptor_pool": differential.pool_of(cls)}
    for each in {cls.DESCRIPTOR, *(field.message_type for field in cls.DESCRIPTOR.fields)} - {None}:
        rng.seed(each.full_name)
        for _ in range(0 if each.GetOptions().map_entry else 12):
            packed = any_pb2.Any(type_url=f"type.googleapis.com/{each.full_name}", value=random_message(rng, each))
            for module, write, read in (
                (text_format, "MessageToString", "Merge"),
                (json_format, "MessageToJson", "Parse"),
            ):
                check_print(module, write, packed, **pool)
                with contextlib.suppress(google_json.Error, ValueError, TypeError, DecodeError):
                    text = getattr(GOOGLES[module], write)(packed, **pool)
                    check_parse(module, read, text, any_pb2.Any, **pool)


def test_json_beyond_ascii_is_escaped_at_every_offset():
    for offset in range(20):
        check_print(json_format, "MessageToJson", wrappers_pb2.StringValue(value="x" * offset + "\x7fé€😀y" * 2))
        check_print(json_format, "MessageToJson", wrappers_pb2.StringValue(value="\U0010ffff" + "x" * offset))


@pytest.mark.parametrize("depth", [31, 32, 33, 49, 50, 96, 97, 101, 120])
def test_deep_messages(depth):
    check_parse(text_format, "Merge", "repeated_recursive {" * depth + "}" * depth, Two)
    check_parse(text_format, "Parse", "[two.Item] { set {" * (depth // 2) + "}}" * (depth // 2), OWN.upb("two.Set"))
    check_parse(json_format, "Parse", '{"a":' * depth + "1" + "}" * depth, struct_pb2.Struct)
    deep = google_text.Parse("recursive_message {" * depth + "}" * depth, Three())
    check_print(json_format, "MessageToJson", deep)
    check_print(text_format, "MessageToString", deep)


def test_an_extension_that_the_pool_gained_after_the_parse_stays_unknown():
    files = descriptor_pb2.FileDescriptorSet.FromString((PROTOS / "foreign.binpb").read_bytes())
    pair = Pair(descriptor_pb2.FileDescriptorSet(file=files.file[:-1]).SerializeToString(), schema=True)
    early = pair.upb("two.All").FromString(b"\x80\x0a\x05")
    assert text_format.MessageToString(early) == ""
    pair.pool.Add(files.file[-1])
    assert text_format.MessageToString(early) == google_text.MessageToString(early) == ""
    assert text_format.MessageToString(type(early).FromString(b"\x80\x0a\x05")) == "[foreign.number]: 5\n"


def test_a_repeated_extension_that_is_there_but_empty():
    emptied = google_text.Parse("repeated_recursive { [two.ext_packed]: 1 }", Two())
    emptied.repeated_recursive[0].Extensions[OWN.pool.FindExtensionByName("two.ext_packed")].pop()
    for source in emptied, any_pb2.Any(type_url="a/two.All", value=b"\x82\x09\x00"):
        assert "[]" in json_format.MessageToJson(source, descriptor_pool=OWN.pool)
        check_print(json_format, "MessageToDict", source, descriptor_pool=OWN.pool)
        check_print(
            text_format, "MessageToString", source, use_short_repeated_primitives=True, descriptor_pool=OWN.pool
        )


def test_extensions_at_any_place_are_printed_natively():
    file = descriptor_pb2.FileDescriptorProto()
    google_text.Parse(
        """name: 'a' extension { name: 'e' number: 9 extendee: '.M' type_name: '.M' label: LABEL_OPTIONAL }
        message_type {
          name: 'M' extension_range { start: 9 end: 10 }
          field { name: 'items' number: 1 type_name: '.M' label: LABEL_REPEATED }
          field { name: 'named' number: 2 type_name: '.M.NamedEntry' label: LABEL_REPEATED }
          nested_type {
            name: 'NamedEntry' options { map_entry: true }
            field { name: 'key' number: 1 type: TYPE_STRING } field { name: 'value' number: 2 type_name: '.M' }
          }
        }""",
        file,
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    text = f"items {{}} items {{ [e] {{ named {{ key: '{'é' * 300}' value {{ [e] {{}} }} }} named {{ key: 'b' }} }} }}"
    assert_native(google_text.Parse(text, message_factory.GetMessageClass(pool.FindMessageTypeByName("M"))()), pool)


def test_other_options_and_other_values_go_to_google():
    message = Three(optional_int64=1, recursive_message={})
    for option in "pointy_brackets", "use_field_number", "force_colon", "use_index_order", "no_such_option":
        check_print(text_format, "MessageToString", message, **{option: True})
    check_print(json_format, "MessageToJson", message, indent="\t")
    check_print(json_format, "MessageToDict", None)
    for value in np.float64(2), np.int64(2), b"2", 2**64, float("nan"), {2}:
        for name in "optionalInt32", "optionalFloat", "optionalBytes", "optionalEnum":
            check_parse(json_format, "ParseDict", {name: value}, Three)
    with handovers() as started:
        text_format.MessageToString(message, pointy_brackets=False, message_formatter=None)
    assert not started


def test_a_file_that_fails_is_still_read_by_google():
    with pytest.raises(google_text.ParseError, match=r"^2:1 : ") as caught:
        text_format.ParseLines(io.BytesIO(b"value: 1\nx: 2\n"), wrappers_pb2.Int32Value())
    assert caught.value.__context__ is None


@pytest.mark.parametrize("good_lines", [0, 3000])
def test_a_file_in_another_encoding_fails_as_with_google(good_lines):
    results = []
    for module in text_format, google_text:
        file, target = io.TextIOWrapper(io.BytesIO(b"repeated_int32: 1\n" * good_lines + b"# \xe9"), "utf-8"), Three()
        results.append((differential.outcome(module.MergeLines, file, target), target))
    assert results[0] == results[1]


@pytest.mark.parametrize("as_utf8", [False, True])
@pytest.mark.parametrize("data", ["72 01 f2", "9a04 03 0a01f2", "9a04 03 1201f2", "ba04 03 0a01f2"])
def test_a_string_that_is_not_utf8_prints_or_fails_alike(data, as_utf8):
    check_print(text_format, "MessageToString", Two.FromString(bytes.fromhex(data)), as_utf8=as_utf8)


@pytest.mark.parametrize("options", [{}, {"as_one_line": True}, {"indent": 4}, {"as_one_line": True, "indent": 1}])
def test_print_message_writes_the_same(options):
    ours, theirs, message = io.StringIO(), io.StringIO(), Three(optional_string="é", recursive_message={})
    text_format.PrintMessage(message, ours, **options)
    google_text.PrintMessage(message, theirs, **options)
    assert ours.getvalue() == theirs.getvalue() != ""


@pytest.mark.parametrize("module", GOOGLES)
def test_every_name_has_googles_signature_or_is_googles(module):
    for name, theirs in vars(GOOGLES[module]).items():
        if not name.startswith("__") and getattr(module, name) is not theirs:
            assert list(inspect.signature(getattr(module, name)).parameters) == list(
                inspect.signature(theirs).parameters
            )
            assert pickle.loads(pickle.dumps(getattr(module, name))) is getattr(module, name)
    assert not hasattr(module, "Nothing")


def test_a_large_dict_can_be_part_of_a_cycle():
    class Marker:
        pass

    values = json_format.MessageToDict(Three(repeated_recursive=[{"repeated_int32": [1]}] * 2000))
    marker = Marker()
    values["repeatedRecursive"][5]["repeatedInt32"] += [values, marker]
    freed = weakref.ref(marker)
    del values, marker
    gc.collect()
    assert freed() is None


def test_a_dropped_pool_is_freed_after_use():
    pair = Pair((PROTOS / "own.binpb").read_bytes(), schema=True)
    cls = pair.upb("two.All")
    json_format.MessageToDict(text_format.Parse("[two.ext_int32]: 1", cls()), descriptor_pool=pair.pool)
    packed = any_pb2.Any(type_url="a/two.All")
    assert json_format.MessageToDict(packed, descriptor_pool=pair.pool) == {"@type": "a/two.All"}
    freed = weakref.ref(cls)
    del pair, cls
    gc.collect()
    assert freed() is None
