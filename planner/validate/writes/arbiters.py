"""Which unique indexes an ON CONFLICT clause means."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....catalog.objects import Index, Table
from ....values.errors import SqlError, SqlState
from ....values.types import BOOL
from ...parse import syntax as s
from ...plan.expressions import TRUE, Expr
from ..context import Context
from ..dispatch import validate_expression
from ..expressions.predicates import condition
from ..names.clauses import Clause
from ..names.scopes import SelectScope
from ..stored.reading import expression_over
from .implication import implies
from .target import TargetNamespace


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """What an index holds for one row, if `predicate` lets it in."""

    keys: list[Expr]
    predicate: Expr


def index_entry(index: Index, table: Table, row: Sequence[Expr], context: Context) -> IndexEntry:
    by_id = {each.id: value for each, value in zip(table.columns, row, strict=True)}
    keys = [
        by_id[each.column]
        if isinstance(each.column, int)
        else expression_over(each.column, table, row, None, context)
        for each in index.columns
    ]
    predicate = index.predicate and expression_over(index.predicate, table, row, BOOL, context)
    return IndexEntry(keys, predicate or TRUE)


def arbiters(node: s.OnConflict, target: TargetNamespace, select: SelectScope) -> list[Index]:
    table = target.table
    unique = [
        each
        for each in select.context.resolver.catalog.children(table.parent_oid)
        if isinstance(each, Index) and each.table_oid == table.oid and each.unique
    ]
    if node.constraint:
        index_oid = _constraint_index(node.constraint, table)
        target.note_read(
            [id for key in table.keys if key.index_oid == index_oid for id in key.columns]
        )
        return [each for each in unique if each.oid == index_oid]
    return _inferred(node, unique, target, select) if node.keys else unique


def _constraint_index(name: str, table: Table) -> int:
    for key in table.keys:
        if key.name == name:
            return key.index_oid
    if any(each.name == name for each in (*table.checks, *table.foreign_keys)):
        message = "constraint in ON CONFLICT clause has no associated index"
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    message = f'constraint "{name}" for table "{table.name}" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def _inferred(
    node: s.OnConflict, unique: Sequence[Index], target: TargetNamespace, select: SelectScope
) -> list[Index]:
    scope = select.clause(Clause.INDEX, [target])
    for each in node.keys:
        if each.descending or each.nulls_first is not None:
            message = "a direction or a place for NULLs is not allowed in ON CONFLICT clause"
            raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, each.position)
    keys = {validate_expression(each.expression, scope) for each in node.keys}
    known = condition(node.key_predicate, scope, "WHERE") if node.key_predicate else TRUE
    row = [each.expression for each in target.stored.fields]

    def matches(index: Index) -> bool:
        entry = index_entry(index, target.table, row, select.context)
        return set(entry.keys) == keys and implies(known, entry.predicate)

    if found := [each for each in unique if matches(each)]:
        return found
    message = "there is no unique or exclusion constraint matching the ON CONFLICT specification"
    raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message)
