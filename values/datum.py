"""How one SQL value is held in Python.

| type                         | Python value                                              |
|------------------------------|-----------------------------------------------------------|
| NULL                         | `None`                                                    |
| bool, integers, floats, oids | `bool`, `int`, `float` (a real is rounded to 32 bits)     |
| numeric                      | `Decimal`, whose exponent is minus its display scale      |
| strings, json, enums         | `str`; a char(n) has its padding                          |
| jsonb, jsonpath              | `str`, in its normal output form                          |
| hstore                       | `str`, the jsonb object of its strings and nulls          |
| bit, varbit                  | `str` of the digits 0 and 1                               |
| timetz                       | `bytes`, in SQL's order: see `zoned_times.ZonedTime`      |
| bytea, uuid                  | `bytes`                                                   |
| inet, cidr, macaddr          | `bytes`, in SQL's order: see `networks.Address`           |
| money                        | `int`, cents                                              |
| range, multirange            | `str`, in canonical form under the standard settings      |
| date                         | `int`, days from 1970-01-01                               |
| time, timestamp, timestamptz | `int`, microseconds from midnight or 1970-01-01 (in UTC)  |
| interval, array, row         | `Interval`, `Array`, `tuple`                              |

Every value is immutable and hashable. Python's `==` is not SQL's: see `Codec.key`.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

Datum: TypeAlias = object

DATE_INFINITY = 2**31 - 1
TIMESTAMP_INFINITY = 2**63 - 1
"""Each stands for `infinity`, and its negation for `-infinity`."""


class Interval(NamedTuple):
    months: int
    days: int
    microseconds: int


@dataclass(frozen=True, slots=True)
class Array:
    """Elements in row-major order. The empty array has no dimensions."""

    elements: tuple[Datum, ...] = ()
    lengths: tuple[int, ...] = ()
    lower_bounds: tuple[int, ...] = ()

    @classmethod
    def of(cls, elements: tuple[Datum, ...]) -> Self:
        """A one-dimensional array whose lower bound is 1."""
        return cls(elements, (len(elements),), (1,)) if elements else cls()
