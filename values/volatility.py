"""How far a function or a cast can be relied on to give the same result again."""

from enum import IntEnum


class Volatility(IntEnum):
    IMMUTABLE = 0
    STABLE = 1
    VOLATILE = 2
