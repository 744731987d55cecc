"""The plans that subqueries get. Their answers are tested in `tests/sql`."""

import re

import pytest

from tests.planner.explain.plans import SHOP, steps_of


@pytest.fixture
def shop(session):
    session.sql(SHOP)
    return session


def outline(session, query):
    """The steps that do more than read or hash a table."""
    found = steps_of(session, query)
    names = (each.get("Join Type", each["Node Type"]).removeprefix("Right ") for each in found)
    return [name for name in names if name not in ("Seq Scan", "Hash")]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select id from item where exists (select from sale where item = id)", ["Semi"]),
        ("select id from item where id in (select item from sale where amount > id)", ["Semi"]),
        ("select id from item where not exists (select from sale where item = id)", ["Anti"]),
        ("select id from item where id not in (select id + 0 from item where false)", []),
        ("select (select kind from item where id = item) from sale", ["Left"]),
        ("select (select count(*) from sale where item = id) from item", ["Right", "Aggregate"]),
        (
            "select count(*) from generate_series(1, 9) n where n in (select id from item)",
            ["Aggregate", "Semi", "Function Scan"],
        ),
        ("select (select id + 1) from item", []),
        ("select n from item, generate_series(1, id) n", ["ProjectSet"]),
    ],
)
def test_the_easy_cases_need_no_domain(shop, query, expected):
    sides = {"Left": "Outer", "Right": "Outer"}
    assert [sides.get(s, s) for s in outline(shop, query)] == [sides.get(s, s) for s in expected]


@pytest.mark.parametrize(
    "link",
    [
        "left join sale s on s.amount = (select amount from sale where item = i.id limit 1)",
        ", sale s where s.amount = (select amount from sale where item = i.id limit 1)",
        "join sale s on s.amount in (select amount from sale where item = i.id limit 2)",
        "left join sale s on exists (select from sale where item = i.id and amount = s.amount)",
        ", sale s where (i.id, s.amount) in (select item, amount from sale)",
    ],
)
def test_a_subquery_that_links_two_tables_is_their_key(shop, link):
    steps = steps_of(shop, f"select i.id, s.item from item i {link}")
    assert "Nested Loop" not in [each["Node Type"] for each in steps]


@pytest.mark.parametrize(
    "query",
    [
        "select id from item i where exists (select {})",
        "select (select count(*) {}) from item i",
        "select x.amount from item i left join lateral (select a.amount {}) x on true",
    ],
)
def test_tables_that_only_the_outer_row_connects_are_not_paired(shop, query):
    tables = "from sale a, sale b where a.item = i.id and b.amount = i.id + 1"
    assert "Nested Loop" not in [each["Node Type"] for each in steps_of(shop, query.format(tables))]


@pytest.mark.parametrize(
    "test",
    ["id in ({})", "id = 1 or id not in ({})", "exists (select from ({}) x where x.id = i.id)"],
)
def test_the_first_rows_of_a_group_are_found_once_for_the_group(shop, test):
    firsts = "select id from item where kind = i.kind order by id desc limit 3"
    steps = steps_of(shop, f"select id from item i where {test.format(firsts)}")
    sorts = [each["Sort Key"] for each in steps if "Sort Key" in each]
    assert sorts and all(len(keys) == 2 for keys in sorts)


def test_a_subquery_is_computed_only_for_the_rows_that_reach_it(shop):
    count = "select count(*) from sale where amount > i.id"
    steps = steps_of(shop, f"select case when price = 7 then ({count}) end from item i")
    assert any("price = " in each.get("Filter", "") for each in steps)


def test_a_write_carries_no_argument_of_a_lateral_call(shop):
    shop.sql("create table upload (doc jsonb)")
    write = """update sale set amount = x.n from upload, jsonb_to_recordset(doc) x (id int, n int)
               where x.id = sale.item"""
    [plan] = shop.sql(f"explain verbose {write}")
    lines = [line.strip() for (line,) in plan.rows]
    assert "Hash Join" in lines[1]
    assert [each for each in lines if re.search(r"(: |, )upload.doc", each)] == [
        "Output: upload.doc"
    ]


@pytest.mark.parametrize(("first", "sizes"), [("g", []), ("nullif(g, 0)", [[1, 500]])])
def test_not_in_of_rows_pairs_only_those_with_a_null(session, first, sizes):
    session.sql("create table t (g int not null, n int)")
    session.sql("insert into t select g, nullif(g, 7) from generate_series(1, 500) g")
    query = f"select from t where ({first}, n) not in (select g, coalesce(-n, 0) from t)"
    loops = [it for it in steps_of(session, query, "analyze") if it["Node Type"] == "Nested Loop"]
    assert [sorted(it["Actual Rows"] for it in each["Plans"]) for each in loops] == sizes
    assert len(session.query(query)) == 499


def test_an_aggregate_is_computed_only_for_the_keys_of_the_outer_side(shop):
    query = """select id from item
        where kind = 'k1' and price < (select avg(amount) from sale where item = id)"""
    found = steps_of(shop, query, "analyze, verbose")
    [average] = [each for each in found if "Group Key" in each and "avg" in str(each["Output"])]
    assert average["Actual Rows"] == 4


@pytest.mark.parametrize(
    "subquery",
    [
        "select max(note) from (select note from sale where item = id order by 1 limit 2) s",
        "select sum(n) from (select count(*) n from sale where item = id group by rollup (note)) s",
        "select max(amount) from (select amount from sale where item = id union select id) s",
        "select max(random()) from sale where item = id",
        "select count(*) from sale a where exists (select from sale where item = id + a.item)",
    ],
)
def test_no_step_runs_once_for_each_outer_row(shop, subquery):
    found = steps_of(shop, f"select ({subquery}) from item", "analyze")
    assert {each["Actual Loops"] for each in found} == {1}
