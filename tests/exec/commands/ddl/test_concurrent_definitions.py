"""A definition that waits for another transaction must take that one's work into account."""

from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest

SETUP = """
    create type size as enum ('s');
    create table t (id int primary key, n int);
    insert into t values (1, 1)
"""


def state_of(connection, sql):
    try:
        connection.execute(sql)
    except psycopg.Error as error:
        return error.sqlstate
    return None


@pytest.mark.parametrize(
    ("first", "second", "state", "query", "expected"),
    [
        ("create table u ()", "create table u ()", "42P07", "select count(*) from u", 0),
        ("create schema s", "create schema if not exists s", None, "select count(*) from t", 1),
        ("create view v as table t", "drop table t", "2BP01", "select n from v", 1),
        ("create view v as table t", "alter table t drop n", "2BP01", "select n from v", 1),
        ("alter table t drop n", "create view v as select n from t", "42703", "table t", 1),
        ("insert into t values (2)", "alter table t alter n set not null", "23502", "table t", 1),
        ("insert into t values (2, 1)", "create unique index on t (n)", "23505", "table t", 1),
        ("update t set n = 7", "alter table t alter n type text", None, "select n from t", "7"),
        ("alter table t add a int", "alter table t add b int", None, "select count(a) from t", 0),
        (
            "create table u (id int references t)",
            "truncate t",
            "0A000",
            "select count(*) from t",
            1,
        ),
        (
            "create table u as select 's'::size as size",
            "alter type size rename value 's' to 'small'",
            None,
            "table u",
            "small",
        ),
        (
            "alter type size rename value 's' to 'small'",
            "create table u as select 's'::size as size",
            "22P02",
            "select 'small'::size",
            "small",
        ),
    ],
)
def test_the_second_sees_the_first(dsn, first, second, state, query, expected):
    with (
        psycopg.connect(dsn) as one,
        psycopg.connect(dsn, autocommit=True) as other,
        ThreadPoolExecutor(1) as background,
    ):
        other.execute(SETUP)
        one.execute(first)
        outcome = background.submit(state_of, other, second)
        # Either order is right, but only a second statement that has begun shows anything.
        wait([outcome], timeout=0.1)
        one.commit()
        assert outcome.result() == state
        assert other.execute(query).fetchone()[0] == expected
