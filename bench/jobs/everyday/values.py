"""Single fields: scalars, text, repeated numbers, lists and maps."""

from __future__ import annotations

import array
import bisect
import collections
import copy
import enum
import itertools
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

import fastproto.wire
from bench.harness import Row
from bench.jobs.everyday._race import Race, content

SCHEMA = """file { name: "values.proto" package: "values" syntax: "proto3"
  enum_type { name: "Color" value { name: "NONE" number: 0 } value { name: "RED" number: 1 } }
  message_type { name: "Child" field { name: "id" number: 1 type: TYPE_INT64 } }
  message_type { name: "Values"
    field { name: "count" number: 1 type: TYPE_INT64 }
    field { name: "hash" number: 2 type: TYPE_UINT64 }
    field { name: "rate" number: 3 type: TYPE_FLOAT }
    field { name: "mean" number: 4 type: TYPE_DOUBLE }
    field { name: "flag" number: 5 type: TYPE_BOOL }
    field { name: "color" number: 6 type: TYPE_ENUM type_name: "Color" }
    field { name: "text" number: 7 type: TYPE_STRING }
    field { name: "blob" number: 8 type: TYPE_BYTES }
    field { name: "child" number: 9 type: TYPE_MESSAGE type_name: "Child" }
    field { name: "ints" number: 10 label: LABEL_REPEATED type: TYPE_INT64 }
    field { name: "floats" number: 11 label: LABEL_REPEATED type: TYPE_FLOAT }
    field { name: "words" number: 12 label: LABEL_REPEATED type: TYPE_STRING }
    field { name: "children" number: 13 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Child" }
    field { name: "counts" number: 14 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "CountsEntry" }
    field { name: "colors" number: 15 label: LABEL_REPEATED type: TYPE_ENUM type_name: "Color" }
    nested_type { name: "CountsEntry" options { map_entry: true }
      field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_INT64 } } } }"""

SCRIPTS = {
    "accented": "déjà vu, naïve café. ",
    "Cyrillic": "Привет, как дела? ",
    "Chinese": "今天天气很好。",
    "emoji": "well done 🎉 ",
}
SIZE = 1000
Level = enum.IntEnum("Level", "LOW")
Shape = collections.namedtuple("Shape", "batch height width channels")
# The work that the manual says our lists, dicts and enums cost. Such a row is shown, and has no target.
BUILDS = {"target": None, "note": "the first read builds the list or dict"}


def _race(**shared: Any) -> Race:
    """`m` is there to be changed, and `full` to be read or to be put back as it was."""
    files = text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorSet())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(files.file[0])
    schema = fastproto.load(files.SerializeToString())

    def objects(cls: Any, child: Any) -> dict[str, Any]:
        numbers = list(range(5000, 5000 + SIZE))
        plain = {"ints": numbers, "floats": [n / 4 for n in numbers], "words": [f"word{n}" for n in numbers]}
        plain |= {"counts": dict(zip(plain["words"], numbers, strict=True)), "colors": [n % 2 for n in numbers]}
        scalars = {"count": 70_000, "rate": 0.5, "color": 1, "text": "dense/MatMul", "blob": b"12345678"}
        full = cls(**plain, **scalars, children=[child(id=n) for n in numbers], child=child(id=1))
        made = {"M": cls, "Child": child, "m": cls(), "full": full, "twin": cls(**plain), "np": np}
        made |= {
            "few": cls(ints=[1, 224, 224, 3], words=["x", "w"]),
            "twin_few": cls(ints=[1, 224, 224, 3]),
            "data": full.SerializeToString(),
        }
        return made | {f"some_{name}": value for name, value in plain.items()} | shared

    names = ("values.Values", "values.Child")
    upb = [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]
    return Race(objects(*(schema[name] for name in names)), objects(*upb))


def _plain(result: Any) -> Any:
    """Containers of either library as lists and dicts."""
    if hasattr(result, "SerializeToString"):
        return content(result)
    if hasattr(result, "keys"):
        return dict(result)
    return result if isinstance(result, (str, bytes)) or not hasattr(result, "__len__") else list(map(content, result))


