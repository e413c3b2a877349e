"""Run a call through `fastproto.compat` and through Google's module, and demand the same of both."""

import contextlib
import copy
import json
import re
import warnings
from unittest import mock

from google.protobuf import json_format as google_json
from google.protobuf import message
from google.protobuf import text_format as google_text

from fastproto.compat import json_format, text_format
from tests.formats.schemas import KNOWN
from tests.support.inputs import damage, random_message
from tests.support.schemas import ALL_NAMES, OWN

GOOGLES = {json_format: google_json, text_format: google_text}
CLASSES = [*map(OWN.upb, [*ALL_NAMES, "two.Set", "two.Holder"]), KNOWN.upb("known.Known")]

# What to put in place of a token: spellings on which two parsers may well disagree.
JSON_TOKENS = r"""
    null true false 0 -0 -0.0 1 1.0 1e2 1.5 2 7 -1 1e-400 1e39 3.4028235e38 3.4028234e38 1e400 16777217 1e19 4294967296
    9007199254740993 9007199254740993.0 18446744073709551615 18446744073709551616 1.00000005960464478 7.038531e-26 NaN
    "" "0" "-0" "1" "01" "+1" "1.0" "1e2" "1_0" "9007199254740993e0" "true" "NaN" "nan" "Infinity" "-Infinity" "inf"
    "RED" "NOPE" "NULL_VALUE" "é" "\ud83d\ude00" "\ud83d" "\u0000" "QQ" "QQ=" "QQ==" "-_+/" "Q" "a_b" "aB,c" "É" ","
    "1s" "-0.5s" "+1s" "1.0000000001s" "2020-02-29T00:00:00Z" "2020-02-29T00:00:00.1+01:00" "0001-01-01T00:00:00+00:01"
    "@type" "value" "x" "[x]" "[]" "[known.weight]" "[two.All]" "a/known.Known" "a/google.protobuf.Empty" "known.Known"
    "a/google.protobuf.Value" "a/google.protobuf.Any" "a/google.protobuf.Int64Value" "a/two.Needy"
    {} [] [null] [[]] [1,"2"] {"x":1,"x":2} {"1":null} {"1":"NOPE","1":0} {"@type":"a/google.protobuf.Empty","value":{}}
""".split()  # noqa: SIM905
TEXT_TOKENS = [
    *r"""
    0 -0 00 01 010 08 0x1 0X1f -0x1 1 2 7 -1 1f 1.5F .5 5. -.5 1e39 3.4028235e38 3.4028236e38 1e400 1e-46 7.038531e-26
    1.00000005960464478 1_0 +1 0b1 18446744073709551615 18446744073709551616 -9223372036854775809 0xFFFFFFFFFFFFFFFFF
    inf -inf inff Infinity -infinity nan -nan NaN true True t f RED NOPE -RED retired x x-y : , ; { } < > [ ] [] {} <>
    "" 'a'"b" "\?" "\X41" "\x4" "\x4g" "\377" "\400" "\303\251" "\u00e9" "\u005cn" "\1\u0031" "\U0001F600" "\\u0041" "é"
    "\\€" "\ud83d" "\z" "\'\a\v" x:1 x{} x:[{},1] x[{}] x{[a.b]:1} x{[a/b]{}} x{[1]:1} 5:1 [x]:1 [x.1]:1
    [known.weight]:1
    [a/known.Known]{} [a/known.Known]{}, [a/two.Needy]{} [/known.Known]{} [a/google.protobuf.Empty]:<> type_url:"a/b"
    """.split(),  # noqa: SIM905
    *["- 1", "#\r", "# x\r\n", "#\x01\n", "\ufeff", "\xa0", "[ known.weight ]: 1", "[known.wei ght]: 1", "x [1]"],
]
TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|[-+.\w]+|\S""")


@contextlib.contextmanager
def handovers():
    """Yield a list that gains an item whenever Google's printers or parsers start."""
    started = []

    def noting(cls):
        return lambda *args, **kwargs: started.append(cls) or cls(*args, **kwargs)

    with contextlib.ExitStack() as stack:
        for module in GOOGLES.values():
            for name in "_Printer", "_Parser":
                stack.enter_context(mock.patch.object(module, name, noting(getattr(module, name))))
        yield started


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **options)
        except Exception as error:
            return type(error), str(error), [each.category for each in caught]
    # A repr tells 1 from 1.0 and shows the order of keys.
    return result is args[1] if isinstance(result, message.Message) else repr(result), [
        each.category for each in caught
    ]


def check_print(module, name, source, **options):
    expected = outcome(getattr(GOOGLES[module], name), source, **options)
    ours = outcome(getattr(module, name), source, **options)
    assert ours == expected, (name, options, ours, expected)


def check_parse(module, name, source, cls, content=b"", **options):
    results = []
    for each in module, GOOGLES[module]:
        target = cls.FromString(content)
        result = outcome(getattr(each, name), copy.deepcopy(source), target, **options)
        results.append((result, target.SerializePartialToString(deterministic=True)))
    assert results[0] == results[1], (name, source, content, options)


def pool_of(cls):
    return cls.DESCRIPTOR.file.pool


