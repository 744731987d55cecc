"""Expressions and queries: how they group, and what their special syntax stands for."""

import pytest

from howdah.planner.parse import parse, parse_expression, parse_query, parse_type_name
from howdah.planner.parse import syntax as s
from howdah.values.errors import SqlError


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a or b and not c", "a or (b and (not c))"),
        ("not a = b is null", "not ((a = b) is null)"),
        ("a = not b = c", "a = (not (b = c))"),
        ("a || b + c * d ^ e", "a || (b + (c * (d ^ e)))"),
        ("a ^ b ^ c", "(a ^ b) ^ c"),
        ("-a ^ b", "(-a) ^ b"),
        ("-1::int", "-(1::int)"),
        ("a | b & c", "(a | b) & c"),
        ("~a + b || c", "(~(a + b)) || c"),
        ("a like b || c = d", "(a ~~ (b || c)) = d"),
        ("a between b and c and d", "(a between b and c) and d"),
        ("a is null is null", "(a isnull) isnull"),
        ("a + b at time zone c", "a + pg_catalog.timezone(c, b)"),
        ("interval '1' day + 1", "'1'::interval day + 1"),
        ("a not like b escape c", "a !~~ pg_catalog.like_escape(b, c)"),
        ("a similar to b", "a ~ pg_catalog.similar_to_escape(b)"),
        ("a not in ((select 1))", "not a = any (select 1)"),
        ("((select 1) + 2)", "(select 1) + 2"),
        ("extract(YEAR from a)", "pg_catalog.extract('year', a)"),
        ("position(a in b)", "pg_catalog.position(b, a)"),
        ("substring(a for 2)", "pg_catalog.substring(a, 1, 2::int)"),
        ("substring(a similar b escape c)", "pg_catalog.substring(a, b, c)"),
        ("trim(leading a from b)", "pg_catalog.ltrim(b, a)"),
        ("(a, b) overlaps (c, d)", "pg_catalog.overlaps(a, b, c, d)"),
        ("char 'ab'", "'ab'::pg_catalog.bpchar"),
        ("numeric(4, 1) '1'", "cast('1' as decimal(4, 1))"),
        ("time + interval", '"time" + "interval"'),
    ],
)
def test_expressions_mean(written, meant):
    assert parse_expression(written) == parse_expression(meant)


def test_a_subscript_keeps_its_number():
    one = s.Literal(s.LiteralKind.INTEGER, "1")
    bounds = (s.Bounds(None, one), s.Bounds(one, None, is_slice=True))
    assert parse_expression("a[1][1:]") == s.Subscript(s.ColumnRef(("a",)), bounds)


@pytest.mark.parametrize(
    ("written", "name", "modifiers", "is_array"),
    [
        ("double precision", "float8", (), False),
        ("float(24)", "float4", (), False),
        ("char", "bpchar", (1,), False),
        ("national character varying(5)", "varchar", (5,), False),
        ("timestamp(3) with time zone array", "timestamptz", (3,), True),
        ("numeric(5, -2)[3][]", "numeric", (5, -2), True),
        ("interval minute to second(2)", "interval", (0x1800, 2), False),
        ("pg_catalog.oid[]", "oid", (), True),
    ],
)
def test_type_names(written, name, modifiers, is_array):
    assert parse_type_name(written) == s.TypeName(("pg_catalog", name), modifiers, is_array)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("table a union table b intersect table c", "table a union (table b intersect table c)"),
        ("table a except table b union table c", "(table a except table b) union table c"),
        ("table a union table b limit 1", "(table a union table b) limit 1"),
        ("select 1 offset 2 rows fetch first row only", "select 1 limit 1 offset 2"),
        ("select 1 and, 2 name", 'select 1 as "and", 2 as name'),
        ("select from a join b join c on x on y", "select from a join (b join c on x) on y"),
        ("select from a cross join b join c on x", "select from (a cross join b) join c on x"),
        ("select from ((select 1)) t", "select from (select 1) as t"),
        ("select from a, b *", "select from a, b"),
    ],
)
def test_queries_mean(written, meant):
    assert parse_query(written) == parse_query(meant)


@pytest.mark.parametrize(
    "marked",
    [
        "select 1,^",
        "select 1,^,2",
        "select 1 < 2 ^< 3",
        "select a like b ^like c",
        "select case when a ^1 end",
        "select 1 ^day",
        "select 'a' ^'b'",
        "select * from a join b^",
        "select * from (a^)",
        "select * from t order by 1 ^where true",
        "select * from t as ^order",
        "select top ^1 a from t",
        "select count(*^, a)",
        "select coalesce(^)",
        "select f(a => 1, ^2)",
        "select 1 ^limit 1, 2",
        "(select 1 limit 1) limit ^2",
        "select (select 1 into ^t)",
        "insert ^t values (1)",
        "update t ^where a set a = 1",
        "merge into t using u on a when matched then ^insert values (1)",
        "select 1; ^selec 2",
    ],
)
def test_a_syntax_error_is_pointed_at(marked):
    with pytest.raises(SqlError) as caught:
        parse(marked.replace("^", ""))
    assert (caught.value.state, caught.value.position) == ("42601", marked.index("^"))


def test_deep_nesting_is_an_error_and_not_a_crash():
    with pytest.raises(SqlError) as caught:
        parse(f"select {'(' * 20_000}1{')' * 20_000}")
    assert caught.value.state == "54001"


def test_long_chains_stay_flat():
    assert len(parse_expression(" or ".join(["a = 1"] * 5000)).operands) == 5000
    assert len(parse_query(" union all ".join(["select 1"] * 500)).body.operands) == 500
    assert len(parse_expression(f"a in ({','.join(['1'] * 50_000)})").items) == 50_000
