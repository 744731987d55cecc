"""Holds compiled forms to their definitions, by running one query both ways."""

import json
from unittest.mock import patch

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from howdah.values.errors import SqlError

examples = settings(
    max_examples=4, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
"""Each example is a table, so a few go far. Give `fill` more rows rather than raising this."""

_FEW_ROWS = "howdah.exec.operators.execution.FEW_ROWS"


def fill(session, columns, rows):
    """Make the table `t` anew: `id`, then `columns` in SQL. Values are text or None."""
    session.sql(f"drop table if exists t; create table t (id int, {columns})")

    def literal(text):
        return "null" if text is None else "'{}'".format(text.replace("'", "''"))

    listed = (f"({number}, {', '.join(map(literal, row))})" for number, row in enumerate(rows))
    session.sql(f"insert into t values {', '.join(listed)}")


def drawn_rows(data, *values, count=12):
    row = st.tuples(*(st.one_of(each, each, each, st.none()) for each in values))
    return data.draw(st.lists(row, min_size=count, max_size=count))


def outcome(session, sql, *, compiled):
    with patch(_FEW_ROWS, 0 if compiled else 10**9):
        try:
            return session.query(sql)
        except SqlError as error:
            assert not error.state.startswith("42"), f"{sql}: {error}"
            return str(error.state), str(error)


def assert_same_query(session, sql):
    assert outcome(session, sql, compiled=True) == outcome(session, sql, compiled=False), sql


def assert_same(session, expression):
    """For each row of `t`, so that one row's error hides no other row's value."""
    sql = f"select id, {expression} from t"
    if isinstance(outcome(session, sql, compiled=False), list):
        assert_same_query(session, sql)
        return
    for (number,) in session.query("select id from t"):
        assert_same_query(session, f"{sql} where id = {number}")


def interpreted(session, sql):
    """The functions for which compiled code calls Python. The query must not fail."""
    with patch(_FEW_ROWS, 0):
        [(text,)] = session.query(f"explain (analyze, format json) {sql}")
    return json.loads(text)[0]["JIT"].get("Interpreted", [])
