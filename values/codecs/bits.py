"""Bit and bit varying. The digits of a value sort as SQL sorts its bits."""

import re

import pyarrow as pa

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import byte_lengths, compute, patched, recast, to_numpy
from ..types import BIT, VARBIT
from .base import CanonicalCodec
from .registry import codec_for
from .wire import Reader, invalid_binary

_NOT_BINARY = re.compile("[^01]")
_NOT_HEXADECIMAL = re.compile("[^0-9a-fA-F]")


def digits_of(number: int, width: int) -> str:
    """The lowest bits of a number, in two's complement."""
    return f"{number & (1 << width) - 1:0{width}b}" if width else ""


@codec_for(BIT, VARBIT)
class BitCodec(CanonicalCodec):
    def parse(self, text: str) -> str:
        is_hex = text.startswith(("x", "X"))
        digits = text[1:] if is_hex or text.startswith(("b", "B")) else text
        if wrong := (_NOT_HEXADECIMAL if is_hex else _NOT_BINARY).search(digits):
            message = f'"{wrong[0]}" is not a valid {"hexadecimal" if is_hex else "binary"} digit'
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
        return self.fit(digits_of(int(digits or "0", 16), 4 * len(digits)) if is_hex else digits)

    def fit(self, value: str, *, explicit: bool = False) -> str:
        length, is_fixed = self.type.modifier, self.type.is_a(BIT)
        if length < 0 or len(value) == length or (len(value) < length and not is_fixed):
            return value
        if explicit:
            return value[:length].ljust(length, "0")
        if is_fixed:
            message = f"bit string length {len(value)} does not match type bit({length})"
            raise SqlError(SqlState.STRING_DATA_LENGTH_MISMATCH, message)
        message = f"bit string too long for type bit varying({length})"
        raise SqlError(SqlState.STRING_DATA_RIGHT_TRUNCATION, message)

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)
        if (length := reader.int4()) < 0:
            raise invalid_binary("invalid length in external bit string")
        number = int.from_bytes(reader.take((length + 7) // 8))
        reader.finish()
        return self.fit(digits_of(number >> -length % 8, length))

    def pack(self, value: str) -> bytes:
        length = len(value)
        return length.to_bytes(4) + (int(value or "0", 2) << -length % 8).to_bytes(
            (length + 7) // 8
        )

    def parse_column(self, texts: Chunk) -> Chunk:
        texts, length = recast(texts, pa.string()), self.type.modifier
        is_left = to_numpy(compute("match_substring_regex", texts, pattern="[^01]"), False)
        if length >= 0:
            lengths = byte_lengths(texts)
            is_left = is_left | (lengths != length if self.type.is_a(BIT) else lengths > length)
        return patched(texts, is_left, texts, super().parse_column)