def random_known(rng, depth=2):
    """Random bytes seldom make a valid time or Any, so these are made by hand."""
    pool = KNOWN.pool
    known = CLASSES[-1]()
    values = [None, True, -0.0, 1e22, "é\x7f", [], {}, [1, [None]], {"b": {"": 2}, 'a"': "", "é": 0, "a#": 1}]
    fills = [
        lambda: known.time.FromNanoseconds(rng.choice([0, -1, 10**18 + 10**6])),
        lambda: known.times[rng.choice("abc")].FromSeconds(rng.randrange(2)),
        lambda: known.duration.FromNanoseconds(rng.choice([0, -1, 1500 * 10**6])),
        lambda: known.grouped.FromSeconds(3),
        lambda: known.mask.paths.extend(rng.sample(["a_b.c", "d", "", "É", "a_1", "a,b"], rng.randrange(3))),
        lambda: known.struct.update({rng.choice("abc"): rng.choice(values) for _ in range(3)}),
        lambda: google_json.ParseDict(rng.choice(values), known.value),
        lambda: google_json.ParseDict(rng.choice(values), known.values.add()),
        lambda: known.list.extend(rng.sample(values, 2)),
        lambda: getattr(known, rng.choice(["empty", "value", "any", "bool", "bytes", "string"])).SetInParent(),
        lambda: setattr(known, "null", rng.randrange(2)),
        lambda: setattr(known.int64, "value", rng.randrange(2)),
        lambda: setattr(known.float, "value", rng.random()),
        lambda: known.counts.update({str(rng.random()): 0 for _ in range(3)}),
        lambda: known.options.Extensions.__setitem__(pool.FindExtensionByName("known.weight"), rng.randrange(2)),
        lambda: known.options.uninterpreted_option.add(),
        lambda: known.any.Pack(
            rng.choice([known.time, known.empty, known.struct, known.value, known.int64, copy.deepcopy(known.any)])
        ),
        lambda: depth and known.any.Pack(random_known(rng, depth - 1)),
    ]
    for fill in rng.sample(fills, rng.randrange(7)):
        fill()
    return known


def random_google(rng, cls):
    while cls is not CLASSES[-1]:
        with contextlib.suppress(message.DecodeError):
            made = cls.FromString(random_message(rng, cls.DESCRIPTOR, depth=2))
            if rng.random() < 0.8:
                made.DiscardUnknownFields()
            if len(made.SerializePartialToString()) < 600:
                return made
    return random_known(rng)


def random_options(rng, cls, *flags, **choices):
    options = {flag: rng.random() < 0.5 for flag in flags if rng.random() < 0.6}
    options.update({name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.5})
    return options | ({"descriptor_pool": pool_of(cls)} if rng.random() < 0.9 else {})


def check_printing(rng, source):
    cls = type(source)
    names = "preserving_proto_field_name", "use_integers_for_enums", "always_print_fields_with_no_presence"
    check_print(json_format, "MessageToDict", source, **random_options(rng, cls, *names))
    options = random_options(rng, cls, *names, "sort_keys", "ensure_ascii", indent=[None, 0, -1, 3])
    check_print(json_format, "MessageToJson", source, **options)
    options = random_options(rng, cls, "as_utf8", "as_one_line", "use_short_repeated_primitives", indent=[0, 0, 3])
    check_print(text_format, rng.choice(["MessageToString", "MessageToBytes"]), source, **options)


def check_json(rng, text, cls, content):
    options = random_options(rng, cls, "ignore_unknown_fields", max_recursion_depth=[0, 1, 2, 3, *[100] * 20])
    check_parse(json_format, "Parse", text, cls, content, **options)
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        return
    check_parse(json_format, "ParseDict", values, cls, content, **options)


def check_text(rng, text, cls, content):
    options = random_options(rng, cls, "allow_unknown_field", "allow_unknown_extension")
    name = rng.choice(["Parse", "Merge", "Parse", "Merge", "ParseLines", "MergeLines"])
    check_parse(text_format, name, text.splitlines(True) if "Lines" in name else text, cls, content, **options)


def varied(rng, text, tokens):
    """Return the text as it is, with a few tokens replaced or added, or with damage to its bytes."""
    if rng.random() < 0.1:
        return damage(rng, text.encode())
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        places = [each.span() for each in TOKEN.finditer(text) if tokens is TEXT_TOKENS or each[0] not in "{}[]:,"]
        start, end = rng.choice(places or [(0, 0)])
        is_added = tokens is TEXT_TOKENS and rng.random() < 0.3
        text = f"{text[:start]} {rng.choice(tokens)} {text[start if is_added else end :]}"
    return text


def check_random_calls(rng, cls):
    """Print a random message in every way, then parse variants of Google's output into an empty or a full one."""
    source, pool = random_google(rng, cls), pool_of(cls)
    check_printing(rng, source)
    content = random_google(rng, cls).SerializePartialToString() if rng.random() < 0.4 else b""
    with contextlib.suppress(google_json.Error, TypeError, ValueError, message.Error):
        text = google_json.MessageToJson(source, descriptor_pool=pool, use_integers_for_enums=rng.random() < 0.2)
        for _ in range(4):
            check_json(rng, varied(rng, text, JSON_TOKENS), cls, content)
    with contextlib.suppress(message.DecodeError):  # for an Any whose payload is not of its type
        is_short = rng.random() < 0.5
        text = google_text.MessageToString(source, descriptor_pool=pool, use_short_repeated_primitives=is_short)
        for _ in range(4):
            check_text(rng, varied(rng, text * rng.choice([1, 1, 2]), TEXT_TOKENS), cls, content)
