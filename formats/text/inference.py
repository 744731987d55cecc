"""Decides the type and the spelling of a file's columns, or says which option has to."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

from ...values import types as t
from ...values.errors import SqlError, SqlState
from ...values.types import Type
from ..options import ReadOptions
from ..sources import FileFormat
from ..widening import common_type
from .spellings import CURRENCIES, MOMENTS, NUMBERED_DATE, NUMBERS, CellKind
from .survey import Sighting, Survey

_MARKS = {CellKind.POINT: ".", CellKind.COMMA: ","}
_TYPES = {
    CellKind.BOOLEAN: t.BOOL,
    CellKind.INTEGER: t.INT8,
    CellKind.POINT: t.NUMERIC,
    CellKind.COMMA: t.NUMERIC,
    CellKind.DATE: t.DATE,
    CellKind.TIMESTAMP: t.TIMESTAMP,
    CellKind.INSTANT: t.TIMESTAMPTZ,
    CellKind.TIME: t.TIME,
}
_PLAIN_NUMBER = re.compile(r"-?[09]+(?:\.9+)?")
_LIKE_A_LIST = re.compile(r"9+(?:,9+)?")
_ISO_START = re.compile(r"[09]999-99-99(?:[ T]99:|$)")
ORDER_HINT = "Set the option date_order to dmy if the day comes first, or to mdy if the month does."


@dataclass(frozen=True, slots=True)
class Spelling:
    decimal: str | None = None
    """The mark, if the numbers are not all plain."""
    is_unsure: bool = False
    """Nothing settles the mark, so a value that needs it is an error."""
    respells_dates: bool = False
    order: str | None = None


class TypeInference:
    """Only a column's own values settle how it is read. The rest of its file can only cast doubt,
    which makes an error or leaves the column as text."""

    def __init__(
        self, surveys: Collection[Survey], options: ReadOptions, format: FileFormat, delimiter: str
    ) -> None:
        self._options, self._format, self._delimiter = options, format, delimiter
        self._shown = set(filter(None, map(_shown_mark, surveys)))

    def type_of(self, survey: Survey) -> Type | None:
        """The type inferred for a column, or None if it has no values."""
        typed = reduce(common_type, survey.types) if survey.types else None
        if t.JSONB in survey.types:
            return t.JSONB
        if survey.kinds and not survey.shapes:
            keeps_marks = self._format is FileFormat.JSON and self._options.null is None
            return t.TEXT if survey.has_marks and keeps_marks else typed
        if self._format is FileFormat.CSV:
            return self._spelled(survey)
        # Text stays text. But JSON has no other way to write a date.
        is_iso = self._format is FileFormat.JSON and all(map(_ISO_START.match, survey.shapes))
        is_time = self._format is FileFormat.JSON and CellKind.TIME in survey.kinds
        if is_time or (survey.kinds & MOMENTS and (is_iso or self._options.date_order)):
            return common_type(typed or self._spelled(survey), self._spelled(survey))
        return t.TEXT

    def note(self, name: str, survey: Survey, type: Type) -> str | None:
        """What might surprise whoever gets the column as `type`."""
        currency = set(CURRENCIES) & set("".join(survey.shapes))
        if type.is_a(t.NUMERIC) and currency:
            return f'column "{name}" holds amounts, and their {currency.pop()} is left out'
        if type != t.TEXT:
            return None
        looks_typed = survey.kinds & (NUMBERS | MOMENTS)
        odd = survey.misfit or (survey.first if survey.types or looks_typed else None)
        if odd is None:
            return None
        cause = f'"{odd.text}"' if self._format is FileFormat.CSV else f'the text "{odd.text}"'
        advice = "; the option types can change that" * bool(looks_typed)
        return f'{odd.place}: column "{name}" is text, because of {cause}{advice}'

    def spelling(self, name: str, survey: Survey, type: Type) -> Spelling:
        if survey.kinds and not survey.shapes:
            return Spelling()
        if type.is_a(t.NUMERIC, *t.INTEGERS, *t.FLOATS):
            return self._numbers(name, survey)
        if type.is_a(t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ) and not (
            survey.kinds & MOMENTS and all(map(_ISO_START.match, survey.shapes))
        ):
            return Spelling(respells_dates=True, order=self._order(name, survey))
        return Spelling()

    def _spelled(self, survey: Survey) -> Type:
        kinds, shapes = survey.kinds, survey.shapes
        if not kinds or shapes in ({"t"}, {"f"}):
            return t.TEXT
        if kinds & NUMBERS:
            possible, written = _possible_marks(survey), "".join(shapes)
            if self._options.decimal:
                is_foreign = self._options.decimal not in possible
            else:
                # Addresses such as `192.168.100.200`, or lists such as `1,2` among decimal points.
                is_foreign = possible == {","} and ("," not in written or "." in self._shown)
            currencies = set(CURRENCIES) & set(written)
            if is_foreign or len(currencies) > 1 or not re.search("[09]", written):
                return t.TEXT
            if survey.is_float or survey.is_long:
                return t.FLOAT8 if survey.is_float and survey.fits_float else t.NUMERIC
        return _TYPES[min(kinds, key=lambda each: each.value)]

    def _numbers(self, name: str, survey: Survey) -> Spelling:
        if not survey.kinds & NUMBERS:
            return Spelling(self._options.decimal or ".", is_unsure=not self._options.decimal)
        marks = {self._options.decimal} if self._options.decimal else _possible_marks(survey)
        if len(marks) > 1 and (odd := survey.example):
            doubts = "," in "".join(survey.shapes), self._delimiter == ";", "," in self._shown
            if any(doubts):
                raise _two_way(name, odd, "before decimals or between thousands")
        may_be_list = self._delimiter == "," and all(map(_LIKE_A_LIST.fullmatch, survey.shapes))
        if marks == {","} and may_be_list and not self._options.decimal and survey.comma:
            raise _two_way(name, survey.comma, "before decimals or between the items of a list")
        mark = "," if marks == {","} else "."
        is_plain = mark == "." and all(map(_PLAIN_NUMBER.fullmatch, survey.shapes))
        return Spelling(None if is_plain else mark)

    def _order(self, name: str, survey: Survey) -> str | None:
        odd = survey.example
        if self._options.date_order or not survey.kinds & MOMENTS:
            return self._options.date_order
        if odd is None or not re.match(NUMBERED_DATE, odd.text):
            return None
        if len(survey.orders) == 1:
            return next(iter(survey.orders))
        problem = "could be in more than one order"
        raise SqlError(
            SqlState.INVALID_DATETIME_FORMAT,
            f'{odd.place}, column "{name}": the date "{odd.text}" '
            + (problem if survey.orders else "and later dates differ in order"),
            hint=ORDER_HINT,
        )


def _two_way(name: str, odd: Sighting, readings: str) -> SqlError:
    return SqlError(
        SqlState.INVALID_TEXT_REPRESENTATION,
        f'{odd.place}, column "{name}": the mark in "{odd.text}" could stand {readings}',
        hint=f'Set the option decimal to "." or ",", or types to "{name} text".',
    )


def _possible_marks(survey: Survey) -> set[str]:
    return {mark for kind, mark in _MARKS.items() if kind in survey.kinds}


def _shown_mark(survey: Survey) -> str | None:
    """The decimal mark that a column proves. Thousands marks alone prove nothing."""
    marks = _possible_marks(survey)
    return mark if len(marks) == 1 and (mark := marks.pop()) in "".join(survey.shapes) else None
