"""Internet addresses with a mask: the values of `inet` and `cidr`."""

import ctypes
import ipaddress
import re
from contextlib import suppress
from socket import AF_INET, AF_INET6
from typing import NamedTuple, Self

from ..native.code import Code
from ..native.registers import Flag, Int
from ..native.routines import routine
from ..native.strings import Text, digit_count, write_digits
from .errors import SqlError, SqlState
from .integers import invalid_input
from .types import CIDR, Type

_WRITTEN = re.compile(r"(?:([0-9]+(?:\.[0-9]+){0,3})\.?|([0-9a-fA-F:.]+))(?:/([0-9]{1,3}))?")
_CLASSES = ((240, 32), (224, 8), (192, 24), (128, 16), (0, 8))
"""The mask of a `cidr` that is written without one, by the least first byte."""
LONGEST_DATUM = 34
LONGEST_TEXT = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255/128")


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


class AddressParts(NamedTuple):
    """An `Address` in generated code. Its number starts at the highest of 128 bits."""

    width: Int
    number: Int
    length: Int

    @classmethod
    def at(cls, datum: Int) -> Self:
        width = datum.load(1)
        length = datum + 1 + (width >> 3)
        return cls(width, (length + 1).load(16).byte_swapped(), length.load(1))

    def write(self, target: Int) -> Int:
        """Store its datum, and return the size of that."""
        size = self.width >> 3
        target.store(self.width, 1)
        (target + 1).store(self.network.number.byte_swapped(), 16)
        (target + 1 + size).store(self.length, 1)
        (target + 2 + size).store(self.number.byte_swapped(), 16)
        return 2 + 2 * size

    @property
    def mask(self) -> Int:
        ones = self.width.code.int(-1).wide()
        return (self.length == 0).pick(0, ones << 128 - self.length.max(1))

    @property
    def network(self) -> "AddressParts":
        return self._replace(number=self.number & self.mask)

    def contains(self, other: "AddressParts") -> Flag:
        is_as_wide = (self.width == other.width) & (self.length <= other.length)
        return is_as_wide & ((self.number ^ other.number) & self.mask == 0)


def _call_libc(name: str, width: Int, *words: Int | int) -> Int:
    code, function = width.code, ctypes.cast(ctypes.CDLL(None)[name], ctypes.c_void_p)
    family = (width == 32).pick(AF_INET.value, AF_INET6.value)
    return code.call_c(code.int(function.value or 0), family, *words)


@routine
def write_address(code: Code, target: Int, datum: Int, hidden: Int) -> Int:
    """The length of its text. The mask is left out if at most `hidden` bits lie beyond it."""
    width, _, length = AddressParts.at(datum)
    _call_libc("inet_ntop", width, datum + 2 + (width >> 3), target, LONGEST_TEXT)
    end = Text(target, code.int(LONGEST_TEXT)).search(lambda lanes: lanes.equal(0))
    with code.when(width - length <= hidden):
        code.give(end)
    (target + end).store(ord("/"), 1)
    write_digits(target + end + 1, length, digit_count(length))
    return end + 1 + digit_count(length)


@routine
def read_address(code: Code, target: Int, address: Int, size: Int, is_cidr: Flag) -> Int:
    """The size of the datum, or 0 unless the text is a whole address, with perhaps a mask."""
    text, copy, number = Text(address, size), code.local(LONGEST_TEXT + 1), code.local(16)
    with code.block() as unusual:
        unusual.leave(size > LONGEST_TEXT)
        end = text.search(lambda lanes: lanes.below(ord("0")) & ~lanes.equal(ord(".")))
        width = (text.search(lambda lanes: lanes.equal(ord(":"))) < end).pick(128, 32)
        text.copy_to(copy)
        (copy + end).store(0, 1)
        number.store(0, 16)
        unusual.leave(_call_libc("inet_pton", width, copy, number) & 0xFF != 1)
        length = code.variable(width)
        with code.when(end < size):
            unusual.leave((text.byte(end) != ord("/")) | ~(size - end).between(2, 4))
            length.value = 0
            with code.count(end + 1, size) as at:
                digit = text.byte(at) - ord("0")
                unusual.leave(~digit.below(10))
                length.value = length.value * 10 + digit
        unusual.leave(length.value > width)
        parts = AddressParts(width, number.load(16).byte_swapped(), length.value)
        unusual.leave(is_cidr & (parts.number != parts.network.number))
        code.give(parts.write(target))
    return code.int(0)
