"""Each kernel gives for a column what its definition gives for each value."""

import random

import pytest

from howdah.values.casts import converter
from howdah.values.codecs import codec
from howdah.values.datum import TIMESTAMP_INFINITY, Interval
from howdah.values.environment import DetachedEnvironment
from howdah.values.functions import builtin
from howdah.values.functions.declare import CallSite
from howdah.values.settings import Settings
from howdah.values.temporal.gregorian import DAY, HOUR, MINUTE, to_days
from howdah.values.temporal.moment_columns import converted
from howdah.values.types import DATE, FLOAT8, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ

ENVIRONMENT = DetachedEnvironment(Settings({"timezone": "America/Sao_Paulo"}))

chance = random.Random(1)
SPREAD = [chance.randrange(to_days(1, 1, 2) * DAY, to_days(9999, 1, 1) * DAY) for _ in range(100)]
RECENT = [chance.randrange(-(10**15), 4 * 10**15) for _ in range(100)]
# The zone's clocks skipped midnight on this day.
DENSE = [to_days(2017, 10, 14) * DAY + step * 37 * MINUTE + step for step in range(100)]

MOMENTS = (TIMESTAMP, TIMESTAMPTZ)
DATE_UNITS = ["day", "week", "month", "quarter", "year"]
STEPS = [Interval(1, 0, 0), Interval(-13, 1, 5), Interval(0, 1, 0), Interval(0, 0, -HOUR)]
TEMPLATES = ["YYYY-MM", 'FMDay, DDth "at" HH12:MI:SS.FF3 am', "SSSS US IW"]


def calls():
    """A name and its arguments, each a constant with its type, or just a column's type."""
    for type in MOMENTS:
        for unit in [*DATE_UNITS, "century", "hour", "second"]:
            yield "date_trunc", (unit, TEXT), type
        for unit in ["hour", "minute", "second", "ms", "us"]:
            yield "extract", (unit, TEXT), type
            yield "date_part", (unit, TEXT), type
        for template in TEMPLATES:
            yield "to_char", type, (template, TEXT)
        yield "timezone", ("Europe/Dublin", TEXT), type
        yield "timezone", (Interval(0, 0, HOUR), INTERVAL), type
        yield "-", type, (10**15, type)
        yield "-", (10**15, type), type
        yield "date_bin", (Interval(0, 1, 7), INTERVAL), type, (12345, type)
    for type in (DATE, *MOMENTS):
        for unit in [*DATE_UNITS, "dow", "doy", "isodow", "isoyear", "century", "epoch"]:
            yield "extract", (unit, TEXT), type
            yield "date_part", (unit, TEXT), type
        for step in STEPS:
            yield "+", type, (step, INTERVAL)
            yield "-", type, (step, INTERVAL)
    yield "date_trunc", ("day", TEXT), TIMESTAMPTZ, ("Asia/Tehran", TEXT)
    for unit in ["year", "month", "day", "hour", "minute", "second", "epoch"]:
        yield "extract", (unit, TEXT), INTERVAL
        yield "date_part", (unit, TEXT), INTERVAL
    yield "to_timestamp", FLOAT8


def values_of(type, moments):
    convert = {
        DATE: lambda it: it // DAY,
        FLOAT8: lambda it: it / 999_983,
        INTERVAL: lambda it: Interval(it % 61 - 30, it % 83 - 40, it // 1000 - 10**12),
    }.get(type, int)
    return [None, *map(convert, moments)]


def column_of(type, values):
    return codec(type).to_column([values[-1], *values]).slice(1)


@pytest.mark.parametrize("call", list(calls()), ids=str)
def test_functions(call):
    name, *arguments = call
    [type] = [each for each in arguments if not isinstance(each, tuple)]
    function = builtin(name, *(type if each is type else each[1] for each in arguments))
    site = [CallSite(ENVIRONMENT, function.parameters, function.result)] * function.contextual

    def apply(implementation, varying):
        return implementation(*site, *(varying if it is type else it[0] for it in arguments))

    for moments in (SPREAD, RECENT, DENSE):
        values = values_of(type, moments)
        column = apply(function.kernel, column_of(type, values))
        if column is not None or moments is not SPREAD:
            expected = [None, *(apply(function.definition, each) for each in values[1:])]
            assert repr(codec(function.result).from_column(column)) == repr(expected)


@pytest.mark.parametrize("source", [DATE, *MOMENTS], ids=str)
@pytest.mark.parametrize("target", [DATE, TIME, *MOMENTS], ids=str)
def test_casts(source, target):
    if (source, target) != (DATE, TIME):
        values = values_of(source, SPREAD + DENSE)
        column = converted(column_of(source, values), source, target, ENVIRONMENT.settings)
        convert = converter(source, target, True, ENVIRONMENT)
        assert codec(target).from_column(column) == list(map(convert, values))


def test_a_difference_is_null_where_either_column_is():
    left, right = column_of(TIMESTAMP, [None, 1, DAY + 5]), column_of(TIMESTAMP, [1, None, 2])
    column = builtin("-", TIMESTAMP, TIMESTAMP).kernel(left, right)
    assert codec(INTERVAL).from_column(column) == [None, None, Interval(0, 1, 3)]


def test_infinity_is_left_to_the_definition():
    column = column_of(TIMESTAMP, [0, TIMESTAMP_INFINITY])
    assert builtin("date_trunc", TEXT, TIMESTAMP).kernel("day", column) is None
