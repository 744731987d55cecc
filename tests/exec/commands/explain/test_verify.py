"""EXPLAIN (VERIFY) tells a rule's fault from a difference that SQL allows."""

from dataclasses import replace

import pytest

from howdah.planner import optimizer
from howdah.planner.plan.expressions import AggregateCall, Cast, Literal, Ref, SortKey
from howdah.planner.plan.operators import Aggregate, Filter, Limit, Sort
from howdah.planner.rules.declare import rule
from howdah.planner.rules.driver import Once
from howdah.values.errors import SqlError
from howdah.values.types import BOOL, INT4
from tests.planner.explain.plans import SHOP, document, text


@pytest.fixture
def verify(session, monkeypatch):
    """Verifies a query, with `extra` as one more rule."""
    session.sql(SHOP)

    def run(query, extra=None):
        if extra:
            monkeypatch.setattr(optimizer, "PASSES", (Once((extra,)), *optimizer.PASSES))
            monkeypatch.setattr(optimizer, "_SWITCHABLE", optimizer._SWITCHABLE | {extra.name})
        return document(session, query, "verify")["Verification"]

    return run


@rule(Filter)
def forget_filters(node, facts):
    """Wrong: drops a filter."""
    return node.input


@rule(Filter)
def fail_filters(node, facts):
    """Wrong: raises an error for every row."""
    return Filter(node.input, Cast(Cast(Ref(node.input.output[-1]), INT4, True), BOOL, True))


@rule(Sort)
def reverse_sorts(node, facts):
    """Wrong: sorts the other way."""
    return replace(node, keys=tuple(replace(key, descending=True) for key in node.keys))


@rule(Sort)
def break_ties(node, facts):
    """Sound: takes rows that tie in another order."""
    last = (SortKey(Ref(column), descending=True) for column in node.input.output)
    return replace(node, keys=(*node.keys, *last))


@rule(Aggregate)
def sum_backwards(node, facts):
    """Sound: adds up in another order."""
    order = (SortKey(Ref(node.input.output[0]), descending=True),)
    return node.map_parts(AggregateCall, lambda call: replace(call, order=order))


@rule(Limit)
def take_one_more(node, facts):
    """Wrong: gives a row too many."""
    return replace(node, count=Literal(4, node.count.type))


def test_the_same_rows(verify, session):
    query = "select item, amount, sum(amount) from sale where item = 3 group by 1, 2"
    assert verify(query) == {"Result": "same", "Detail": "10 rows with the rules on and off"}
    assert text(session, query, "verify").endswith(
        "\n  Verification: same: 10 rows with the rules on and off"
    )


@pytest.mark.parametrize(
    ("broken", "query"),
    [
        (forget_filters, "select item, count(*) from sale where item = 3 group by item, amount"),
        (fail_filters, "select note from sale where amount > 3"),
        (reverse_sorts, "select id from item order by id"),
        (take_one_more, "select note from sale order by item limit 3"),
    ],
)
def test_a_broken_rule_is_named(verify, broken, query):
    found = verify(query, broken)
    assert (found["Result"], found["Rule"]) == ("different", broken.name)


@pytest.mark.parametrize(
    ("sound", "query"),
    [
        (break_ties, "select note from sale order by item limit 3"),
        (break_ties, "select note from sale order by item"),
        (break_ties, "select to_json(note) from (table sale order by item limit 3) s limit 2"),
        (sum_backwards, "select sum(1.1::float8 ^ (amount % 37) / amount) from sale"),
    ],
)
def test_ties_and_rounding_are_allowed(verify, sound, query):
    assert verify(query, sound)["Result"] == "allowed difference"


def test_a_volatile_query_is_not_run(verify, session):
    session.sql("create sequence counter")
    assert verify("select nextval('counter')")["Result"] == "undecided"
    assert session.query("select nextval('counter')") == [("1",)]


def test_a_write_is_refused(verify):
    with pytest.raises(SqlError, match="read-only"):
        verify("delete from sale")


def test_the_error_of_a_query_is_raised(verify):
    with pytest.raises(SqlError, match="division by zero"):
        verify("select 1 / (id - 1) from item")
