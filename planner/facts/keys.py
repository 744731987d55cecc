"""Which columns tell a plan's rows apart, and how many rows it can have at most."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...catalog.objects import ROW_ID, Table
from ..plan.expressions import Cast, Column, Compare, Comparison, Expr, Literal, Ref
from ..plan.operators import (
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    Scan,
    SetOperation,
    Sort,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import conjuncts, free_columns, is_lateral, is_volatile, output_set
from ..plan.tree import memoized
from .equality import is_widening
from .nulls import not_null
from .predicates import equal_constants


@dataclass(frozen=True, slots=True)
class UniqueKey:
    """No two rows are equal in all of `columns`."""

    columns: frozenset[Column]
    nulls_repeat: bool = False
    """As with a UNIQUE constraint, any number of rows may have a NULL in one of them."""


def is_unique(plan: Plan, columns: Iterable[Column]) -> bool:
    """Whether grouping by `columns` would leave each row in a group of its own."""
    fixed = {*columns, *equal_constants(plan)}
    return any(
        key.columns <= fixed and (not key.nulls_repeat or key.columns <= not_null(plan))
        for key in unique_keys(plan)
    )


def matches_once(condition: Expr, side: Plan) -> bool:
    """Whether a join on `condition` finds at most one row of `side` for a row of its other side."""
    if not unique_keys(side):
        return False
    equal: set[Column] = set()
    not_distinct: set[Column] = set()
    for each in conjuncts(condition):
        if isinstance(each, Compare) and (column := _looked_up(each, output_set(side))):
            (equal if each.operator is Comparison.EQ else not_distinct).add(column)
    return any(key.columns <= equal for key in unique_keys(side)) or is_unique(
        side, equal | not_distinct
    )


@memoized
def unique_keys(plan: Plan) -> Sequence[UniqueKey]:
    match plan:
        case _ if row_bound(plan) in (0, 1):
            return [UniqueKey(frozenset())]
        case Scan(columns, Table() as table, ids):
            return _declared(table, dict(zip(ids, columns, strict=True)))
        case Project(input, bindings):
            return _renamed(input, bindings)
        case Aggregate(input, keys, grouping_sets=None):
            return [UniqueKey(frozenset(each.column for each in keys)), *_renamed(input, keys)]
        case SetOperation(columns, keeps_duplicates=False):
            return [UniqueKey(frozenset(columns))]
        case Join():
            return _through_join(plan)
        case Filter(input) if unique_keys(input):
            fixed = not_null(plan).intersection(equal_constants(plan))
            return [replace(key, columns=key.columns - fixed) for key in unique_keys(input)]
        case Sort() | Limit() | Window() | With():
            return unique_keys(plan.input)
        case _:
            return ()


@memoized
def row_bound(plan: Plan) -> int | None:
    """The most rows that `plan` can give, where its shape says so."""
    match plan:
        case Values(_, rows):
            return len(rows)
        case Aggregate(keys=(), grouping_sets=None):
            return 1
        case Limit(input, Literal(int(count))) if count >= 0:
            below = row_bound(input)
            return count if below is None else min(count, below)
        case Union(_, branches):
            bounds = [bound for each in branches if (bound := row_bound(each)) is not None]
            return sum(bounds) if len(bounds) == len(branches) else None
        case Filter() | Project() | Sort() | Limit() | Window() | With():
            return row_bound(plan.input)
        case _:
            return None


def _looked_up(comparison: Compare, side: frozenset[Column]) -> Column | None:
    """The column of `side` that an equality fixes, given a row of the other side."""
    if comparison.operator not in (Comparison.EQ, Comparison.NOT_DISTINCT):
        return None
    for own, other in (comparison.left, comparison.right), (comparison.right, comparison.left):
        if isinstance(own, Cast) and is_widening(own):
            own = own.operand
        is_fixed = side.isdisjoint(free_columns(other)) and not is_volatile(other)
        if isinstance(own, Ref) and own.column in side and is_fixed:
            return own.column
    return None


def _declared(table: Table, columns: dict[int, Column]) -> list[UniqueKey]:
    declared = [
        (key.columns, key.nulls_distinct and not key.primary)
        for key in table.keys
        if not key.deferrable
    ]
    return [
        UniqueKey(frozenset(columns[each] for each in ids), nulls_repeat)
        for ids, nulls_repeat in [*declared, ((ROW_ID,), False)]
        if all(each in columns for each in ids)
    ]


def _renamed(input: Plan, bindings: Iterable[Binding]) -> list[UniqueKey]:
    copies = {b.expression.column: b.column for b in bindings if isinstance(b.expression, Ref)}
    return [
        UniqueKey(frozenset(copies[each] for each in key.columns), key.nulls_repeat)
        for key in unique_keys(input)
        if key.columns <= copies.keys()
    ]


def _through_join(join: Join) -> Sequence[UniqueKey]:
    """A side's keys last if none of its rows is repeated, and it is not padded."""
    if join.kind in (JoinKind.SEMI, JoinKind.ANTI):
        return unique_keys(join.left)
    if join.kind in (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI):
        return unique_keys(join.right)
    kept: list[UniqueKey] = []
    if join.kind in (JoinKind.INNER, JoinKind.LEFT) and matches_once(join.condition, join.right):
        kept += unique_keys(join.left)
    if (
        join.kind in (JoinKind.INNER, JoinKind.RIGHT)
        and not is_lateral(join)
        and matches_once(join.condition, join.left)
    ):
        kept += unique_keys(join.right)
    return kept
