"""Relational operators. Each column is defined by one operator, and passed up under its id.

The order that a `Sort` gives lasts through `Project`, `Filter`, `Limit`, `ProjectSet` and `With`.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from ...catalog.objects import Event, Key, Sequence, Table, VirtualTable
from .expressions import TRUE, Call, Column, Expr, Ref, SortKey, new_id
from .tree import Node, Part


@dataclass(frozen=True, slots=True)
class Plan(Node):
    @property
    def output(self) -> tuple[Column, ...]:
        raise NotImplementedError

    @property
    def inputs(self) -> list[Plan]:
        """The operators right below, without those of subqueries."""
        return self.parts(Plan)

    @property
    def expressions(self) -> list[Expr]:
        return self.parts(Expr)


@dataclass(frozen=True, slots=True)
class Binding(Part):
    """Defines `column`, or passes it on if `expression` is a reference to that same column."""

    column: Column
    expression: Expr

    @staticmethod
    def passing(column: Column) -> Binding:
        return Binding(column, Ref(column))


@dataclass(frozen=True, slots=True)
class Definer(Plan):
    """An operator that defines all of its columns."""

    columns: tuple[Column, ...]

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, slots=True)
class Unary(Plan):
    input: Plan

    @property
    def output(self) -> tuple[Column, ...]:
        return self.input.output


@dataclass(frozen=True, slots=True)
class Scan(Definer):
    relation: Table | VirtualTable | Sequence
    attribute_ids: tuple[int, ...]
    """The attribute behind each column, or `ROW_ID`."""
    alias: str
    index: Key | None = None
    """Leading columns of an index, for the filter above to find its rows by. They may repeat."""
    others: tuple[Table, ...] = ()
    """In a physical plan, tables with the same attributes, whose rows it goes on with."""

    @property
    def relations(self) -> tuple[Table | VirtualTable | Sequence, ...]:
        return (self.relation, *self.others)


@dataclass(frozen=True, slots=True)
class Values(Definer):
    rows: tuple[tuple[Expr, ...], ...]


ONE_ROW = Values((), ((),))
"""The input of a query without FROM."""


@dataclass(frozen=True, slots=True)
class Filter(Unary):
    condition: Expr


@dataclass(frozen=True, slots=True)
class Project(Unary):
    bindings: tuple[Binding, ...]

    @property
    def output(self) -> tuple[Column, ...]:
        return tuple(each.column for each in self.bindings)


@dataclass(frozen=True, slots=True)
class PathScan(Project):
    """A projection of a scan to its columns and their JSON paths, which pieces can read as such."""

    paths: tuple[tuple[Column, int], ...]
    """Each column that it defines, with the id of its `KeyPath`."""


@dataclass(frozen=True, slots=True)
class SetCall(Part):
    """A set-returning call, with a column for its value or one for each field of its rows."""

    columns: tuple[Column, ...]
    call: Call


@dataclass(frozen=True, slots=True)
class ProjectSet(Unary):
    """Repeats each row for the results of `calls`, side by side and padded with NULLs.

    A function in FROM is this over `ONE_ROW`.
    """

    calls: tuple[SetCall, ...]
    ordinality: Column | None = None

    @property
    def output(self) -> tuple[Column, ...]:
        results = (column for each in self.calls for column in each.columns)
        return (*self.input.output, *results, *filter(None, [self.ordinality]))


class JoinKind(StrEnum):
    INNER = "Inner"
    LEFT = "Left"
    RIGHT = "Right"
    FULL = "Full"
    SEMI = "Semi"
    ANTI = "Anti"
    RIGHT_SEMI = "Right Semi"
    RIGHT_ANTI = "Right Anti"


@dataclass(frozen=True, slots=True)
class Join(Plan):
    """The right input is the one held in memory, so it should be the smaller.

    If the right input reads columns of the left, the join is lateral (INNER, LEFT, SEMI or ANTI).
    Decorrelation removes those that it can; the rest run once per distinct left value.
    """

    kind: JoinKind
    left: Plan
    right: Plan
    condition: Expr = TRUE
    searches: bool = False
    """It may sort the right input and search that: see `ranges`."""
    nearest: tuple[SortKey, ...] = ()
    """If given, each left row needs only the match that comes first by these keys."""
    has_alternatives: bool = False
    """It may look up each of the `alternative_keys`."""

    @property
    def output(self) -> tuple[Column, ...]:
        if self.kind in (JoinKind.SEMI, JoinKind.ANTI):
            return self.left.output
        if self.kind in (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI):
            return self.right.output
        return self.left.output + self.right.output


@dataclass(frozen=True, slots=True)
class Aggregate(Unary):
    """Groups rows. DISTINCT is this without calls. Keys and calls define new columns."""

    keys: tuple[Binding, ...]
    calls: tuple[Binding, ...] = ()
    grouping_sets: tuple[tuple[int, ...], ...] | None = None
    """Each set's keys, by position."""
    set_number: Column | None = None
    """With grouping sets, an integer from 0 that says which set a row is of."""

    @property
    def output(self) -> tuple[Column, ...]:
        defined = (each.column for each in self.keys + self.calls)
        return (*defined, *filter(None, [self.set_number]))


@dataclass(frozen=True, slots=True)
class Window(Unary):
    """Sorts by `partition` and then `order`, and adds a column for each call."""

    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    calls: tuple[Binding, ...]
    reuses_sort: bool = False
    """The window right below has left the rows in an order that serves this one."""
    limit: int | None = None
    """It may drop any row whose rank in its partition is greater."""

    @property
    def output(self) -> tuple[Column, ...]:
        return (*self.input.output, *(each.column for each in self.calls))


@dataclass(frozen=True, slots=True)
class Sort(Unary):
    keys: tuple[SortKey, ...]


