"""Each rule fires where its cases say so and nowhere else, and changes no answer."""

import pytest

from howdah.planner.optimizer import rule_summaries
from tests.planner.rules import examples
from tests.sql import script

CASES = [
    pytest.param(path.stem, sql, recorded, id=f"{path.stem}-{number}")
    for path in examples.CASES
    for number, (sql, recorded) in enumerate(script.read(path), 1)
]


@pytest.fixture(scope="module")
def howdah(shared_server):
    with script.empty_database(shared_server) as dsn, examples.connected(dsn) as connection:
        yield connection


def times_fired(rule):
    return next(each.fired for each in rule_summaries() if each.name == rule)


@pytest.mark.parametrize(("rule", "sql", "recorded"), CASES)
def test_case(howdah, rule, sql, recorded):
    before = times_fired(rule)
    assert examples.case_plan(howdah, sql) == recorded
    assert (times_fired(rule) > before) == sql.startswith("-- Fires")

    answer = script.answer(howdah, sql)
    assert not answer.startswith("ERROR")
    with examples.rules_off(howdah, "all"):
        assert script.answer(howdah, sql) == answer


def test_answers_are_those_of_postgresql(howdah, oracle):
    queries = [sql for path in examples.CASES for sql, _ in script.read(path)]
    with examples.connected(oracle) as postgres:
        differ = [q for q in queries if script.answer(howdah, q) != script.answer(postgres, q)]
    assert differ == [each for each in queries if "where PostgreSQL raises" in each]


def test_every_rule_has_a_case_that_fires_and_one_that_does_not():
    # These have tests of their own.
    rules = {each.name for each in rule_summaries()} - {
        "answer_from_views",
        "plan_rechecks",
        "drop_barriers",
        "isolate_routine_calls",
        "keep_lateral_calls",
        "write_row_by_row",
        "decorrelate_subqueries",
        "choose_join_order",
    }
    assert {path.stem for path in examples.CASES} == rules
    for path in examples.CASES:
        assert {sql.split()[1].rstrip(".:") for sql, _ in script.read(path)} == {"Fires", "Holds"}


def test_the_docs_show_todays_plans(howdah):
    page = examples.DOCS.read_text()
    assert examples.with_current_plans(howdah, page) == page


def test_the_docs_name_every_rule():
    page = examples.DOCS.read_text()
    assert [each.name for each in rule_summaries() if f"`{each.name}`" not in page] == []
