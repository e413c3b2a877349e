"""Random Examples and SequenceExamples, as rows and as messages."""

from fastproto.schemas.tensorflow import Example, SequenceExample

VALUES = {
    "int64_list": [0, 1, -1, 300, 2**55, 2**63 - 1],
    "float_list": [0.0, 1.5, -2.25],
    "bytes_list": [b"", b"a", b"8 bytes!", b"\xff" * 9, b"x" * 200],
}
KINDS = {f"{kind[0]}{'x' * size}": kind for kind in VALUES for size in (0, 7, 130)}


def feature_of(name, values):
    return {} if values is None else {KINDS[name]: {"value": values}}


def random_rows(rng, count):
    """Later rows have more of the features, so that chunks differ in what they have met."""

    def some(make, row):
        return {name: make(name) for name in list(KINDS)[: 1 + row // 4] if rng.random() < 0.8}

    def values(name):
        return rng.choices(VALUES[KINDS[name]], k=rng.choice([0, 1, 1, 1, 3, 40]))

    def steps(name):
        return [rng.choice([None, values(name), values(name)]) for _ in range(rng.randrange(4))]

    return [(some(values, row), some(steps, row)) for row in range(count)]


def message_of(context, lists, sequence):
    features = {"feature": {name: feature_of(name, values) for name, values in context.items()}}
    if not sequence:
        return Example(features=features)
    lists = {name: {"feature": [feature_of(name, step) for step in steps]} for name, steps in lists.items()}
    return SequenceExample(context=features, feature_lists={"feature_list": lists})
