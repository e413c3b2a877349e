"""Random wire data for a descriptor of upb's: valid, but in every form that a writer may choose."""

import struct

from google.protobuf.descriptor import FieldDescriptor as F

from tests.support import wire
from tests.support.oracle import fields_of, is_map, wire_type

EDGES = [0, 0, 1, 1, 2, 3, 7, 127, 128, 300, 2**31 - 1, 2**31, 2**32 - 1, 2**32 + 1, 2**63, -1, -2, -(2**31)]
TEXTS = ["", "a", "b", "ab", "\0", "é", "日本語", "\uffff", "\U0001f600", "x" * 7 + "é", "long " * 30]
REALS = [0.0, -0.0, 1.0, 0.1, float("inf"), float("nan"), 1e-40]


def _padding(rng, most):
    return rng.randint(2, most) if rng.random() < 0.05 else 0


def _number(rng, kind):
    if kind == wire.VARINT:
        value = rng.choice(EDGES) if rng.random() < 0.7 else rng.getrandbits(rng.randint(1, 64))
        return wire.varint(value, _padding(rng, 10))
    form = "<f" if kind == wire.FIXED32 else "<d"
    return struct.pack(form, rng.choice(REALS)) if rng.random() < 0.6 else rng.randbytes(struct.calcsize(form))


def _field(rng, number, kind, body):
    head = wire.tag(number, kind, _padding(rng, 5))
    if kind == wire.START_GROUP:
        return head + body + wire.tag(number, wire.END_GROUP, _padding(rng, 5))
    return head + (wire.varint(len(body), _padding(rng, 5)) if kind == wire.LEN else b"") + body


def _stray(rng, number, kinds, depth):
    kind = rng.choice(kinds)
    if kind == wire.START_GROUP:
        inner = (_stray(rng, rng.randint(1, 3), kinds, depth - 1) for _ in range(rng.randint(0, 2) * (depth > 0)))
        return _field(rng, number, kind, b"".join(inner))
    return _field(rng, number, kind, rng.randbytes(rng.randint(0, 4)) if kind == wire.LEN else _number(rng, kind))


def _known(rng, field, depth):
    kind = wire_type(field)
    if field.message_type:
        body = random_message(rng, field.message_type, depth - 1 + is_map(field)) if depth > 0 else b""
        if field.containing_type.GetOptions().message_set_wire_format:
            parts = [wire.integer(2, field.number), wire.delimited(3, body)]
            return wire.group(1, *rng.sample(parts, 2))
        return _field(rng, field.number, kind, body)
    if kind == wire.LEN:
        body = rng.choice(TEXTS).encode() if field.type == F.TYPE_STRING else rng.randbytes(rng.randint(0, 9))
        return _field(rng, field.number, kind, body)
    is_repeated = field.default_value == []  # The one test that every release of protobuf has.
    if is_repeated and rng.random() < (0.8 if field.is_packed else 0.2):
        count = rng.choice([0, 1, 2, 3, 5, 40])
        return _field(rng, field.number, wire.LEN, b"".join(_number(rng, kind) for _ in range(count)))
    return _field(rng, field.number, kind, _number(rng, kind))


def random_message(rng, descriptor, depth=2, fields=None):
    """A few fields, often repeated and out of order, with padded varints and unknown fields among them."""
    fields = fields or fields_of(descriptor)
    rare = [field for field in fields if field.message_type or field.containing_oneof or field.enum_type] or fields
    chosen = [rng.choice(rng.choice([fields, rare])) for _ in range(rng.randint(1, 5))] if fields else []
    kinds = [wire.VARINT, wire.FIXED32, wire.FIXED64, wire.START_GROUP]
    picks = [rng.choice(chosen) for _ in range(rng.randint(0, 7))] if chosen else []
    if rng.random() < 0.5:
        picks.sort(key=lambda field: field.number)
    parts = []
    for field in picks:
        odd = rng.random()
        if odd < 0.03:
            parts.append(_stray(rng, rng.choice([30, 1000, 4000, 2**29 - 2]), [*kinds, wire.LEN], 2))
        elif odd < 0.06:
            parts.append(_stray(rng, field.number, [kind for kind in kinds if kind != wire_type(field)], 2))
        parts.append(_known(rng, field, depth))
    return b"".join(parts)


def damage(rng, data):
    """Cut, change, insert or remove a few bytes."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randint(0, len(data))
        byte = bytes([rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)])])
        flipped = bytes(old ^ 1 << rng.randrange(8) for old in data[at : at + 1])
        span, new = rng.choice([(len(data), b""), (1, b""), (0, byte), (1, byte), (1, flipped), (1, flipped)])
        data[at : at + span] = new
    return bytes(data)
