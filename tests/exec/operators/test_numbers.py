"""The compiled forms of numbers give what the definitions give, errors included."""

import math
from itertools import product
from random import Random

import pytest

from tests.exec.operators import forms, modes

SPECIAL = ["NaN", "Infinity", "-Infinity"]


def integers(bits):
    limit = 2 ** (bits - 1)
    edges = [0, 1, -1, limit - 1, -limit]
    return edges, lambda random: random.randrange(-limit, limit) >> random.randrange(bits)


def decimals(most, scales, *edges):
    def draw(random):
        digits = random.choice([random.randrange(10**most), 10**most - 1, 5 * 10 ** (most - 1)])
        digits //= 10 ** random.randrange(most)
        return f"{random.choice('+-')}{digits}e-{random.choice(scales)}"

    return [0, 1, -1, "0.5", "-2.5", *edges], draw


def floats(most, *edges):
    def draw(random):
        value = random.uniform(-1, 1) * 10 ** random.randint(-most, most)
        near = [10.0 ** random.randint(-most, most), 2.0 ** random.randint(-20, 60)]
        return random.choice(
            [value, value, f"{value:.4g}", random.getrandbits(52) / 8, *near]
            + [math.nextafter(each, 0) for each in near]
        )

    return [0, "-0", 1, 0.5, -2.5, *SPECIAL, *edges], draw


VALUES = {
    "smallint": integers(16),
    "int": integers(32),
    "bigint": integers(64),
    "numeric(12,2)": decimals(12, [2]),
    "numeric(30,8)": decimals(30, [8]),
    "numeric(14)": decimals(14, [0], "NaN"),
    "decimal": decimals(9, range(6)),
    "numeric": decimals(38, range(42), *SPECIAL, "1e50", "1e-50", "0e-50"),
    "float8": floats(20, 1.7e308, -5e-324, 2.0**31, 2.0**63),
    "float4": floats(9, 3e38, 1e-45),
}
EXACT = [each for each in VALUES if not each.startswith("float")]


def fill(session, *types, count=200):
    random = Random(" ".join(types))
    columns = [VALUES[each] for each in types]
    rows = [*product(*([*edges, None] for edges, _ in columns))]
    rows += ([draw(random) for _, draw in columns] for _ in range(count))
    declared = ", ".join(f"{name} {type}" for name, type in zip("ab", types, strict=False))
    forms.fill(session, declared, [[it if it is None else str(it) for it in row] for row in rows])


def assert_compiled(session, sql):
    expected = forms.outcome(session, sql, compiled=False)
    assert isinstance(expected, list), expected
    assert forms.outcome(session, sql, compiled=True) == expected, sql
    assert forms.interpreted(session, sql) == []


def assert_all(session, expressions, where="true"):
    assert_compiled(session, f"select a, b, {', '.join(expressions)} from t where {where}")


CHOICES = ["least(a, b)", "greatest(a, b, 1)", "nullif(a, b)", "num_nulls(a, b)", "num_nonnulls(a)"]


@pytest.mark.parametrize("type", ["smallint", "int", "bigint"])
def test_integers(session, type):
    fill(session, type, type)
    bits = ["~a", "a & b", "a | b", "a # b", "a << (b % 99)::int", "a >> (b % 99)::int"]
    casts = ["a::float4", "a::float8", "a::numeric", "a::text", f"a::text::{type}"]
    ranges = ["in_range(a, b, b & 32767, a > 0, b > 0)", "(a % 2)::int::bool::int"]
    assert_all(session, [*bits, *casts, *ranges, *CHOICES, "+a", "a % nullif(b, 0)"])
    arithmetic = ["a + b", "a - b", "a * b", "a / nullif(b, 0)", "-a", "abs(a)", "a::smallint"]
    small = "a between -180 and 180 and b between -180 and 180"
    assert_all(session, [*arithmetic, "gcd(a + 0, b)", "lcm(a + 0, b)"], small)


@pytest.mark.parametrize(
    "types", [("numeric(12,2)", "int"), ("decimal", "decimal"), ("numeric", "int")], ids="-".join
)
def test_rounded_quotients(session, types):
    fill(session, *types)
    quotients = ["floor(a / b)", "ceil(a / b)", "round(a / b, 2)", "trunc(a / b, 1)"]
    assert_all(session, [*quotients, "round(a / -2)", "round(a / b, id % 5 - 2)"], "b <> 0")
    forms.assert_same_query(session, "select floor(a / b) from t")


