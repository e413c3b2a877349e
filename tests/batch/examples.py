"""Examples in plain Python, written from `example.proto`, for the tests with and without TensorFlow."""

import struct

from tests.support.wire import delimited, varint

NAMES = ["", "a", "ab", "seven_7", "eight__8", "nine____9", "é", "x" * 16, "x" * 17, "x" * 8 + "y" + "x" * 8, "n" * 130]
KINDS = {"bytes": 1, "float32": 2, "int64": 3}


def value_list(dtype, values):
    if dtype == "bytes":
        return delimited(1, *(delimited(1, value) for value in values))
    run = b"".join(map(varint, values)) if dtype == "int64" else struct.pack(f"<{len(values)}f", *values)
    return delimited(KINDS[dtype], delimited(1, run) if values else b"")


def entry(name, *lists):
    return delimited(1, delimited(1, name.encode()), delimited(2, *lists))


def example(**features):
    """Each feature is (dtype, values)."""
    return delimited(1, *(entry(name, value_list(*feature)) for name, feature in features.items()))


def random_values(rng, dtype, count):
    if dtype == "int64":
        return [rng.getrandbits(rng.randint(1, 63)) * rng.choice([1, 1, 1, -1]) for _ in range(count)]
    if dtype == "float32":
        return [rng.randint(-1000, 1000) / 8 for _ in range(count)]
    sizes = [0, 1, 2, 3, 7, 8, 9, 20, 32, 33, 110, 200]
    return [bytes([rng.choice(b"\0a\xff")]) * rng.choice(sizes) for _ in range(count)]


def random_table(rng, rows):
    """Return {name: (dtype, values in a row or None if that varies, rows)}, with None for a missing feature."""
    table = {}
    for name in rng.sample(NAMES, rng.randint(1, len(NAMES))):
        dtype, count = rng.choice(list(KINDS)), rng.choice([1, 1, 1, 2, 40, None, None])
        counts = [count or rng.choice([0, 1, 1, 2, 5, 50]) for _ in range(rows)]
        table[name] = dtype, count, [random_values(rng, dtype, n) if rng.random() < 0.8 else None for n in counts]
    return table


def payloads_of(table, order):
    """`order` arranges the names of each record."""
    count = len(next(iter(table.values()))[2])
    return [
        example(
            **{name: (table[name][0], values) for name in order(table) if (values := table[name][2][row]) is not None}
        )
        for row in range(count)
    ]
