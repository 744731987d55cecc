"""Inet, cidr and macaddr."""

import re

from ..errors import SqlError, SqlState
from ..integers import invalid_input
from ..networks import Address, parse_address
from ..types import CIDR, INET, MACADDR
from .binary import BytesCodec
from .registry import codec_for
from .wire import Reader, exactly, invalid_binary

_FAMILIES = {32: 2, 128: 3}
_MAC_FORMS = tuple(
    re.compile(form.replace("x", "([0-9a-f]+)").replace("b", "([0-9a-f]{2})"), re.IGNORECASE)
    for form in ("x:x:x:x:x:x", "x-x-x-x-x-x", "bbb[:-]?bbb", r"bb\.bb\.bb", "bb-bb-bb")
)


@codec_for(INET, CIDR)
class AddressCodec(BytesCodec):
    def parse(self, text: str) -> bytes:
        return parse_address(text, self.type).datum

    def render(self, value: bytes) -> str:
        address = Address.of(value)
        is_bare = address.length == address.width and self.type.is_a(INET)
        return address.host if is_bare else f"{address.host}/{address.length}"

    def unpack(self, data: bytes) -> bytes:
        reader = Reader(data)
        family, length, _, size = reader.take(4)
        if _FAMILIES.get(8 * size) != family or length > 8 * size:
            raise invalid_binary(f'invalid external "{self.type.name}" value')
        address = Address(8 * size, int.from_bytes(reader.take(size)), length)
        reader.finish()
        if self.type.is_a(CIDR) and address != address.network:
            raise invalid_binary('invalid external "cidr" value')
        return address.datum

    def pack(self, value: bytes) -> bytes:
        width, number, length = Address.of(value)
        header = bytes([_FAMILIES[width], length, self.type.is_a(CIDR), width // 8])
        return header + number.to_bytes(width // 8)


@codec_for(MACADDR)
class MacCodec(BytesCodec):
    def parse(self, text: str) -> bytes:
        found = next(filter(None, (form.fullmatch(text.strip()) for form in _MAC_FORMS)), None)
        if found is None:
            raise invalid_input(self.type, text)
        octets = [int(each, 16) for each in found.groups()]
        if max(octets) > 255:
            message = f'invalid octet value in "macaddr" value: "{text}"'
            raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
        return bytes(octets)

    def render(self, value: bytes) -> str:
        return value.hex(":")

    def unpack(self, data: bytes) -> bytes:
        return bytes(exactly(6, data))

    def pack(self, value: bytes) -> bytes:
        return value
