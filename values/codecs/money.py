"""Money: a count of cents, written as the C locale writes it."""

import re

import pyarrow as pa

from ..integers import input_out_of_range, invalid_input
from ..types import MONEY
from .base import Codec
from .registry import codec_for
from .wire import exactly

_AMOUNT = re.compile(r"\s*+\$?\s*+([-(+]?)\s*+\$?\s*+([0-9,]*+)(?:\.([0-9,]*+))?([\s)$+-]*+)")
_MOST_DIGITS = 19


@codec_for(MONEY)
class MoneyCodec(Codec[int]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.int64()

    def parse(self, text: str) -> int:
        if not (amount := _AMOUNT.fullmatch(text)):
            raise invalid_input(self.type, text)
        sign, whole, fraction, rest = (each.replace(",", "") for each in amount.groups(""))
        whole = whole.lstrip("0")[:_MOST_DIGITS]
        cents = (int(whole + fraction.ljust(3, "0")[:3]) + 5) // 10
        cents = -cents if sign in ("-", "(") or "-" in rest else cents
        if not -(2**63) <= cents < 2**63:
            raise input_out_of_range(self.type, text)
        return cents

    def render(self, value: int) -> str:
        whole, cents = divmod(abs(value), 100)
        return f"{'-' * (value < 0)}${whole:,}.{cents:02}"

    def unpack(self, data: bytes) -> int:
        return int.from_bytes(exactly(8, data), signed=True)

    def pack(self, value: int) -> bytes:
        return value.to_bytes(8, signed=True)

    def key_bytes(self, value: int) -> bytes:
        return (value + 2**63).to_bytes(8)

    def key(self, value: int) -> int:
        return value