def test_a_quotient_is_rounded_twice_as_in_postgresql(session):
    forms.fill(session, "a numeric, b numeric", [("199999999999999999", "100000000000000000")])
    assert forms.outcome(session, "select floor(a / b) from t", compiled=True) == [("2",)]


@pytest.mark.parametrize(
    "types",
    [
        ("numeric(12,2)", "int"),
        ("decimal", "decimal"),
        ("numeric(30,8)", "numeric(30,8)"),
        ("numeric", "numeric"),
        ("numeric(14)", "decimal"),
    ],
    ids="-".join,
)
def test_numerics(session, types):
    fill(session, *types)
    assert_all(session, ["a + b", "a - b", "a * b", "-a", "abs(a)", "sign(a)", *CHOICES])
    assert_all(session, ["scale(a)", "trim_scale(a)", "min_scale(a)"])
    assert_all(session, ["a / b", "a % b", "div(a, b)", "a / 7.0 / (b / 3)"], "b / 3 <> 0")
    rounding = ["round(a)", "floor(a)", "ceil(a)", "trunc(a, 1)", "round(a, 9)", "round(a, -2)"]
    casts = ["a::float8", "a::text", "a::text::numeric", "a::text::float8", "sqrt(abs(a))"]
    assert_all(session, [*rounding, *casts, "round(a, id % 50 - 9)"])
    casts = ["a::bigint", "a::numeric(19,1)", "a::numeric(50,30)", "a::numeric(17,-2)"]
    assert_all(session, [*casts, "a::float4"], "abs(a) between 1e-30 and 1e17")


@pytest.mark.parametrize("type", ["decimal", "numeric"])
def test_powers_and_logarithms(session, type):
    fill(session, type, type)
    logarithms = ["ln(abs(a))", "log(abs(a))", "log(abs(b) + 1.01, abs(a))", "ln(1 + a % 0.2)"]
    assert_all(session, [*logarithms, "a ^ -1", "abs(a) ^ (b % 3)"], "a <> 0")
    assert_all(session, ["exp(a % 80)", "a ^ 2", "a ^ 3.00", "abs(a) ^ 0.37"])


@pytest.mark.parametrize("type", ["float8", "float4"])
def test_floats(session, type):
    fill(session, type, type, count=600)
    total = ["round", "trunc", "floor", "ceil", "sign", "abs", "-", "cbrt", "erf", "erfc"]
    casts = ["a::numeric", "a::text", f"a::text::{type}"]
    assert_all(session, [*(f"{each}(a)" for each in total), *casts, *CHOICES])
    modest = "(abs({0}) between 1e-9 and 1e18 or abs({0}) >= 'Infinity')"
    where = f"{modest.format('a')} and {modest.format('b')}"
    arithmetic = ["a + b", "a - b", "a * b", "a / b", "a::float4", "degrees(a)", "radians(a)"]
    library = ["ln(abs(a))", "log(abs(a))", "sqrt(abs(a))", "abs(a) ^ 0.3", "exp(least(abs(a), 9))"]
    library += ["sin(atan(a))", "cot(tanh(a))", "acos(tanh(a))", "atanh(tanh(a))", "atan2(a, b)"]
    angles = ("tanh(a) * 800", "(id - 300) * 7.5", "-0.0::float8 * id")
    library += [f"{name}({angle})" for name in ("sind", "cosd") for angle in angles]
    assert_all(session, [*arithmetic, *library, "cosh(a)", "least(abs(a), 1e9)::int"], where)


