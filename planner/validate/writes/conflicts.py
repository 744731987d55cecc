"""ON CONFLICT: which unique indexes it means, and the join to the row that DO UPDATE changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....catalog.objects import Index, IndexColumn, PolicyCommand, Table
from ....values.errors import SqlError, SqlState
from ....values.types import BOOL, TEXT
from ...facts.canonical import canonical
from ...facts.equality import order
from ...parse import syntax as s
from ...plan.expressions import (
    FALSE,
    TRUE,
    And,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Or,
    Ref,
    When,
)
from ...plan.operators import Binding, Join, JoinKind, OnConflict, Operation, Plan, Write
from ...plan.properties import conjunction, disjunction, is_leakproof
from ..building import extended, is_not_null, only_if
from ..collating import for_equality
from ..collation import declared
from ..context import Context
from ..dispatch import validate_expression
from ..expressions.predicates import condition
from ..names.clauses import Clause
from ..names.scopes import SelectScope
from ..queries.select import optional_condition
from ..rows import OpenQuery
from ..stored.reading import expression_over
from ..types.coercion import folded
from .assignments import set_list
from .new_row import NewRow, new_row, passing
from .returning import RowVersion, returning
from .target import TargetNamespace

_SIGNS = {
    Comparison.LT: {-1},
    Comparison.LE: {-1, 0},
    Comparison.EQ: {0},
    Comparison.NE: {-1, 1},
    Comparison.GE: {0, 1},
    Comparison.GT: {1},
}
"""On which sides of its right operand each comparison lets the left one be."""


def implies(known: Expr, wanted: Expr) -> bool:
    """True only if `wanted` holds wherever `known` does."""
    if wanted == TRUE or canonical(known) == canonical(wanted):
        return True
    match known, wanted:
        case _, And(operands):
            return all(implies(known, each) for each in operands)
        case Or(operands), _:
            return all(implies(each, wanted) for each in operands)
        case And(operands), _:
            return any(implies(each, wanted) for each in operands)
        case _, Or(operands):
            return any(implies(known, each) for each in operands)
        case Compare(operator, left, right), Not(IsNull(operand)):
            return operator in _SIGNS and operand in (left, right)
        case Compare() as a, Compare() as b if a.left == b.left:
            return _is_narrower(a, b)
        case _:
            return False


def _is_narrower(known: Compare, wanted: Compare) -> bool:
    a, b = folded(known.right), folded(wanted.right)
    if not (isinstance(a, Literal) and isinstance(b, Literal)) or None in (a.value, b.value):
        return False
    if known.operator not in _SIGNS or wanted.operator not in _SIGNS:
        return False
    possible, side = _SIGNS[known.operator], order(a, b)
    if side:
        # A value that may go from its bound toward the other one may be anywhere around that.
        possible = {-1, 0, 1} if -side in possible else {side}
    return possible <= _SIGNS[wanted.operator]


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """What an index holds for one row, if `predicate` lets it in."""

    keys: list[Expr]
    predicate: Expr


def index_entry(index: Index, table: Table, row: Sequence[Expr], context: Context) -> IndexEntry:
    by_id = {each.id: value for each, value in zip(table.columns, row, strict=True)}
    keys = [
        declared(by_id[each.column], table.column(each.column).collation)
        if isinstance(each.column, int)
        else expression_over(each.column, table, row, None, context)
        for each in index.columns
    ]
    predicate = index.predicate and expression_over(index.predicate, table, row, BOOL, context)
    return IndexEntry(keys, predicate or TRUE)


def arbiters(node: s.OnConflict, target: TargetNamespace, select: SelectScope) -> list[Index]:
    found = _named_indexes(node, target, select)
    if any(each.deferrable for each in found):
        message = "ON CONFLICT does not support deferrable unique constraints as arbiters"
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    return found


def _named_indexes(node: s.OnConflict, target: TargetNamespace, select: SelectScope) -> list[Index]:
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


def do_nothing(node: s.OnConflict, target: TargetNamespace, select: SelectScope) -> OnConflict:
    oids = tuple(each.oid for each in arbiters(node, target, select))
    return OnConflict(oids, updates=False, takes_any=not (node.keys or node.constraint))


def do_update(
    node: s.Insert, target: TargetNamespace, source: Plan, proposed: NewRow, select: SelectScope
) -> OpenQuery:
    clause, context, table = node.on_conflict, select.context, target.table
    assert clause
    indexes = arbiters(clause, target, select)
    excluded = select.add(RowVersion(proposed.values).namespace("excluded", target))
    scope = select.clause(Clause.UPDATE, [target, excluded])
    changes = set_list(clause.assignments, target, scope)
    where = optional_condition(clause.where, scope.within(Clause.WHERE))

    updates, action = Ref(Column.new("updates", BOOL)), Ref(Column.new("action", TEXT))
    values = [_either(updates, *pair) for pair in zip(changes.values, proposed.values, strict=True)]
    shared = [Binding(each.column, only_if(updates, each.expression)) for each in changes.shared]
    collides = Ref(Column.new("collides", BOOL))
    # A row that collides and fails the WHERE is locked all the same, so it stays, with no action.
    insert = only_if(Not(collides), Literal(Operation.INSERT.value, TEXT))
    named = _either(updates, Literal(Operation.UPDATE.value, TEXT), insert)
    row = new_row(
        table,
        values,
        context,
        [*shared, Binding(action.column, named)],
        is_provisional=target.is_provisional,
    )
    new = RowVersion(row.values)
    targets = returning(
        node.returning, target, new, RowVersion.stored(target, updates), new, select
    )

    row_id = target.stored.row_id()
    on = _collision(indexes, target, proposed, context)
    # PostgreSQL tries the WHERE on a hidden row too, which must not give that row away.
    is_safe = where is None or is_leakproof(where)
    reachable = target.old_row_checks(PolicyCommand.UPDATE, updates if is_safe else collides, "new")
    source = passing(source, target.new_row_checks(PolicyCommand.INSERT, proposed.values))
    plan = Join(JoinKind.LEFT, source, target.unfiltered(), on)
    # A proposed row that breaks a constraint is an error even if it collides: so it is inserted.
    conditions = [is_not_null(row_id), *_constraints(target, proposed)]
    plan = extended(plan, [Binding(collides.column, conjunction(conditions))])
    holds = Coalesce((only_if(collides, where), FALSE), BOOL) if where else collides
    plan = extended(plan if is_safe else passing(plan, reachable), [Binding(updates.column, holds)])
    plan = row.computed(passing(plan, reachable) if is_safe else plan)
    plan = passing(plan, target.new_row_checks(PolicyCommand.UPDATE, row.values, updates))
    on_conflict = OnConflict(tuple(each.oid for each in indexes), updates=True)
    write = Write(
        plan,
        Operation.INSERT,
        table,
        target.alias,
        row_id,
        row.values,
        row.checks,
        action,
        on_conflict,
    )
    return OpenQuery(target.checked(write, row.values), targets)


def _either(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return Case((When(condition, then),), otherwise, otherwise.type)


def _constraints(target: TargetNamespace, row: NewRow) -> list[Expr]:
    pairs = zip(target.table.columns, row.values, strict=True)
    return [
        *(is_not_null(value) for attribute, value in pairs if attribute.refuses_null),
        *(Coalesce((each.holds, TRUE), BOOL) for each in row.checks),
    ]


def _as_key(value: Expr, key: IndexColumn) -> Expr:
    return declared(value, key.collation) if key.collation else value


def _collision(
    indexes: Sequence[Index], target: TargetNamespace, proposed: NewRow, context: Context
) -> Expr:
    """Whether a stored row has the proposed row's entry in one of the indexes."""

    def in_index(index: Index) -> Expr:
        new = index_entry(index, target.table, proposed.values, context)
        old = index_entry(index, target.table, target.old_values(), context)
        equal = Comparison.EQ if index.nulls_distinct else Comparison.NOT_DISTINCT
        same = (
            Compare(
                equal, *(for_equality(_as_key(it, key), context.resolver.catalog) for it in pair)
            )
            for key, *pair in zip(index.columns, new.keys, old.keys, strict=True)
        )
        return conjunction([new.predicate, old.predicate, *same])

    return disjunction(dict.fromkeys(map(in_index, indexes)))
