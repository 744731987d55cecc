"""FOR UPDATE and the other locking clauses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....catalog.objects import Table
from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr, Ref
from ...plan.operators import JoinKind, LockRows, Plan
from ..expressions.set_calls import set_call_depth
from ..names.namespaces import (
    FunctionNamespace,
    JoinNamespace,
    SourceNamespace,
    TableNamespace,
    TransitionNamespace,
)
from ..names.scopes import SelectScope
from ..results import Command
from .select_list import SelectList


@dataclass(frozen=True, slots=True)
class LockedTable:
    table: Table
    place: int
    """That of the row id among the select list's values."""
    clause: s.Locking


def locking_of(name: str | None, select: SelectScope) -> tuple[s.Locking, ...]:
    """The clauses that cover an item of FROM, as they would be written inside it."""
    return tuple(
        replace(each, tables=())
        for each in select.locking
        if not each.tables or any(table.last == name for table in each.tables)
    )


def row_locks(
    node: s.Select, sources: Sequence[SourceNamespace], items: SelectList
) -> list[LockedTable]:
    select = items.scope.select
    if not select.locking:
        return []
    _check_rows_are_stored(node, items)
    for clause in select.locking:
        for name in clause.tables:
            _check_named(name, clause, select)
    locks: list[LockedTable] = []
    for source, nullable in (leaf for each in sources for leaf in _leaves(each, nullable=False)):
        clauses = locking_of(source.name, select)
        if clauses and isinstance(source, TableNamespace):
            locks.append(_lock(source, _strongest(clauses), nullable, items))
    return locks


def with_locks(plan: Plan, locks: Sequence[LockedTable], values: Sequence[Expr]) -> Plan:
    for each in locks:
        row_id = values[each.place]
        assert isinstance(row_id, Ref)
        plan = LockRows(plan, each.table, row_id, each.clause.strength, each.clause.wait)
    return plan


def _lock(
    source: TableNamespace, clause: s.Locking, nullable: bool, items: SelectList
) -> LockedTable:
    if nullable:
        message = f"{clause.strength} cannot be applied to the nullable side of an outer join"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    table = source.relation
    if not isinstance(table, Table) or table.query:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot lock rows in "{source.name}"')
    items.scope.context.note_access(table.oid, Command.UPDATE)
    return LockedTable(table, items.add(source.row_id()), clause)


def _strongest(clauses: Sequence[s.Locking]) -> s.Locking:
    strength = max((each.strength for each in clauses), key=list(s.LockStrength).index)
    waits = [s.LockWait.WAIT, s.LockWait.SKIP_LOCKED, s.LockWait.NOWAIT]
    return s.Locking(strength, wait=max((each.wait for each in clauses), key=waits.index))


def _leaves(source: SourceNamespace, *, nullable: bool) -> Iterator[tuple[SourceNamespace, bool]]:
    if isinstance(source, JoinNamespace):
        kind, both = source.kind, nullable or source.kind is JoinKind.FULL
        yield from _leaves(source.left, nullable=both or kind is JoinKind.RIGHT)
        yield from _leaves(source.right, nullable=both or kind is JoinKind.LEFT)
    else:
        yield source, nullable


def _check_rows_are_stored(node: s.Select, items: SelectList) -> None:
    select = items.scope.select
    obstacles = (
        (node.distinct or node.distinct_on, "DISTINCT clause"),
        (node.group_by, "GROUP BY clause"),
        (node.having, "HAVING clause"),
        (select.aggregates, "aggregate functions"),
        (select.windows, "window functions"),
        (any(map(set_call_depth, items.values)), "set-returning functions in the target list"),
    )
    for present, obstacle in obstacles:
        if present:
            message = f"{select.locking[0].strength} is not allowed with {obstacle}"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _check_named(name: s.ObjectName, clause: s.Locking, select: SelectScope) -> None:
    if len(name.parts) > 1:
        message = f"{clause.strength} must specify unqualified relation names"
        raise SqlError(SqlState.SYNTAX_ERROR, message, name.position)
    found = next((each for each in select.namespaces if each.name == name.last), None)
    if found is None:
        message = f'relation "{name}" in {clause.strength} clause not found in FROM clause'
        raise SqlError(SqlState.UNDEFINED_TABLE, message, name.position)
    if isinstance(found, JoinNamespace | FunctionNamespace) or select.common_table(name.last):
        message = f"{clause.strength} cannot be applied to a join, a function or a WITH query"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, name.position)
    if isinstance(found, TransitionNamespace):
        message = f"{clause.strength} cannot be applied to a named tuplestore"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, name.position)
