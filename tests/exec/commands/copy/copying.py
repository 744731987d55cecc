"""Runs COPY over a connection, and reports all that a client can see of it."""

from dataclasses import dataclass

import psycopg


@dataclass(frozen=True)
class Refusal:
    state: str
    message: str
    context: str | None


def copy_in(connection, sql, data, cut=None):
    """The command tag, or the refusal. The data is sent in pieces of `cut` bytes."""
    try:
        with connection.cursor() as cursor:
            with cursor.copy(sql) as copy:
                for start in range(0, len(data), cut or len(data) or 1):
                    copy.write(data[start : start + (cut or len(data))])
            return f"COPY {cursor.rowcount}"
    except psycopg.Error as error:
        return Refusal(error.sqlstate, error.diag.message_primary, error.diag.context)


def copy_out(connection, sql):
    """Each CopyData message."""
    with connection.cursor() as cursor, cursor.copy(sql) as copy:
        return [bytes(message) for message in copy]


def rows_of(connection, table="t"):
    return connection.execute(f"select * from {table}").fetchall()
