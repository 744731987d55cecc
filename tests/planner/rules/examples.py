"""Gets the plans that `cases/*.test` and `docs/rewrites.md` show. Run it to record them again.

    python -m tests.planner.rules.examples

A case is a comment that starts with "Fires" or "Holds back", a query on `schema.sql`, and its plan.
"""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.planner.optimizer import rule_summaries
from howdah.server import ServerOptions, running
from tests.sql import script

HERE = Path(__file__).parent
CASES = sorted((HERE / "cases").glob("*.test"))
DOCS = HERE.parents[2] / "docs" / "rewrites.md"

# A `plan` block shows the query of the `sql` block before it, with the rules that it names off.
_BLOCK = re.compile(r"```(sql|plan)(?: off=(\S+))?\n(.*?)```", re.DOTALL)
_AFTER_THE_TABLE = "\n## Rules that stay on"


@contextmanager
def connected(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute((HERE / "schema.sql").read_text())
        yield connection


@contextmanager
def rules_off(connection, rules):
    connection.execute(f"set howdah.disabled_rules = '{rules}'")
    try:
        yield
    finally:
        connection.execute("reset howdah.disabled_rules")


def plan(connection, sql, options="verbose"):
    rows = connection.execute(f"explain (costs off, {options}) {sql}".encode())
    return "\n".join(line for (line,) in rows)


def case_plan(connection, sql):
    """With each rule's detail and near misses, but not the plans that are indented under it."""
    text = plan(connection, sql, "verbose, rewrites")
    return re.sub(r"(?m)^(  Rule .*)(\n   .*)*", r"\1", text)


def with_current_plans(connection, page):
    query = None

    def refreshed(block):
        nonlocal query
        kind, off, text = block.groups()
        if kind == "sql":
            query = text
            return block[0]
        with rules_off(connection, off or ""):
            return f"{block[0].splitlines()[0]}\n{plan(connection, query)}\n```"

    return _BLOCK.sub(refreshed, page)


def with_every_rule(page):
    """A new rule gets a row in the table of those that tidy, from its docstring and its cases."""
    rows = ""
    for rule in (each for each in rule_summaries() if f"`{each.name}`" not in page):
        cases = (HERE / "cases" / f"{rule.name}.test").read_text()
        reasons = "; ".join(re.findall(r"(?m)^-- Holds back: (.*?)\.?$", cases))
        rows += f"| `{rule.name}` | {rule.description} | {reasons} |\n"
    return page.replace(_AFTER_THE_TABLE, rows + _AFTER_THE_TABLE)


def record(connection):
    for path in CASES:
        queries = [sql.removesuffix("\n----") for sql, _ in script.read(path)]
        script.write(path, [(sql, case_plan(connection, sql)) for sql in queries])
    DOCS.write_text(with_every_rule(with_current_plans(connection, DOCS.read_text())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        store = Store.open(Path(directory) / "data")
        with (
            running(Engine(store), ServerOptions(port=0, trust=True)) as port,
            connected(f"postgresql://postgres@127.0.0.1:{port}/postgres") as connection,
        ):
            record(connection)
        store.close()
