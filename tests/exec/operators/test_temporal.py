"""The compiled forms of the functions on dates and times give what their definitions give."""

import itertools
import random
from datetime import datetime, timedelta

import pytest

from howdah.values import codecs
from howdah.values.temporal.zones import zone_names
from howdah.values.types import INTERVAL

from .forms import assert_same, assert_same_query, fill, interpreted, outcome

chance = random.Random(1)
RECENT = [datetime(1970, 1, 2) + timedelta(seconds=chance.uniform(0, 2e9)) for _ in range(60)]
# The clocks of São Paulo skipped midnight on the first of these days, and went back on the second.
CHANGES = [
    day + timedelta(minutes=37 * step)
    for day in (datetime(2017, 10, 14, 12), datetime(2018, 2, 17, 12))
    for step in range(40)
]
SPREAD = [datetime(1, 1, 2) + timedelta(seconds=chance.uniform(0, 3e11)) for _ in range(60)]
EDGES = ["2000-02-29", "2021-01-31", "1883-11-18 12:00", "0001-01-01 BC", "0044-03-15 BC"]
EXTREMES = ["infinity", "-infinity", "3500-01-01 BC", "100000-01-01"]
STEPS = ["1 mon", "-13 mons 1 day 0.000005", "1 day", "-1:00", "45 days 100:00:01.5", "0", None]

UNITS = "day week month quarter year decade century millennium hour minute second ms us".split()  # noqa: SIM905
FAMILIES = {
    "truncation": [f"date_trunc('{unit}', {it})" for unit in UNITS for it in ("l", "z")],
    "extract": [
        *(f"extract({unit} from z)" for unit in [*UNITS, "dow", "doy", "isodow", "isoyear"]),
        *(f"extract({unit} from d)" for unit in ("year", "day", "epoch", "julian")),
        *(f"extract({unit} from i)" for unit in ("year", "month", "day", "hour", "ms", "epoch")),
        *("date_part('epoch', z)", "date_part('hour', d)", "date_part('second', c)"),
        *("extract(epoch from l)", "extract(minute from c)", "isfinite(d)"),
    ],
    "zones": [
        *(f"{it} at time zone 'Europe/Dublin'" for it in "lz"),
        *(f"{it} at time zone 'AAA3BBB,M3.2.0,M11.1.0'" for it in "lz"),
        *("z at time zone 'PST'", "l at time zone interval '1:30'", "z at local"),
        *("date_trunc('day', z, 'Africa/Cairo')", "z::date", "z::time", "z::timestamp", "l::date"),
        *("l::timestamptz", "d::timestamptz", "d::timestamp", "l::timestamp(0)", "c::time(2)"),
    ],
    "arithmetic": [
        *("z + i", "i + l", "z - i", "d + i", "d - interval '1 year'", "z + interval '7 days'"),
        *("d + id", "d - 7", "d + c", "c + i", "c - i", "c - time '12:00'", "-i", "i + c", "i - c"),
        *("z - '2001-01-01'", "i * 1.37::float8", "i / 7::float8", "age(z, '2017-10-31 12:00')"),
        *("justify_days(i)", "justify_hours(i)", "justify_interval(i)"),
        "date_bin('15 minutes', z, '2001-01-01 00:01')",
    ],
    "text": [
        *(f"{it}::text" for it in "dclz"),
        "to_char(z, 'YYYY-MM-DD HH24:MI:SS.US')",
        "to_date(to_char(l, 'Mon YY'), 'Mon YY')",
        """to_char(l, 'FMDay, DDth "é at" HH12 am FF3 Mon Month YY Q IYYY-IW DDD SSSS J BC RM')""",
    ],
}


def fill_moments(session, moments):
    session.sql("set timezone = 'America/Sao_Paulo'")
    clocks = ["00:00", "24:00", "12:34:56.789", "23:59:59.999999", None]
    rows = [(it, it, it, chance.choice(clocks), chance.choice(STEPS)) for it in map(str, moments)]
    fill(session, "d date, l timestamp, z timestamptz, c time, i interval", [*rows, [None] * 5])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "moments", [RECENT + CHANGES, SPREAD + EDGES + EXTREMES], ids=["recent", "any"]
)
def test_forms(session, family, moments):
    fill_moments(session, moments)
    sql = f"select id, {', '.join(FAMILIES[family])} from t"
    assert not set(interpreted(session, sql)) - {"cast to double precision"}
    assert_same_query(session, sql)


