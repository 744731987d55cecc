"""The sorts, windows and joins that EXPLAIN shows are the ones that DataFusion runs."""

import json
from collections import Counter

import pytest

from howdah.exec.lower import engine
from tests.exec.lower import modes

SHOWN = {"Sort": "sort", "WindowAgg": "window", "Hash Join": "hash", "Nested Loop": "loop"}
RUN = {
    "SortExec": "sort",
    "BoundedWindowAggExec": "window",
    "WindowAggExec": "window",
    "HashJoinExec": "hash",
    "NestedLoopJoinExec": "loop",
    "CrossJoinExec": "loop",
}

QUERIES = [
    "select * from t order by b desc limit 5",
    "select rank() over (partition by a order by b), sum(b) over (partition by a) from t",
    "select rank() over (partition by a order by b), sum(id) over (partition by b) from t",
    "select sum(id) over (partition by a, b), max(id) over (partition by b, a) from t",
    "select count(*) over (partition by s), lag(b) over (partition by s order by id) from t",
    "select count(*) over (), row_number() over (order by b) from t",
    "select x.id from t x join t y on x.a = y.b left join t z on z.id = y.a order by z.b",
    "select id from t x where exists (select from t y where y.a = x.b and y.id > 7)",
    "select id from t x where not exists (select from t y where y.a = x.b and y.id <> x.id)",
    "select count(*) from t x, t y where x.a < y.b",
    "select id, (select max(b) from t y where y.a = x.a) from t x order by 2, 1",
]


def shown(node):
    return sum(map(shown, node.get("Plans", [])), Counter([SHOWN.get(node["Node Type"])]))


def run(node):
    name = node.display().partition(":")[0].strip()
    return sum(map(run, node.children()), Counter([RUN.get(name)]))


@pytest.mark.parametrize("sql", QUERIES)
def test_explain_matches_the_physical_plan(session, monkeypatch, sql):
    session.sql(
        "create table t as select g as id, g % 7 as a, g * 5 % 13 as b, 'n' || g % 3 as s "
        "from generate_series(1, 300) g"
    )
    [[document]] = session.query(f"explain (format json) {sql}")
    expected = shown(json.loads(document)[0]["Plan"])

    modes.without_morsels(monkeypatch)
    frames, planned = [], engine.planned
    monkeypatch.setattr(engine, "planned", lambda *a: frames.append(planned(*a)) or frames[-1])
    session.query(sql)
    actual = sum((run(frame.execution_plan()) for frame in frames), Counter())

    del expected[None], actual[None]
    assert expected
    assert actual == expected
