"""The kernel in use against upb: every packable type, at every length up to 300 and every alignment."""

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import fastproto
from fastproto import wire

DTYPES = {
    **dict.fromkeys(["int32", "sint32", "sfixed32", "enum"], np.dtype("i4")),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], np.dtype("i8")),
    **dict.fromkeys(["uint32", "fixed32"], np.dtype("u4")),
    **dict.fromkeys(["uint64", "fixed64"], np.dtype("u8")),
    "float": np.dtype("f4"),
    "double": np.dtype("f8"),
    "bool": np.dtype("?"),
}
LONGEST = 300
ALIGNMENTS = 64


def classes(kind):
    """Return our class and upb's for `message Run { bytes padding = 1; repeated KIND values = 2; }`."""
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=f"run_{kind}.proto", package=f"run_{kind}", syntax="proto3")
    file.enum_type.add(name="Open").value.add(name="ZERO", number=0)
    fields = file.message_type.add(name="Run").field
    fields.add(name="padding", number=1, type=Field.TYPE_BYTES, label=Field.LABEL_OPTIONAL)
    values = fields.add(name="values", number=2, type=f"TYPE_{kind.upper()}", label=Field.LABEL_REPEATED)
    if kind == "enum":
        values.type_name = ".run_enum.Open"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    schema = fastproto.load(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())
    name = f"run_{kind}.Run"
    return schema[name], message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def random_values(rng, dtype, count, bits):
    if dtype.kind in "fb":
        return (rng.standard_normal(count) * (rng.random(count) < 0.5)).astype(dtype)
    bits = min(bits, 8 * dtype.itemsize)
    shifts = rng.integers(64 - bits, 64, count, dtype=np.uint64)
    return (rng.integers(0, 2**64, count, dtype=np.uint64) >> shifts).astype(dtype)


def without_tag_and_length(field):
    """An empty run has neither."""
    return field[next((at + 1 for at in range(1, len(field)) if field[at] < 0x80), 0) :]


def check(kind):
    """Return how many runs were compared."""
    dtype, rng, runs = DTYPES[kind], np.random.default_rng(5), 0
    Ours, Theirs = classes(kind)
    arena = memoryview(bytearray(ALIGNMENTS + 10 * LONGEST))
    for count in range(LONGEST + 1):
        # One-byte values, short ones and all widths take different paths; they share out the alignments.
        for share, bits in enumerate((6, 27, 64)):
            values = random_values(rng, dtype, count, bits)
            raw, place = values.tobytes(), f"{kind}, {count} values of up to {bits} bits"
            body = without_tag_and_length(Theirs(values=values.tolist()).SerializeToString())
            for at in range((share + count) % 3, ALIGNMENTS, 3):
                arena[at : at + len(raw)] = raw
                assert wire.encode_packed(np.frombuffer(arena, dtype, count, at), kind) == body, (place, at)
                arena[at : at + len(body)] = body
                decoded = wire.decode_packed(arena[at : at + len(body)], kind)
                assert decoded.dtype == dtype and decoded.tobytes() == raw, (place, at)
                runs += 1

            padding = bytes(int(rng.integers(ALIGNMENTS)))
            data = Theirs(padding=padding, values=values.tolist()).SerializeToString()
            assert Ours(padding=padding, values=values).encode() == data, place
            assert np.asarray(Ours.decode(data).values).tobytes() == raw, place
    return runs
