"""What any client of PostgreSQL or of Howdah needs beyond psycopg."""

import select
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import psycopg
from psycopg.pq.abc import PGresult

from ..values.types import TEXT, TYPES_BY_OID, Type

Connection: TypeAlias = psycopg.Connection[tuple[object, ...]]


@dataclass(frozen=True, slots=True)
class TextResult:
    """A result as the server sent it."""

    names: Sequence[str]
    oids: Sequence[int]
    rows: Sequence[tuple[str | None, ...]]

    @staticmethod
    def of(result: PGresult) -> "TextResult":
        def value(row: int, column: int) -> str | None:
            found = result.get_value(row, column)
            return None if found is None else found.decode()

        columns = range(result.nfields)
        return TextResult(
            [(result.fname(at) or b"").decode() for at in columns],
            [result.ftype(at) for at in columns],
            [tuple([value(row, at) for at in columns]) for row in range(result.ntuples)],
        )

    @property
    def types(self) -> list[Type]:
        return [TYPES_BY_OID.get(each, TEXT) for each in self.oids]


def flush(connection: Connection) -> None:
    """Wait until the server has taken what was sent. libpq would buffer all of a COPY."""
    link = connection.pgconn
    while link.flush():
        if select.select([link.socket], [link.socket], [])[0]:
            link.consume_input()


def one_line(error: psycopg.Error) -> str:
    said = error.diag
    asides = "; ".join(filter(None, (said.message_detail, said.message_hint, said.context)))
    text = (said.message_primary or str(error)) + (f" ({asides})" if asides else "")
    return " ".join(text.split())


def current_setting(connection: Connection, name: str) -> str | None:
    [(value,)] = connection.execute("SELECT pg_catalog.current_setting(%s, true)", [name])
    return None if value is None else str(value)


def set_locally(connection: Connection, settings: Mapping[str, str]) -> None:
    """Until the end of the open transaction."""
    for setting in settings.items():
        connection.execute("SELECT pg_catalog.set_config(%s, %s, true)", setting)


def alter_database(connection: Connection, action: str) -> None:
    """The one that it is connected to."""
    [(name,)] = connection.execute("SELECT pg_catalog.quote_ident(pg_catalog.current_database())")
    connection.execute(f"ALTER DATABASE {name} {action}".encode())
