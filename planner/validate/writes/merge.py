"""MERGE: a join of source and table, in which each row takes the first WHEN that fits it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....catalog.objects import Event, PolicyCommand
from ....values.errors import SqlError, SqlState
from ....values.types import INT4, TEXT, Type
from ...parse import syntax as s
from ...plan.expressions import (
    TRUE,
    Case,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
    When,
)
from ...plan.operators import Binding, Filter, Join, JoinKind, Operation, Write
from ...plan.properties import conjunction
from ..building import extended, is_not_null, null, only_if
from ..dispatch import statement
from ..expressions.predicates import condition
from ..names.clauses import Clause
from ..names.lookup import check_distinct_names
from ..names.namespaces import SourceNamespace
from ..names.scopes import ClauseScope, Scope, SelectScope
from ..queries.common_tables import with_common_tables
from ..queries.select import optional_condition
from ..queries.sources import from_clause
from ..results import Command
from ..rows import OpenQuery
from .assignments import set_list, values_or_defaults
from .insert import InsertColumns
from .new_row import new_row, passing
from .returning import RowVersion, returning
from .target import TargetNamespace

_EVENTS = {s.MergeInsert: Event.INSERT, s.MergeUpdate: Event.UPDATE, s.MergeDelete: Event.DELETE}


@dataclass(frozen=True, slots=True)
class _Arm:
    """A WHEN clause. DO NOTHING has no operation."""

    applies: Expr
    operation: Operation | None = None
    values: Sequence[Expr] = ()
    shared: Sequence[Binding] = ()


@statement(s.Merge)
def merge(node: s.Merge, scope: Scope) -> OpenQuery:
    if node.with_ and node.with_.recursive:
        raise SqlError(SqlState.SYNTAX_ERROR, "WITH RECURSIVE is not supported for MERGE statement")
    _check_reachable(node.whens)
    return with_common_tables(node.with_, scope, lambda inner: _merge(node, SelectScope(inner)))


def _merge(node: s.Merge, select: SelectScope) -> OpenQuery:
    actions = {_EVENTS[type(each.action)] for each in node.whens if each.action}
    target = select.add(TargetNamespace(node.table, Command.MERGE, select.context, actions))
    (source,) = from_clause([node.source], select)
    check_distinct_names([target], source)
    if transcript := select.context.transcript:
        transcript.note_write(node, [target, source])
    on = condition(node.on, select.clause(Clause.JOIN, [source, target]), "JOIN/ON")
    arms = [_arm(each, source, target, select) for each in node.whens]
    chosen, action = Ref(Column.new("arm", INT4)), Ref(Column.new("action", TEXT))
    acting = [
        (Compare(Comparison.EQ, chosen, Literal(number, INT4)), arm)
        for number, arm in enumerate(arms)
        if arm.operation
    ]
    values = [
        _choice([When(taken, arm.values[index]) for taken, arm in acting], attribute.type)
        for index, attribute in enumerate(target.table.columns)
    ]
    names = [When(taken, Literal(str(arm.operation), TEXT)) for taken, arm in acting]
    shared = [
        Binding(b.column, only_if(taken, b.expression)) for taken, a in acting for b in a.shared
    ]
    shared.append(Binding(action.column, _choice(names, TEXT)))
    row = new_row(
        target.table, values, select.context, shared, is_provisional=target.is_provisional
    )

    select.merge_action, row_id = action, target.stored.row_id()
    kept = Compare(Comparison.NE, action, Literal(Operation.DELETE.value, TEXT))
    versions = RowVersion.stored(target, is_not_null(row_id)), RowVersion(row.values, kept)
    current = RowVersion(_as_returned(row.values, kept, target))
    targets = returning(node.returning, target, current, *versions, select, before=[source])

    checks = list(_policy_checks(node, arms, action, row.values, target))
    plan = Join(_join_kind(node.whens), source.plan(), target.plan(), on)
    plan = extended(plan, [Binding(chosen.column, _arm_number(arms))])
    plan = passing(row.computed(Filter(plan, is_not_null(chosen))), checks)
    write = Write(
        plan, Operation.MERGE, target.table, target.alias, row_id, row.values, row.checks, action
    )
    return OpenQuery(target.checked(write, row.values, Not(kept)), targets)


def _as_returned(row: Sequence[Expr], kept: Expr, target: TargetNamespace) -> Sequence[Expr]:
    """A provisional row gets its generated values as it is written, which a deleted one is not."""
    if not target.is_provisional:
        return row
    return [
        _choice([When(kept, new), When(TRUE, old)], it.type) if it.generated else new
        for it, new, old in zip(target.table.columns, row, target.old_values(), strict=True)
    ]


def _policy_checks(
    node: s.Merge, arms: Sequence[_Arm], action: Ref, row: Sequence[Expr], target: TargetNamespace
) -> Iterator[Expr]:
    for operation in dict.fromkeys(each.operation for each in arms if each.operation):
        command = PolicyCommand[operation]
        is_taken = Compare(Comparison.EQ, action, Literal(operation.value, TEXT))
        if operation is not Operation.INSERT:
            yield from target.old_row_checks(command, is_taken, "target")
        if operation is not Operation.DELETE:
            is_read = operation is Operation.UPDATE or node.returning is not None
            yield from target.new_row_checks(command, row, is_taken, is_read=is_read)


def _arm(
    node: s.MergeWhen, source: SourceNamespace, target: TargetNamespace, select: SelectScope
) -> _Arm:
    in_source = source.added("present", TRUE)
    match node.match:
        case s.MergeMatch.MATCHED:
            fits, visible = (
                [is_not_null(target.stored.row_id()), is_not_null(in_source)],
                [source, target],
            )
        case s.MergeMatch.NOT_MATCHED_BY_SOURCE:
            fits, visible = [IsNull(in_source)], [target]
        case s.MergeMatch.NOT_MATCHED_BY_TARGET:
            fits, visible = [IsNull(target.stored.row_id())], [source]
    scope = select.clause(Clause.MERGE_WHEN, visible)
    applies = conjunction([*fits, optional_condition(node.condition, scope) or TRUE])
    match node.action:
        case None:
            target.note_write(Command.SELECT)
            return _Arm(applies)
        case s.MergeDelete():
            target.note_write(Command.DELETE)
            return _Arm(applies, Operation.DELETE, target.old_values())
        case s.MergeUpdate(assignments):
            changes = set_list(assignments, target, scope.within(Clause.UPDATE))
            return _Arm(applies, Operation.UPDATE, changes.values, changes.shared)
        case s.MergeInsert() as action:
            values = _inserted(action, target, scope.within(Clause.VALUES))
            return _Arm(applies, Operation.INSERT, values)


def _inserted(node: s.MergeInsert, target: TargetNamespace, scope: ClauseScope) -> list[Expr]:
    columns = InsertColumns(target, node.columns, node.overriding, scope.context)
    given = columns.assigned(values_or_defaults(node.values, scope), scope) if node.values else {}
    return columns.completed(given)


def _arm_number(arms: Sequence[_Arm]) -> Expr:
    """The place of the first arm that applies, or NULL if the row is left alone."""
    numbers = (Literal(number if arm.operation else None, INT4) for number, arm in enumerate(arms))
    return _choice([When(arm.applies, n) for arm, n in zip(arms, numbers, strict=True)], INT4)


def _choice(arms: Sequence[When], type: Type) -> Expr:
    return Case(tuple(arms), null(type), type) if arms else null(type)


def _join_kind(whens: Sequence[s.MergeWhen]) -> JoinKind:
    wanted = {each.match for each in whens if each.action}
    if s.MergeMatch.NOT_MATCHED_BY_SOURCE in wanted:
        return JoinKind.FULL if s.MergeMatch.NOT_MATCHED_BY_TARGET in wanted else JoinKind.RIGHT
    return JoinKind.LEFT if s.MergeMatch.NOT_MATCHED_BY_TARGET in wanted else JoinKind.INNER


def _check_reachable(whens: Sequence[s.MergeWhen]) -> None:
    for index, each in enumerate(whens):
        if any(e.match is each.match and e.condition is None for e in whens[:index]):
            message = "unreachable WHEN clause specified after unconditional WHEN clause"
            raise SqlError(SqlState.SYNTAX_ERROR, message, each.position)
