"""The planner's only way to metadata."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from ..values.collations import Collation
from ..values.datum import Datum
from ..values.functions.declare import Function
from ..values.types import Field, Type
from .objects import (
    CatalogObject,
    Database,
    Domain,
    Files,
    Index,
    InstalledExtension,
    Policy,
    Relation,
    Routine,
    Schema,
    Table,
)
from .samples import Sample

SampledRows: TypeAlias = tuple[int, Sample]
"""How many of a table's rows a sample stands for, and that sample."""


@dataclass(frozen=True, slots=True)
class ColumnStatistics:
    """`minimum` and `maximum` bound every value, or are None. The counts are estimates, but
    `null_count` is never 0 while there is a NULL."""

    minimum: Datum
    maximum: Datum
    null_count: int
    distinct_count: int


@dataclass(frozen=True, slots=True)
class TableStatistics:
    row_count: int
    columns: Mapping[int, ColumnStatistics]
    """By column id. A column may be missing."""
    samples: Callable[[int], Sequence[SampledRows]] | None = None
    """Given a column's id. They stand for most of the rows, or there are none."""


@dataclass(frozen=True, slots=True)
class KeptView:
    """An incremental view, with the tables that are kept for it."""

    view: Table
    failure: Table
    layers: tuple[Table, ...]
    catalog_version: int

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.view, self.failure, *self.layers


class Extension(Protocol):
    """A function or a rewrite rule that was registered from Python."""

    @property
    def name(self) -> str: ...


class CatalogReader(Protocol):
    """One snapshot of one database, as seen with one search path.

    A name is its dotted parts, already folded: `("shop", "orders")`.
    """

    @property
    def database(self) -> Database: ...

    @property
    def extensions(self) -> Sequence[Extension]: ...

    def relation(self, name: tuple[str, ...]) -> Relation | None: ...

    def type(self, name: tuple[str, ...]) -> Type | None:
        """The type with this `pg_type` name."""

    def domain(self, name: tuple[str, ...]) -> Domain | None: ...

    def collation(self, name: tuple[str, ...]) -> Collation | None: ...

    def functions(self, name: tuple[str, ...]) -> Sequence[Function]: ...

    def routines(self, name: tuple[str, ...]) -> Sequence[Routine]:
        """Users' functions, procedures and aggregates, in the order of the search path."""
        ...

    def function(self, routine: Routine) -> Function: ...

    def installed(self, name: str) -> InstalledExtension | None: ...

    def schema(self, name: str) -> Schema | None: ...

    def object(self, oid: int) -> CatalogObject | None: ...

    def children(self, oid: int) -> Sequence[CatalogObject]:
        """The objects whose `parent_oid` this is."""
        ...

    def dependents(self, oid: int) -> Sequence[CatalogObject]: ...

    def indexes(self, table_oid: int) -> Sequence[Index]: ...

    def policies(self, table: Table, role_oid: int | None) -> Sequence[Policy] | None:
        """The policies that bind a role, by default the current one. None if it is exempt."""

    def views_on(self, oids: Iterable[int]) -> Sequence[tuple[KeptView, str | None]]:
        """The incremental views above these tables, each with any reason not to answer from it."""
        ...

    def statistics(self, oid: int) -> TableStatistics:
        """For estimates only: a cached plan outlives them."""
        ...

    def file_table(self, files: Files, columns: Sequence[Field], *, is_vouched: bool) -> Table:
        """A table for one statement, with these columns or else with all that the files have.

        Unless it `is_vouched` for by stored SQL, the role must be one that may read files.
        """
        ...
