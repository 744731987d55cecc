"""Values that real data is full of stay in compiled code, and give what the definitions give."""

import random
import struct
from contextlib import suppress
from unittest.mock import patch

import pyarrow as pa
import pytest

from howdah.exec.operators.calls import PythonCall
from howdah.values.codecs import codec
from howdah.values.environment import STANDARD, DetachedEnvironment
from howdah.values.errors import SqlError
from howdah.values.types import DATE, FLOAT4, FLOAT8, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ

from .forms import assert_same, assert_same_query, fill, outcome

ROWS = 300


def python_calls(session, sql):
    real = PythonCall.definition
    with patch.object(PythonCall, "definition", autospec=True, side_effect=real) as spy:
        assert isinstance(outcome(session, sql, compiled=True), list)
    return spy.call_count


@pytest.mark.parametrize(
    "expression",
    [
        *("stop::text", "stop::date::text", "to_char(stop, 'YYYY')", "extract(year from stop)"),
        *("stop - start", "start - stop", "age(stop, start)", "(stop - start) * 2 > '1 day'"),
        *("extract(epoch from stop - start)", "justify_interval(stop - start)"),
        "extract(epoch from stop) - extract(epoch from start)",
        "daterange(least(start, stop)::date, greatest(start, stop)::date, '(]')",
    ],
)
def test_a_mark_for_no_end_is_not_left_to_python_in_each_row(session, expression):
    session.sql(f"""
        create table t as
        select timestamp '2020-01-01' + n * interval '7 h' start,
               (array['infinity', '9999-12-31', '0001-01-01', '-infinity'])[n * 4 / {ROWS} + 1]
               ::timestamp stop
        from generate_series(0, {ROWS - 1}) n""")
    sql = f"select {expression} from t"
    assert_same_query(session, sql)
    assert python_calls(session, sql) < ROWS // 3


def test_remembered_calls_are_told_apart_by_all_their_bytes(session):
    texts = [f"{'0' * width}{n}_0" for width in (0, 90, 200) for n in (1, 2, 1, 3)] * 3
    fill(session, "a text", [[each] for each in texts])
    assert_same_query(session, "select id, a::int, a::numeric, a::numeric * 1e40 + id from t")


def floats(chance, count):
    drawn = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(count)]
    powers = [2.0**n for n in range(-1074, 1024, 7)]
    round_ones = [
        float(f"{chance.randrange(1, 999)}e{chance.randrange(-50, 40)}") for _ in range(count)
    ]
    whole = [float(chance.randrange(2**bits, 2 ** (bits + 4))) for bits in (23, 52) * (count // 4)]
    return [*drawn, *powers, *round_ones, *whole, 0.0, -0.0, float("inf"), -float("inf"), 1e23]


@pytest.mark.parametrize("type", [FLOAT4, FLOAT8], ids=["real", "double"])
def test_a_column_of_floats_of_any_size_prints_as_each_does(type):
    form = codec(type)
    column = pa.array([*floats(random.Random(1), 3000), None]).cast(form.arrow_type, safe=False)
    texts = form.render_column(column)
    assert texts.to_pylist() == [
        None if each is None else form.render(each) for each in column.to_pylist()
    ]
    assert form.render_column(form.parse_column(texts)) == texts


def number_texts(chance, count):
    def one():
        digits = str(chance.randrange(10 ** chance.choice([1, 3, 9, 17, 25, 37])))
        point = chance.randrange(len(digits) + 1)
        digits = chance.choice([digits, f"{digits[:point]}.{digits[point:]}"])
        power = chance.choice([0, 5, 45, 330])
        exponent = f"{chance.choice('eE')}{chance.randint(-power, power):+}" * bool(power)
        pad = " " * chance.randrange(2)
        return f"{pad}{chance.choice(['', '-', '+'])}{digits}{exponent}{pad}"

    return [one() for _ in range(count)]


@pytest.mark.parametrize("type", ["float8", "float4", "numeric", "bigint"])
def test_numbers_with_exponents_and_spaces(session, type):
    texts = [*number_texts(random.Random(2), 1500), "9007199254740993", "1e23", "-0e-50", "1."]
    fill(session, "a text", [[each] for each in texts])
    session.sql(f"delete from t where not pg_input_is_valid(a, '{type}')")
    assert_same_query(session, f"select id, a::{type}::text, a::{type}::numeric from t")
    assert python_calls(session, f"select a::{type} from t") < len(texts) // 5


@pytest.mark.parametrize("type", ["float8", "float4", "numeric", "bigint"])
def test_texts_that_are_nearly_numbers(session, type):
    texts = ["", " ", ".", "-", "e1", "1e", "1e+", "1 1", "1e1", "1.", ".e1", "1e999", "1e-999"]
    fill(session, "a text", [[each] for each in [*texts, "- 1", "1e1.0", "1.0.0", "1e-46"]])
    assert_same(session, f"a::{type}")


def moment_texts(chance, count, *, has_date):
    def number(high):
        return f"{chance.randint(0, high):0{chance.choice([1, 2, 2])}}"

    def one():
        year = chance.choice(["2024", "1900", "0001", "0000", "24"])
        fields = chance.choice([(year, number(13), number(32)), (number(14), number(14), year)])
        date = chance.choice("-/.").join(fields) + chance.choice("  T")
        fraction = chance.choice(["", ".5", ".0000005", ".9999995", f".{chance.random():.9f}"[2:]])
        time = f"{number(24)}:{chance.randrange(60):02}" + chance.choice(["", f":59{fraction}"])
        half = chance.choice(["", "", " AM", "pm"])
        zone = chance.choice(["", "", "Z", " UTC", " UTC+1", "-03", " +05:30", " 03", "+0100"])
        return chance.choice([date * has_date + time + half + zone] * 4 + [date[:-1]])

    return [one() for _ in range(count)]


def interval_texts(chance, count):
    units = ["year", "mons", "months", "week", "Days", "hour", "mins", "second", "milliseconds"]

    def quantity(unit):
        whole = chance.randrange(10 ** chance.choice([1, 3, 8, 9]))
        fraction = chance.choice(["", "", "", ".5", ".0000005", ".0000015", ".123456789"])
        return f"{chance.choice(['', '-', '+'])}{whole}{fraction} {unit}"

    def one():
        chosen = sorted(chance.choices(units, k=chance.randint(1, 3)), key=units.index)
        return " ".join(map(quantity, chosen)) + chance.choice(["", "", " -100:02:03.25"])

    return [one() for _ in range(count)]


@pytest.mark.parametrize("order", ["MDY", "DMY", "YMD"])
@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "UTC+3"])
@pytest.mark.parametrize("type", [DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL], ids=str)
def test_dates_and_times_as_programs_write_them(type, zone, order):
    settings = STANDARD.settings.updated({"datestyle": f"ISO, {order}", "timezone": zone})
    form, chance = codec(type, DetachedEnvironment(settings)), random.Random(order + zone)
    if type is INTERVAL:
        texts = interval_texts(chance, 300)
    else:
        texts = moment_texts(chance, 300, has_date=type is not TIME)
    for text in texts:
        expected = got = "refused"
        with suppress(SqlError):
            expected = [form.parse(text)]
        with suppress(SqlError):
            got = form.from_column(form.parse_column(pa.array([text])))
        assert got == expected, text


