"""Compiled comparisons, choices and keys give what the definitions give."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exec.operators import forms, modes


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

ORDER = ["a = b", "a < b", "a is distinct from b", "a in (b, b)", "nullif(a, b)"]
CHOICE = ["least(a, b)", "greatest(a, b)", "coalesce(a, b)", "case when a > b then a else b end"]
CASES = [
    *((each, each) for each in VALUES if each != "numeric(12,2)"),
    ("int", "bigint"),
    ("numeric(12,2)", "int"),
    ("numeric", "numeric(12,2)"),
    ("float4", "float8"),
]


@pytest.mark.parametrize("types", CASES, ids="-".join)
@forms.examples
@given(data=st.data())
def test_expressions(session, types, data):
    rows = forms.drawn_rows(data, *(VALUES[each] for each in types), count=20)
    forms.fill(session, "a {}, b {}".format(*types), rows)
    forms.assert_same(session, ", ".join(ORDER + CHOICE))


def conditions(types):
    if types[0] in ("text", "char(4)"):
        return ["a = 'a'", "a > 'a '", "a not like '%b%'", "a is null", "a in ('a', 'b') or a = b"]
    if types[0] in ("date", "timestamp"):
        return ["a < b", "a >= '2000-01-01'", "not (a <> 'infinity' and b > '1900-01-01')"]
    tests = [f"a {op} {n}" for op in ("=", "<>", "<", "<=", ">", ">=") for n in (1, -0.015, 10**20)]
    return [*tests, "a <= b", "0.5 > a", "a not in (0, 1, -1)", "a between -5 and 5 or not b > 0"]


@pytest.mark.parametrize("types", CASES, ids="-".join)
@forms.examples
@given(data=st.data())
def test_conditions_and_keys(session, monkeypatch, types, data):
    modes.enter(modes.IN_MANY_MORSELS, monkeypatch)
    rows = forms.drawn_rows(data, *(VALUES[each] for each in types))
    forms.fill(session, "a {}, b {}".format(*types), rows)
    grouped = "select count(*), count(a), min(a) = max(a) from t group by a, b order by a, b"
    forms.assert_same_query(session, grouped)
    forms.assert_same(session, ", ".join(tests := conditions(types)))
    forms.assert_same_query(
        session, f"select a, b from t where {data.draw(st.sampled_from(tests))}"
    )
