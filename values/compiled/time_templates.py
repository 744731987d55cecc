"""Generated code that writes and reads a local time of the common era by a constant template."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from ...native.arenas import allocate
from ...native.registers import Int
from ...native.strings import Text, digit_count, write_digits
from ..temporal import gregorian
from ..temporal.gregorian import (
    DAY,
    HOUR,
    JULIAN_EPOCH,
    MINUTE,
    SECOND,
    from_days,
    month_length,
    to_days,
)
from ..temporal.templates.pieces import TemplateField, TemplateText
from ..temporal.templates.writing import FRACTION_DIGITS, Fields, write
from .site import Site, constant_text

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

_NUMBERS: Mapping[str, tuple[int, Callable[[Int], Int]]] = {
    "YYYY": (4, lambda local: from_days(local // DAY)[0]),
    "YY": (2, lambda local: from_days(local // DAY)[0] % 100),
    "IYYY": (4, lambda local: gregorian.iso_year(local // DAY)),
    "SSSS": (1, lambda local: local % DAY // SECOND),
    "J": (1, lambda local: local // DAY + JULIAN_EPOCH),
}
_READ = {"YYYY": 4, "MM": 2, "DD": 2, "HH24": 2, "MI": 2, "SS": 2}
"""The fields that are read, and how many digits each must have."""


def can_write(pieces: Sequence[TemplateField | TemplateText]) -> bool:
    return 0 < len(pieces) <= _MOST_PIECES and all(
        each.name in _LOOKED_UP or (each.name in (*_NUMBERS, *FRACTION_DIGITS) and not each.ordinal)
        for each in pieces
        if isinstance(each, TemplateField)
    )


def written(site: Site, pieces: Sequence[TemplateField | TemplateText], local: Int) -> Text:
    cursor = start = allocate(site.code, _ENTRY * len(pieces))
    for is_text, run in groupby(pieces, lambda it: isinstance(it, TemplateText)):
        if is_text:
            text = constant_text(site, write(run, Fields.of_local(0)).encode())
            text.copy_to(cursor)
            cursor += text.length
        else:
            for field in run:
                assert isinstance(field, TemplateField)
                cursor += _write_field(site, field, local, cursor)
    return Text(start, cursor - start)


def _write_field(site: Site, field: TemplateField, local: Int, target: Int) -> Int:
    """This returns its length."""
    if field.name in _LOOKED_UP:
        unit, key, _ = _LOOKED_UP[field.name]
        entry = site.constant(_texts(field)) + key(local // unit) * _ENTRY
        target.store(entry.load(_ENTRY), _ENTRY)
        return (entry + (_ENTRY - 1)).load(1)
    if digits := FRACTION_DIGITS.get(field.name):
        number, count = local % SECOND // 10 ** (6 - digits), site.code.int(digits)
    else:
        width, compute = _NUMBERS[field.name]
        number = compute(local)
        count = digit_count(number).max(1 if field.unpadded else width)
    write_digits(target, number, count)
    return count


@cache
def _texts(field: TemplateField) -> bytes:
    unit, key, counts = _LOOKED_UP[field.name]
    texts = {key(each): write([field], Fields.of_local(each * unit)).encode() for each in counts}
    entries = (texts.get(number, b"") for number in range(max(texts) + 1))
    return b"".join(each.ljust(_ENTRY - 1) + bytes([len(each)]) for each in entries)


def can_read(pieces: Sequence[TemplateField | TemplateText]) -> bool:
    """It has a whole date, no field twice, and at most one plain separator between two."""
    names = [each.name for each in pieces if isinstance(each, TemplateField)]
    shape = "".join(
        (it.character if it.character in "-/.:T " else "?")
        if isinstance(it, TemplateText)
        else ("?" if it.unpadded or it.ordinal else "f")
        for it in pieces
    )
    is_plain = re.fullmatch(r"f([^f?]?f)*", shape) and len(names) == len(set(names))
    return bool(is_plain) and {"YYYY", "MM", "DD"} <= set(names) <= set(_READ)


def read_local(site: Site, pieces: Sequence[TemplateField | TemplateText], text: Text) -> Int:
    """It declines a text unless that is just as the template would write it."""
    code, at = site.code, 0
    widths = [_READ[it.name] if isinstance(it, TemplateField) else 1 for it in pieces]
    site.decline_if(text.length != sum(widths))
    fields, fits = dict.fromkeys(_READ, code.int(0)), code.flag(True)
    for piece, width in zip(pieces, widths, strict=True):
        if isinstance(piece, TemplateText):
            fits &= text.byte(at) == ord(piece.character)
        else:
            for digit in (text.byte(at + it) - ord("0") for it in range(width)):
                fits &= digit.below(10)
                fields[piece.name] = fields[piece.name] * 10 + digit
        at += width
    year, month, day, hour, minute, second = fields.values()
    site.decline_if(~(fits & (year > 0) & month.between(1, 12)))
    fits = day.between(1, month_length(year, month)) & (hour < 24) & (minute < 60) & (second < 60)
    site.decline_if(~fits)
    return to_days(year, month, day) * DAY + hour * HOUR + minute * MINUTE + second * SECOND
