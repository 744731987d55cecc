"""UPDATE and DELETE. Each reads its rows as a query would: the table, joined and filtered."""

from ....catalog.objects import PolicyCommand
from ...parse import syntax as s
from ...plan.operators import Operation, Write
from ..dispatch import statement
from ..names.clauses import Clause
from ..names.scopes import Scope, SelectScope
from ..queries.common_tables import with_common_tables
from ..queries.select import filtered, optional_condition
from ..queries.sources import cross_product, from_clause
from ..results import Command
from ..rows import OpenQuery, Target
from .assignments import set_list
from .new_row import new_row, passing
from .returning import RowVersion, returning
from .target import TargetNamespace


@statement(s.Update)
def update(node: s.Update, scope: Scope) -> OpenQuery:
    return with_common_tables(node.with_, scope, lambda inner: _update(node, SelectScope(inner)))


@statement(s.Delete)
def delete(node: s.Delete, scope: Scope) -> OpenQuery:
    return with_common_tables(node.with_, scope, lambda inner: _delete(node, SelectScope(inner)))


def _update(node: s.Update, select: SelectScope) -> OpenQuery:
    target = select.add(TargetNamespace(node.table, Command.UPDATE, select.context))
    others = from_clause(node.from_, select, target)
    if transcript := select.context.transcript:
        transcript.note_write(node, [target, *others])
    scope = select.clause(Clause.UPDATE, [target, *others])
    where = optional_condition(node.where, scope.within(Clause.WHERE))
    changes = set_list(node.assignments, target, scope)
    row = new_row(
        target.table,
        changes.values,
        select.context,
        changes.shared,
        is_provisional=target.is_provisional,
        kept=[each.expression for each in target.stored.fields],
    )
    new = RowVersion(row.values, is_stored=True)
    targets = returning(node.returning, target, new, RowVersion.stored(target), new, select, others)
    row_id = target.stored.row_id()
    plan = row.computed(filtered(cross_product([target, *others]), where))
    plan = passing(plan, target.new_row_checks(PolicyCommand.UPDATE, row.values))
    write = Write(
        plan, Operation.UPDATE, target.table, target.alias, row_id, row.values, row.checks
    )
    return OpenQuery(target.checked(write, row.values), targets)


def _delete(node: s.Delete, select: SelectScope) -> OpenQuery:
    target = select.add(TargetNamespace(node.table, Command.DELETE, select.context))
    others = from_clause(node.using, select, target)
    if transcript := select.context.transcript:
        transcript.note_write(node, [target, *others])
    where = optional_condition(node.where, select.clause(Clause.WHERE, [target, *others]))
    targets: tuple[Target, ...] = ()
    if node.returning:
        old, new = RowVersion.stored(target), RowVersion.absent(target)
        targets = returning(node.returning, target, old, old, new, select, others)
    row_id = target.stored.row_id()
    plan = filtered(cross_product([target, *others]), where)
    write = Write(plan, Operation.DELETE, target.table, target.alias, row_id, ())
    return OpenQuery(target.triggered(write), targets)
