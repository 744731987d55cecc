"""Portals: statements with their arguments, made by Bind or by DECLARE CURSOR."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...catalog.columns import ResultColumn
from ...system.context import CursorInfo
from ...values.datum import Datum
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ...values.types import Type
from ..commands.results import RowStream
from .cursor import Cursor
from .prepared import Prepared


@dataclass(slots=True, eq=False)
class Portal:
    name: str
    prepared: Prepared
    arguments: Sequence[Datum]
    columns: tuple[ResultColumn, ...] | None
    argument_types: tuple[Type, ...] = ()
    """As they were at the Bind."""
    binary: tuple[bool, ...] = ()
    """The format of each column."""
    needs_describing: bool = False
    """Its columns are not those that the client knows from its statement."""
    holdable: bool = False
    scrollable: bool = False
    rows: RowStream | None = None
    cursor: Cursor | None = None
    """With `rows`, set once a statement that returns rows has started."""
    spent: bool = False
    """It has failed, or it has run and has no rows to give."""
    created: int = field(default_factory=clock)
    serial: int = 0
    seconds: float = 0.0
    """How long it has run."""

    @property
    def row_count(self) -> int:
        """Once all its rows have been read."""
        return self.cursor.position - 1 if self.cursor else 0

    @property
    def is_empty(self) -> bool:
        return self.prepared.statement is None

    def open(self, rows: RowStream, *, eagerly: bool = False) -> None:
        self.rows = rows
        self.cursor = Cursor(rows.batches, scrollable=self.scrollable)
        if eagerly:
            self.cursor.materialize()

    def require_usable(self) -> None:
        if self.spent:
            message = f'portal "{self.name}" cannot be run'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)

    @contextmanager
    def running(self) -> Generator[None, None, None]:
        """A portal that fails stays failed, even if a savepoint saves its transaction."""
        self.require_usable()
        try:
            yield
        except Exception:
            self.spent = True
            raise


class Portals:
    """One session's portals, by name. Each ends with its transaction, unless it is held."""

    def __init__(self) -> None:
        self._by_name: dict[str, Portal] = {}
        self._serial = 0

    def find(self, name: str) -> Portal | None:
        return self._by_name.get(name)

    def get(self, name: str, noun: str) -> Portal:
        if (portal := self.find(name)) is None:
            raise SqlError(SqlState.INVALID_CURSOR_NAME, f'{noun} "{name}" does not exist')
        return portal

    def add(self, portal: Portal) -> None:
        if not portal.name:
            self.close("")
        elif portal.name in self._by_name:
            raise SqlError(SqlState.DUPLICATE_CURSOR, f'cursor "{portal.name}" already exists')
        self._serial += 1
        portal.serial = self._serial
        self._by_name[portal.name] = portal

    def close(self, name: str) -> None:
        portal = self._by_name.pop(name, None)
        if portal and portal.cursor:
            portal.cursor.close()

    def close_all(self) -> None:
        self.rollback_to(0)

    def mark(self) -> int:
        return self._serial

    def rollback_to(self, mark: int) -> None:
        self._close_where(lambda portal: portal.serial > mark)

    def prepare_commit(self, mark: int) -> None:
        """Finish the queries of the held cursors made since `mark`, and close the other portals."""
        self._close_where(lambda p: not p.holdable or (p.spent and p.serial > mark))
        for portal in self._by_name.values():
            if portal.cursor and portal.serial > mark:
                portal.cursor.materialize()

    def describe(self) -> Iterator[CursorInfo]:
        for each in list(self._by_name.values()):
            if each.name:
                options = (each.holdable, any(each.binary), each.scrollable)
                yield CursorInfo(each.name, each.prepared.text, *options, each.created)

    def _close_where(self, ends: Callable[[Portal], bool]) -> None:
        for name in [name for name, portal in self._by_name.items() if ends(portal)]:
            self.close(name)