def _scalars() -> Iterator[Row]:
    given = {
        "count": [70_000, 1 << 40, np.int64(70_000), np.int32(7), np.uint8(7), Level.LOW],
        "hash": [(1 << 63) + 5, np.uint64((1 << 63) + 5)],
        "rate": [0.25, 3, np.float32(0.25), np.float64(0.25), np.float16(0.25), np.int64(3)],
        "mean": [0.25, 1 << 40, np.float64(0.25), np.float32(0.25), Decimal("0.25")],
        "flag": [True, np.True_],
        "color": [1, "RED", np.int64(1), Level.LOW],
        "text": ["dense/MatMul", "naïve", np.str_("dense/MatMul")],
        "blob": [b"12345678", np.bytes_(b"12345678")],
    }
    for field, values in given.items():
        for value in values:
            kind = SCHEMA.split(f'name: "{field}"')[1].split("TYPE_")[1].split()[0].lower()
            yield _race(value=value)(f"set {kind} from {value!r}", f"m.{field} = value\nm.{field}")
    race = _race()
    for field in ("count", "rate", "color", "text", "blob", "child.id", "mean"):
        yield race(f"read {field}", f"full.{field}")
    yield race("compare an enum", "full.color == 1")
    yield race("format an enum", "f'{full.color}'", target=None, note="the value is a member, not a plain int")
    yield race("count += 1", "m.count += 1\nm.count > 0")
    yield race("set a child's field", "full.child.id = 1\nfull.child")
    refuse = "try:\n    m.count = {}\n    r = 'taken'\nexcept {}:\n    r = 'refused'\nr"
    explains = {"target": None, "note": "the error names the field, and has a line of traceback"}
    yield race("refuse a value of the wrong type", refuse.format("'a'", "TypeError"), **explains)
    yield race("refuse a value out of range", refuse.format(1 << 63, "ValueError"), **explains)