@pytest.mark.parametrize(
    "expression",
    [
        "d + n",
        "d - d",
        "d + i",
        "i * 2::float8",
        "i + i",
        "make_date(n, 2, 29)",
        "make_interval(n)",
    ],
)
def test_ends_of_the_ranges(session, expression):
    rows = [
        ("infinity", "1", "-infinity"),
        ("5874897-12-31", "2000000000", "2000000000 months"),
        ("2020-01-01", "-2147483648", "infinity"),
        ("2020-01-01", "2024", "800 years"),
    ]
    fill(session, "d date, n int, i interval", rows)
    assert_same(session, expression)


@pytest.mark.parametrize("key", ["d", "z", "l"])
def test_range_frames(session, key):
    fill_moments(session, CHANGES + EXTREMES[:2])
    frame = "range between interval '1 day' preceding and interval '4 months 1:00' following"
    sql = f"select id, count(*) over (order by {key} {frame}) from t order by id"
    assert interpreted(session, sql) == []
    assert_same_query(session, sql)


@pytest.mark.parametrize(
    "values",
    [STEPS, [None], ["infinity", "1 day"], ["infinity", "-infinity"], ["2000000000 days"] * 2],
)
def test_sums_and_averages_of_intervals(session, values):
    fill(session, "i interval", [(each,) for each in values])
    assert_same_query(session, "select sum(i), avg(i) from t")


@pytest.mark.parametrize("key", ["z", "l"])
def test_series(session, key):
    fill_moments(session, [*CHANGES[::9], "100000-01-31"])
    for stop, step in (("1 year", "'1 mon'"), ("-3 days", "'-1 day'"), ("2 days", "i")):
        series = f"generate_series({key}, {key} + interval '{stop}', {step})"
        assert_same_query(session, f"select id, s from t, {series} s where i <> '0' or id < 0")


def test_a_zone_for_each_row(session):
    names = [*list(zone_names().values())[::20], "utc", "PST", "MSK", "AAA3", "+5", None]
    rows = [(str(moment), name) for name in names for moment in [*RECENT[:3], "infinity"]]
    fill(session, "l timestamp, name text", rows)
    sql = "select id, l at time zone name, l::timestamptz at time zone name from t"
    assert interpreted(session, sql) == []
    assert_same_query(session, sql)
    fill(session, "l timestamp, name text", [("2020-01-01", "Mars"), ("infinity", "Mars")])
    assert_same(session, "l at time zone name")


@pytest.mark.parametrize("type", ["date", "time", "timestamp", "timestamptz"])
def test_reading(session, type):
    session.sql("set timezone = 'America/Sao_Paulo'; set datestyle = 'German'")
    times = ["00:30", "23:59:59.9", "01:02:03.123456Z", "01:02:03.1234567", "24:00", "12:60"]
    times += ["12:00+0530", "12:00:01-03:30", "12:00+16", "12:00:00.", "12:00-1", "12:00+01:"]
    dates = ["2024-02-29", "2023-02-29", "0000-01-01", "0001-01-01", "9999-12-31 ", "1.2.2003", ""]
    texts = times if type == "time" else [*dates, *(f"2017-10-15T{each}" for each in times)]
    fill(session, "a text", [(each,) for each in texts])
    assert interpreted(session, f"select a::{type} from t where id = 0") == []
    assert_same(session, f"a::{type}")


def test_reading_more_unusual_dates_than_are_remembered(session):
    session.sql(
        "create table t as select date '2000-01-01' + n % 4500 d from generate_series(1, 6000) n"
    )
    sql = "select count(*) from t where to_char(d::timestamp, 'MM/DD/YYYY')::date = d"
    assert int(session.query(sql)[0][0]) == 6000


@pytest.mark.parametrize(
    "moments",
    [["1970-01-01", "2041-05-10 11:56"], ["1969-12-31 23:59", "1898-08-24"], ["2020-12-31 23:59"]],
)
def test_bounds_hold_the_keys_of_groups(session, moments):
    """A key outside its bounds would be packed wrongly, or stored outside a dense table."""
    fill_moments(session, moments)
    units = ("year", "isoyear", "decade", "doy", "week", "hour")
    keys = [f"extract({unit} from z)" for unit in units]
    keys += ["z::date", "date_trunc('year', z)::date", "(l - interval '15 mons 15 days')::date"]
    keys += [
        "(z at time zone 'Pacific/Kiritimati')::date",
        "extract(year from age(z, '1970-01-01'))",
    ]
    for key in keys:
        assert_same_query(session, f"select {key}, count(*) from t group by 1 order by 1")


