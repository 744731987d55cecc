"""Changes that PostgreSQL allows and Howdah refuses, as they would leave something out of date."""

import pytest

from howdah.values.errors import SqlError

HOLDERS = """
    create domain code as text;
    create table parent (a int);
    create table t (b code) inherits (parent);
    create view v as select array_agg(t) from t;
    create type pair as (a int, b code);
    create type nest as (pairs pair[]);
    create type lone as (a int);
    create domain checked as lone"""


@pytest.mark.parametrize(
    "change",
    [
        "alter table t add c int",
        "alter table t drop b",
        "alter table t rename b to c",
        "alter table t alter b type varchar",
        "alter table parent add c int",
        "drop domain code cascade",
        "alter type pair add attribute c int",
        "alter type pair drop attribute a",
        "alter type pair rename attribute a to c",
        "alter type lone add attribute c int",
    ],
)
def test_a_row_type_in_use_keeps_its_fields(session, change):
    session.query(HOLDERS)
    with pytest.raises(SqlError, match="uses its row type"):
        session.query(change)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("select $1::date::text", "depends on the session"),
        ("select current_setting('timezone') || ($1 is null)", "depends on the session"),
        ("select max(tablename::text) from pg_tables", "runs a query"),
    ],
)
def test_a_unique_index_needs_a_body_that_it_can_compute(session, body, why):
    session.query(f"""
        create table t (at timestamptz);
        create function f(timestamptz) returns text language sql immutable as $${body}$$""")
    with pytest.raises(SqlError, match=why):
        session.query("create unique index on t (f(at))")
