"""Random schemas and messages, through Arrow and the tools that read it."""

import datetime
import io
import json
import random

import pyarrow as pa
import pytest
from google.protobuf import json_format
from google.protobuf.message import DecodeError

import fastproto
from fastproto import arrow
from tests.arrow.schemas import JSON, SCALARS, TIMES, WRAPPERS, F, add_field, fill, new_file, random_schema
from tests.support.inputs import damage, random_message
from tests.support.oracle import is_map
from tests.support.schemas import ALL_NAMES, OWN, SCHEMA, Pair

SHAPES = [{}, {"maps": "list", "enums": "number"}, {"wellknown": False}, {"recursion": 1}, {"time_unit": "us"}]


def cases(seed, count, *, step=1, largest=2**64, **options):
    rng = random.Random(seed)
    for _ in range(count):
        pair = random_schema(rng, **options)
        messages = [fill(rng, pair.upb("t.M0")(), 3, step, largest) for _ in range(rng.choice([1, 12]))]
        yield pair.schema["t.M0"], messages, [message.SerializeToString() for message in messages]


def assert_encodes_as(message_type, table, messages, **options):
    payloads = arrow.encode(message_type, table, **options)
    payloads.validate(full=True)
    assert [type(messages[0]).FromString(payload) for payload in payloads.to_pylist()] == messages


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_through_arrow(shape, threads):
    for message_type, messages, payloads in cases(f"{shape}{threads}", 12, step=1000 if "time_unit" in shape else 1):
        table = arrow.decode(message_type, payloads, threads=threads, **shape)
        table.validate(full=True)
        assert table.schema.equals(arrow.schema(message_type, **shape), check_metadata=True)
        assert_encodes_as(message_type, table, messages, threads=threads)
        if len(messages) > 5:
            assert_encodes_as(message_type, table.combine_chunks().slice(3, 7), messages[3:10])


def via_parquet(table):
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(table, file := io.BytesIO(), row_group_size=5)
    return parquet.read_table(file)


def via_duckdb(table):
    return pytest.importorskip("duckdb").connect(config={"threads": 1}).from_arrow(table)


def via_polars(table):
    return pytest.importorskip("polars").DataFrame(table)


@pytest.mark.parametrize("shape", SHAPES[:3], ids=str)
@pytest.mark.parametrize(("tool", "step"), [(via_parquet, 1), (via_duckdb, 1000), (via_polars, 1)])
def test_through_other_tools(tool, step, shape):
    if tool is via_duckdb and "enums" not in shape:
        pytest.importorskip("duckdb", "2")  # DuckDB 1 fails on lists of dictionaries that are all empty.
    for message_type, messages, payloads in cases(f"{shape}{tool.__name__}", 12, step=step):
        assert_encodes_as(message_type, tool(arrow.decode(message_type, payloads, **shape)), messages)


def test_through_pandas():
    pandas = pytest.importorskip("pandas")
    for message_type, messages, payloads in cases("pandas", 25, step=1000, largest=2**53 - 1):
        table = arrow.decode(message_type, payloads)
        assert_encodes_as(message_type, table.to_pandas(types_mapper=pandas.ArrowDtype), messages)
        # In a NumPy column of reals a null becomes NaN, which is a value.
        reals = {
            field.name: pandas.ArrowDtype(field.type) for field in table.schema if pa.types.is_floating(field.type)
        }
        assert_encodes_as(message_type, table.to_pandas().astype(reals), messages)


def expected_value(field, value, around):
    """A value as `plain_rows` shows it, worked out from upb's message."""
    if field.enum_type:
        return getattr(field.enum_type.values_by_number.get(value), "name", str(value))
    name = field.message_type and f".{field.message_type.full_name}"
    if name in TIMES[:2]:
        return value.seconds * 10**9 + value.nanos
    if name == TIMES[2]:
        return (datetime.date(value.year, value.month, value.day) - datetime.date(1970, 1, 1)).days
    if name == TIMES[3]:
        return ((value.hours * 60 + value.minutes) * 60 + value.seconds) * 10**9 + value.nanos
    if name in JSON:
        return {"json": json_format.MessageToDict(value)}
    if not name or name in WRAPPERS:
        return value.value if name else value
    return value if name in around else expected_row(value, around) or True


