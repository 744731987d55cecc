"""Real and double precision."""

import struct
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..float_text import float_texts
from ..floats import float_key, parse_float, render_float
from ..kernels import big_endian, compute, from_big_endian, from_numpy, patched, recast, to_numpy
from ..types import FLOAT4, FLOATS
from .base import Codec
from .registry import codec_for
from .wire import exactly

_FEW = 16
"""So many are printed sooner one by one, and with no need to load the compiler."""
_NEAR_ONE = r"[0-9]{1,25}(\.[0-9]{1,25})?([eE][-+]?0?[0-9])?"
_SCIENTIFIC = r"[1-9](\.[0-9]{1,25})?[eE][-+]?"


@codec_for(*FLOATS)
class FloatCodec(Codec[float]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.float32() if self.type.is_a(FLOAT4) else pa.float64()

    @property
    def _layout(self) -> str:
        return ">f" if self.type.is_a(FLOAT4) else ">d"

    @cached_property
    def _extra_digits(self) -> int:
        return int(self.environment.settings["extra_float_digits"])

    def parse(self, text: str) -> float:
        return parse_float(text, self.type)

    def render(self, value: float) -> str:
        return render_float(value, self.type, self._extra_digits)

    def unpack(self, data: bytes) -> float:
        return struct.unpack(self._layout, exactly(self.type.size, data))[0]

    def pack(self, value: float) -> bytes:
        return struct.pack(self._layout, value)

    def key_bytes(self, value: float) -> bytes:
        return (float_key(value) + 2**63).to_bytes(8)

    def key(self, value: float) -> int:
        return float_key(value)

    def parse_column(self, texts: Chunk) -> Chunk:
        exponent = "[0-2]?[0-9]|3[0-7]" if self.type.is_a(FLOAT4) else "[0-2]?[0-9]?[0-9]"
        surely_in_range = f"^-?({_NEAR_ONE}|{_SCIENTIFIC}({exponent}))$"
        plain = compute("match_substring_regex", texts, pattern=surely_in_range)
        values = recast(compute("if_else", plain, texts, "0"), self.arrow_type)
        return patched(values, ~to_numpy(plain, True), texts, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        if self._extra_digits < 1 or len(column) <= _FEW:
            return super().render_column(column)
        return float_texts(column, is_single=self.type.is_a(FLOAT4))

    def unpack_column(self, binaries: Chunk) -> Chunk:
        column = from_big_endian(binaries, self.arrow_type)
        return super().unpack_column(binaries) if column is None else column

    def pack_column(self, column: Chunk) -> Chunk:
        return big_endian(recast(column, self.arrow_type))

    def key_column(self, column: Chunk) -> Chunk:
        """`float_key` of each value."""
        values = to_numpy(recast(column, pa.float64()))
        bits = (np.where(np.isnan(values), np.nan, values) + 0.0).view(np.int64)
        return from_numpy(bits ^ ((bits >> 63) & (2**63 - 1)), column)
