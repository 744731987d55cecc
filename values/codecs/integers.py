"""Integers, and the unsigned ones that identify objects and transactions."""

import re

import pyarrow as pa

from ..columns import Chunk
from ..errors import unsupported
from ..integers import SPACES, input_out_of_range, invalid_input, parse_integer
from ..kernels import big_endian, from_big_endian, recast, string_bytes
from ..types import INTEGERS, OBJECT_NAMES, OID, PG_LSN, REGOPER, REGOPERATOR, XID, XID8, Type
from .base import Codec
from .registry import codec_for
from .wire import exactly

_ARROW_TYPES = {2: pa.int16(), 4: pa.int32(), 8: pa.int64()}
_UNSIGNED = re.compile(r"([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]{0,30})[0-9]*)")


@codec_for(*INTEGERS)
class IntegerCodec(Codec[int]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return _ARROW_TYPES[self.type.size]

    def parse(self, text: str) -> int:
        return parse_integer(text, self.type)

    def render(self, value: int) -> str:
        return str(value)

    def unpack(self, data: bytes) -> int:
        return int.from_bytes(exactly(self.type.size, data), signed=True)

    def pack(self, value: int) -> bytes:
        return value.to_bytes(self.type.size, signed=True)

    def key_bytes(self, value: int) -> bytes:
        """The same for every width, so that an index survives the widening of its column."""
        return (value + 2**63).to_bytes(8)

    def key(self, value: int) -> int:
        return value

    def parse_column(self, texts: Chunk) -> Chunk:
        # Arrow reads hexadecimal too, but as a pattern of bits.
        if string_bytes(recast(texts, pa.string())).max(initial=0) > ord("9"):
            return super().parse_column(texts)
        try:
            return recast(texts, self.arrow_type)
        except pa.ArrowInvalid:
            return super().parse_column(texts)

    def render_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.string())

    def unpack_column(self, binaries: Chunk) -> Chunk:
        column = from_big_endian(binaries, self.arrow_type)
        return super().unpack_column(binaries) if column is None else column

    def pack_column(self, column: Chunk) -> Chunk:
        return big_endian(recast(column, self.arrow_type))


@codec_for(OID, XID)
class OidCodec(Codec[int]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.int64()

    def parse(self, text: str) -> int:
        return _parse_unsigned(text, self.type)

    def render(self, value: int) -> str:
        return str(value)

    def unpack(self, data: bytes) -> int:
        return int.from_bytes(exactly(4, data))

    def pack(self, value: int) -> bytes:
        return value.to_bytes(4)

    def key_bytes(self, value: int) -> bytes:
        return self.pack(value)

    def key(self, value: int) -> int:
        return value


@codec_for(*OBJECT_NAMES)
class ObjectNameCodec(OidCodec):
    """`regclass` and its kin: an OID that is read and shown as its object's name."""

    def parse(self, text: str) -> int:
        if text == self._nothing:
            return 0
        if text.isascii() and text.isdigit():
            return _parse_unsigned(text, OID)
        return self.environment.object_oid(self.type, text)

    def render(self, value: int) -> str:
        return self.environment.object_name(self.type, value) if value else self._nothing

    @property
    def _nothing(self) -> str:
        return "0" if self.type.is_a(REGOPER, REGOPERATOR) else "-"


@codec_for(XID8)
class CounterCodec(OidCodec):
    """An unsigned number of 64 bits, of which we hold the lower half."""

    def parse(self, text: str) -> int:
        return self._held(_parse_unsigned(text, self.type, 64))

    def unpack(self, data: bytes) -> int:
        return self._held(int.from_bytes(exactly(8, data)))

    def pack(self, value: int) -> bytes:
        return value.to_bytes(8)

    def _held(self, value: int) -> int:
        if value >= 2**63:
            raise unsupported(f"a value of type {self.type.name} with its highest bit set")
        return value


@codec_for(PG_LSN)
class LogPositionCodec(CounterCodec):
    def parse(self, text: str) -> int:
        if (found := re.fullmatch("([0-9A-Fa-f]{1,8})/([0-9A-Fa-f]{1,8})", text)) is None:
            raise invalid_input(self.type, text)
        return self._held(int(found[1], 16) << 32 | int(found[2], 16))

    def render(self, value: int) -> str:
        return "{:X}/{:X}".format(*divmod(value, 2**32))


def _parse_unsigned(text: str, type: Type, bits: int = 32) -> int:
    """As C's `strtoul` reads it: a leading 0 means octal, and a negative number wraps."""
    match = _UNSIGNED.fullmatch(text.strip(SPACES))
    if match is None:
        raise invalid_input(type, text)
    sign, hexadecimal, octal, decimal = match.groups()
    value = int(sign + (hexadecimal or octal or decimal), 16 if hexadecimal else 8 if octal else 10)
    if not -(2 ** (bits - 1)) <= value < 2**bits:
        raise input_out_of_range(type, text)
    return value % 2**bits