def expected_row(message, around=()):
    row, around = {}, (*around, f".{message.DESCRIPTOR.full_name}")
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if is_map(field):
            row[field.name] = {key: expected_value(field.message_type.fields[1], value[key], around) for key in value}
        elif field.is_repeated:
            row[field.name] = [expected_value(field, item, around) for item in value]
        else:
            is_set = not field.has_presence or message.HasField(field.name)
            row[field.name] = expected_value(field, value, around) if is_set else None
    return row


def assert_holds(scalar, expected):
    if expected is None or not scalar.is_valid:
        assert expected is None and not scalar.is_valid
    elif pa.types.is_map(scalar.type):
        assert sorted(scalar.values.field(0).to_pylist()) == sorted(expected)
        for key, value in zip(scalar.values.field(0).to_pylist(), scalar.values.field(1), strict=True):
            assert_holds(value, expected[key])
    elif pa.types.is_struct(scalar.type):
        assert list(scalar) == list(expected)
        for name in expected:
            assert_holds(scalar[name], expected[name])
    elif pa.types.is_list(scalar.type):
        for item, wanted in zip(scalar.values, expected, strict=True):
            assert_holds(item, wanted)
    elif isinstance(expected, dict):
        assert json.loads(scalar.as_py()) == expected["json"]
    elif hasattr(expected, "FromString"):
        assert expected.FromString(scalar.as_py()) == expected
    else:
        assert (scalar.value if pa.types.is_temporal(scalar.type) else scalar.as_py()) == expected


def test_tables_hold_what_upb_reads():
    for message_type, messages, payloads in cases("values", 40):
        for row, message in zip(arrow.decode(message_type, payloads).to_struct_array(), messages, strict=True):
            assert_holds(row, expected_row(message))


def test_ptars_agrees_and_its_tables_are_taken():
    ptars = pytest.importorskip("ptars")
    compared = 0
    for message_type, messages, payloads in cases("ptars", 25, known=[*TIMES[:2], *WRAPPERS], recursive=False):
        descriptor = messages[0].DESCRIPTOR
        if descriptor.file.enum_types_by_name["Color"].is_closed:
            continue  # In proto2, ptars has no null for an unset scalar.
        theirs = ptars.HandlerPool([descriptor.file]).get_for_message(descriptor).list_to_record_batch(payloads)
        for row, message in zip(theirs.to_struct_array(), messages, strict=True):
            ours = arrow.decode(message_type, [message.SerializeToString()], enums="number")
            assert {name: row[name].as_py() for name in ours.column_names} == ours.to_pylist()[0]
        assert_encodes_as(message_type, theirs, messages)
        compared += 1
    assert compared > 5


@pytest.mark.parametrize("name", ALL_NAMES)
def test_any_payload_reads_as_decode_reads_it(name, threads):
    """The payloads have every odd form of the wire, and some are damaged."""
    rng, ours, theirs = random.Random(f"{name}{threads}"), SCHEMA[name], OWN.upb(name)
    rare = [field for field in theirs.DESCRIPTOR.fields if field.message_type or field.containing_oneof]
    payloads = [random_message(rng, theirs.DESCRIPTOR, 2, rng.choice([None, rng.sample(rare, 3)])) for _ in range(400)]
    payloads = [damage(rng, payload) if rng.random() < 0.4 else payload for payload in payloads]
    errors = []
    table = arrow.decode(ours, payloads, on_error=errors.append, valid="ok", threads=threads)
    table.validate(full=True)
    assert [error.record for error in errors] == [row for row, ok in enumerate(table["ok"].to_pylist()) if not ok]
    reasons = {error.record: str(error) for error in errors}
    for row, (payload, again) in enumerate(
        zip(payloads, arrow.encode(ours, table, valid="ok").to_pylist(), strict=True)
    ):
        try:
            ours.decode(payload)
        except fastproto.DecodeError as error:
            assert reasons[row] == f"record {row}: {error}"
            continue
        if again is None:
            assert "which Arrow needs" in reasons[row]
        else:
            assert known_fields(theirs, again) == known_fields(theirs, payload), payload
    assert 50 < len(errors) < 300


def assert_reads_as_upb(rng, ours, theirs, payloads):
    errors = []
    table = arrow.decode(ours, rng.choice([list, pa.array])(payloads), on_error=errors.append, valid="ok")
    reasons = {error.record: str(error) for error in errors}
    for row, again in enumerate(arrow.encode(ours, table, valid="ok").to_pylist()):
        if again is not None:
            assert known_fields(theirs, again) == known_fields(theirs, payloads[row])
        elif "which Arrow needs" not in reasons[row]:
            with pytest.raises(DecodeError):
                theirs.FromString(payloads[row])


