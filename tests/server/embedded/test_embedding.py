"""`start`, its handle, the fixtures and the examples."""

import subprocess
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import psycopg
import pyarrow as pa
import pytest

from howdah.planner.plan.operators import Limit
from howdah.planner.rules.declare import rule
from howdah.server import start

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def ask(howdah_dsn):
    with psycopg.connect(howdah_dsn, autocommit=True) as connection:
        yield lambda sql: (it := connection.execute(sql)).description and it.fetchall()


def test_a_given_directory_lasts_and_a_temporary_one_does_not(tmp_path):
    with start(tmp_path / "data") as server, psycopg.connect(server.dsn) as connection:
        connection.execute("create table t as select 1")
        server.register_table("frame", pa.table({"n": [1]}))
    with start(tmp_path / "data") as server, psycopg.connect(server.dsn) as connection:
        names = (
            "select table_name::text from information_schema.tables where table_schema = 'public'"
        )
        assert connection.execute(names).fetchall() == [("t",)]
    with start() as server:
        assert server.data.exists()
    assert not server.data.exists()
    with pytest.raises(RuntimeError, match="stopped"):
        server.register_table("frame", pa.table({"n": [1]}))


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_a_frame_is_a_table(howdah_server, ask, library):
    module, columns = pytest.importorskip(library), {"n": [1, 2], "word": ["a", None]}
    make = module.table if library == "pyarrow" else module.DataFrame
    howdah_server.register_table("frame", make(columns))
    assert ask("select * from frame order by n") == [(1, "a"), (2, None)]
    types = "select data_type::text from information_schema.columns where table_name = 'frame'"
    assert sorted(ask(types)) == [("bigint",), ("text",)]
    assert "Foreign Scan on frame" in ask("explain table frame")[0][0]


def test_registering_again_replaces_the_rows_under_a_cached_plan(howdah_server, ask):
    for value in (1, 2, "three"):
        howdah_server.register_table("frame", pd.DataFrame({"n": [value]}))
        assert ask("select n from frame") == [(value,)]


def test_a_stored_table_is_never_replaced(howdah_server, ask):
    ask("create table t as select 1")
    with pytest.raises(Exception, match="already exists"):
        howdah_server.register_table("t", pa.table({"n": [2]}))
    assert ask("table t") == [(1,)]


def test_a_scan_runs_for_each_statement(howdah_server, ask):
    rows = [(date(2024, 1, 1), Decimal("1.50"))]
    howdah_server.register_scan("live", {"day": date, "price": Decimal}, lambda: rows)
    assert ask("table live") == rows
    rows.append((None, Decimal(2)))
    assert ask("select sum(price) from live") == [(Decimal("3.50"),)]
    rows.append(("soon", None))
    with pytest.raises(psycopg.errors.DatatypeMismatch, match='column "day" of live must be date'):
        ask("table live")


def test_functions_are_typed_by_their_annotations(howdah_server, ask):
    @howdah_server.register_function
    def share(total: Decimal, among: int = 2) -> Decimal:
        return total / among

    @howdah_server.register_function
    def letters(word: str) -> Iterator[str]:
        yield from word

    assert ask("select share(n, 4), share(n) from (values (1), (null)) t (n)") == [
        (Decimal("0.25"), Decimal("0.5")),
        (None, None),
    ]
    assert ask("select * from letters('ab')") == [("a",), ("b",)]
    declared = "select pg_get_function_result(oid) from pg_proc where proname = 'share'"
    assert ask(declared) == [("numeric",)]
    with pytest.raises(psycopg.errors.ExternalRoutineException, match="share raised"):
        ask("select share(1, 0)")
    with pytest.raises(TypeError, match="annotation"):
        howdah_server.register_function(lambda x: x, name="untyped")


def test_a_rule_can_be_seen_and_switched_off(howdah_server, ask):
    @howdah_server.register_rule
    @rule(Limit)
    def no_limits(limit, facts):
        return limit.input

    query = "select * from generate_series(1, 3) limit 1"
    assert len(ask(query)) == 3
    assert "python.no_limits" in str(ask(f"explain {query}"))
    ask("set howdah.disabled_rules = 'python.no_limits'")
    assert len(ask(query)) == 1


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("query_a_frame", "Lima 16.1\nOslo 11.3\n"),
        ("custom_table", "custom_table.py\nquery_a_frame.py\nrewrite_rule.py\n"),
        ("rewrite_rule", "python.drop_double_reverse"),
    ],
)
def test_the_examples_run(name, printed):
    assert printed in subprocess.check_output([sys.executable, EXAMPLES / f"{name}.py"], text=True)
