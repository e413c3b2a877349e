"""Files as people save them, and errors that name the cause and the place."""

import array
import codecs
import gzip
import io
import pickle
from pathlib import Path

import pytest

from fastproto import DecodeError
from tests.support.schemas import Three, Two

MESSAGE = Three(optional_int32=1, optional_message={"s": "café 😀"})
CLEAN = {
    Three.from_json: '{\n\t"optionalInt32": 1,\n\t"optionalMessage": {"s": "café 😀"}\n}\n',
    Three.from_text: "# c\noptional_int32: 1  # é\noptional_message {\n\ts: 'café 😀'\n}\n",
}
READERS = pytest.mark.parametrize("read", CLEAN, ids=["json", "text"])
SAVED = {
    "str": lambda text: text,
    "str with a mark": lambda text: "\ufeff" + text,
    "str subclass": type("Text", (str,), {}),
    "UTF-8": str.encode,
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    **{
        name: lambda text, name=name: f"\ufeff{text}".encode(name)
        for name in ("UTF-16-LE", "UTF-16-BE", "UTF-32-LE", "UTF-32-BE")
    },
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines": lambda text: f"\n \n{text}\n\n",
    "bytearray": lambda text: bytearray(text.encode()),
    "part of a buffer": lambda text: memoryview(text.encode() + b"junk")[:-4],
    "array": lambda text: array.array("B", text.encode()),
}


def refusal(read, text):
    with pytest.raises(DecodeError) as caught:
        read(text)
    return caught.value


@READERS
@pytest.mark.parametrize("form", SAVED)
def test_reads_like_a_clean_file(read, form):
    assert read(SAVED[form](CLEAN[read])) == MESSAGE


@READERS
@pytest.mark.parametrize("form", sorted(SAVED.keys() - {"blank lines"}))
def test_the_place_is_the_same_however_the_file_was_saved(read, form):
    text = CLEAN[read].replace("😀'", "😀' !").replace('😀"', '😀" !')
    before = text[: text.index("!")].split("\n")
    error = refusal(read, SAVED[form](text))
    assert (error.path, error.line, error.column) == ("three.All.optional_message", len(before), len(before[-1]) + 1)


def test_a_comment_can_be_in_any_encoding():
    assert Three.from_text(b"\xef\xbb\xbf# c\noptional_int32: 1").optional_int32 == 1
    assert Three.from_text("# café\noptional_int32: 1".encode("cp1252")).optional_int32 == 1


@READERS
@pytest.mark.parametrize(
    ("data", "what"),
    [
        ("<!DOCTYPE html>", "looks like an HTML page"),
        ("\n\n<html lang='en'>", "looks like an HTML page"),
        ('<?xml version="1.0"?><Error>', "XML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS"),
        (gzip.compress(b"{}"), "gzip"),
        (MESSAGE.encode(), "binary data"),
        (b"\n#" + b"n" * 35 + b"\x12\x03Add", "binary data"),
        (b"\n\x04name\x12\x03Add", "binary data"),
        (bytes(64), "binary data"),
        ("```json\n{}\n```", "code fence"),
        ("{\\rtf1\\ansi", "RTF"),
        ("goo.gle/debugstr  optional_int32: 1", "debug output"),
        ("configs/model.pbtxt", "a file's name"),
        ("C:\\configs\\model.json", "a file's name"),
        ("{}".encode("utf-8-sig").decode("cp1252"), "wrong encoding"),
        (str(b"{}"), "repr of a bytes object"),
    ],
)
def test_the_wrong_kind_of_file(read, data, what):
    error = refusal(read, data)
    assert what in error.reason and (error.line, error.column) == (1, 1)


@READERS
@pytest.mark.parametrize(
    ("data", "what"),
    [(b"\0\0\0\0\7\0\xa0\6\1", "binary data"), (b"\x08\0\0\0\0\0\0\0\x12\x34\x56\x78abcdefgh", "a TFRecord file")],
)
def test_zeros_at_the_start_do_not_make_it_utf32(read, data, what):
    assert f"it looks like {what}" in refusal(read, data).reason


