"""The type modifiers of times and intervals, in PostgreSQL's encoding."""

from .gregorian import SECOND

MAX_PRECISION = 6
ALL_FIELDS = 0x7FFF

_FULL_PRECISION = 0xFFFF
_BITS = {"year": 2, "month": 1, "day": 3, "hour": 10, "minute": 11, "second": 12}
INTERVAL_FIELDS = tuple(_BITS)


def field_mask(first: str, last: str) -> int:
    """The bits of a span of fields, as in `day to second`."""
    span = INTERVAL_FIELDS[INTERVAL_FIELDS.index(first) : INTERVAL_FIELDS.index(last) + 1]
    return sum(1 << _BITS[field] for field in span)


def interval_modifier(mask: int, precision: int | None) -> int:
    """The modifier of `interval FIELDS(precision)`."""
    if mask == ALL_FIELDS and precision is None:
        return -1
    return mask << 16 | (_FULL_PRECISION if precision is None else precision)


def interval_fields(modifier: int) -> tuple[str, ...]:
    """The fields that a modifier names, largest first; none if it does not restrict them."""
    mask = modifier >> 16 & ALL_FIELDS
    if mask == ALL_FIELDS:
        return ()
    return tuple(field for field, bit in _BITS.items() if mask >> bit & 1)


def interval_precision(modifier: int) -> int | None:
    precision = modifier & _FULL_PRECISION
    return None if precision == _FULL_PRECISION else precision


def interval_modifier_text(modifier: int) -> str:
    """What follows `interval` in the type's name, such as ` day to second(3)`."""
    fields, precision = interval_fields(modifier), interval_precision(modifier)
    span = " to ".join(dict.fromkeys(fields[:1] + fields[-1:]))
    return (span and f" {span}") + ("" if precision is None else f"({precision})")


def round_to_precision(microseconds: int, precision: int) -> int:
    """Keep `precision` decimals of a second, rounding halves away from zero."""
    step: int = SECOND // 10 ** min(precision, MAX_PRECISION)
    rounded = (abs(microseconds) + step // 2) // step * step
    return -rounded if microseconds < 0 else rounded