def _texts() -> Iterator[Row]:
    for script, phrase in SCRIPTS.items():
        for label, size in (("300 B", 300), ("100 kB", 100_000)):
            text = phrase * (size // len(phrase.encode()))
            wire = b":" + fastproto.wire.encode_varint(len(text.encode())) + text.encode()
            race = _race(text=text, rest=text[1:], first=text[0], wire=wire)
            job = f"{script} text, {label}"
            yield race(f"{job}: decode", "M.FromString(wire)", target=1.2)
            yield race(f"{job}: decode and read", "M.FromString(wire).text", target=1.2)
            yield race(f"{job}: set", "M(text=text)", target=1.2)
            yield race(f"{job}: set a new str and encode", "M(text=first + rest).SerializeToString()")
            yield race(f"{job}: decode and encode", "M.FromString(wire).SerializeToString()")


def _numbers() -> Iterator[Row]:
    ints = np.arange(5000, 5000 + SIZE)
    race = _race(
        vector=ints,
        reals=ints.astype(np.float32),
        scalars=list(ints),
        real_scalars=list(ints / 4),
        large=[n << 40 for n in range(SIZE)],
        stdlib=array.array("q", [1, 224, 224, 3]),
        position=np.int64(3),
        deepcopy=copy.deepcopy,
        bisect=bisect.bisect,
        chain=itertools.chain,
        queue=collections.deque([1, 224, 224, 3]),
        shape=Shape(1, 224, 224, 3),
    )
    for job, source in {
        "len": "len(full.ints)",
        "truth": "bool(full.ints)",
        "an item": "full.ints[500]",
        "the last item": "full.floats[-1]",
        "set an item": "full.ints[500] = 5500\nfull.ints",
        "a slice": "full.ints[100:200]",
        "list": "list(full.ints)",
        "list of floats": "list(full.floats)",
        "list of enums": "list(full.colors)",
        "list of four": "list(few.ints)",
        "tuple of four": "tuple(few.ints)",
        "unpack four": "a, b, c, d = few.ints\nd",
        "a loop": "for x in full.ints:\n    pass\nx",
        "a loop over four": "for x in few.ints:\n    pass\nx",
        "sum": "sum(full.floats)",
        "sorted": "sorted(full.ints)",
        "reversed": "list(reversed(full.ints))",
        "the first of reversed": "next(reversed(full.ints))",
        "in, near the start": "5001 in full.ints",
        "in, absent": "7 in full.ints",
        "in, floats": "1400.0 in full.floats",
        "remove the first and insert it": "full.ints.remove(5000)\nfull.ints.insert(0, 5000)\nfull.ints",
        "remove the last and append it": "full.ints.remove(5999)\nfull.ints.append(5999)\nfull.ints",
        "reverse": "twin.floats.reverse()\nlen(twin.floats)",
        "sort": "full.ints.sort()\nfull.ints",
        "sort backwards": "twin.floats.sort(reverse=True)\nlen(twin.floats)",
        "append and pop": "full.ints.append(7)\nfull.ints.pop()",
        "append a NumPy scalar and pop": "full.ints.append(scalars[0])\nfull.ints.pop()",
        "insert and delete": "full.ints.insert(500, 7)\ndel full.ints[500]\nfull.ints",
        "assign a slice": "full.ints[:2] = [5000, 5001]\nfull.ints",
        "== a list": "full.ints == some_ints",
        "== a list of four": "few.ints == [1, 224, 224, 3]",
        "== a shorter list": "full.ints == [1]",
        "== another": "full.ints == twin.ints",
        "repr of four": "repr(few.ints)",
        "extend by two and delete them": "few.ints.extend([1, 2])\ndel few.ints[4:]\nfew.ints",
        "from a list": "M(ints=some_ints)",
        "from a list of floats": "M(floats=some_floats)",
        "from a list of four": "M(ints=[1, 224, 224, 3])",
        "from a tuple of four": "M(ints=(1, 224, 224, 3))",
        "from a list of large ones": "M(ints=large)",
        "from a list of enum names": "M(colors=['RED', 'NONE', 'RED'])",
        "from a list of ints, into floats": "M(floats=some_ints)",
        "from an empty list": "M(ints=[])",
        "from a set": "M(ints={1})",
        "from an array.array of four": "M(ints=stdlib)",
        "from a range of four": "M(ints=range(4))",
        "from a generator of four": "M(ints=(x for x in (1, 224, 224, 3)))",
        "from a deque of four": "M(ints=queue)",
        "from a named tuple of four": "M(ints=shape)",
        "from a chain of four": "M(ints=chain((1, 224), (224, 3)))",
        "assign another to all": "twin.ints[:] = full.ints\ntwin.ints",
        "assign another to all four": "twin_few.ints[:] = few.ints\ntwin_few.ints",
        "extend a new one by another": "g = M()\ng.ints.extend(full.ints)\ng",
        "a stepped slice": "full.ints[::2]",
        "bisect": "bisect(full.ints, 5500)",
        "sort by a key": "full.ints.sort(key=abs)\nfull.ints",
        "sort an empty one": "m.floats.sort()\nm.floats",
        "repr of an empty one": "repr(m.floats)",
        "pop all": "g = M(ints=some_ints).ints\n[g.pop() for _ in range(1000)]",
        "extend a new one": "g = M()\ng.ints.extend(some_ints)\ng",
        "append in a loop": "g = M()\nfor x in some_floats:\n    g.floats.append(x)\ng",
        "clear": "del m.ints[:]\nm.ints",
        "sort four": "twin_few.ints.sort()\ntwin_few.ints",
        "in, four": "3 in few.ints",
        "in, a NumPy scalar": "real_scalars[500] in full.floats",
        "in, an int among floats": "1400 in full.floats",
        "an item by a NumPy index": "full.ints[position]",
        "a slice of four": "few.ints[1:]",
        "deepcopy of four": "deepcopy(few.ints)",
        "from a range": "M(ints=range(1000))",
        "from a generator": "M(ints=(x for x in some_ints))",
        "from another": "M(ints=full.ints)",
        "from another of four": "M(ints=few.ints)",
        "from NumPy": "M(floats=reals)",
        "from NumPy, four": "M(ints=vector[:4])",
        "from a list of NumPy integers": "M(ints=scalars)",
        "from a list of NumPy floats": "M(floats=real_scalars)",
        "to NumPy": "np.array(full.floats)",
        "to NumPy, four": "np.array(few.ints)",
    }.items():
        yield race(f"repeated numbers: {job}", source, answer=_plain)
    for label, value in (("near the start", 5001), ("near the end", 5998)):
        search = [f"next(i for i, x in enumerate(full.ints) if x == {value})", f"full.ints[:].index({value})"]
        yield race(f"repeated numbers: index, {label}", f"full.ints.index({value})", search)
    yield race("repeated numbers: deepcopy", "deepcopy(full.ints)", answer=_plain, target=None, note="it gives a list")
    yield race("repeated numbers: count", "full.ints.count(5001)", "full.ints[:].count(5001)")


def _containers() -> Iterator[Row]:
    accented = [f"café {n}" for n in range(SIZE)]
    race = _race(
        accented=accented,
        queue=collections.deque(["x", "w"]),
        accented_data=b"".join(b"b%c%b" % (len(w.encode()), w.encode()) for w in accented),
        strings=np.array([f"word{n}" for n in range(SIZE)]),
    )
    for job, source in {
        "list: len": "len(full.words)",
        "list: len of an empty one": "len(m.words)",
        "list: an item": "full.words[500]",
        "list: an item's field": "full.children[500].id",
        "list: a loop": "[child.id for child in full.children]",
        "list: in": "'word5500' in full.words",
        "list: append and pop": "full.words.append('x')\nfull.words.pop()",
        "list: append a message and pop": "full.children.append(Child(id=1))\nfull.children.pop()",
        "list: from strings": "M(words=some_words)",
        "list: from accented strings": "M(words=accented)",
        "list: from NumPy strings": "M(words=strings)",
        "list: from two NumPy strings": "M(words=strings[:2])",
        "list: from two strings": "M(words=['x', 'w'])",
        "list: from a generator": "M(words=(w for w in ('x', 'w')))",
        "list: from a deque": "M(words=queue)",
        "list: from a dict's keys": "M(words=some_counts.keys())",
        "list: encode accented strings": "M(words=accented).SerializeToString()",
        "list: decode accented strings": "list(M.FromString(accented_data).words)",
        "map: encode NumPy integers": "g = M()\ng.counts['a'] = np.int64(1)\ng.SerializeToString()",
        "list: from messages": "M(children=full.children)",
        "list: from dicts": "M(children=[{'id': 1}, {'id': 2}])",
        "map: a value": "full.counts['word5500']",
        "map: get, absent": "full.counts.get('other', 0)",
        "map: in": "'word5500' in full.counts",
        "map: set and delete": "full.counts['x'] = 1\ndel full.counts['x']\nlen(full.counts)",
        "map: items": "sum(value for key, value in full.counts.items())",
        "map: to a dict": "dict(full.counts)",
        "map: from a dict": "M(counts=some_counts).counts['word5500']",
        "map: from a small dict": "M(counts={'a': 1})",
        "map: from a dict of NumPy integers": "M(counts={'a': np.int64(1)})",
    }.items():
        yield race(job, source, answer=_plain)
    loop = "g = M()\nfor n in range(2000):\n    {}\nlen(g.{})"
    for field, ours, upb in (
        ("children", "g.children += [Child(id=n)]", "g.children.add(id=n)"),
        ("words", "g.words += ['x']", "g.words.append('x')"),
        ("ints", "g.ints += [n]", "g.ints.append(n)"),
        ("counts", "g.counts |= {str(n): n}", "g.counts.update({str(n): n})"),
    ):
        yield race(f"{ours.removeprefix('g.')} in a loop", loop.format(ours, field), loop.format(upb, field))
    for field in ("ints", "words", "children", "counts"):
        options = {} if field == "ints" else BUILDS
        yield race(f"decode, then len of {field}", f"len(M.FromString(data).{field})", **options)
    yield race("decode, then one of words", "M.FromString(data).words[0]", **BUILDS)
    yield race("decode, then one of counts", "M.FromString(data).counts['word5500']", **BUILDS)


def rows() -> Iterator[Row]:
    for part in (_scalars, _texts, _numbers, _containers):
        yield from part()
