"""Definitions, called directly. The expected texts and SQLSTATEs are PostgreSQL 18's."""

import pytest

from howdah.values.codecs import codec
from howdah.values.datum import Interval
from howdah.values.environment import DetachedEnvironment
from howdah.values.errors import SqlError, SqlState
from howdah.values.functions import builtin
from howdah.values.functions.declare import CallSite
from howdah.values.settings import Settings
from howdah.values.temporal.gregorian import DAY
from howdah.values.types import INTERVAL, TIMESTAMP, TYPES_BY_NAME

BERLIN = DetachedEnvironment(Settings({"timezone": "Europe/Berlin"}))

CALLS = [
    ("+", ("date:2024-01-31", "interval:1 month"), "2024-02-29 00:00:00"),
    ("-", ("date:1998-12-01", "interval:90 days"), "1998-09-02 00:00:00"),
    ("-", ("date:2024-03-01", "date:2023-03-01"), "366"),
    ("-", ("date:infinity", "date:2023-03-01"), "22008"),
    ("+", ("timestamptz:2021-03-27 12:00", "interval:1 day"), "2021-03-28 12:00:00+02"),
    ("+", ("timestamptz:2021-03-27 12:00", "interval:24 hours"), "2021-03-28 13:00:00+02"),
    ("-", ("timestamp:2021-01-01", "timestamp:2021-01-03 01:00"), "-2 days -01:00:00"),
    ("+", ("timestamp:infinity", "interval:-infinity"), "22008"),
    ("+", ("time:23:00", "interval:2 hours"), "01:00:00"),
    ("/", ("interval:1 month 1 day", "float8:7"), "4 days 10:17:08.546743"),
    ("*", ("float8:1.5", "interval:1 month 1 day"), "1 mon 16 days 12:00:00"),
    ("extract", ("text:century", "date:0001-12-31 BC"), "-1"),
    ("extract", ("text:hour", "date:2021-01-01"), "0A000"),
    ("extract", ("text:fortnight", "date:2021-01-01"), "22023"),
    ("extract", ("text:second", "timestamp:2021-01-01 00:00:01.5"), "1.500000"),
    ("extract", ("text:month", "timestamp:infinity"), None),
    ("extract", ("text:epoch", "interval:13 months"), "34149600.000000"),
    ("date_part", ("text:timezone", "timestamptz:2021-07-01"), "7200"),
    ("date_trunc", ("text:quarter", "timestamptz:2021-05-05"), "2021-04-01 00:00:00+02"),
    ("date_trunc", ("text:hour", "timestamptz:2021-10-31 02:30+02"), "2021-10-31 02:00:00+02"),
    ("date_trunc", ("text:century", "timestamp:2000-05-05"), "1901-01-01 00:00:00"),
    ("date_trunc", ("text:week", "interval:9 days"), "0A000"),
    (
        "in_range",
        ("date:2021-01-01", "date:2021-02-01", "interval:1 month", "bool:true", "bool:false"),
        "t",
    ),
    ("~~", ("text:a%c", "text:a\\%_"), "t"),
    ("~~", ("text:abcabd", "text:%ab_%d"), "t"),
    ("~~", ("text:ab", "text:a\\"), "22025"),
    ("~~", ("text:a", "text:a\\"), "f"),
    ("!~~*", ("text:ABC", "text:a%"), "f"),
    ("~~", ("bytea:ab", "bytea:a_"), "t"),
    ("like_escape", ("text:a#%\\##", "text:#"), "a\\%\\\\\\#"),
    ("~", ("name:pg_toast", "text:^pg_"), "t"),
    ("~", ("text:a\n", "text:a$"), "f"),
    ("~", ("text:a\nb", "text:(?n)^b"), "t"),
    ("~*", ("text:Go GO", "text:(\\mgo) \\1"), "t"),
    ("!~", ("text:a]", "text:[]a]{2}"), "f"),
    ("~", ("text:a", "text:a**"), "2201B"),
    ("~", ("text:a", "text:[z-a]"), "2201B"),
]


def call(name, arguments, environment=BERLIN):
    pairs = [each.split(":", 1) for each in arguments]
    function = builtin(name, *(TYPES_BY_NAME[type] for type, _ in pairs))
    values = [codec(TYPES_BY_NAME[type], environment).parse(text) for type, text in pairs]
    if function.contextual:
        values.insert(0, CallSite(environment, function.parameters, function.result))
    try:
        result = function.definition(*values)
    except SqlError as error:
        return error.state
    return None if result is None else codec(function.result, environment).render(result)


@pytest.mark.parametrize(("name", "arguments", "expected"), CALLS)
def test_calls(name, arguments, expected):
    assert call(name, arguments) == expected


def test_a_series_steps_from_its_last_value():
    series = builtin("generate_series", TIMESTAMP, TIMESTAMP, INTERVAL).definition
    assert list(series(30 * DAY, 90 * DAY, Interval(1, 0, 0))) == [30 * DAY, 58 * DAY, 86 * DAY]


def test_the_average_of_intervals_spills_into_smaller_units():
    average = builtin("avg", INTERVAL).definition
    assert average([Interval(1, 0, 0), Interval(0, 1, 0)]) == Interval(0, 15, DAY // 2)
    assert average([]) is None


def test_a_runaway_match_can_be_cancelled():
    class Cancelled(DetachedEnvironment):
        def check_cancelled(self):
            raise SqlError(SqlState.QUERY_CANCELED, "cancelled")

    arguments = (f"text:{'a' * 80}bc", r"text:^(a|aa)+([bc])\2$")
    assert call("~", arguments, Cancelled()) == SqlState.QUERY_CANCELED
