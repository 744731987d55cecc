"""Each native lowering gives what the function's Python definition gives, errors included."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from howdah.exec.lower import pipeline
from howdah.exec.lower.relational import compact, groups, scans
from howdah.values.errors import SqlError


def integers(bits):
    limit = 2 ** (bits - 1)
    edges = st.sampled_from([0, 1, -1, limit - 1, -limit])
    return st.one_of(st.integers(-12, 12), edges, st.integers(-limit, limit - 1)).map(str)


def decimals(digits, scales):
    whole = st.one_of(st.integers(-300, 300), st.integers(1 - 10**digits, 10**digits - 1))
    return st.builds("{}e-{}".format, whole, scales)


WORDS = st.text("ab %_\\é\n", max_size=4)
VALUES = {
    "smallint": integers(16),
    "int": integers(32),
    "bigint": integers(64),
    "numeric(12,2)": decimals(12, st.just(2)),
    "numeric": st.one_of(
        decimals(19, st.integers(0, 5)),
        decimals(37, st.integers(0, 20)),
        st.sampled_from(["NaN", "-Infinity", "1e400", "1e-400"]),
    ),
    "float8": st.one_of(st.floats(), st.sampled_from([0.5, 1.5, -2.5, -0.0, 2.0**31])).map(repr),
    "float4": st.floats(width=32).map(repr),
    "text": WORDS,
    "char(4)": WORDS,
    "date": st.one_of(st.dates().map(str), st.sampled_from(["infinity", "0044-03-15 BC"])),
    "timestamp": st.one_of(st.datetimes().map(str), st.just("-infinity")),
}

ORDER = ["a = b", "a < b", "a is distinct from b", "a in (b, b)", "least(a, b)", "nullif(a, b)"]
CHOICE = ["coalesce(a, b)", "case when a > b then a else b end"]
NUMBERS = ["a + b", "a - b", "a * b", "a / b", "-a", "abs(a)", "a::int", "a::float8", "a::text"]
QUOTIENTS = [
    "a / 7.0",
    "a / 0.03 + b",
    "round(a / 3.0, 2)",
    "a / 3.0 > b",
    "a / b / 3 <= a / 3 / b",
]
EXACT = [
    *NUMBERS,
    *QUOTIENTS,
    "a % b",
    "a::numeric(8,1)",
    "a > 1.505",
    "a = 2.0",
    "a * b * a + 0.5",
]
ROUNDING = ["round(a)", "round(a, 1)", "trunc(a, 1)", "round(a, 7)", "a::bigint"]
PATTERNS = [
    "",
    "%",
    "a%",
    "%a",
    "%b%",
    "a_%",
    "_",
    "a%b",
    "a%a",
    "%a%b%",
    "\\%%",
    "a\\%",
    "%\\\\",
    "a %",
    "é",
]
STRINGS = [
    *(f"a like '{pattern}'" for pattern in PATTERNS),
    *("a || b", "length(a)", "substring(a, 2, 2)", "substr(a, 3)", "a::text", "a not like 'a_'"),
]
FIELDS = [f"extract({each} from a)" for each in ("year", "quarter", "month", "day", "dow", "doy")]
MOMENTS = [*FIELDS, "a + interval '400 days 1 hour'", "a - interval '1 day'", "a::timestamp"]

CASES = {
    ("smallint", "smallint"): EXACT,
    ("int", "int"): EXACT,
    ("bigint", "bigint"): EXACT,
    ("int", "bigint"): EXACT,
    ("numeric(12,2)", "int"): EXACT + ROUNDING,
    ("numeric", "numeric"): EXACT + ROUNDING,
    ("numeric", "numeric(12,2)"): EXACT,
    ("float8", "float8"): [*NUMBERS, "floor(a)", "ceil(a)", "a::bigint"],
    ("float4", "float4"): NUMBERS,
    ("float4", "float8"): NUMBERS,
    ("text", "text"): [*STRINGS, "a::bpchar = b::bpchar"],
    ("char(4)", "char(4)"): STRINGS,
    ("date", "date"): [*MOMENTS, "a - b", "a + 400", "a - 1"],
    ("timestamp", "timestamp"): [
        *MOMENTS,
        "a::date",
        "a::timestamptz::date",
        "a::time::text",
        "extract(hour from a)",
        "date_part('minute', a)",
    ],
}


def outcome(session, sql):
    try:
        return session.query(sql)
    except SqlError as error:
        return error.state


examples = settings(
    max_examples=8,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def fill(session, types, data, inserts=1):
    """Make the table `t (a, b)`, with a segment for each insert."""
    session.sql("drop table if exists t; create table t (a {}, b {})".format(*types))
    row = st.tuples(*(st.one_of(VALUES[each], VALUES[each], st.none()) for each in types))
    for number in range(inserts):
        if number:
            session.sql("vacuum t")
        rows = ", ".join(
            "({}, {})".format(*("null" if each is None else f"'{each}'" for each in values))
            for values in data.draw(st.lists(row, min_size=1, max_size=3))
        )
        session.sql(f"insert into t values {rows}")


@pytest.mark.parametrize("types", CASES, ids="-".join)
@examples
@given(data=st.data())
def test_native_equals_definition(session, monkeypatch, types, data):
    fill(session, types, data)
    for expression in CASES[types] + ORDER + CHOICE:
        sql = f"select {expression} from t"
        monkeypatch.setattr(pipeline, "FEW_ROWS", 100)
        by_definition = outcome(session, sql)
        assert not str(by_definition).startswith("42"), sql
        monkeypatch.setattr(pipeline, "FEW_ROWS", 0)
        assert outcome(session, sql) == by_definition, sql


def conditions(types):
    if types[0] in ("text", "char(4)"):
        return ["a = 'a'", "a > 'a '", "a not like '%b%'", "a is null", "a in ('a', 'b') or a = b"]
    if types[0] in ("date", "timestamp"):
        return ["a < b", "a >= '2000-01-01'", "not (a <> 'infinity' and b > '1900-01-01')"]
    tests = [f"a {op} {n}" for op in ("=", "<>", "<", "<=", ">", ">=") for n in (1, -0.015, 10**20)]
    return [*tests, "a <= b", "0.5 > a", "a not in (0, 1, -1)", "a between -5 and 5 or not b > 0"]


@pytest.mark.parametrize("types", CASES, ids="-".join)
@examples
@given(data=st.data())
def test_compact_scans_equal_plain_ones(session, monkeypatch, types, data):
    fill(session, types, data, inserts=2)
    grouped = "select count(*), count(a), min(a) = max(a) from t group by a, b order by a, b"
    for sql in [grouped, *(f"select a, b from t where {each}" for each in conditions(types))]:
        expected = outcome(session, sql)
        assert isinstance(expected, list), sql
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "FEW_ROWS", 0)
            patch.setattr(scans, "COMPACT_FROM", 1)
            patch.setattr(compact, "FEWEST_REPEATS", 1)
            patch.setattr(groups, "PACK_FROM", 1)
            assert outcome(session, sql) == expected, sql
