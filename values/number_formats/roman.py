"""Roman numerals, from 1 to 3999."""

from functools import cache

MAX_LENGTH = 15

_PLACES = (
    ("", "M", "MM", "MMM"),
    ("", "C", "CC", "CCC", "CD", "D", "DC", "DCC", "DCCC", "CM"),
    ("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"),
    ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"),
)
_RANGE = range(1, 4000)


def to_roman(number: int) -> str:
    if number not in _RANGE:
        return "#" * MAX_LENGTH
    return "".join(place[int(digit)] for place, digit in zip(_PLACES, f"{number:04}", strict=True))


def from_roman(numeral: str) -> int | None:
    """The numeral's value, or None unless it is written in the usual way."""
    return _numerals().get(numeral.upper())


@cache
def _numerals() -> dict[str, int]:
    return {to_roman(number): number for number in _RANGE}
