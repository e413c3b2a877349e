"""JSON that is accepted prints and reads back."""

from fuzz.targets._texts import check_format, texts


def run(data):
    check_format(
        data,
        lambda cls, text, lenient, depth=100: cls.from_json(text, ignore_unknown=lenient, max_depth=depth),
        lambda message, option: message.to_json(indent=1 if option else None, proto_names=option, defaults=option),
    )


def seeds():
    extra = [
        (1, r'{"optionalInt64": "1e3", "optional_string": "\ud83d\ude00\u00e9\/", "x": [{"y": null}, -0.5E+2]}'),
        (1, '{"optionalFloat": "NaN", "optionalBytes": "-_8", "optionalEnum": 2, "repeatedInt32": null}'),
        (9, '"2000-02-29T23:59:59.123456789+05:30"'),
    ]
    return texts(lambda message: message.to_json(), extra)
