from itertools import product

import pytest

from tests.exec.operators.forms import assert_same, assert_same_query, fill, interpreted

RANGES = {
    ("numrange", "numeric"): (["[1.0,2]", "[1,2.00]", "(2,3)", "[2,2]", "(,NaN)", "empty"], "2"),
    ("tstzrange", "timestamptz"): (
        ["[2024-01-01,2024-02-01)", "[2024-02-01,infinity]", "(2024-02-01,)", "empty"],
        "2024-02-01",
    ),
    ("words", "text"): (['["a,",e]', '["",")")', '(e,"z\\\\")', '(,",")', "empty"], "e"),
}
TESTS = "a = b, a < b, a @> b, a <@ b, a && b, a << b, a >> b, a &< b, a &> b, a -|- b, a * b"
PARTS = "lower(a), upper(a), isempty(a), lower_inc(a), upper_inc(a), lower_inf(a), upper_inf(a)"


@pytest.mark.parametrize(("type", "subtype"), RANGES)
def test_ranges(session, type, subtype):
    values, element = RANGES[type, subtype]
    session.sql("create type words as range (subtype = text)")
    rows = [(*pair, element) for pair in product([*values, None], repeat=2)]
    fill(session, f"a {type}, b {type}, e {subtype}", rows)
    tests = f"select {TESTS}, a @> e, e <@ b, {PARTS} from t order by a, b, id"
    assert_same_query(session, tests)
    assert_same_query(session, "select min(id), count(*) from t group by a order by 1")
    assert not interpreted(session, tests)


BOUNDS = {
    ("int4range", "int"): ["-2147483648", "1", "2", "3", "2147483647"],
    ("int8range", "bigint"): ["-1", "0", "9223372036854775807"],
    ("numrange", "numeric"): ["1.0", "1.00", "NaN", "-Infinity"],
    ("daterange", "date"): [
        "0001-12-31 BC",
        "2024-02-28",
        "2024-02-29",
        "5874897-12-31",
        "infinity",
    ],
    ("tstzrange", "timestamptz"): ["-infinity", "2024-01-01 10:00:00.5+02", "2024-02-01"],
}


@pytest.mark.parametrize(("type", "subtype"), BOUNDS)
def test_constructors(session, type, subtype):
    session.sql("set timezone = 'Asia/Kolkata'; set datestyle = 'German'")
    fill(
        session,
        f"a {subtype}, b {subtype}",
        list(product([*BOUNDS[type, subtype], None], repeat=2)),
    )
    for brackets in ("[)", "[]", "()", "(]"):
        assert_same(session, f"{type}(a, b, '{brackets}')")
    assert not interpreted(session, f"select {type}(a, a) from t")


@pytest.mark.parametrize("style", ["ISO", "German"])
def test_text(session, style):
    session.sql(f"set timezone = 'Asia/Kolkata'; set datestyle = '{style}'")
    times = ["00:00+15:59:59", "24:00-15:59", "12:30:00.25+00", "01:02:03-00:00:01", None]
    rows = [("[1.0,2)", "[2024-01-01,infinity]", "(,2024-01-01 10:00+02)", each) for each in times]
    fill(session, "n numrange, d daterange, z tstzrange, w timetz", rows)
    assert_same(session, "n::text, d::text, z::text, w::text, (n, d, z, w)::text, array[d]::text")
    assert not interpreted(session, "select n::text, w::text, (n, w)::text from t")


def test_citext(session):
    session.sql("create extension citext")
    fill(
        session,
        "a citext, b citext",
        list(product(["É", "é", "ab", "AB", "İ", "_", None], repeat=2)),
    )
    joined = "select min(x.id), count(*) from t x join t y on x.a = y.b group by x.a order by x.a"
    assert_same_query(session, joined)
    assert_same_query(session, "select a = b, a < b, a = 'Ab' from t order by id")
    assert not interpreted(session, joined)