@pytest.mark.parametrize("syntax", ["proto2", "proto3"])
def test_flat_messages_read_as_upb_reads_them(syntax):
    """Their fields are read for many rows at once, as far as they come in order and are whole."""
    rng = random.Random(syntax)
    for _ in range(12):
        files, file = new_file(syntax)
        message = file.message_type.add(name="Flat")
        for number in sorted(rng.sample(range(1, 18), rng.randint(1, 6))):
            add_field(message, f"f{number}", rng.choice([*SCALARS, ".t.Color"]), number)
        pair = Pair(files.SerializeToString())
        ours, theirs = pair.schema["t.Flat"], pair.upb("t.Flat")
        payloads = [fill(rng, theirs()).SerializeToString() for _ in range(300)]
        for row in range(130, 300, 2):
            payloads[row] = rng.choice([damage(rng, payloads[row]), random_message(rng, theirs.DESCRIPTOR)])
        assert_reads_as_upb(rng, ours, theirs, payloads)


@pytest.mark.parametrize("syntax", ["proto2", "proto3"])
def test_lists_of_points_read_as_upb_reads_them(syntax):
    """Elements that have only numbers are read by a loop of their own, as far as they are in order and whole."""
    rng = random.Random(syntax)
    numbers = [kind for kind in SCALARS if kind not in (F.TYPE_STRING, F.TYPE_BYTES)]
    for _ in range(12):
        files, file = new_file(syntax)
        point = file.message_type.add(name="Point")
        for number in sorted(rng.sample(range(1, 17), rng.randint(1, 5))):
            add_field(point, f"f{number}", rng.choice([*numbers, ".t.Color"]), number)
        route = file.message_type.add(name="Route")
        add_field(route, "path", ".t.Point", repeated=True)
        add_field(route, "detour", ".t.Point", repeated=True)
        pair = Pair(files.SerializeToString())
        whole = [fill(rng, pair.upb("t.Point")()).SerializeToString() for _ in range(50)]
        odd = [damage(rng, body) for body in whole] + [rng.choice(whole) + body for body in whole]
        payloads = []
        for _ in range(200):
            bodies = [rng.choice(odd if rng.random() < 0.1 else whole)[:127] for _ in range(rng.randrange(12))]
            payload = b"".join(bytes([rng.choice(b"\x0a\x0a\x0a\x12"), len(body)]) + body for body in bodies)
            payloads.append(damage(rng, payload) if rng.random() < 0.1 else payload)
        assert_reads_as_upb(rng, pair.schema["t.Route"], pair.upb("t.Route"), payloads)


@pytest.mark.parametrize("form", [list, pa.array])
def test_each_byte_of_a_text_is_checked(form):
    """Strings are copied and checked in several ways, by their size."""
    files, file = new_file()
    add_field(file.message_type.add(name="Note"), "text", F.TYPE_STRING)
    note = Pair(files.SerializeToString()).schema["t.Note"]
    places = [(before, size - before) for size in range(80) for before in range(size + 1)]
    good = [b"a" * before + middle + b"z" * after for before, after in places for middle in (b"m", "\u00e9".encode())]
    bad = [b"a" * before + b"\xff" + b"z" * after for before, after in places]
    payloads = [bytes([0x0A, len(text)]) + text for text in good + bad]
    errors = []
    table = arrow.decode(note, form(payloads), on_error=errors.append)
    assert [error.record for error in errors] == list(range(len(good), len(payloads)))
    assert table["text"][: len(good)].to_pylist() == [text.decode() for text in good]
    assert arrow.encode(note, table[: len(good)]).to_pylist() == payloads[: len(good)]
    for text in bad[::7]:
        with pytest.raises(fastproto.EncodeError, match="invalid UTF-8, in row 0"):
            arrow.encode(note, pa.table({"text": pa.array([text, b"x" * 40]).view(pa.string())}))


def known_fields(upb_type, payload):
    def drop_extensions(message):
        for field, value in message.ListFields():
            if field.is_extension:
                message.ClearExtension(field)
            elif field.message_type and not (is_map(field) and not field.message_type.fields[1].message_type):
                for child in value.values() if is_map(field) else value if field.is_repeated else [value]:
                    drop_extensions(child)

    message = upb_type.FromString(payload)
    message.DiscardUnknownFields()
    drop_extensions(message)
    return message.SerializeToString(deterministic=True)
