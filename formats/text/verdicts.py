"""Decides the type and the spelling of each column, or says which option has to."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...values import types as t
from ...values.errors import SqlError, SqlState
from ...values.types import Type
from ..options import ReadOptions
from .spellings import CURRENCIES, MOMENTS, NUMBERED_DATE, NUMBERS, Kind
from .survey import Survey

_MARKS = {Kind.POINT: ".", Kind.COMMA: ","}
_TYPES = {
    Kind.BOOLEAN: t.BOOL,
    Kind.INTEGER: t.INT8,
    Kind.POINT: t.NUMERIC,
    Kind.COMMA: t.NUMERIC,
    Kind.DATE: t.DATE,
    Kind.TIMESTAMP: t.TIMESTAMP,
    Kind.INSTANT: t.TIMESTAMPTZ,
    Kind.TIME: t.TIME,
}
_PLAIN_NUMBER = re.compile(r"-?[09]+(?:\.9+)?")
_ISO_START = re.compile(r"[09]999-99-99(?:[ T]99:|$)")
_SLASHED = re.compile(r"[09]9?[-/]9")
ORDER_HINT = "Set the option date_order to dmy if the day comes first, or to mdy if the month does."


@dataclass(frozen=True, slots=True)
class Verdict:
    type: Type
    decimal: str | None = None
    """The mark, if the numbers are not all plain."""
    respells_dates: bool = False
    order: str | None = None
    note: str | None = None


class Judge:
    """One column can settle the others: a file has one decimal mark, and one order of dates."""

    def __init__(
        self, surveys: Mapping[str, Survey], options: ReadOptions, delimiters: Collection[str]
    ) -> None:
        self._surveys, self._options = surveys, options
        self._has_semicolons = ";" in delimiters
        shown = (_shown_mark(each) for each in surveys.values())
        self._marks = {options.decimal} if options.decimal else set(filter(None, shown))
        dated = [each for each in surveys.values() if each.kinds & MOMENTS and each.example]
        self._orders = {"dmy", "mdy"}.intersection(*(each.orders for each in dated))

    def verdict(self, name: str, declared: Type | None) -> Verdict:
        survey = self._surveys[name]
        type = declared or self._inferred(survey)
        if type.is_a(t.NUMERIC, *t.INTEGERS, *t.FLOATS):
            return self._numbers(name, survey, type, is_declared=bool(declared))
        if type.is_a(t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ):
            is_iso = bool(survey.kinds & MOMENTS) and all(map(_ISO_START.match, survey.shapes))
            return Verdict(type, None, not is_iso, None if is_iso else self._order(name, survey))
        if declared or type != t.TEXT or not (odd := survey.misfit or survey.example):
            return Verdict(type)
        return Verdict(type, note=f'{odd.place}: column "{name}" is text, because of "{odd.text}"')

    def _inferred(self, survey: Survey) -> Type:
        if survey.is_nested:
            return t.JSONB
        kinds, shapes = survey.kinds, survey.shapes
        if not kinds or not shapes or shapes in ({"t"}, {"f"}):
            return t.TEXT
        if kinds & NUMBERS:
            currencies = set(CURRENCIES) & set("".join(shapes))
            # Such as lists, `1,2`, in a file of decimal points, or addresses, `192.168.100.200`.
            possible = {_MARKS[each] for each in kinds if each in _MARKS}
            is_foreign = "." not in possible and "," not in self._marks
            is_foreign |= len(self._marks) > 1 and possible == {","}
            is_foreign |= bool(self._options.decimal) and not possible & self._marks
            if is_foreign or len(currencies) > 1 or not any(re.search("[09]", it) for it in shapes):
                return t.TEXT
            if survey.is_float or survey.is_long:
                return t.FLOAT8 if survey.is_float else t.NUMERIC
        return _TYPES[min(kinds, key=lambda each: each.value)]

    def _numbers(self, name: str, survey: Survey, type: Type, *, is_declared: bool) -> Verdict:
        possible = {_MARKS[each] for each in survey.kinds if each in _MARKS} or {".", ","}
        marks = {self._options.decimal} if self._options.decimal else possible
        marks = marks & self._marks or marks
        may_be_comma = "," in "".join(survey.shapes) or self._has_semicolons
        if len(marks) > 1 and may_be_comma and survey.kinds and (odd := survey.example):
            raise SqlError(
                SqlState.INVALID_TEXT_REPRESENTATION,
                f'{odd.place}, column "{name}": the mark in "{odd.text}" could stand before '
                "decimals or between thousands",
                hint='Set the option decimal to "." or ",".',
            )
        mark = "," if marks == {","} else "."
        if survey.kinds and mark == "." and all(map(_PLAIN_NUMBER.fullmatch, survey.shapes)):
            return Verdict(type)
        currency = set(CURRENCIES) & set("".join(survey.shapes))
        note = (
            f'column "{name}" holds amounts, and their {currency.pop()} is left out'
            if currency
            else None
        )
        return Verdict(type, mark, note=None if is_declared else note)

    def _order(self, name: str, survey: Survey) -> str | None:
        numbered = [each for each in survey.shapes if re.match(NUMBERED_DATE, each)]
        if self._options.date_order or not numbered or not (odd := survey.example):
            return self._options.date_order
        orders = self._orders or survey.orders
        if len(orders) > 1 and not any(map(_SLASHED.match, numbered)):
            return "dmy"  # Nobody who writes 01.02.2024 means January.
        has_century = all(re.match(r"[09]9?\D99?\D9999", each) for each in numbered)
        if len(orders) == 1 and has_century:
            return next(iter(orders))
        problem = "could be in more than one order" if orders else "and later dates differ in order"
        raise SqlError(
            SqlState.INVALID_DATETIME_FORMAT,
            f'{odd.place}, column "{name}": the date "{odd.text}" {problem}',
            hint=ORDER_HINT,
        )


def _shown_mark(survey: Survey) -> str | None:
    """The decimal mark that a column proves. Thousands marks alone prove nothing."""
    marks = [mark for kind, mark in _MARKS.items() if kind in survey.kinds]
    return marks[0] if len(marks) == 1 and marks[0] in "".join(survey.shapes) else None
