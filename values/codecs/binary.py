"""Bytea and uuid."""

import binascii
import re

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.digests import read_hex
from ...native.registers import Flag, Int
from ...native.routines import routine
from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..integers import invalid_input
from ..kernels import (
    binary_column,
    byte_lengths,
    compute,
    recast,
    reinterpret,
    string_bytes,
    to_numpy,
    without_start,
)
from ..temporal.vectors import matching
from ..types import BYTEA, UUID
from .base import Codec
from .registry import codec_for
from .wire import exactly

MANY = 64
"""Fewer values are read in Python before generated code would have started."""
_HEX_PAIRS = re.compile(r"(?:[ \t\r\n]*[0-9a-fA-F]{2})*+[ \t\r\n]*")
_PLAIN_HEX = r"\\x(?:[0-9a-fA-F]{2})*"
_ESCAPE = re.compile(rb"\\(\\|[0-3][0-7][0-7])?")
_UUID_DIGITS = r"(?:[0-9a-fA-F]{4}-?){7}[0-9a-fA-F]{4}"
_UUID = re.compile(rf"{_UUID_DIGITS}|\{{{_UUID_DIGITS}\}}")
_ESCAPED = {byte: f"\\{byte:03o}" for byte in range(256) if not 32 <= byte < 127} | {92: "\\\\"}


def from_hex(text: str) -> bytes:
    match = _HEX_PAIRS.match(text)
    rest = text[match.end() :] if match else text
    if not rest:
        return bytes.fromhex(text)
    wrong = rest[1:2] if rest[0] in "0123456789abcdefABCDEF" else rest[0]
    message = "invalid hexadecimal data: odd number of digits"
    if wrong:
        message = f'invalid hexadecimal digit: "{wrong}"'
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def from_escaped(text: str) -> bytes:
    return _ESCAPE.sub(_unescape, text.encode())


def _unescape(match: re.Match[bytes]) -> bytes:
    if not match[1]:
        raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea")
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 8)])


class BytesCodec(Codec[bytes]):
    """A type whose values are bytes in SQL's order, of which none is a prefix of another."""

    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.binary()

    def key_bytes(self, value: bytes) -> bytes:
        return value


class _RawCodec(BytesCodec):
    """Its binary form is the value."""

    def pack(self, value: bytes) -> bytes:
        return value

    def key(self, value: bytes) -> bytes:
        return value

    def pack_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.binary())


@codec_for(BYTEA)
class ByteaCodec(_RawCodec):
    def parse(self, text: str) -> bytes:
        return from_hex(text[2:]) if text.startswith("\\x") else from_escaped(text)

    def render(self, value: bytes) -> str:
        if self.environment.settings["bytea_output"] == "escape":
            return value.decode("latin-1").translate(_ESCAPED)
        return "\\x" + value.hex()

    def unpack(self, data: bytes) -> bytes:
        return bytes(data)

    def key_bytes(self, value: bytes) -> bytes:
        return value.replace(b"\0", b"\0\1") + b"\0\0"

    def parse_column(self, texts: Chunk) -> Chunk:
        if not to_numpy(matching(texts, _PLAIN_HEX)).all():
            return super().parse_column(texts)
        digits = without_start(recast(texts, pa.binary()), 2)
        data = binascii.unhexlify(string_bytes(compute("drop_null", digits)).data)
        lengths = to_numpy(compute("binary_length", digits)) // 2
        return binary_column(np.frombuffer(data, np.uint8), lengths, texts)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        return binaries


@codec_for(UUID)
class UuidCodec(_RawCodec):
    def parse(self, text: str) -> bytes:
        if not _UUID.fullmatch(text):
            raise invalid_input(self.type, text)
        return bytes.fromhex(text.strip("{}").replace("-", ""))

    def render(self, value: bytes) -> str:
        digits = value.hex()
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def unpack(self, data: bytes) -> bytes:
        return bytes(exactly(16, data))

    def parse_column(self, texts: Chunk) -> Chunk:
        texts = recast(texts, pa.string())
        if len(texts) < MANY:
            return super().parse_column(texts)
        data, present = Output(16 * len(texts)), to_numpy(compute("is_valid", texts))
        given = compute("drop_null", texts)
        if not run_over(_read_uuids, len(given), string_bytes(given), byte_lengths(given), data):
            return super().parse_column(texts)
        return binary_column(data.array[: 16 * len(given)], 16 * present, texts)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        is_sound = (to_numpy(compute("binary_length", binaries), 16) == 16).all()
        return binaries if is_sound else super().unpack_column(binaries)

    def render_column(self, column: Chunk) -> Chunk:
        values = string_bytes(compute("drop_null", recast(column, pa.binary())))
        digits = np.frombuffer(values.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
        data = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
        lengths = 36 * to_numpy(compute("is_valid", column))
        return reinterpret(binary_column(data.ravel(), lengths, column), pa.string())


@routine
def uuid_of(code: Code, address: Int, length: Int) -> tuple[Int, Int, Flag]:
    """Eight groups of four digits. Hyphens may stand between them, and braces around them."""
    data, braces = code.local(16), (address.load(1) == ord("{")).as_int()
    at, end = code.variable(address + braces), address + length - braces
    is_valid = code.variable(code.flag(True))
    with code.count(0, 16, 2) as done:
        at.value += ((done > 0) & (at.value.load(1) == ord("-"))).as_int()
        is_valid.value &= read_hex(data + done, at.value, 2)
        at.value += 4
    is_closed = code.provided(at.value == end, lambda: [(braces == 0) | (end.load(1) == ord("}"))])
    return data.load(), (data + 8).load(), is_valid.value & is_closed[0]


@routine
def _read_uuids(code: Code, count: Int, texts: Int, lengths: Int, data: Int) -> Int:
    """It gives 0 if one is not valid."""
    start = code.variable(texts)
    with code.count(0, count) as row:
        length = (lengths + 4 * row).load(4)
        first, last, is_valid = uuid_of(start.value, length)
        with code.when(~is_valid, rarely=True):
            code.give(code.int(0))
        (data + 16 * row).store(first)
        (data + 16 * row + 8).store(last)
        start.value += length
    return code.int(1)
