"""Each role may run exactly the statements that it may in PostgreSQL, and sees the same."""

import secrets
from contextlib import contextmanager

import psycopg

from tests.catalog.access.matrix import GRANTS, SET_UP, STATEMENTS


def outcome(connection, sql):
    """The SQLSTATE, or else the warnings and the rows."""
    warnings = []
    connection.add_notice_handler(handler := lambda it: warnings.append(it.sqlstate))
    try:
        if sql.startswith("copy"):
            with connection.cursor().copy(sql) as copy:
                return list(copy) if "stdout" in sql else []
        cursor = connection.execute(sql)
        rows = cursor.fetchall() if sql.startswith("select") and cursor.description else None
        return {each for each in warnings if each.startswith("01")}, rows
    except psycopg.Error as error:
        return error.sqlstate
    finally:
        connection.remove_notice_handler(handler)


@contextmanager
def undone(connection):
    connection.execute("savepoint here")
    yield
    connection.execute("rollback to here; release here; deallocate all")


def cells(dsn, suffix):
    """Roles belong to the whole server, so everything is rolled back."""
    with psycopg.connect(dsn, prepare_threshold=None) as connection:

        def spelled(sql):
            return sql.replace("@", suffix).replace("{database}", connection.info.dbname)

        connection.execute(spelled(f"{SET_UP}; create role me@"))
        for grant in GRANTS:
            with undone(connection):
                connection.execute(spelled(f"{grant}; set session authorization me@"))
                for sql in STATEMENTS:
                    with undone(connection):
                        yield grant, sql, outcome(connection, spelled(sql))
        connection.rollback()


def test_every_cell(dsn, oracle):
    suffix = secrets.token_hex(3)
    theirs, ours = list(cells(oracle, suffix)), list(cells(dsn, suffix))
    assert 0.2 < sum(outcome == "42501" for *_, outcome in theirs) / len(theirs) < 0.9
    different = [(*it, got) for it, (*_, got) in zip(theirs, ours, strict=True) if it[-1] != got]
    assert not different, "\n".join(map(str, different))
