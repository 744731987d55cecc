"""UNION, INTERSECT and EXCEPT. Their columns' types are settled pair by pair, from the left."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import Type
from ...parse import syntax as s
from ...plan.expressions import Column, Ref
from ...plan.operators import Aggregate, Binding, Plan, SetOperation, SetOperator, Union, Values
from ..collating import (
    equality_type,
    grouped_as,
    in_types,
    require_one_collation,
    restored,
    retyped,
)
from ..collation import collation_of
from ..context import Context
from ..dispatch import validate_rows
from ..names.scopes import Scope
from ..provenance import position_of
from ..rows import OpenQuery
from ..types.coercion import coerce
from ..types.common import unify
from ..types.comparisons import check_groupable


def set_operation(node: s.SetOperation, outer: Scope) -> OpenQuery:
    scope = Scope(outer.context, outer)
    for each in node.operands:
        if each.locking:
            raise unsupported(f"{each.locking[0].strength} with UNION/INTERSECT/EXCEPT")
    first, *others = (validate_rows(each, scope) for each in node.operands)
    if node.operator is s.SetOperator.UNION:
        return _union(first, others, scope.context, keeps_duplicates=node.all)
    operator = SetOperator[node.operator.name]
    for other in others:
        left, right, types = matched(first, other, node.operator, scope.context)
        for value in left.values:
            check_groupable(value)
        columns = columns_like(left, types, right)
        compared = _equality_types(columns, (left, right), scope.context)
        inputs = left.plan(scope.context), right.plan(scope.context)
        if compared == types:
            plan = SetOperation(columns, operator, node.all, *inputs)
        else:
            held = retyped(columns, compared)
            inputs = in_types(inputs[0], compared), in_types(inputs[1], compared)
            plan = restored(SetOperation(held, operator, node.all, *inputs), columns)
        first = OpenQuery.of(plan)
    return first


def _equality_types(
    columns: Sequence[Column], branches: Sequence[OpenQuery], context: Context
) -> list[Type]:
    for place in range(len(columns)):
        require_one_collation(*(each.targets[place].original for each in branches))
    return [equality_type([Ref(each)], context.resolver.catalog) for each in columns]


def matched(
    left: OpenQuery, right: OpenQuery, operator: s.SetOperator, context: Context
) -> tuple[OpenQuery, OpenQuery, list[Type]]:
    """Both sides with their columns in common types, and those types."""
    if len(left.targets) != len(right.targets):
        message = f"each {operator} query must have the same number of columns"
        position = next(map(position_of, right.values), None)
        raise SqlError(SqlState.SYNTAX_ERROR, message, position)
    pairs = [unify(each, operator, context) for each in zip(left.values, right.values, strict=True)]
    return (
        left.with_values(values[0] for values, _ in pairs),
        right.with_values(values[1] for values, _ in pairs),
        [type for _, type in pairs],
    )


def columns_like(rows: OpenQuery, types: Sequence[Type], *others: OpenQuery) -> tuple[Column, ...]:
    """New columns with the names of `rows`, and the collations of `rows` and `others`."""

    def column(place: int, type: Type) -> Column:
        values = (each.targets[place].original for each in (rows, *others))
        return Column.new(rows.targets[place].name, type, None, collation_of(type, *values))

    return tuple(column(*each) for each in enumerate(types))


def _union(
    first: OpenQuery, others: Sequence[OpenQuery], context: Context, *, keeps_duplicates: bool
) -> OpenQuery:
    branches, so_far = [first], first
    columns: tuple[Column, ...] = ()
    for other in others:
        left, right, types = matched(so_far, other, s.SetOperator.UNION, context)
        if left.values != so_far.values:
            branches = [_converted(each, types, context) for each in branches]
        branches.append(right)
        if types != [each.type for each in columns]:
            columns = columns_like(first, types)
            so_far = first.with_values(map(Ref, columns))
    columns = columns_like(first, [each.type for each in columns], *others)
    union = Union(columns, tuple(each.plan(context) for each in branches))
    if keeps_duplicates:
        return OpenQuery.of(union)
    for value in branches[0].values:
        check_groupable(value)
    return OpenQuery.of(_without_duplicates(union, _equality_types(columns, branches, context)))


def _converted(rows: OpenQuery, types: Sequence[Type], context: Context) -> OpenQuery:
    pairs = zip(rows.values, types, strict=True)
    return rows.with_values(coerce(value, type, context) for value, type in pairs)


def _without_duplicates(union: Union, types: Sequence[Type]) -> Plan:
    keys = tuple(Binding(each.renewed(), Ref(each)) for each in union.columns)
    if keys:
        return grouped_as(Aggregate(union, keys), types)
    # Without keys an aggregate would give a row even for no input.
    return SetOperation((), SetOperator.EXCEPT, False, union, Values((), ()))
