"""Text, binary and Arrow forms. The expected texts and SQLSTATEs are PostgreSQL 18's."""

import itertools
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howdah.values.codecs import codec
from howdah.values.datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from howdah.values.environment import DetachedEnvironment
from howdah.values.errors import SqlError
from howdah.values.settings import Settings
from howdah.values.temporal import gregorian
from howdah.values.temporal.gregorian import DAY, SECOND
from howdah.values.temporal.modifiers import field_mask, interval_modifier, interval_modifier_text
from howdah.values.temporal.zones import find_zone, zone_setting
from howdah.values.types import DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ

FORMS = [
    (DATE, "2024-02-29", "2024-02-29"),
    (DATE, "2023-02-29", "22008"),
    (DATE, "3/4/21", "2021-03-04"),
    (DATE, "13/4/21", "22008"),
    (DATE, "March 4, 44 BC", "0044-03-04 BC"),
    (DATE, "20210304", "2021-03-04"),
    (DATE, "2021.063", "2021-03-04"),
    (DATE, "J2460000", "2023-02-24"),
    (DATE, "0000-01-01", "22008"),
    (DATE, "5874898-01-01", "22008"),
    (DATE, "-infinity", "-infinity"),
    (DATE, "soon", "22007"),
    (TIME, "24:00", "24:00:00"),
    (TIME, "24:00:01", "22008"),
    (TIME, "12:05 am", "00:05:00"),
    (TIME, "7:05:09.1234567 pm", "19:05:09.123457"),
    (TIME, "070509", "07:05:09"),
    (TIME, "10:00 Europe/Oslo", "22007"),
    (TIMESTAMP, "2021-03-04T05:06:07.80+09", "2021-03-04 05:06:07.8"),
    (TIMESTAMP, "Thu Mar 4 17:06 2021", "2021-03-04 17:06:00"),
    (TIMESTAMP, "epoch", "1970-01-01 00:00:00"),
    (TIMESTAMP, "294276-06-01", "294276-06-01 00:00:00"),
    (TIMESTAMP, "294277-01-01", "22008"),
    (TIMESTAMP, "2021-03-04 23:59:60", "2021-03-05 00:00:00"),
    (TIMESTAMPTZ, "2021-03-28 02:30", "2021-03-28 03:30:00+02"),
    (TIMESTAMPTZ, "2021-10-31 02:30", "2021-10-31 02:30:00+01"),
    (TIMESTAMPTZ, "2021-12-01 12:00 PST", "2021-12-01 21:00:00+01"),
    (TIMESTAMPTZ, "2012-06-01 12:00 MSK", "2012-06-01 10:00:00+02"),
    (TIMESTAMPTZ, "2021-06-01 12:00 gmt+3", "2021-06-01 17:00:00+02"),
    (TIMESTAMPTZ, "1850-01-01 00:00Z", "1850-01-01 00:53:28+00:53:28"),
    (TIMESTAMPTZ, "3021-07-01 00:00Z", "3021-07-01 02:00:00+02"),
    (TIMESTAMPTZ, "2021-06-01 12:00+16", "22009"),
    (TIMESTAMPTZ, "2021-06-01 12:00 Mars/Base", "22023"),
    (INTERVAL, "1.5 months", "1 mon 15 days"),
    (INTERVAL, "3 4:05:06", "3 days 04:05:06"),
    (INTERVAL, "2-7", "2 years 7 mons"),
    (INTERVAL, "1 day 2 hours ago", "-1 days -02:00:00"),
    (INTERVAL, "-1 year +2 days -3 sec", "-1 years +2 days -00:00:03"),
    (INTERVAL, "P1Y2M3DT4H5M6.5S", "1 year 2 mons 3 days 04:05:06.5"),
    (INTERVAL, "P0001-02-03T04:05:06", "1 year 2 mons 3 days 04:05:06"),
    (INTERVAL, "1 day 1 day", "22007"),
    (INTERVAL, "3000000000 days", "22015"),
    (INTERVAL, "infinity", "infinity"),
]
STYLED = [
    ("datestyle", "SQL, DMY", TIMESTAMPTZ, "2021-07-04 05:06:07.5", "04/07/2021 05:06:07.5 CEST"),
    (
        "datestyle",
        "Postgres, MDY",
        TIMESTAMPTZ,
        "2021-07-04 05:06:07.5",
        "Sun Jul 04 05:06:07.5 2021 CEST",
    ),
    (
        "datestyle",
        "German, DMY",
        TIMESTAMPTZ,
        "2021-07-04 05:06:07.5",
        "04.07.2021 05:06:07.5 CEST",
    ),
    (
        "intervalstyle",
        "postgres_verbose",
        INTERVAL,
        "-14 mons 3 days -4.5 sec",
        "@ 1 year 2 mons -3 days 4.5 secs ago",
    ),
    (
        "intervalstyle",
        "postgres_verbose",
        INTERVAL,
        "-1 2:03:04",
        "@ 1 day -2 hours -3 mins -4 secs ago",
    ),
    ("intervalstyle", "sql_standard", INTERVAL, "-14 mons 3 days -4.5 sec", "-1-2 +3 -0:00:04.5"),
    ("intervalstyle", "sql_standard", INTERVAL, "-1 2:03:04", "-1 2:03:04"),
    ("intervalstyle", "iso_8601", INTERVAL, "-14 mons 3 days -4.5 sec", "P-1Y-2M3DT-4.5S"),
    ("intervalstyle", "iso_8601", INTERVAL, "-1 2:03:04", "P-1DT2H3M4S"),
]


