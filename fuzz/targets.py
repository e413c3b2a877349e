"""One function for each parser. It takes any bytes, and raises only when it has found a fault.

The first byte chooses the message type or the options. `tests/support/oracle.py` lists the intended
differences from upb.
"""

import contextlib
import io
import pickle
import random
import zlib

import numpy as np
from google.protobuf import message as upb_message

import fastproto
from fastproto import DecodeError, EncodeError, _codec, _codegen, batch, records, wire
from fastproto._codegen import layout
from fastproto._schema import loading, pickling, stable
from fastproto.schemas.google import protobuf
from fastproto.schemas.tensorflow import Example
from tests.support import oracle
from tests.support import wire as plain
from tests.support.schemas import ALL_NAMES, INTEGERS, OWN, SCHEMA, Three

NAMES = [*ALL_NAMES, "two.Holder", "three.Node", "two.Set"]
KINDS = [*INTEGERS, "float", "double", "bool", "enum"]
WELL_KNOWN = ["Value", "Any", "Option", "Timestamp", "Duration", "FieldMask", "DoubleValue", "BytesValue"]
TYPES = [*(SCHEMA[name] for name in NAMES), *(getattr(protobuf, name) for name in WELL_KNOWN)]
FROM_BINARY, IGNORE_UNKNOWN, OPTION = 0x80, 0x40, 0x20


def split(data):
    return (data[0], data[1:]) if data else (0, b"")


def exercise(message):
    """Whatever was accepted must read, compare, print and encode, a missing required field aside."""
    before = _codec.encode_partial(message, True)
    twin = message.clone()
    message.to_dict()
    assert repr(message) and message == twin and _codec.encode_partial(message, True) == before
    try:
        assert type(message).decode(message.encode(), max_depth=_codec.MAX_DEPTH_CEILING) == message
    except EncodeError as error:
        assert "required" in str(error), error


def _one_item_of_each_type(data):
    """Merge a MessageSet's items, where we accept them, since upb would keep only the last."""
    try:
        message = SCHEMA["two.Set"].decode(data)
    except DecodeError:
        return data
    OWN.upb("two.Set").FromString(data)
    exercise(message)
    return message.encode(deterministic=True)


def binary(data):
    choice, data = split(data)
    name = NAMES[choice % len(NAMES)]
    if name == "two.Set":
        data = _one_item_of_each_type(data)
    message = oracle.assert_agrees(OWN, name, data)
    if message is not None and choice & OPTION:
        message.merge(data)
        assert message == SCHEMA[name].decode(data + data)


def packed(data):
    choice, data = split(data)
    kind = KINDS[choice % len(KINDS)]
    twin, name = OWN.upb("three.All"), f"repeated_{kind}"
    framed = plain.delimited(twin.DESCRIPTOR.fields_by_name[name].number, data)
    try:
        theirs = twin.FromString(framed)
    except upb_message.DecodeError:
        theirs = None
    try:
        # NumPy allocates exactly, so the sanitizer sees a read of even one byte too many.
        values = wire.decode_packed(np.frombuffer(data, "u1").copy(), kind)
    except DecodeError:
        assert theirs is None
        with contextlib.suppress(DecodeError):
            Three.decode(framed)
            raise AssertionError("only the message accepts it") from None
        return
    assert theirs is not None
    assert np.array_equal(values, np.array(getattr(theirs, name)[:], values.dtype), equal_nan=values.dtype.kind == "f")
    expected, message = theirs.SerializeToString(), Three.decode(framed)
    assert message.encode() == expected == Three(**{name: values}).encode()
    assert np.asarray(getattr(message, name)).tobytes() == values.tobytes() and message.encode() == expected
    encoded = wire.encode_packed(values, kind)
    assert expected == (plain.delimited(twin.DESCRIPTOR.fields_by_name[name].number, encoded) if data else b"")


def _text_format(data, read, write):
    """Read text, or binary to drive the writer. What is written must read back, and then print the same."""
    choice, data = split(data)
    cls = TYPES[choice % 16 % len(TYPES)]
    try:
        message = cls.decode(data) if choice & FROM_BINARY else read(cls, data, bool(choice & IGNORE_UNKNOWN))
    except DecodeError as error:
        assert str(error) and (choice & FROM_BINARY or error.line >= 1 <= error.column)
        return
    exercise(message)
    try:
        text = write(message, bool(choice & OPTION))
    except EncodeError:
        return
    assert write(read(cls, text, False, _codec.MAX_DEPTH_CEILING), bool(choice & OPTION)) == text, text


def json(data):
    _text_format(
        data,
        lambda cls, text, lenient, depth=100: cls.from_json(text, ignore_unknown=lenient, max_depth=depth),
        lambda message, option: message.to_json(indent=1 if option else None, proto_names=option, defaults=option),
    )


