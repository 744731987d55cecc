"""What EXPLAIN runs, measures and leaves alone."""

import pytest

from howdah.values.errors import SqlError
from tests.planner.explain.plans import SHOP, document, steps_of, text


@pytest.fixture
def shop(session):
    session.sql(SHOP)
    return session


def test_the_result_has_the_type_of_its_format(session):
    for format, oid in {"text": 25, "json": 114, "xml": 142, "yaml": 25}.items():
        [answer] = session.sql(f"explain (format {format}) select 1")
        assert [(each.name, each.type.oid) for each in answer.columns] == [("QUERY PLAN", oid)]
        assert answer.tag == "EXPLAIN"


def test_analyze_counts_the_rows_of_each_step(shop):
    query = "select kind, count(*) from sale join item on item = id where amount <= 50 group by 1"
    found = steps_of(shop, query, "analyze")
    assert [each["Actual Rows"] for each in found] == [5, 50, 50, 20, 20]
    assert found[2]["Rows Removed by Filter"] == 150


def test_analyze_counts_loops_and_steps_that_never_ran(shop):
    query = "with recursive n (i) as (select 1 union all select i + 1 from n where i < 4) table n"
    assert steps_of(shop, query, "analyze")[-1]["Actual Loops"] == 4
    unreached = "select id from item union all select amount from sale limit 1"
    assert "Seq Scan on sale (never executed)" in text(shop, unreached, "analyze, costs off")


def test_only_analyze_carries_out_a_write(shop):
    assert text(shop, "delete from sale where amount > 10").startswith("Delete on sale")
    assert shop.query("select count(*) from sale") == [("200",)]
    text(shop, "delete from sale where amount > 10", "analyze")
    assert shop.query("select count(*) from sale") == [("10",)]


def test_analyze_respects_a_read_only_transaction(shop):
    shop.sql("begin read only")
    with pytest.raises(SqlError) as error:
        text(shop, "delete from sale where false", "analyze")
    assert error.value.state == "25006"


def test_only_analyze_creates_a_table(shop):
    create = "create table copy as select * from item where id > 15"
    assert text(shop, create).startswith("Seq Scan on item")
    assert steps_of(shop, create, "analyze")[0]["Actual Rows"] == 5
    assert shop.query("select count(*) from copy") == [("5",)]


def test_analyze_fills_and_refreshes_a_materialized_view(shop):
    text(shop, "create materialized view kinds as select distinct kind from item", "analyze")
    shop.sql("delete from item where kind = 'k0'")
    assert shop.query("select count(*) from kinds") == [("5",)]
    assert steps_of(shop, "refresh materialized view kinds", "analyze")[0]["Actual Rows"] == 4
    assert shop.query("select count(*) from kinds") == [("4",)]


def test_prepared_statements_cursors_and_generic_plans(shop):
    shop.sql("prepare few (int) as select * from sale where amount <= $1")
    assert steps_of(shop, "execute few (7)", "analyze")[0]["Actual Rows"] == 7
    assert text(shop, "declare c cursor for table sale") == "Seq Scan on sale"
    generic = text(shop, "select * from sale where amount = $1", "generic_plan")
    assert "Filter: (amount = $1)" in generic


def test_serialize_and_settings(shop):
    shop.sql("set howdah.disabled_rules = 'all'")
    found = document(shop, "select note from sale", "analyze, serialize, settings")
    assert found["Serialization"]["Output Volume"] == 2
    assert found["Settings"] == {"howdah.disabled_rules": "all"}
