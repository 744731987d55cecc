"""Prepared statements, made by Parse or by PREPARE."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...planner.parse.syntax import Statement
from ...system.context import PreparedInfo
from ...system.monitoring.redaction import redacted
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ...values.types import Type
from ..commands.results import OutputColumn
from .plan_cache import Planned

RESULT_TYPE_CHANGED = "cached plan must not change result type"


@dataclass(frozen=True, slots=True)
class Prepared:
    """Each run finds a plan for the catalog, the role and the settings as they are then."""

    statement: Statement | None
    """None for a text with no statement in it."""
    text: str
    parameter_types: tuple[Type, ...] = ()
    columns: tuple[OutputColumn, ...] | None = None
    from_sql: bool = False
    created: int = field(default_factory=clock)
    recent: list[tuple[tuple[object, ...], Planned]] = field(
        default_factory=list[tuple[tuple[object, ...], Planned]], init=False
    )
    """Its last plan, if that can be kept, with the very objects that it was made under."""

    def require_columns(self, columns: tuple[OutputColumn, ...] | None) -> None:
        """The client decodes rows by what it was told, so a change of schema must not alter it."""
        if columns is not self.columns and _shape(columns) != _shape(self.columns):
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, RESULT_TYPE_CHANGED)


class PreparedStatements:
    """One session's, by name. Transactions do not affect them."""

    def __init__(self) -> None:
        self._by_name: dict[str, Prepared] = {}

    def find(self, name: str) -> Prepared | None:
        return self._by_name.get(name)

    def get(self, name: str) -> Prepared:
        if (prepared := self.find(name)) is None:
            subject = f'prepared statement "{name}"' if name else "unnamed prepared statement"
            raise SqlError(SqlState.INVALID_SQL_STATEMENT_NAME, f"{subject} does not exist")
        return prepared

    def add(self, name: str, prepared: Prepared) -> None:
        if name in self._by_name:
            message = f'prepared statement "{name}" already exists'
            raise SqlError(SqlState.DUPLICATE_PREPARED_STATEMENT, message)
        self._by_name[name] = prepared

    def discard(self, name: str) -> None:
        self._by_name.pop(name, None)

    def discard_named(self) -> None:
        self._by_name = {name: each for name, each in self._by_name.items() if not name}

    def describe(self) -> Iterator[PreparedInfo]:
        for name, each in list(self._by_name.items()):
            if name:
                columns = each.columns
                results = None if columns is None else tuple(column.type for column in columns)
                types = each.parameter_types
                yield PreparedInfo(
                    name, redacted(each.text), each.created, types, results, each.from_sql
                )


def _shape(columns: tuple[OutputColumn, ...] | None) -> list[tuple[str, int, int]] | None:
    if columns is None:
        return None
    return [(each.name, each.type.oid, each.type.modifier) for each in columns]