def text(data):
    def write(message, option):
        message.to_text(unknown_fields=True)
        return message.to_text(one_line=option)

    _text_format(
        data, lambda cls, text, lenient, depth=100: cls.from_text(text, ignore_unknown=lenient, max_depth=depth), write
    )


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:13])


def record_files(data):
    choice, data = split(data)
    options = {"format": "delimited" if choice & 1 else "tfrecord", "max_length": 1 << 16}
    if choice & 8:  # The fuzzer cannot mend a checksum, so the first length gets a right one, and so does zlib.
        data = data[:8] + plain.masked_crc(data[:8]) + data[12:]
    if choice & 2:
        data = zlib.compress(data, 1)
    elif choice & 4:
        options["compression"] = "none"

    def read(stream):
        found = []
        try:
            found.extend(records.read(stream, **options))
        except DecodeError as error:
            return found, str(error)
        return found, None

    payloads, fault = read(io.BytesIO(data))
    trickled, trickled_fault = read(Trickle(data))
    assert (fault is None) == (trickled_fault is None)
    shorter = min(len(payloads), len(trickled)) if fault else None
    assert payloads[:shorter] == trickled[:shorter]
    out = io.BytesIO()
    records.write(out, payloads, format=options["format"])
    assert list(records.read(io.BytesIO(out.getvalue()), format=options["format"], compression="none")) == payloads
    if fault is None and choice & 7 == 4:
        assert out.getvalue() == data


def use_schema(schema, data):
    """A schema that loads must give classes that work. Trying them all would slow the fuzzer tenfold."""
    for name in random.Random(data).sample(list(schema), min(2, len(schema))):
        cls = schema[name]
        fastproto.descriptor(cls)
        if not (isinstance(cls, type) and issubclass(cls, _codec.Message)):
            continue
        fields = fastproto.fields(cls)
        message = cls()
        for field in fields:
            getattr(message, field.attribute)
            for value in (plain.integer(field.number, 1), plain.delimited(field.number), plain.group(field.number)):
                message.merge(value)
        exercise(message)
        assert pickle.loads(pickle.dumps(message)) == message
        with contextlib.suppress(EncodeError, DecodeError):
            cls.from_text(message.to_text())
            cls.from_json(message.to_json(defaults=True))


def descriptors(data):
    try:
        schema = fastproto.load(data)
    except ValueError:
        return
    use_schema(schema, data)
    if zlib.crc32(data) % 4:
        return
    try:
        modules = _codegen.render(layout.plan(loading.read_checked(loading.gather(data, ()).files), set()))
    except ValueError:
        return
    for path, source in modules.items():
        compile(source, path, "exec")


def pickles(data):
    """Our part of a pickle is the arguments of these calls. The rest is Python's, and can run any code."""
    choice, data = split(data)
    try:
        if choice % 4 == 0:
            message = stable.restore_message(TYPES[choice // 4 % len(TYPES)], data)
        else:
            pickling.unpack_schema.cache_clear()
            message, schema = None, stable.restore_schema(data if choice % 4 == 1 else zlib.compress(data, 1))
    except ValueError:
        return
    if message is None:
        use_schema(schema, data)
    else:
        exercise(message)
        assert pickle.loads(pickle.dumps(message)) == message


PATHS = [
    "optional_int32",
    "optional_string",
    "repeated_sint64",
    "repeated_bytes",
    "oneof_uint32",
    "oneof_message.r",
    "repeated_recursive.repeated_float",
]
FEATURES = {"i": batch.Ragged("int64"), "f": batch.Ragged("float32"), "b": batch.Ragged("bytes")}


def columns(data):
    """Columns are read by a parser of their own, which must agree with `decode`."""
    choice, data = split(data)
    cls = Example if choice & 1 else Three
    try:
        message = cls.decode(data)
    except DecodeError:
        message = None
    try:
        found = batch.parse_examples([data], FEATURES) if cls is Example else batch.to_columns(cls, [data], PATHS)
    except DecodeError:
        assert message is None or cls is Example
        return
    if message is None:
        assert cls is Example
    elif cls is Three:
        expected = batch.to_columns(cls, [message.encode(deterministic=True)], PATHS)
        assert all(repr(found[path].tolist()) == repr(expected[path].tolist()) for path in PATHS)
        for path in PATHS[:4]:
            assert found[path].tolist() == [getattr(message, path)], path


TARGETS = {
    "binary": binary,
    "packed": packed,
    "json": json,
    "text": text,
    "records": record_files,
    "descriptors": descriptors,
    "pickles": pickles,
    "columns": columns,
}
