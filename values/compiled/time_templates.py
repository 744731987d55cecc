"""Generated code that writes and reads times of the common era, by a constant template."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, TypeAlias

from ...native.arenas import allocate
from ...native.code import Block
from ...native.registers import Int
from ...native.scanner import Scanner
from ...native.strings import Text, digit_count, write_digits
from ..temporal import gregorian
from ..temporal.gregorian import (
    DAY,
    HOUR,
    JULIAN_EPOCH,
    MINUTE,
    MONTHS,
    SECOND,
    from_days,
    month_length,
    to_days,
)
from ..temporal.templates.pieces import TemplateField, TemplateText
from ..temporal.templates.writing import FRACTION_DIGITS, ZONE_FIELDS, Fields, write
from ..temporal.zones import Zone
from .site import Site, constant_text
from .temporal import period_of, to_local

_ENTRY = 16
"""The bytes for one field: no text is longer. In a table, the last is the text's length."""
_MOST_PIECES = 64
_LEAP_YEAR = range(to_days(2020, 1, 1), to_days(2021, 1, 1))

_Key = Callable[[Any], Any]
_CYCLES: Sequence[tuple[str, int, _Key, Sequence[int]]] = (
    ("MM MONTH MON RM Q BC B.C. FX", DAY, lambda days: from_days(days)[1], _LEAP_YEAR[::28]),
    ("DD W", DAY, lambda days: from_days(days)[2], range(31)),
    ("DAY DY D ID", DAY, gregorian.weekday, range(7)),
    ("DDD WW", DAY, gregorian.day_of_year, _LEAP_YEAR),
    ("IW", DAY, gregorian.iso_week, _LEAP_YEAR[::7]),
    ("HH24 HH12 PM P.M.", HOUR, lambda hours: hours % 24, range(24)),
    ("MI", MINUTE, lambda minutes: minutes % 60, range(60)),
    ("SS", SECOND, lambda seconds: seconds % 60, range(60)),
)
"""The fields of few values: the unit that they follow, a small number that decides their text, and
counts of the unit that give each such number."""
_LOOKED_UP = {name: cycle[1:] for cycle in _CYCLES for name in cycle[0].split()}