def in_berlin(type, **changed):
    return codec(type, DetachedEnvironment(Settings({"timezone": "Europe/Berlin", **changed})))


def reprint(reader, text):
    try:
        return reader.render(reader.parse(text))
    except SqlError as error:
        return error.state


@pytest.mark.parametrize(("type", "text", "expected"), FORMS)
def test_input_forms(type, text, expected):
    assert reprint(in_berlin(type), text) == expected


@pytest.mark.parametrize(("setting", "style", "type", "text", "expected"), STYLED)
def test_output_styles(setting, style, type, text, expected):
    assert reprint(in_berlin(type, **{setting: style}), text) == expected


@pytest.mark.parametrize(
    ("fields", "precision", "text", "expected"),
    [
        ("day", None, "90", "90 days"),
        ("year", None, "23 months", "1 year"),
        ("minute to second", 1, "2:03.46", "00:02:03.5"),
        ("day to hour", None, "1 2:59", "1 day 02:00:00"),
    ],
)
def test_interval_modifiers(fields, precision, text, expected):
    modifier = interval_modifier(field_mask(fields.split()[0], fields.split()[-1]), precision)
    assert reprint(codec(INTERVAL.with_modifier(modifier)), text) == expected
    assert interval_modifier_text(modifier).startswith(f" {fields}")


def counts(infinity, unit):
    days = st.integers(-800_000, 3_000_000) | st.integers(0, 25_000)
    finite = st.builds(lambda day, time: day * unit + time, days, st.integers(0, unit - 1))
    return finite | st.sampled_from([infinity, -infinity])


VALUES = {
    DATE: counts(DATE_INFINITY, 1),
    TIME: st.integers(0, DAY) | st.just(DAY),
    TIMESTAMP: counts(TIMESTAMP_INFINITY, DAY),
    TIMESTAMPTZ: counts(TIMESTAMP_INFINITY, DAY),
    INTERVAL: st.builds(Interval, *[st.integers(-(10**9), 10**9)] * 3),
}


def each(convert, values):
    return [None if value is None else convert(value) for value in values]


