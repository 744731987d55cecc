"""Switching rules off, the record of what they did, and the guards against a faulty rule."""

import sys
from dataclasses import replace

import pytest

from howdah.planner.explain.report import NearMiss
from howdah.planner.facts import Facts
from howdah.planner.optimizer import disabled_rules, optimize
from howdah.planner.plan.operators import Aggregate, Filter, Plan, Project, Scan
from howdah.planner.plan.tree import descendants
from howdah.planner.rules.declare import rule
from howdah.planner.rules.driver import Repeat, run_passes
from howdah.values.environment import STANDARD
from howdah.values.errors import SqlError
from howdah.values.types import INT2, INT8, VARCHAR
from tests.planner.rules.plans import CATALOG, validated

GROUPED = "select a, b from t where a = 1 group by a, b"


def optimized(sql, *disabled, trace=False):
    return optimize(validated(sql), CATALOG, STANDARD, disabled, trace=trace)


def find(plan, kind):
    return next(each for each in descendants(plan, Plan) if isinstance(each, kind))


def run(sql, *rules):
    return run_passes([Repeat(rules)], validated(sql), Facts(CATALOG, STANDARD), frozenset())


def test_a_rewrite_is_recorded_with_its_plans_only_on_request():
    (plain,) = optimized(GROUPED).rewrites
    assert (plain.rule, plain.detail) == ("pull_up_group_constants", "a is always 1")
    assert plain.before is plain.after is None
    (traced,) = optimized(GROUPED, trace=True).rewrites
    assert [len(find(each, Aggregate).keys) for each in (traced.before, traced.after)] == [2, 1]


def test_a_near_miss_has_its_reason():
    reason = "a is a key of ROLLUP, CUBE or GROUPING SETS"
    misses = optimized("select a, b from t where a = 1 group by rollup (a, b)").misses
    assert misses == (NearMiss("pull_up_group_constants", reason),)


def test_a_disabled_rule_does_not_fire_and_the_others_do():
    result = optimized(f"{GROUPED} limit 1 + 1", "pull_up_group_constants")
    assert len(find(result.plan, Aggregate).keys) == 2
    assert "fold_constants" in result.fired


def test_filters_are_placed_with_all_rules_off():
    result = optimized("select * from t x, t y where x.a = y.a and x.b = 1", "all")
    assert not result.fired
    assert isinstance(find(result.plan, Filter).input, Scan)


@pytest.mark.parametrize("type", [INT2, INT8])
def test_a_bound_parameter_is_pulled_up(type):
    branch = "select a, b from t where a = $1"
    plan = validated(f"{branch} group by a, b union all {branch}", type)
    fired = optimize(plan, CATALOG, STANDARD).fired
    assert {"pull_up_group_constants", "pull_up_union_constants"} <= fired


def test_the_setting_is_a_list_of_names():
    assert disabled_rules("") == set()
    assert disabled_rules(" Merge_Windows,push_limits ") == {"merge_windows", "push_limits"}
    assert "merge_windows" in disabled_rules("all")


@pytest.mark.parametrize(("name", "cause"), [("nope", "no rule"), ("push_filters", "to finish")])
def test_the_setting_refuses(name, cause):
    with pytest.raises(SqlError) as error:
        disabled_rules(f"merge_windows, {name}")
    assert error.value.state == "22023"
    assert cause in error.value.detail


def test_the_checker_names_a_rule_that_breaks_the_plan():
    @rule(Project)
    def lose_a_column(node, facts):
        return replace(node, bindings=node.bindings[1:])

    with pytest.raises(SqlError, match="after rule lose_a_column: malformed plan: the output"):
        run("select a + 1, b from t", lose_a_column)


def test_rules_that_never_settle_are_stopped(monkeypatch):
    @rule(Filter)
    def rebuild(node, facts):
        return replace(node)

    with pytest.raises(SqlError, match="fixed point"):
        run("select a from t where a > 1", rebuild)
    monkeypatch.delenv("HOWDAH_CHECK_PLANS")
    assert run("select a from t where a > 1", rebuild).fired == {"rebuild"}


def calls_to_optimize(sql):
    plan, calls = validated(sql), 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        optimize(plan, CATALOG, STANDARD)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    ("template", "item", "separator"),
    [
        ("select * from ({}) u where b > 0", "select 1, b from t where a > {}", " union all "),
        ("select a from t where {}", "(a = {0} and b > {0})", " or "),
        ("select x.a from t x join t y using (a) where x.a in ({})", "{}", ", "),
        ("select * from (values {}) v", "({} + 1, 'a')", ", "),
    ],
)
def test_work_grows_linearly(template, item, separator, monkeypatch):
    monkeypatch.delenv("HOWDAH_CHECK_PLANS")
    small, large = (
        calls_to_optimize(template.format(separator.join(map(item.format, range(size)))))
        for size in (50, 200)
    )
    assert large < 4.5 * small


def test_parameters_on_both_sides_of_a_comparison_settle():
    plan = validated("select a from t where $1::varchar(9)::varchar = $2", VARCHAR, VARCHAR)
    assert find(optimize(plan, CATALOG, STANDARD).plan, Filter).condition.right.number == 2