@pytest.mark.parametrize(
    ("type", "template"),
    [
        ("timestamptz", "FMMM/FMDD/YYYY FMHH12:MI:SS AM"),
        ("timestamptz", 'YYYY-MM-DD"T"HH24:MI:SS.US"123Z"'),
        ("timestamptz", 'YYYY/MM/DD HH24:MI:SS "UTC"'),
        ("interval", 'SSSS.MS "seconds"'),
    ],
)
def test_such_texts_are_read_without_python(session, type, template):
    session.sql(f"""
        create table t as
        select to_char(timestamp '2020-01-01' + n * interval '7001 s', '{template}')
        from generate_series(1, {ROWS}) n""")
    sql = f"select to_char::{type} from t"
    assert_same_query(session, sql)
    assert python_calls(session, sql) == 0


def test_arrays_of_any_shape(session):
    arrays = ["{}", "{a}", "{{a,b,c},{d,NULL,f}}", '{{{"}}",b}},{{"{",d}}}', "[-1:1]={a,b,c}", None]
    fill(
        session, "a text[]", [[each] for each in [*arrays, "[0:1][2:3]={{a,b},{c,d}}", "{{a},{b}}"]]
    )
    bounds = (f"array_{it}(a, n)" for it in ("length", "lower", "upper"))
    sql = f"""
        select {", ".join(bounds)}, array_ndims(a), a[n], a[n][2], a[1][n], a[n][1][2],
               generate_subscripts(a, n)
        from t, generate_series(-1, 4) n order by id, n, 9"""
    assert_same_query(session, sql)
    assert_same_query(session, sql.replace("generate_subscripts(a, n)", "n"))
    assert python_calls(session, sql) == 0


def long_numbers(chance, count):
    def digits(most):
        size = chance.randint(1, most)
        return "".join(
            chance.choices(chance.choice(["0123456789", "9", "09", "0001", "5"]), k=size)
        )

    def one():
        whole, fraction = (digits(chance.choice([1, 8, 25, 45])) for _ in range(2))
        return chance.choice(["", "-"]) + chance.choice([whole, f"{whole}.{fraction}"] * 2 + ["0"])

    return [one() for _ in range(count)]


@pytest.mark.parametrize(
    "expressions",
    [
        "a * b, a + b, a - b, -a, abs(a), a * b * b - a",
        "a / nullif(b, 0), a * b / nullif(a, 0), 1 / nullif(a * b, 0)",
        "round(a * b, 2), round(a, id % 60), trunc(a * b, 30), ceil(a), floor(a * b)",
        "sum(a * b) over (order by id), sum(a) over (order by id rows 40 preceding)",
    ],
)
def test_numerics_of_more_than_38_digits(session, expressions):
    numbers = iter(long_numbers(random.Random(3), 4 * ROWS))
    fill(session, "a numeric, b numeric", list(zip(numbers, numbers, strict=True)))
    sql = f"select id, {expressions} from t"
    assert_same_query(session, sql)
    assert python_calls(session, sql) < ROWS // 10


def test_such_numerics_in_casts_and_aggregates(session):
    numbers = iter([*long_numbers(random.Random(4), ROWS), "NaN", "1", "Infinity", "-2"])
    fill(session, "a numeric, b numeric", list(zip(numbers, numbers, strict=True)))
    assert_same_query(session, "select id, (a * b)::float8, (b / 7e45)::float8, -a, abs(a) from t")
    assert_same_query(
        session,
        "select id / 7, sum(a * b), avg(a), variance(a), stddev(b) from t group by 1 order by 1",
    )
    session.sql("delete from t where id % 5 > 0")
    for type in ("numeric(45, 2)", "bigint", "float4"):
        assert_same(session, f"(a * b)::{type}")
