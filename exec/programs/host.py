"""What a running program needs from its session."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import NamedTuple, Protocol, TypeAlias

from ...catalog.objects import Routine
from ...planner.parse import syntax as s
from ...planner.validate import Validated, Variables
from ...storage.data import Data
from ...values.datum import Datum
from ...values.types import Type
from ..commands.context import QueryContext
from ..commands.results import Done, RowStream

Row: TypeAlias = tuple[Datum, ...]


class Request(NamedTuple):
    """A statement with its parameters."""

    statement: s.Statement
    types: tuple[Type, ...] = ()
    values: Sequence[Datum] = ()
    variables: Variables | None = None
    is_dynamic: bool = False


class Host(Protocol):
    """One call of a routine or one DO, with the rights and settings that it has."""

    @property
    def context(self) -> QueryContext:
        """As a statement would have it that began now."""
        ...

    @property
    def may_commit(self) -> bool: ...

    @property
    def places(self) -> list[Callable[[], str]]:
        """For each running routine of the session, outermost first, what tells where it is."""
        ...

    def validate(self, request: Request) -> Validated: ...

    def evaluate(self, request: Request) -> tuple[Datum, Type] | None:
        """The value of a SELECT that is one expression and reads no table. None for any other."""
        ...

    def declared_type(self, written: s.TypeName | s.TypeOf) -> Type: ...

    def run(self, request: Request) -> Done | RowStream: ...

    def entering(
        self, routine: Routine | None, *, may_commit: bool
    ) -> AbstractContextManager[Host]:
        """The host of a call from here, or of a DO if there is no `routine`."""
        ...

    def subtransaction(self) -> AbstractContextManager[None]:
        """An error that leaves it undoes all that was done in it."""
        ...

    def end_transaction(self, *, commits: bool, chain: bool) -> None: ...

    def provide(self, tables: Mapping[int, Data]) -> None:
        """Give its statements the rows of scratch tables, by OID."""

    def new_cursor_name(self) -> str: ...

    def close_cursor(self, name: str) -> None:
        """If it is open."""


def rows_of(result: RowStream) -> Generator[Row]:
    types = [each.type for each in result.columns]
    with closing(result.batches) as batches:
        for batch in batches:
            yield from Data.of_arrow(types, batch).rows()


def first_rows(result: RowStream, count: int) -> list[Row]:
    """The query runs no further than it must to give them."""
    types, rows = [each.type for each in result.columns], list[Row]()
    with closing(result.batches) as batches:
        for batch in batches:
            rows += Data.of_arrow(types, batch).slice(0, count - len(rows)).rows()
            if len(rows) == count:
                break
    return rows


def finish(result: Done | RowStream) -> int:
    """Run it to its end, and give the number of rows that it returned or changed."""
    if isinstance(result, RowStream):
        return sum(batch.num_rows for batch in result.batches)
    count = result.tag.rpartition(" ")[2]
    return int(count) if count.isdigit() else 0
