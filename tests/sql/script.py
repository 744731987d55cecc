"""Reads and writes files of SQL with recorded answers, and gets those answers from a server."""

import re
import secrets
from contextlib import contextmanager

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo

SEPARATOR = "\n----\n"


def read(path):
    """Each statement with its recorded answer."""
    blocks = (block.partition(SEPARATOR) for block in re.split(r"\n{2,}", path.read_text().strip()))
    return [(sql, answer) for sql, _, answer in blocks]


def write(path, steps):
    path.write_text("\n\n".join(sql + SEPARATOR + answer for sql, answer in steps) + "\n")


@contextmanager
def empty_database(dsn):
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(dsn, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        try:
            yield make_conninfo(dsn, dbname=name, options="-c timezone=UTC")
        finally:
            admin.execute(f"drop database {name} with (force)")


def answer(connection, sql):
    result = connection.pgconn.exec_(sql.encode())
    if result.status == pq.ExecStatus.FATAL_ERROR:
        return f"ERROR {result.error_field(pq.DiagnosticField.SQLSTATE).decode()}"
    if result.status != pq.ExecStatus.TUPLES_OK:
        return result.command_status.decode()
    fields = range(result.nfields)
    heading = (f"{result.fname(at).decode()} {_type_name(result.ftype(at))}" for at in fields)
    rows = [
        " | ".join(_cell(result.get_value(row, at)) for at in fields) or "()"
        for row in range(result.ntuples)
    ]
    return "\n".join([" | ".join(heading) or "()", *(rows if _is_ordered(sql) else sorted(rows))])


def _type_name(oid):
    known = psycopg.postgres.types.get(oid)
    if known is None:
        return "user-defined" if oid >= 16384 else str(oid)
    return known.name if known.oid == oid else f"{known.name}[]"


def _cell(value):
    if value is None:
        return "NULL"
    text = value.decode()
    plain = text and text == text.strip() and text != "NULL" and text.isprintable()
    return text if plain else repr(text)


def _is_ordered(sql):
    while (outer := re.sub(r"\([^()]*\)", " ", sql)) != sql:
        sql = outer
    return re.search(r"\border\s+by\b", sql, re.IGNORECASE)