EDGES = {
    "int": {
        "a + b": ["2147483647 1", "2147483646 1", "-2147483648 -1"],
        "a / b": ["1 0", "-2147483648 -1"],
        "abs(a)": ["-2147483648 0"],
        "generate_series(a, 2147483647, b)": ["2147483640 3", "1 0", "1 -1"],
        "a::smallint": ["32768 0", "-32768 0"],
        "a::numeric(3,1)": ["99 0", "100 0"],
    },
    "bigint": {
        "a * b": [f"{2**32} {2**31}", f"{-(2**32)} {2**31}"],
        "a / b": [f"{-(2**63)} -1"],
        "a % b": [f"{-(2**63)} -1", "1 0"],
        f"generate_series(a, {-(2**63)}, b)": [f"0 {-(2**62)}", "0 1"],
        "-a": [f"{-(2**63)} 0"],
        "gcd(a, b)": [f"{-(2**63)} 0", f"{-(2**63)} 6"],
        "lcm(a, b)": [f"{-(2**63)} -1", f"{2**62} 3", f"{-(2**63)} {-(2**63)}"],
    },
    "numeric": {
        "a / b": ["1 0", "NaN 0", "Infinity 0"],
        "generate_series(a, 2, b)": ["0 0.50", "3 -1", "1e-50 1", "0 0.0", "NaN 1", "0 Infinity"],
        "sqrt(a) + ln(b)": ["-1 1", "1 0", "1 -1"],
        "log(a, b)": ["1 2", "1.00 1", "0 2", "2 NaN"],
        "a ^ b": ["0 -1", "-2 0.5", "NaN 0", "1 NaN", "0 0", "10 1e6", "100 0.5"],
        "a::int": ["2147483647.5 0", "2147483647.4 0", "NaN 0", "1e60 0"],
        "a::numeric(3,1)": ["99.95 0", "-99.94 0", "NaN 0", "Infinity 0"],
    },
    "float8": {
        "a + b": ["1e308 1e308"],
        "a * b": ["1e308 10", "1e-308 1e-308", "0 Infinity"],
        "a / b": ["1 0", "NaN 0", "1e-308 1e308", "1 Infinity"],
        "a ^ b": ["0 -1", "-1 0.5", "-2 3", "10 400", "10 -400", "-2 Infinity", "0 2"],
        "ln(a) + sqrt(b)": ["0 1", "-1 1", "1 -1"],
        "exp(a)": ["1000 0", "-1000 0", "-Infinity 0"],
        "a::bigint": [f"{2**63} 0", f"{-(2**63)} 0", "NaN 0"],
        "sin(a) + asin(b)": ["Infinity 0", "0 2", "NaN 1"],
        "width_bucket(1, a, b, 5)": ["1 1", "NaN 1", "0 Infinity", "-1e308 1e308"],
        "a::float4": ["1e39 0", "1e-50 0"],
    },
    "float4": {"a * b": ["1e30 1e30", "1e-30 1e-30"], "a - b": ["3e38 -3e38"]},
    "text": {
        "a::int": [f"{it} 0" for it in ("2147483648", "1.", "1.0", "-", "", "+7", "0x1f", "1_0")],
        "a::numeric": [f"{it} 0" for it in (".", "1.", "-.5", "1.2.3", "-0.00", "1e3", "9" * 39)],
        "a::float8": [f"{it} 0" for it in ("-0", "-.", "1e999", "nan", "0.1\t")],
        "a::bool": [f"{it} 0" for it in ("TRUE", "o", "oFf", "1", "\x11", "tr", "", "falsely")],
    },
}


@pytest.mark.parametrize("type", EDGES)
def test_values_at_the_edge_of_an_error(session, type):
    for expression, rows in EDGES[type].items():
        forms.fill(session, f"a {type}, b {type}", [each.split(" ") for each in rows])
        forms.assert_same(session, expression)


@pytest.mark.parametrize("type", EXACT)
def test_exact_aggregates(session, monkeypatch, type):
    modes.enter(modes.IN_MANY_MORSELS, monkeypatch)
    fill(session, type, count=120)
    names = ["sum", "avg", "var_pop", "stddev"]
    names += ["bit_and", "bit_or", "bit_xor"] if "int" in type else []
    calls = ", ".join([*(f"{each}(a)" for each in names), "sum(a) filter (where id % 9 = 0)"])
    assert_compiled(session, f"select {calls} from t group by id % 47 order by id % 47")
    assert_compiled(session, f"select {calls} from t where id > 20")


@pytest.mark.parametrize("type", ["decimal", "numeric", "float8"])
def test_buckets_and_ranges(session, type):
    fill(session, type, type)
    ranges = [
        f"in_range(a, b, {offset}::{type}, id % 2 = 0, id % 3 = 0)" for offset in (1.5, "'inf'")
    ]
    assert_all(session, ranges)
    buckets = ["width_bucket(a, -2.5, b, 7)", "width_bucket(a, b, -2.5, 1000)"]
    assert_all(session, buckets, "a <> 'NaN' and b <> -2.5 and abs(b) < 1e60")


REGRESSIONS = ["corr", "covar_pop", "covar_samp", "regr_count", "regr_r2", "regr_slope"]
REGRESSIONS += [f"regr_{each}" for each in ("avgx", "avgy", "intercept", "sxx", "sxy", "syy")]
FLOAT_CALLS = [f"{each}(a)" for each in ("sum", "avg", "var_samp", "stddev_pop")]
FLOAT_CALLS += [f"{each}(a, b)" for each in REGRESSIONS]