@pytest.mark.parametrize("type", VALUES, ids=repr)
@settings(max_examples=50, deadline=None)
@given(data=st.data())
def test_kernels_agree_with_the_scalar_forms(type, data):
    values = data.draw(st.lists(st.none() | VALUES[type], max_size=8))
    forms = in_berlin(type)
    column = forms.to_column([None, *values]).slice(1)
    texts = each(forms.render, values)
    assert forms.render_column(column).to_pylist() == texts
    assert forms.pack_column(column).to_pylist() == each(forms.pack, values)
    assert forms.from_column(forms.unpack_column(forms.pack_column(column))) == values
    assert each(forms.unpack, each(forms.pack, values)) == values
    assert forms.from_column(forms.parse_column(pa.array(texts, pa.string()))) == values


@pytest.mark.parametrize("type", [TIMESTAMP, TIMESTAMPTZ, TIMESTAMPTZ.with_modifier(1)], ids=repr)
def test_a_column_may_mix_forms(type):
    texts = ["2021-10-31 02:30:00.25", "1999-01-01T00:00:00.25Z", "2021-03-28", None, "May 1 2020"]
    texts += ["2021-03-28 02:30:00", "2021-03-04 05:06:07-0330", "infinity"]
    forms = in_berlin(type)
    assert forms.from_column(forms.parse_column(pa.array(texts))) == each(forms.parse, texts)


@pytest.mark.parametrize("type", [DATE, TIMESTAMP, TIMESTAMPTZ], ids=repr)
def test_iso_texts_read_as_they_do_after_a_space(type):
    days = ("0100-01-02", "2021-03-28", "2021-10-31", "2023-02-29", "2023-00-01", "9999-12-31")
    times = ("", " 02:30:00", "T23:59:59.999999", " 00:00:00.05")
    forms = in_berlin(type)
    for parts in itertools.product(days, times, ("", "Z", "+15", "-00:30", "-0330")):
        assert reprint(forms, text := "".join(parts)) == reprint(forms, f" {text}")


@pytest.mark.parametrize("type", [DATE, TIMESTAMP, TIMESTAMPTZ], ids=repr)
@pytest.mark.parametrize("text", ["0000-01-01", "2023-02-29", "2023-13-01"])
def test_a_column_refuses_a_day_that_never_was(type, text):
    with pytest.raises(SqlError, match=text):
        codec(type).parse_column(pa.array(["2020-01-01", text]))


def test_the_last_years_are_ordered_but_fit_no_column():
    forms = codec(TIMESTAMP)
    late = forms.parse("294276-01-01")
    assert forms.key_bytes(0) < forms.key_bytes(late) < forms.key_bytes(TIMESTAMP_INFINITY)
    with pytest.raises(SqlError, match="timestamp out of range"):
        forms.to_column([late])


def test_intervals_are_equal_by_length():
    forms = codec(INTERVAL)
    assert forms.key_bytes(Interval(1, 0, 0)) == forms.key_bytes(Interval(0, 29, DAY))


@given(st.dates())
def test_the_calendar_agrees_with_python(day):
    days = (day - date(1970, 1, 1)).days
    assert gregorian.from_days(days) == (day.year, day.month, day.day)
    assert gregorian.to_days(day.year, day.month, day.day) == days
    assert (gregorian.iso_year(days), gregorian.iso_week(days)) == day.isocalendar()[:2]


@pytest.mark.parametrize("name", ["America/New_York", "Australia/Lord_Howe", "Europe/Dublin"])
def test_zones_agree_with_python(name):
    seconds = range(0, 30_000_000_000, 9_999_991)
    moments = [datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=each) for each in seconds]
    expected = [each.astimezone(ZoneInfo(name)).utcoffset().total_seconds() for each in moments]
    zone, instants = find_zone(name), np.array(seconds) * SECOND
    assert [zone.period_at(each * SECOND).offset for each in seconds] == expected
    assert ((zone.to_locals(instants) - instants) // SECOND).tolist() == expected


def test_the_time_zone_setting():
    values = ["asia/tokyo", "-7", "5.5", "interval '-08:00'", "utc+3"]
    shown = ["Asia/Tokyo", "<-07>+07", "<+05:30>-05:30", "<-08>+08", "UTC+3"]
    assert [zone_setting(value) for value in values] == shown
    with pytest.raises(SqlError, match="invalid value"):
        zone_setting("Mars/Base")
