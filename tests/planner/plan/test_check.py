"""The plan checker finds each kind of fault."""

from dataclasses import replace

import pytest

from howdah.planner.plan.check import check_plan, check_rewrite
from howdah.planner.plan.expressions import TRUE, Column, Compare, Comparison, Literal, Ref
from howdah.planner.plan.operators import (
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Project,
    Union,
    Values,
    Window,
    With,
)
from howdah.values.errors import SqlError
from howdah.values.types import INT4, TEXT

A, B, WORD = Column.new("a", INT4), Column.new("b", INT4), Column.new("word", TEXT)
ONE = Literal(1, INT4)
ROWS = Values((A,), ((ONE,),))


@pytest.mark.parametrize(
    ("plan", "fault"),
    [
        (Filter(ROWS, Compare(Comparison.EQ, Ref(B), ONE)), "nothing defines"),
        (Filter(ROWS, Ref(A)), "a condition has"),
        (Filter(ROWS, Compare(Comparison.EQ, Ref(A), Literal("x", TEXT))), "operands of Compare"),
        (Join(JoinKind.SEMI, ROWS, ROWS), "defined twice"),
        (Project(ROWS, (Binding(A, ONE),)), "defined twice"),
        (Project(ROWS, (Binding.passing(A), Binding.passing(A))), "has a repeat"),
        (Project(ROWS, (Binding(WORD, Ref(A)),)), "where .text. is due"),
        (Project(ROWS, (Binding(WORD, Ref(replace(A, type=TEXT))),)), "where .int4. is due"),
        (Union((WORD,), (ROWS,)), "a branch has"),
        (Values((A, B), ((ONE,),)), "a row has"),
        (Window(ROWS, (), (), (), reuses_sort=True), "no sort to reuse"),
        (With(CteScan((B,), 1, "c", (1,), "c"), 1, "c", ROWS), "c is narrower"),
        (CteScan((B,), 1, "c", (0,), "c"), "nothing defines the CTE c"),
    ],
)
def test_faults(plan, fault):
    with pytest.raises(SqlError, match=fault):
        check_plan(plan)


def test_a_rewrite_may_keep_a_correlation_but_not_add_one():
    correlated = Filter(ROWS, Compare(Comparison.EQ, Ref(A), Ref(B)))
    check_rewrite(correlated, replace(correlated))
    with pytest.raises(SqlError, match="nothing defines"):
        check_rewrite(Filter(ROWS, TRUE), correlated)


def test_a_rewrite_keeps_the_output_types():
    with pytest.raises(SqlError, match="the output"):
        check_rewrite(ROWS, Values((replace(A, type=TEXT),), ()))
    with pytest.raises(SqlError, match="a rewritten expression"):
        check_rewrite(ONE, TRUE)
