"""Text that is accepted prints and reads back."""

from fuzz.targets._texts import check_format, texts


def run(data):
    def write(message, option):
        message.to_text(unknown_fields=True)
        return message.to_text(one_line=option)

    check_format(
        data, lambda cls, text, lenient, depth=100: cls.from_text(text, ignore_unknown=lenient, max_depth=depth), write
    )


def seeds():
    extra = [
        (0, "optional_int32: -0x1F; repeated_float: [1.5f, -inf, 1e3], # c\n optional_message < s: 'a' \"b\" >"),
        (0, r'optional_bytes: "\x7f\101\u00e9\U0001F600\n" optional_bool: t optional_uint32: 017 x { y: [1, {}] }'),
        (0, "Single { a: 1 } [two.ext_int32]: 3 map_int32_int32: [{key: 1 value: 2}] 30: 5"),
    ]
    return texts(lambda message: message.to_text(), extra)