def test_each_format_knows_the_other():
    assert "read it with from_text" in refusal(Three.from_json, CLEAN[Three.from_text]).reason
    assert "read it with from_json" in refusal(Three.from_text, CLEAN[Three.from_json]).reason


def check(read, text, path, words):
    """A | in the text marks the place."""
    error = refusal(read, text.replace("|", ""))
    before = text[: text.index("|")].split("\n")
    assert words in error.reason
    assert (error.path, error.line, error.column) == (f"two.All{path}", len(before), len(before[-1]) + 1)


@pytest.mark.parametrize(
    ("text", "path", "words"),
    [
        ("optional_string: |\u201ca\u201d", ".optional_string", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ('optional_string: "a|\u201d\n', ".optional_string", "U+201D RIGHT DOUBLE QUOTATION MARK"),
        ("optional_int32:|\u00a01", ".optional_int32", "U+00A0 NO-BREAK SPACE"),
        ("optional_int32: |\u22121", ".optional_int32", "U+2212 MINUS SIGN"),
        ("optional|\u200b_int32: 1", "", "U+200B ZERO WIDTH SPACE"),
        ("optional_int32: 1\n|\ufeffoptional_bool: true", "", "BYTE ORDER MARK"),
        ("optional_int32: 1\n|\0\0\0", "", "control character U+0000"),
        ("optional_int32: 1\n|<<<<<<< HEAD", "", "merge conflict"),
        ("|// c\n", "", "a comment starts with #"),
        ("|optional_int23: 1", "", "unknown field 'optional_int23' in two.All; did you mean 'optional_int32'?"),
        ("|optionalInt32: 1", "", "did you mean 'optional_int32'?"),
        ("|12: 1", "", "by number"),
        ("repeated_enum: RED\nrepeated_enum: [RED, |GREN]", ".repeated_enum[2]", "did you mean 'GREEN'?"),
        ("optional_enum: |red", ".optional_enum", "did you mean 'RED'?"),
        ("optional_enum: |XYZ", ".optional_enum", "it has NEGATIVE, BLACK"),
        ("optional_enum: |77", ".optional_enum", "77 is not a value of two.Color"),
        ('optional_enum: |"RED"', ".optional_enum", "without quotes"),
        ("optional_int32 |= 1", ".optional_int32", "expected ':', found '='"),
        ("optional_int32: |1.0", ".optional_int32", "expected an integer, found '1.0'"),
        ("optional_int32: |08", ".optional_int32", "expected an integer"),
        ("optional_float: 1,|5", "", "found '5'"),
        ("optional_bool: |yes", ".optional_bool", "expected true or false"),
        ("optional_string: |abc", ".optional_string", "a string in quotes"),
        ("optional_string: |'a\nb'", ".optional_string", "not closed"),
        ("optional_string: 'C:|\\data'", ".optional_string", "\\d is not a valid escape"),
        ("optional_bytes: '|\\400'", ".optional_bytes", "\\400 is not a valid escape"),
        ("optional_int32: |[1]", ".optional_int32", "not repeated"),
        ("optional_int32: 1 |optional_int32: 1", ".optional_int32", "given twice"),
        ("oneof_bool: true |oneof_uint32: 1", ".oneof_uint32", "'oneof_bool' is already given, and the oneof 'choice'"),
        ("repeated_message {}\nrepeated_message { a: 1|", ".repeated_message[1]", "or '}', found the end of the input"),
        ("optional_message { a: 1 |>", ".optional_message", "or '}'"),
        ("optional_message {} |}", "", "expected a field name, found '}'"),
        ("map_string_message { key: 'k' value { a: |x } }", ".map_string_message['k'].a", "expected an integer"),
        ("map_int32_int32 {} map_int32_int32 { key: |x }", ".map_int32_int32[1].key", "expected an integer"),
    ],
)
def test_text_errors(text, path, words):
    check(Two.from_text, text, path, words)


@pytest.mark.parametrize(
    ("text", "path", "words"),
    [
        ("|", "", "the input is empty"),
        ("|[{}]", "", "expected an object, found '['"),
        ("{}\n|{}", "", "the end of the input after one message"),
        ("|// c\n{}", "", "JSON has no comments"),
        ("{|\u201coptionalInt32\u201d: 1}", "", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ('{"optionalInt32":|\u00a01}', ".optional_int32", "U+00A0 NO-BREAK SPACE"),
        ("{|'optionalInt32': 1}", "", "JSON takes double quotes"),
        ("{|optionalInt32: 1}", "", "a key in double quotes"),
        ('{"optionalInt32": 1|,\n}', "", "no comma after the last item"),
        ('{"optionalInt32": 1\n|"optionalBool": true}', "", "expected ',' or '}'"),
        ('{"optionalInt32": 1|', "", "found the end of the input"),
        ('{"optionalString": |"ab', ".optional_string", "the input ends inside"),
        ('{"optionalString": "a|\tb"}', ".optional_string", "U+0009"),
        ('{"optionalString": "|\\ud800x"}', ".optional_string", "surrogate"),
        ('{"optionalString": "caf|\udce9"}', ".optional_string", "the byte 0xE9, which is not UTF-8"),
        ('{"optionalString": "|\ud800"}', "", "lone surrogate U+D800"),
        ('{"optionalBool": |True}', ".optional_bool", "true, false and null"),
        ('{"optionalFloat": |NaN}', ".optional_float", "with the quotes"),
        ('{"optionalFloat": |"1,5"}', ".optional_float", 'expected a number, found the string "1,5"'),
        ('{"optionalInt32": |007}', ".optional_int32", "no leading zero"),
        ('{"optionalMessage": {|"S": 1}}', ".optional_message", "unknown field 'S' in two.Leaf; did you mean 's'?"),
        ('{"repeatedEnum": ["RED", |"GREN"]}', ".repeated_enum[1]", "did you mean 'GREEN'?"),
        ('{"repeatedInt32": [1, |null]}', ".repeated_int32[1]", "found 'null'"),
        ('{"repeatedInt32": |1}', ".repeated_int32", "expected a list"),
        ('{"optionalInt32": 1, |"optional_int32": 1}', ".optional_int32", "given twice"),
        ('{"mapInt32Recursive": {"-3": {"optionalBool": |1}}}', ".map_int32_recursive[-3].optional_bool", "true or"),
        ('{"mapInt32Int32": {"1": 1, |"a": 1}}', ".map_int32_int32", "a whole number as the key"),
    ],
)
def test_json_errors(text, path, words):
    check(Two.from_json, text, path, words)


@READERS
def test_a_string_in_another_encoding(read):
    error = refusal(read, CLEAN[read].encode("cp1252", "ignore"))
    assert error.path == "three.All.optional_message.s" and "0xE9, which is not UTF-8" in error.reason


@READERS
def test_broken_utf16(read):
    assert "UTF-16-LE" in refusal(read, codecs.BOM_UTF16_LE + b"{\0}").reason


@READERS
def test_every_prefix_is_read_or_refused(read):
    data = CLEAN[read].encode()
    for size in range(data.index(b"{") + 1, data.rindex(b"}") + 1):
        assert refusal(read, data[:size]).line


@READERS
@pytest.mark.parametrize("text", [None, 3, {}, Path("config.json"), io.StringIO("{}")], ids=type)
def test_what_is_not_text(read, text):
    with pytest.raises(TypeError, match=f"must be str or bytes, not {type(text).__name__}"):
        read(text)


def test_an_error_reads_well_and_pickles():
    error = pickle.loads(pickle.dumps(refusal(Three.from_text, "optional_int32: x")))
    assert str(error) == "three.All.optional_int32: expected an integer, found 'x' at 1:17"


@READERS
def test_an_error_stays_short(read):
    name = "x" * 100_000
    assert len(str(refusal(read, f'{{"{name}": 1}}' if read == Three.from_json else f"{name}: 1"))) < 300


def test_a_long_comment_is_diagnosed_at_once():
    assert "JSON has no comments" in refusal(Three.from_json, "# " * 1000).reason


def test_a_schema_of_the_wrong_type():
    with pytest.raises(TypeError, match="schema must be"):
        Three().to_json(schema="three.proto")
