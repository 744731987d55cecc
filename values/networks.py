"""Internet addresses with a mask: the values of `inet` and `cidr`."""

import ipaddress
import re
from contextlib import suppress
from typing import NamedTuple, Self

from .errors import SqlError, SqlState
from .integers import invalid_input
from .types import CIDR, Type

_WRITTEN = re.compile(r"(?:([0-9]+(?:\.[0-9]+){0,3})\.?|([0-9a-fA-F:.]+))(?:/([0-9]{1,3}))?")
_CLASSES = ((240, 32), (224, 8), (192, 24), (128, 16), (0, 8))
"""The mask of a `cidr` that is written without one, by the least first byte."""


class Address(NamedTuple):
    width: int
    """32 or 128 bits."""
    number: int
    length: int
    """Of its mask."""

    @classmethod
    def of(cls, datum: bytes) -> Self:
        size = datum[0] // 8
        return cls(datum[0], int.from_bytes(datum[-size:]), datum[1 + size])

    @property
    def datum(self) -> bytes:
        """Bytes in SQL's order: the family, the network, the mask, and then the whole address."""
        size = self.width // 8
        network = self.network.number.to_bytes(size)
        return bytes([self.width, *network, self.length]) + self.number.to_bytes(size)

    @property
    def host_mask(self) -> int:
        return (1 << self.width - self.length) - 1

    @property
    def network(self) -> "Address":
        return Address(self.width, self.number & ~self.host_mask, self.length)

    @property
    def host(self) -> str:
        if self.width == 32:
            return str(ipaddress.IPv4Address(self.number))
        upper, lower = divmod(self.number, 1 << 32)
        if upper == 0xFFFF or (upper == 0 and lower > 0xFFFF):
            return f"::{'ffff:' if upper else ''}{ipaddress.IPv4Address(lower)}"
        return str(ipaddress.IPv6Address(self.number))

    def contains(self, other: "Address") -> bool:
        if self.width != other.width or self.length > other.length:
            return False
        return (self.number ^ other.number) & ~self.host_mask == 0


def parse_address(text: str, type: Type) -> Address:
    address = None
    if written := _WRITTEN.fullmatch(text):
        length = int(written[3]) if written[3] else None
        with suppress(ValueError):
            if written[1]:
                address = _version_4(bytes(map(int, written[1].split("."))), length, type)
            else:
                number = int(ipaddress.IPv6Address(written[2]))
                address = Address(128, number, 128 if length is None else length)
    if address is None or address.length > address.width:
        raise invalid_input(type, text)
    if type.is_a(CIDR) and address != address.network:
        raise SqlError(
            SqlState.INVALID_TEXT_REPRESENTATION,
            f'invalid cidr value: "{text}"',
            detail="Value has bits set to right of mask.",
        )
    return address


def _version_4(octets: bytes, length: int | None, type: Type) -> Address | None:
    if length is None and type.is_a(CIDR):
        length = max(next(bits for least, bits in _CLASSES if octets[0] >= least), 8 * len(octets))
        length = 4 if (length, octets[0]) == (8, 224) else length
    length = 32 if length is None else length
    if not type.is_a(CIDR) and length // 8 > len(octets):
        return None
    return Address(32, int.from_bytes(octets.ljust(4, b"\0")), length)
