"""Which expressions are semantically equal, and which only look it."""

import pytest

from howdah.planner.facts.canonical import identity
from howdah.planner.plan.expressions import Ref
from howdah.planner.plan.operators import Project
from tests.planner.rules.plans import validated


def are_equal(a, b):
    plan = validated(f"select {a}, {b} from t")
    assert isinstance(plan, Project)
    first, second = plan.expressions
    assert not isinstance(first, Ref)
    return identity(first) == identity(second)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("a + b", "B + t.A"),
        ("a * big", "big * a"),
        ("f + 1", "1 + f"),
        ("day + a", "a + day"),
        ("a = b", "b = a"),
        ("a <> b", "not (b = a)"),
        ("a > b", "b < a"),
        ("not (a > b)", "b >= a"),
        ("a is not distinct from b", "b is not distinct from a"),
        ("a > 1 and (b > 1 and k > 1)", "(k > 1 and 1 < a) and b > 1"),
        ("a in (1, 2, 3)", "a in (3, 1, 2)"),
        ("(n + price) + 1.5", "n + (1.5 + price)"),
        ("(a::bigint + b::bigint) + k::bigint", "a::bigint + (k::bigint + b::bigint)"),
        ("(select max(x.a + t.b) from t x)", "(select max(t.b + y.a) from t y)"),
    ],
)
def test_equal(a, b):
    assert are_equal(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("a - b", "b - a"),
        ("a > b", "a >= b"),
        ("n * 1.0", "n * 1.00"),
        ("f * '0'", "f * '-0'"),
        ("a + 1", "a + 1::bigint"),
        ("(a + b) + k", "a + (b + k)"),
        ("(big + a) + b", "big + (a + b)"),
        ("(f + n) + a", "f + (n::float8 + a)"),
        ("word::varchar(2)", "word::varchar(3)"),
        ("not (a > any (array[b, k]))", "a <= any (array[b, k])"),
        ("coalesce(a, b)", "coalesce(b, a)"),
        ("word || 'a' || ',b'", "word || 'a,' || 'b'"),
        ("random() + a", "random() + a"),
        ("(select x.a from t x where x.b = t.k)", "(select x.a from t x where x.b = x.k)"),
        ("(select x.a from t x)", "(select x.b from t x)"),
    ],
)
def test_different(a, b):
    assert not are_equal(a, b)
