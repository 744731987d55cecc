"""Constants, NULLs and keys, as they pass through each operator."""

import pytest

from howdah.planner.explain.expressions import show
from howdah.planner.facts.keys import is_unique, row_bound
from howdah.planner.facts.nulls import not_null
from howdah.planner.facts.predicates import constants
from howdah.values.types import INT2, INT4, INT8
from tests.planner.rules.plans import validated


def constant(sql, *parameter_types):
    plan = validated(sql, *parameter_types)
    value = constants(plan).get(plan.output[0])
    return value and show(value)


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("select a from t where 5 = a", "5"),
        ("select b from t where a = b and a = 5", "5"),
        ("select y.b from (select b from t where a = b and a = 5) x join t y using (b)", "5"),
        ("select price from t where price = 2.5", "2.50"),
        ("select a from t where a = bigint '5'", "5"),
        ("select a from t where a = 5 group by a", "5"),
        ("select a from t where a = 5 except select b from t", "5"),
        ("select a from t where a = 5 union select 5", "5"),
        ("select 2.50 from t", "2.50"),
        ("select a from t where a = 5.5", None),
        ("select a from t where a = 5000000000", None),
        ("select price from t where price = 2.501", None),
        ("select n from t where n = 2.5", None),
        ("select f from t where f = 0", None),
        ("select a from t where a::text = '5'", None),
        ("select big from t where big = 9007199254740992::float8", None),
        ("select a from t where a = (random() * 5)::int", None),
        ("select a from t where a = 5 or b = 5", None),
        ("select a from t where a = 5 group by rollup (a)", None),
        ("select max(a) from t where a = 5", None),
        ("select b from t except select a from t where a = 5", None),
        ("select y.a from t x left join (select 5 as a) y on true", None),
        ("select x.a from t x left join t y on x.a = 5", None),
    ],
)
def test_constants(sql, value):
    assert constant(sql) == value


@pytest.mark.parametrize("type", [INT2, INT4, INT8])
def test_a_parameter_is_a_constant_of_the_columns_type(type):
    plan = validated("select a from t where a = $1", type)
    assert constants(plan)[plan.output[0]].type == INT4


def test_a_parameter_does_not_fix_the_scale():
    assert constant("select n from t where n = $1", None) is None


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select k from t", True),
        ("select a from t where a + 1 > b", True),
        ("select x.a from t x join t y using (a)", True),
        ("select count(a) from t", True),
        ("select coalesce(a, 0) from t", True),
        ("select a from t", False),
        ("select a from t where a > 1 or b > 1", False),
        ("select a from t where a <> all ('{}')", False),
        ("select y.k from t x left join t y using (a)", False),
        ("select max(k) from t", False),
        ("select k from t group by rollup (k)", False),
        ("select k from t union all select a from t", False),
    ],
)
def test_not_null(sql, expected):
    plan = validated(sql)
    assert (plan.output[0] in not_null(plan)) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select k from t", True),
        ("select a from t where k = 1", True),
        ("select code from t where code is not null", True),
        ("select a, b from t group by a, b", True),
        ("select x.k from t x left join t y on y.code = x.a", True),
        ("select a from t limit 1", True),
        ("select code from t", False),
        ("select a from t where code is not distinct from null", False),
        ("select a from t group by a, b", False),
        ("select y.k from t x left join t y on y.k = x.k + 1", False),
        ("select x.k from t x join t y on y.a = x.k", False),
        ("select k from t, generate_series(1, 2)", False),
        ("select a from t group by grouping sets ((a), (a))", False),
    ],
)
def test_unique(sql, expected):
    plan = validated(sql)
    assert is_unique(plan, plan.output) == expected


def test_row_bound():
    assert row_bound(validated("(select a from t limit 3) union all select max(a) from t")) == 4
    assert row_bound(validated("select generate_series(1, 9) from (values (1)) v")) is None
