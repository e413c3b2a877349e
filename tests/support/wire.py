"""The wire format in plain Python, written from the specification."""

VARINT, FIXED64, LEN, START_GROUP, END_GROUP, FIXED32 = range(6)


def varint(value, size=0):
    """Return the shortest form, or pad it to `size` bytes."""
    value &= 2**64 - 1
    out = bytearray()
    while value > 127 or len(out) + 1 < size:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def zigzag(value):
    return value * 2 if value >= 0 else -value * 2 - 1


def tag(number, wire_type, size=0):
    return varint(number << 3 | wire_type, size)


def integer(number, value):
    return tag(number, VARINT) + varint(value)


def delimited(number, *parts):
    body = b"".join(parts)
    return tag(number, LEN) + varint(len(body)) + body


def group(number, *parts):
    return tag(number, START_GROUP) + b"".join(parts) + tag(number, END_GROUP)


def nested(number, depth, innermost=b""):
    """Return `depth` messages, each in field `number` of the one before, in time linear in the depth."""
    heads, size = [], len(innermost)
    for _ in range(depth):
        heads.append(tag(number, LEN) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads)) + innermost


def masked_crc(data):
    """Return the checksum of a TFRecord: CRC-32C, rotated and offset."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")