def test_intervals_as_text(session):
    signed = itertools.product((0, 1, -13, 24), (0, 1, -2), ("0", "-0.5", "360061.000001"))
    spans = [f"{months} mons {days} days {seconds} s" for months, days, seconds in signed]
    fill(session, "a interval", [(each,) for each in (*spans, None)])
    # A few rows are printed by the definition, and a column by generated code.
    expected = outcome(session, "select a::text, a::text from t", compiled=False)
    assert outcome(session, "select a, a::text from t", compiled=True) == expected
    codec = codecs.codec(INTERVAL)
    column = codec.to_column([text and codec.parse(text) for text, _ in expected])
    assert codec.render_column(column).to_pylist() == [text for text, _ in expected]
    fill(session, "a interval", [("infinity",), ("-178956970 y -8 mons -2147483648 d",)])
    assert_same(session, "a::text")


def test_overlaps_and_times_from_fields(session):
    session.sql("set timezone = 'Europe/Berlin'")
    ends = ("-infinity", "2020-03-28", "2020-03-29 00:00", "2020-03-30", "infinity", None)
    fill(
        session, ", ".join(f"{it} timestamptz" for it in "abcd"), itertools.product(ends, repeat=4)
    )
    days = "nullif(id % 7 - 3, 3) * interval '1 day'"
    hours = f"((id / 7 % 24 || ':00')::time, {days} / 5) overlaps ('9:00', interval '2 hours')"
    tests = f"(a, b) overlaps (c, d), (a, {days}) overlaps (c, d), {hours}"
    tests += ", (a::timestamp, b::timestamp) overlaps (c::timestamp, d::timestamp)"
    fields = "id * 7 + 1, 3, 28, id % 24, id % 60, id / 43.3"
    made = f"make_timestamp({fields}), make_timestamptz({fields}), \"timestamp\"(a::date, '1:00')"
    moved = f"date_add(a, {days}), date_subtract(a, '1 month 1 day', 'America/New_York')"
    assert interpreted(session, f"select {tests}, {made}, {moved} from t") == []
    assert_same(session, f"{tests}, {made}, {moved}, make_time(24, 0, 0)")


@pytest.mark.parametrize(
    "zone", ["UTC", "America/St_Johns", "America/New_York", "<A>3<B>,M3.2.0,M11.1.0"]
)
def test_to_char_names_the_zone(session, zone):
    session.sql(f"set timezone = '{zone}'")
    odd = ["1800-01-01", "1945-08-14 22:59Z", "1945-08-14 23:00Z", "2999-07-01", None]
    fill(session, "a timestamptz", [(it and str(it),) for it in (*RECENT, *odd)])
    calls = ", ".join(
        f"to_char({it}, 'HH24 TZ tz OF FMOF TZH:TZM')" for it in ("a", "a::timestamp")
    )
    assert interpreted(session, f"select {calls} from t") == []
    assert_same(session, calls)


def test_new_uuids_ascend_and_hold_the_present(session):
    sql = "select uuidv7() u, g from generate_series(1, 700) g"
    assert interpreted(session, sql) == []
    made = []
    for _ in range(2):
        [(start,)] = session.query("select date_trunc('milliseconds', clock_timestamp())")
        session.sql(f"drop table if exists t; create table t as {sql}")
        made += session.query("select u from t order by g")
        is_timely = f"uuid_extract_timestamp(u) between '{start}' and clock_timestamp() + '1 s'"
        assert session.query(f"select distinct uuid_extract_version(u), {is_timely} from t") == [
            ("7", "t")
        ]
    assert made == sorted(set(made))


def test_the_version_and_time_of_uuids(session):
    fill(session, "a uuid", [(chance.randbytes(16).hex(),) for _ in range(400)])
    calls = "uuid_extract_version(a), uuid_extract_timestamp(a)"
    assert interpreted(session, f"select {calls} from t") == []
    assert_same(session, calls)


def test_to_timestamp_reads_plain_texts_in_generated_code(session):
    session.sql("set timezone = 'Europe/Berlin'")
    times = [
        "2024-02-29 23:59:59",
        "2024-03-31 02:30:00",
        "2024-10-27 02:30:00",
        "0001-01-01 00:00:00",
    ]
    odd = [
        "2023-02-29 00:00:00",
        "0000-01-01 00:00:00",
        "2024-1-1 1:1:1",
        "2024/01/01 24:00:00",
        "",
    ]
    fill(session, "a text", [(each,) for each in (*times, *odd, None)])
    call = "to_timestamp(a, 'YYYY-MM-DD HH24:MI:SS')"
    assert_same(session, call)
    assert_same(session, "to_timestamp(translate(left(a, 13), '- ', ''), 'YYYYMMDDHH24')")
    assert not interpreted(session, f"select {call} from t where id < 4")
