"""What a message means, in plain Python and with no laziness: a part of `three.All`."""

import copy

from tests.support import wire

NUMBERS = {
    "optional_int32": 1,
    "recursive_message": 27,
    "repeated_int32": 31,
    "repeated_string": 44,
    "repeated_recursive": 49,
    "map_string_string": 67,
    "map_int32_recursive": 72,
    "unpacked_int64": 90,
    "oneof_uint32": 111,
    "oneof_recursive": 120,
    "explicit_string": 133,
}
DEFAULTS = {"optional_int32": 0, "oneof_uint32": 0, "explicit_string": ""}
CHILDREN = ["recursive_message", "oneof_recursive"]
ARRAYS = ["repeated_int32", "unpacked_int64"]
CONTAINERS = [*ARRAYS, "repeated_string", "repeated_recursive", "map_string_string", "map_int32_recursive"]
ONEOF = ["oneof_uint32", "oneof_recursive"]
UNKNOWN_NUMBER = 30


def _one(number, value):
    if isinstance(value, int):
        return wire.integer(number, value)
    return wire.delimited(number, value.encode())


class Model:
    def __init__(self):
        self.values = {}
        self.unknown = []

    def get(self, name):
        if name in CONTAINERS:
            return self.values.setdefault(name, {} if name.startswith("map") else [])
        return self.values.get(name, DEFAULTS.get(name))

    def set(self, name, value):
        for member in ONEOF if name in ONEOF else [name]:
            self.values.pop(member, None)
        if (name, value) != ("optional_int32", 0):
            self.values[name] = value

    def below(self):
        """Yield this and every message under it, once for each way to reach it."""
        yield self
        direct = [self.values.get(name) for name in CHILDREN]
        for child in [*direct, *self.get("repeated_recursive"), *self.get("map_int32_recursive").values()]:
            if child is not None:
                yield from child.below()

    def clone(self):
        """A child that is held twice becomes two."""

        def fresh(value):
            if isinstance(value, list):
                return [fresh(item) for item in value]
            if isinstance(value, dict):
                return {key: fresh(item) for key, item in value.items()}
            return value.clone() if isinstance(value, Model) else value

        twin = Model()
        twin.values, twin.unknown = fresh(self.values), copy.copy(self.unknown)
        return twin

    def absorb(self, other):
        """Merge a message that nothing else holds."""
        for name in sorted(other.values, key=NUMBERS.get):
            value = other.values[name]
            if isinstance(value, list):
                self.get(name).extend(value)
            elif isinstance(value, dict):
                self.get(name).update(value)
            elif name in CHILDREN and name in self.values:
                self.values[name].absorb(value)
            else:
                self.set(name, value)
        self.unknown += other.unknown

    def encode(self):
        parts = []
        for name in sorted(self.values, key=NUMBERS.get):
            number, value = NUMBERS[name], self.values[name]
            if isinstance(value, dict):
                parts += [wire.delimited(number, _one(1, key), _one(2, value[key])) for key in sorted(value)]
            elif name == "repeated_int32" and value:
                parts.append(wire.delimited(number, *map(wire.varint, value)))
            else:
                parts += [_one(number, item) for item in (value if isinstance(value, list) else [value])]
        return b"".join([*parts, *(wire.integer(UNKNOWN_NUMBER, value) for value in self.unknown)])
