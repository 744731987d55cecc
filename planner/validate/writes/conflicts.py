"""ON CONFLICT. For DO UPDATE, each proposed row is joined to the row that it collides with."""

from collections.abc import Sequence

from ....catalog.objects import Index
from ....values.types import BOOL, TEXT
from ...parse import syntax as s
from ...plan.expressions import (
    FALSE,
    TRUE,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Not,
    Ref,
    When,
)
from ...plan.operators import Binding, Join, JoinKind, OnConflict, Operation, Plan, Write
from ...plan.properties import conjunction, disjunction
from ..building import extended, is_not_null, only_if
from ..context import Context
from ..names.clauses import Clause
from ..names.scopes import SelectScope
from ..queries.select import optional_condition
from ..rows import Rows
from .arbiters import arbiters, index_entry
from .assignments import set_list
from .new_row import NewRow, new_row
from .returning import RowVersion, returning
from .target import TargetNamespace


def do_nothing(node: s.OnConflict, target: TargetNamespace, select: SelectScope) -> OnConflict:
    return OnConflict(tuple(each.oid for each in arbiters(node, target, select)), updates=False)


def do_update(
    node: s.Insert, target: TargetNamespace, source: Plan, proposed: NewRow, select: SelectScope
) -> Rows:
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
    row = new_row(table, values, context, [*shared, Binding(action.column, named)])
    new = RowVersion(row.values)
    targets = returning(
        node.returning, target, new, RowVersion.stored(target, updates), new, select
    )

    row_id = target.stored.row_id()
    on = _collision(indexes, target, proposed, context)
    plan = Join(JoinKind.LEFT, source, target.unfiltered(), on)
    # A proposed row that breaks a constraint is an error even if it collides: so it is inserted.
    conditions = [is_not_null(row_id), *_constraints(target, proposed)]
    plan = extended(plan, [Binding(collides.column, conjunction(conditions))])
    holds = Coalesce((only_if(collides, where), FALSE), BOOL) if where else collides
    plan = row.computed(extended(plan, [Binding(updates.column, holds)]))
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
    return Rows(target.checked(write, row.values), targets)


def _either(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return Case((When(condition, then),), otherwise, otherwise.type)


def _constraints(target: TargetNamespace, row: NewRow) -> list[Expr]:
    pairs = zip(target.table.columns, row.values, strict=True)
    return [
        *(is_not_null(value) for attribute, value in pairs if attribute.not_null),
        *(Coalesce((each.holds, TRUE), BOOL) for each in row.checks),
    ]


def _collision(
    indexes: Sequence[Index], target: TargetNamespace, proposed: NewRow, context: Context
) -> Expr:
    """Whether a stored row has the proposed row's entry in one of the indexes."""

    def in_index(index: Index) -> Expr:
        new = index_entry(index, target.table, proposed.values, context)
        old = index_entry(index, target.table, target.old_values(), context)
        equal = Comparison.EQ if index.nulls_distinct else Comparison.NOT_DISTINCT
        same = (Compare(equal, *pair) for pair in zip(new.keys, old.keys, strict=True))
        return conjunction([new.predicate, old.predicate, *same])

    return disjunction(dict.fromkeys(map(in_index, indexes)))
