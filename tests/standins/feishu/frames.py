"""The long connection's protobuf, by hand, so that it checks the SDK's instead of sharing it."""

from typing import NamedTuple

CONTROL, DATA = 0, 1
SERVICE = 7


class Frame(NamedTuple):
    method: int
    headers: dict
    payload: bytes = b""
    service: int = SERVICE

    def encode(self):
        numbers = {1: 0, 2: 0, 3: self.service, 4: self.method}
        fields = [bytes([field << 3]) + _varint(value) for field, value in numbers.items()]
        for key, value in self.headers.items():
            fields.append(_sized(5, _sized(1, key.encode()) + _sized(2, value.encode())))
        return b"".join(fields) + _sized(8, self.payload)

    @classmethod
    def decode(cls, data):
        fields = list(_fields(data))
        pairs = [dict(_fields(value)) for number, value in fields if number == 5]
        single = dict(fields)
        assert single.keys() >= {1, 2, 3, 4}, "a required field is missing"
        headers = {pair[1].decode(): pair[2].decode() for pair in pairs}
        return cls(single[4], headers, single.get(8, b""), single[3])


def _varint(number):
    data = bytearray()
    while number > 127:
        data.append(number & 127 | 128)
        number >>= 7
    return bytes([*data, number])


def _sized(field, data):
    return bytes([field << 3 | 2]) + _varint(len(data)) + data


def _fields(data):
    at = 0
    while at < len(data):
        tag, number, shift, more = data[at], 0, 0, True
        while more:
            at += 1
            number, shift, more = number | (data[at] & 127) << shift, shift + 7, data[at] > 127
        at += 1
        if tag & 7 == 2:
            number, at = data[at : at + number], at + number
        yield tag >> 3, number
