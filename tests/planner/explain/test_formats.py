"""Each format says the same, in a layout that tools accept."""

import re
from xml.etree import ElementTree

import pytest

from tests.planner.explain.plans import QUERIES, SHOP, document, steps_of, text

XML = "{http://www.postgresql.org/2009/explain}"
REWRITTEN = "select item, amount from sale where item = 3 group by item, amount"


@pytest.fixture
def shop(session):
    session.sql(SHOP)
    return session


def test_every_format_has_the_same_steps(shop):
    for query in QUERIES:
        types = [each["Node Type"] for each in steps_of(shop, query)]
        tree = ElementTree.fromstring(text(shop, query, "format xml, verbose"))
        assert [each.text for each in tree.iter(f"{XML}Node-Type")] == types
        assert re.findall(r'Node Type: "(.*)"', text(shop, query, "format yaml")) == types
        costs = re.findall(r"\(cost=\d+\.\d\d\.\.\d+\.\d\d rows=\d+ ", text(shop, query, "costs"))
        assert len(costs) == len(types)


def test_costs_include_those_of_the_children(shop):
    for query in QUERIES:
        for step in steps_of(shop, query):
            below = sum(each["Total Cost"] for each in step.get("Plans", []))
            assert step["Total Cost"] >= max(step["Startup Cost"], below - 0.02), query


def test_text_of_a_join(shop):
    query = "select kind, sum(amount) from sale s left join item on item = id group by 1 order by 2"
    assert text(shop, query).splitlines() == [
        "Sort",
        "  Sort Key: sum(s.amount)",
        "  ->  HashAggregate",
        "        Group Key: item.kind",
        "        ->  Hash Left Join",
        "              Hash Cond: (s.item = item.id)",
        "              ->  Seq Scan on sale s",
        "              ->  Hash",
        "                    ->  Seq Scan on item",
    ]


def test_text_of_a_subplan_and_a_key_lookup(shop):
    query = "select (select max(amount) from sale) from item where id = 1"
    assert text(shop, query, "costs off, verbose").splitlines() == [
        "Index Scan using item_pkey on public.item",
        "  Output: (InitPlan 1).col1",
        "  Index Cond: (item.id = 1)",
        "  InitPlan 1",
        "    ->  Aggregate",
        "          Output: max(sale.amount)",
        "          ->  Seq Scan on public.sale",
        "                Output: sale.amount",
    ]


def test_yaml_of_grouping_sets(shop):
    lines = text(shop, "select kind from item group by rollup (kind)", "format yaml").splitlines()
    start = lines.index("    Grouping Sets: ")
    assert lines[start + 1 : start + 5] == [
        "      - Hash Keys: ",
        '          - ["kind"]',
        "      - Group Keys: ",
        "          - []",
    ]


def test_rewrites_stand_beside_the_plan_and_on_its_root(shop):
    found = document(shop, REWRITTEN)
    assert [each["Rule"] for each in found["Rewrites"]] == ["pull_up_group_constants"]
    assert found["Plan"]["Rewrites"] == "pull_up_group_constants"
    *_, rewrites, planning = text(shop, REWRITTEN, "summary").splitlines()
    assert rewrites == "  Rewrites: pull_up_group_constants"
    assert planning.startswith("Planning Time: ")


def test_the_option_rewrites_shows_each_change(shop):
    [change] = document(shop, REWRITTEN, "rewrites")["Rewrites"]
    assert change["Before"]["Group Key"] == ["item", "amount"]
    assert change["After"]["Group Key"] == ["amount"]
    assert "    Before:\n      HashAggregate\n" in text(shop, REWRITTEN, "rewrites, costs off")


def test_the_option_rewrites_shows_near_misses(shop):
    query = "select item, amount from sale where item = 3 group by rollup (item, amount)"
    misses = document(shop, query, "rewrites")["Near Misses"]
    assert "pull_up_group_constants" in [each["Rule"] for each in misses]
    assert "  Near Miss pull_up_group_constants: " in text(shop, query, "rewrites")


def test_a_window_shows_a_sort_only_if_it_needs_one(shop):
    query = """select rank() over (partition by item order by amount),
        sum(amount) over (partition by item) from sale"""
    types = [each["Node Type"] for each in steps_of(shop, query)]
    assert types == ["WindowAgg", "WindowAgg", "Sort", "Seq Scan"]


def test_an_expression_stays_on_one_line(shop):
    found = text(shop, "select 1 from sale where note::char(3) = E'a\\n''b'").splitlines()
    assert found[1] == "  Filter: ((note)::character(3) = E'a\\n''b'::bpchar)"
