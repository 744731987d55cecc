"""A time with time zone: a time of day, and its offset from Greenwich."""

import struct
from typing import NamedTuple, Self

from .gregorian import DAY, SECOND

_LAYOUT = struct.Struct(">QQ")
_BIAS = 2**63


class ZonedTime(NamedTuple):
    time: int
    """Microseconds from the local midnight."""
    offset: int
    """Seconds east."""

    @classmethod
    def of(cls, datum: bytes) -> Self:
        utc, west = (each - _BIAS for each in _LAYOUT.unpack(datum))
        return cls(utc - west * SECOND, -west)

    @property
    def datum(self) -> bytes:
        """Of two values at one moment, the one further west is greater."""
        return _LAYOUT.pack(self.utc + _BIAS, _BIAS - self.offset)

    @property
    def utc(self) -> int:
        """It does not wrap at midnight."""
        return self.time - self.offset * SECOND

    def at(self, offset: int) -> "ZonedTime":
        return ZonedTime((self.utc + offset * SECOND) % DAY, offset)