@pytest.mark.parametrize("type", ["float8", "float4"])
def test_float_aggregates_in_row_order(session, type):
    fill(session, type, type)
    modest = "coalesce(abs({}) not between 1e30 and 1.79e308, true)"
    where = f"{modest.format('a')} and {modest.format('b')}"
    for key in ("id", "id / 5"):
        sql = f"select {', '.join(FLOAT_CALLS)} from t where {where} group by {key} order by {key}"
        assert_compiled(session, sql)


def test_float_aggregates_in_parts(session, monkeypatch):
    modes.enter(modes.IN_MANY_MORSELS, monkeypatch)
    forms.fill(session, "a float8, b float8", [(f"{n * n}", f"{n % 7}.1") for n in range(300)])
    sql = f"select {', '.join(FLOAT_CALLS)} from t"
    [actual], [expected] = (forms.outcome(session, sql, compiled=it) for it in (True, False))
    assert list(map(float, actual)) == pytest.approx(list(map(float, expected)), rel=1e-9)


@pytest.mark.parametrize("call", ["sum(a)", "sum(b)", "avg(a)", "stddev(a)", "corr(a, b)"])
def test_float_aggregates_overflow(session, call):
    forms.fill(session, "a float8, b float4", [("1e308", "3e38"), ("1.7e308", "3e38")])
    outcome = forms.outcome(session, f"select {call} from t", compiled=True)
    assert outcome == ("22003", "value out of range: overflow")


def test_percentiles_and_mode(session):
    fill(session, "decimal", "float4")
    orders = ["id % 5", "round(a, 1)", "b + 0::real", "(id % 7)::char(3)", "id * interval '1 hour'"]
    fractions = ["0", "1", "k / 22.0", "null::float8", "array[0, 0.33, 1]"]
    calls = [f"percentile_disc({it}) within group (order by {orders[1]})" for it in fractions]
    calls += [f"percentile_cont({it}) within group (order by a)" for it in fractions]
    calls += [f"mode() within group (order by {each}) filter (where id > 290)" for each in orders]
    calls += [f"percentile_disc(array[0.2, 0.9]) within group (order by {it})" for it in orders]
    calls += [f"percentile_cont(0.3) within group (order by {orders[-1]})"]
    calls += ["mode() within group (order by id * id % 11 desc)"]
    source = "(select *, id % 23 as k from t) t"
    forms.assert_same_query(
        session, f"select {', '.join(calls)} from {source} group by k order by k"
    )
    listed = forms.interpreted(session, f"select {', '.join(calls)} from {source} group by k")
    assert not {"percentile_disc", "percentile_cont", "mode"} & set(listed)
    forms.assert_same_query(session, "select percentile_disc(1.5) within group (order by a) from t")


@pytest.mark.parametrize("match", ["u.id = t.id + 1", "u.id / 2 = t.id"])
def test_scalar_subqueries(session, match):
    fill(session, "numeric", count=9)
    forms.assert_same_query(session, f"select (select a from t u where {match}) from t order by id")


def test_seeded_random_numbers_come_in_row_order(session, monkeypatch):
    modes.enter(modes.IN_MANY_MORSELS, monkeypatch)
    fill(session, "bigint")
    sql = f"select random(), random(1, 6), random({-(2**63)}, a), random_normal(3, 2) from t"
    outcomes = []
    for compiled in (True, False):
        session.sql("select setseed(0.5)")
        rows = forms.outcome(session, sql, compiled=compiled)
        outcomes.append([*rows, *forms.outcome(session, "select random()", compiled=False)])
    assert outcomes[0] == outcomes[1]
    assert forms.interpreted(session, sql) == []


def test_a_seed_reaches_the_rest_of_its_row(session):
    sql = "select distinct r from (select setseed(0.5), random() r from generate_series(1, 300)) x"
    assert session.query(sql) == [("0.9851677175347999",)]


def test_unseeded_random_numbers_do_not_repeat(session):
    sql = "select random() from generate_series(1, 500)"
    rows = [row for _ in range(2) for row in forms.outcome(session, sql, compiled=True)]
    assert len(set(rows)) == 1000


def test_money(session):
    amounts = ["0", "-1.05", "12.34", "92233720368547758.07", "-92233720368547758.08", None]
    forms.fill(session, "a money, b money", list(product(amounts, repeat=2)))
    for each in ("a + b", "a - b", "a * id", "a::numeric", "(a::numeric * 1.005)::money"):
        forms.assert_same(session, each)
    forms.assert_same_query(session, "select a, sum(b) from t group by a order by a")
    forms.assert_same_query(session, "select sum(a) from t where a > 0::money")
    assert_compiled(session, "select sum(a), sum(a * 2) from t where id < 18")
