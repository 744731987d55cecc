"""Functions and operators of bit strings."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from ..codecs.bits import digits_of
from ..errors import SqlError, SqlState
from ..sizes import require_room
from ..types import BIT, INT4, INT8, VARBIT
from .declare import aggregate, function, operator
from .strings import overlay, position, substring

_FLIPPED = str.maketrans("01", "10")
_BITWISE = {"and": ("&", int.__and__), "or": ("|", int.__or__), "xor": ("#", int.__xor__)}


def _combined(name: str, left: str, right: str) -> str:
    if len(left) != len(right):
        message = f"cannot {name.upper()} bit strings of different sizes"
        raise SqlError(SqlState.STRING_DATA_LENGTH_MISMATCH, message)
    return digits_of(_BITWISE[name][1](int(left or "0", 2), int(right or "0", 2)), len(left))


def _folded(combine: Callable[[str, str], str], values: Sequence[str]) -> str | None:
    return reduce(combine, values) if values else None


for name, (symbol, _) in _BITWISE.items():
    operator(symbol, [BIT, BIT], BIT)(partial(_combined, name))
    aggregate(f"bit_{name}", [BIT], BIT)(partial(_folded, partial(_combined, name)))


@operator("~", [BIT], BIT, can_fail=False)
def inverted(bits: str) -> str:
    return bits.translate(_FLIPPED)


@operator("<<", [BIT, INT4], BIT, can_fail=False)
def shifted_left(bits: str, count: int) -> str:
    return bits[count:].ljust(len(bits), "0") if count >= 0 else bits[:count].rjust(len(bits), "0")


@operator(">>", [BIT, INT4], BIT, can_fail=False)
def shifted_right(bits: str, count: int) -> str:
    return shifted_left(bits, -count)


@operator("||", [VARBIT, VARBIT], VARBIT)
def joined(left: str, right: str) -> str:
    require_room(len(left) + len(right))
    return left + right


for name in ("length", "bit_length"):
    function(name, [BIT], INT4, can_fail=False)(len)
for length in ((), (INT4,)):
    function("substring", [BIT, INT4, *length], BIT)(substring)
    function("overlay", [BIT, BIT, INT4, *length], BIT)(overlay)


@function("octet_length", [BIT], INT4, can_fail=False)
def byte_count(bits: str) -> int:
    return (len(bits) + 7) // 8


@function("bit_count", [BIT], INT8, can_fail=False)
def set_count(bits: str) -> int:
    return bits.count("1")


@function("position", [BIT, BIT], INT4, can_fail=False)
def place_of(bits: str, sought: str) -> int:
    return position(bits, sought) if bits else 0


@function("get_bit", [BIT, INT4], INT4)
def bit_at(bits: str, index: int) -> int:
    if not 0 <= index < len(bits):
        message = f"bit index {index} out of valid range (0..{len(bits) - 1})"
        raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, message)
    return int(bits[index])


@function("set_bit", [BIT, INT4, INT4], BIT)
def with_bit(bits: str, index: int, bit: int) -> str:
    bit_at(bits, index)
    if bit not in (0, 1):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "new bit must be 0 or 1")
    return f"{bits[:index]}{bit}{bits[index + 1 :]}"
