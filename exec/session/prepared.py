"""Prepared statements, made by Parse or by PREPARE."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...catalog.columns import ResultColumn
from ...catalog.objects import FIRST_USER_OID, CatalogObject, Table, View, is_users
from ...catalog.reader import CatalogReader
from ...catalog.search import SnapshotReader
from ...planner.parse.syntax import Statement
from ...planner.validate import Constants, Validated, Variables
from ...system.context import PreparedInfo
from ...system.monitoring.redaction import redacted
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ...values.settings import Settings
from ...values.types import Type, array_of
from .plan_cache import Planned

RESULT_TYPE_CHANGED = "cached plan must not change result type"


@dataclass(frozen=True, slots=True)
class PreparedLiterals:
    """A statement's dates, times and labels as they were read, and what that rests on."""

    constants: Constants = ()
    search_path: str = ""
    relations: tuple[CatalogObject, ...] = ()

    @staticmethod
    def of(validated: Validated, catalog: CatalogReader, settings: Settings) -> "PreparedLiterals":
        if not validated.constants:
            return PreparedLiterals()
        relations = filter(None, (catalog.object(each.oid) for each in validated.accesses))
        return PreparedLiterals(validated.constants, settings["search_path"], tuple(relations))

    def fixed(self, catalog: CatalogReader, settings: Settings) -> Constants:
        """As in PostgreSQL, they are read again once the path or a relation has changed."""
        if self.constants and settings["search_path"] == self.search_path:
            pairs = ((each, catalog.object(each.oid)) for each in self.relations)
            # A column carries its enum's labels, but a change to those is none to the relation.
            if all(old == new or _has_other_labels(old, new) for old, new in pairs):
                return self.constants
        return ()


def _has_other_labels(old: CatalogObject, new: CatalogObject | None) -> bool:
    if not (isinstance(old, Table | View) and isinstance(new, Table | View)):
        return False
    pairs = zip(old.columns, new.columns, strict=False)
    return any(a.type.is_a(b.type) and a.type.plain != b.type.plain for a, b in pairs)


@dataclass(slots=True)
class Prepared:
    """Each run finds a plan for the catalog, the role and the settings as they are then."""

    statement: Statement | None
    """None for a text with no statement in it."""
    text: str
    parameter_types: tuple[Type, ...] = ()
    columns: tuple[ResultColumn, ...] | None = None
    from_sql: bool = False
    variables: Variables | None = None
    """Those of the function that it is a statement of."""
    keeps_literals: bool = True
    """False for a text that is read anew each time: a DO's, an EXECUTE's or a SQL function's."""
    reading: PreparedLiterals = field(default_factory=PreparedLiterals, init=False)
    created: int = field(default_factory=clock)
    recent: list[tuple[tuple[object, ...], Planned]] = field(
        default_factory=list[tuple[tuple[object, ...], Planned]], init=False
    )
    """Its last plan, if that can be kept, with the very objects that it was made under."""

    @property
    def has_user_types(self) -> bool:
        return any(each.oid >= FIRST_USER_OID for each in self.parameter_types)

    def refresh_types(self, catalog: SnapshotReader) -> None:
        """A parameter that is an enum takes the labels that the enum has now."""
        if self.has_user_types:
            self.parameter_types = tuple(_current(each, catalog) for each in self.parameter_types)

    def differs_from(self, columns: tuple[ResultColumn, ...] | None) -> bool:
        return columns is not self.columns and _shape(columns) != _shape(self.columns)

    def require_columns(self, columns: tuple[ResultColumn, ...] | None) -> None:
        """The client decodes rows by what it was told, so a change of schema must not alter it."""
        if self.differs_from(columns):
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, RESULT_TYPE_CHANGED)


class PreparedStatements:
    """One session's prepared statements, by name. Transactions do not affect them."""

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


def _current(type: Type, catalog: SnapshotReader) -> Type:
    if not is_users(type.oid) or type.has_domain:
        return type
    if (found := catalog.type_by_oid((type.element or type).oid)) is None:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'type "{type.sql_name}" does not exist')
    return array_of(found) if type.element else found


def _shape(columns: tuple[ResultColumn, ...] | None) -> list[tuple[str, int, int]] | None:
    if columns is None:
        return None
    return [(each.name, each.type.oid, each.type.modifier) for each in columns]