@dataclass(frozen=True, slots=True)
class Limit(Unary):
    """`count` and `offset` are bigints that read no column of the input."""

    count: Expr | None
    offset: Expr | None = None
    is_barrier: bool = False
    """It limits nothing, and is there because only leakproof conditions may move below it."""


@dataclass(frozen=True, slots=True)
class Union(Definer):
    """UNION ALL. The branches' columns match `columns` by position, and in type."""

    branches: tuple[Plan, ...]


class SetOperator(StrEnum):
    INTERSECT = "Intersect"
    EXCEPT = "Except"


@dataclass(frozen=True, slots=True)
class SetOperation(Definer):
    operator: SetOperator
    keeps_duplicates: bool
    left: Plan
    right: Plan


@dataclass(frozen=True, slots=True)
class With(Unary):
    """Runs `body` at most once, for the `CteScan`s in `input`; exactly once if it writes."""

    cte_id: int
    name: str
    body: Plan
    materialized: bool = False
    """The user asked that it not be inlined."""


@dataclass(frozen=True, slots=True)
class CteScan(Definer):
    """Reads a `With`'s body, or the last round of a `RecursiveUnion`."""

    cte_id: int
    name: str
    positions: tuple[int, ...]
    """The place of each column in the output that it reads."""
    alias: str


@dataclass(frozen=True, slots=True)
class RecursiveUnion(Definer):
    """`seed`, then `step` over the rows of the round before, until a round gives none."""

    cte_id: int
    seed: Plan
    step: Plan
    keeps_duplicates: bool


_SCRATCH_OIDS = -(2**50)
"""Far below those of files and of a cluster's exchanges."""


def new_scratch_oid() -> int:
    return _SCRATCH_OIDS - new_id()


def is_scratch(relation: Table | VirtualTable | Sequence) -> bool:
    """Whether it is in no catalog, and holds rows that the statement's runtime keeps."""
    return relation.oid < _SCRATCH_OIDS


@dataclass(frozen=True, slots=True)
class PinnedRows(Part):
    """A scratch table with each changed row's number, and then the values that it had."""

    relation: Table
    marks: tuple[Ref, ...]
    present: Ref | None
    """If set, only the rows for which it is true. An outer join has padded the others."""


@dataclass(frozen=True, slots=True)
class LatestRows(Part):
    """A scratch table with each changed row's number, and then its latest version in `table`.

    For ON CONFLICT it is all of `table`, as that is now.
    """

    relation: Table
    table: Table
    row_id: Ref
    sources: tuple[tuple[Table, tuple[int | None, ...]], ...]
    """`table` or each of its family, with the attribute behind each column. None is `tableoid`."""


@dataclass(slots=True, eq=False)
class RecheckQuery:
    """A plan of its own, which no traversal enters. It is optimized when it is first needed."""

    plan: Plan
    optimized: Plan | None = None


@dataclass(frozen=True, slots=True)
class Recheck(Part):
    """How READ COMMITTED computes the input again for rows that have changed since the snapshot.

    It is for the runtime: an executor only passes the input's rows on.
    """

    query: RecheckQuery
    """Gives a changed row's number, and then `columns`."""
    columns: tuple[Column, ...]
    pinned: tuple[PinnedRows, ...]
    latest: tuple[LatestRows, ...]


@dataclass(frozen=True, slots=True)
class LockRows(Unary):
    """Locks the row of `table` behind each row that has one. It keeps the order."""

    table: Table
    row_id: Ref
    strength: str
    """As SQL spells it: `FOR UPDATE` and its kin."""
    wait: str
    """`WAIT`, `NOWAIT` or `SKIP LOCKED`."""
    recheck: Recheck | None = None
    """Of several locks on one row, only the last has it."""


class Operation(StrEnum):
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    MERGE = "MERGE"


@dataclass(frozen=True, slots=True)
class CheckResult(Part):
    """Whether a new row meets the CHECK constraint `name`."""

    name: str
    holds: Ref


@dataclass(frozen=True, slots=True)
class OnConflict(Part):
    """DO NOTHING skips rows that break an arbiter. For DO UPDATE, the input is already joined to
    the table, and its `action` says which rows update."""

    arbiter_oids: tuple[int, ...]
    """Unique indexes."""
    updates: bool
    takes_any: bool = False
    """It names no arbiter, so a partition's own unique indexes count too."""


@dataclass(frozen=True, slots=True)
class Triggering(Part):
    """What a write says of itself to the triggers of its table."""

    events: tuple[Event, ...]
    assigned: frozenset[int]
    """The columns that it updates."""
    is_instead: bool = False
    """The table stands for a view, whose triggers make the change."""
    old: tuple[Ref, ...] = ()
    """If so, the view's row as it was."""
    home: Ref | None = None
    """Where the write puts the OID of the partition or the child that has the row."""


@dataclass(frozen=True, slots=True)
class Write(Unary):
    """Changes `table`, and passes on the input rows that did so. RETURNING is a `Project` above.

    The input has computed everything: defaults, generated columns, casts and checks.
    """

    operation: Operation
    table: Table
    alias: str
    row_id: Ref | None
    """The row to replace or remove."""
    values: tuple[Ref, ...]
    """The new row, in the order of the table's columns. Empty for DELETE."""
    checks: tuple[CheckResult, ...] = ()
    action: Ref | None = None
    """Where rows differ in what they do: the text INSERT, UPDATE or DELETE. If it is NULL, the
    row is only locked."""
    on_conflict: OnConflict | None = None
    triggering: Triggering | None = None
    """Set if the table has triggers. The runtime may then return other `values` than it got."""
    recheck: Recheck | None = None
    is_row_by_row: bool = False
    """Each row is written before the next is computed, since a function may look for it."""