_Numbers: TypeAlias = Mapping[str, tuple[int, Callable[[Int], Int]]]
"""The least digits of each field, and its value."""
_NUMBERS: _Numbers = {
    "YYYY": (4, lambda local: from_days(local // DAY)[0]),
    "YY": (2, lambda local: from_days(local // DAY)[0] % 100),
    "IYYY": (4, lambda local: gregorian.iso_year(local // DAY)),
    "SSSS": (1, lambda local: local % DAY // SECOND),
    "J": (1, lambda local: local // DAY + JULIAN_EPOCH),
}
_SPAN_FIELDS = frozenset(("DD", "HH24", "HH12", "MI", "SS", "SSSS", *FRACTION_DIGITS))

_READ_NUMBERS = {
    "YYYY": ("year", 4),
    "YY": ("year", 2),
    "MM": ("month", 2),
    "DD": ("day", 2),
    "HH24": ("hour", 2),
    "HH12": ("hour", 2),
    "MI": ("minute", 2),
    "SS": ("second", 2),
    **{name: ("fraction", digits) for name, digits in FRACTION_DIGITS.items()},
}
"""What each gives, and its most digits."""
_READ_NAMES = {
    "MONTH": ("month", MONTHS),
    "MON": ("month", [each[:3] for each in MONTHS]),
    "PM": ("half", ("AM", "PM")),
}
_READ = _READ_NUMBERS | _READ_NAMES

_Pieces: TypeAlias = Sequence[TemplateField | TemplateText]


def can_write(pieces: _Pieces) -> bool:
    return 0 < len(pieces) <= _MOST_PIECES and all(
        each.name in (*_LOOKED_UP, *ZONE_FIELDS)
        or (each.name in (*_NUMBERS, *FRACTION_DIGITS) and not each.ordinal)
        for each in pieces
        if isinstance(each, TemplateField)
    )


def can_write_span(pieces: _Pieces) -> bool:
    fields = (each for each in pieces if isinstance(each, TemplateField))
    return can_write(pieces) and all(it.name in _SPAN_FIELDS and not it.ordinal for it in fields)


def has_short_names(zone: Zone | None) -> bool:
    return zone is None or all(len(it.abbreviation.encode()) < _ENTRY for it in set(zone.periods))


def written(
    site: Site, pieces: _Pieces, moment: Int, zone: Zone | None = None, numbers: _Numbers = _NUMBERS
) -> Text:
    local = to_local(site, zone, moment)
    cursor = start = allocate(site.code, _ENTRY * len(pieces))
    for is_text, run in groupby(pieces, lambda it: isinstance(it, TemplateText)):
        if is_text:
            text = constant_text(site, write(run, Fields.of_local(0)).encode())
            text.copy_to(cursor)
            cursor += text.length
        else:
            for field in run:
                assert isinstance(field, TemplateField)
                if field.name in ZONE_FIELDS:
                    place = period_of(site, zone, moment) if zone else 0
                    cursor += _write_entry(site.constant(_zone_texts(field, zone)), place, cursor)
                else:
                    cursor += _write_field(site, field, local, numbers, cursor)
    return Text(start, cursor - start)


def written_span(site: Site, pieces: _Pieces, days: Int, time: Int) -> Text:
    """Of an interval, neither of whose parts is negative."""
    unbounded: _Numbers = {
        "DD": (2, lambda _: days),
        "HH24": (2, lambda time: time // HOUR),
        "SSSS": (1, lambda time: time // SECOND),
    }
    return written(site, pieces, time, numbers=unbounded)


def _write_field(
    site: Site, field: TemplateField, local: Int, numbers: _Numbers, target: Int
) -> Int:
    """This returns its length."""
    if field.name in numbers:
        width, compute = numbers[field.name]
        number = compute(local)
        count = digit_count(number).max(1 if field.unpadded else width)
    elif digits := FRACTION_DIGITS.get(field.name):
        number, count = local % SECOND // 10 ** (6 - digits), site.code.int(digits)
    else:
        unit, key, _ = _LOOKED_UP[field.name]
        return _write_entry(site.constant(_texts(field)), key(local // unit), target)
    write_digits(target, number, count)
    return count


def _write_entry(table: Int, place: Int | int, target: Int) -> Int:
    entry = table + place * _ENTRY
    target.store(entry.load(_ENTRY), _ENTRY)
    return (entry + (_ENTRY - 1)).load(1)


def _entries(texts: Iterable[str]) -> bytes:
    return b"".join(it.ljust(_ENTRY - 1) + bytes([len(it)]) for it in map(str.encode, texts))


@cache
def _texts(field: TemplateField) -> bytes:
    unit, key, counts = _LOOKED_UP[field.name]
    texts = {key(each): write([field], Fields.of_local(each * unit)) for each in counts}
    return _entries(texts.get(number, "") for number in range(max(texts) + 1))


@lru_cache(maxsize=16)
def _zone_texts(field: TemplateField, zone: Zone | None) -> bytes:
    fields = [Fields.of_local(0, each) for each in zone.periods] if zone else [Fields.of_local(0)]
    return _entries(write([field], each) for each in fields)


def can_read(pieces: _Pieces) -> bool:
    """It has a year and no part twice. Between two fields are plain separators, or a T."""
    fields = [each for each in pieces if isinstance(each, TemplateField)]
    if any(each.name not in _READ or each.unpadded or each.ordinal for each in fields):
        return False
    parts = [_READ[each.name][0] for each in fields]
    is_plain = re.fullmatch(r"f((T|-*)f)*[-T]*", "".join(map(_shape, pieces)))
    is_short = len(pieces) <= _MOST_PIECES
    return bool(is_plain) and is_short and "year" in parts and len(parts) == len(set(parts))


def _shape(piece: TemplateField | TemplateText) -> str:
    if isinstance(piece, TemplateField):
        return "f"
    if piece.character in "TZ":
        return "T"
    return "-" if piece.character in "-/.:,_ " and not piece.quoted else "?"


def read_local(unusual: Block, pieces: _Pieces, text: Text) -> Int:
    """It leaves the block unless the text has every piece. What follows those is ignored."""
    code, scanner = unusual.code, Scanner(unusual, text.address, text.length)
    parts: dict[str, Int] = {part: code.int(0) for part, _ in _READ.values()}
    parts |= dict.fromkeys(("month", "day"), code.int(1))
    for piece, following in zip(pieces, (*pieces[1:], None), strict=True):
        if isinstance(piece, TemplateText):
            scanner.require(scanner.take(piece.character.encode()))
        else:
            is_crowded = isinstance(following, TemplateField) and following.name in _READ_NUMBERS
            parts[_READ[piece.name][0]] = _read_field(scanner, piece.name, is_crowded=is_crowded)
    year, month, day, hour = (parts[each] for each in ("year", "month", "day", "hour"))
    if any(isinstance(it, TemplateField) and it.name in ("HH12", "PM") for it in pieces):
        scanner.require(hour.between(1, 12))
        hour = hour % 12 + (parts["half"] == 2).pick(12, 0)
    scanner.require((year > 0) & month.between(1, 12))
    scanner.require(day.between(1, month_length(year, month)))
    scanner.require((hour < 24) & (parts["minute"] < 60) & (parts["second"] < 60))
    time = hour * HOUR + parts["minute"] * MINUTE + parts["second"] * SECOND + parts["fraction"]
    return to_days(year, month, day) * DAY + time


def _read_field(scanner: Scanner, name: str, *, is_crowded: bool) -> Int:
    """A number that is crowded by the next must have all its digits."""
    if name in _READ_NAMES:
        return scanner.name(_READ_NAMES[name][1])
    part, width = _READ_NUMBERS[name]
    if is_crowded:
        number = scanner.number(width, 0, 10**width - 1)
        count = number.code.int(width)
    else:
        number, count = scanner.digits(width)
    if part == "fraction":
        return number * number.code.look_up([10**it for it in range(6)], 6 - count)
    return number + (number < 70).pick(2000, 1900) if name == "YY" else number
