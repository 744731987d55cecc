"""Aggregate calls and GROUPING(): their clauses, and the query level that each belongs to."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ....values.compiled.states import merges
from ....values.errors import SqlError, SqlState
from ....values.functions.declare import Kind
from ....values.types import INT4
from ...parse import syntax as s
from ...plan.expressions import AggregateCall, Call, Column, Expr, Ref
from ...plan.operators import CteScan
from ...plan.properties import is_volatile, node_kinds
from ..collating import for_equality, for_order, held_as, ordering_type
from ..collation import collation_of
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.scopes import ClauseScope, Scope, SelectScope, WithScope
from ..provenance import position_of, written_domains, written_form
from ..types.coercion import resolved
from ..types.common import unify
from ..types.comparisons import check_sortable
from .predicates import condition
from .set_calls import forbid_set_calls
from .sort_keys import sort_key

_MAX_GROUPING_ARGUMENTS = 31


def aggregate_call(node: s.Call, written: Sequence[Expr], bound: Call, scope: ClauseScope) -> Expr:
    """`written` has the arguments as they were before `bound` cast them."""
    context, arguments = scope.context, bound.arguments
    if node.argument_names:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "aggregates cannot use named arguments")
    keys = [validate_expression(key.expression, scope) for key in node.order_by]
    if node.distinct:
        arguments = tuple(resolved(each, context) for each in arguments)
        keys = [arguments[_argument_place(key, written)] for key in keys]
        for each in arguments:
            check_sortable(each)
    order = tuple(sort_key(*pair, context) for pair in zip(node.order_by, keys, strict=True))
    if node.distinct:
        # One whose result shows the order of its values gets them sorted.
        compared = for_equality if merges(bound.function.compiled) else for_order
        arguments = tuple(compared(each, context.resolver.catalog) for each in arguments)
    call = AggregateCall(
        bound.function, arguments, bound.type, node.distinct, order, filter_of(node, scope)
    )
    return _registered(call, call.parts(Expr), scope)


def _argument_place(key: Expr, arguments: Sequence[Expr]) -> int:
    forms = [written_form(each) for each in arguments]
    if written_form(key) not in forms:
        raise SqlError(
            SqlState.INVALID_COLUMN_REFERENCE,
            "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list",
            position_of(key),
        )
    return forms.index(written_form(key))


def ordered_set_call(node: s.Call, bound: Call, scope: ClauseScope) -> Expr:
    function, count = bound.function, len(node.arguments)
    direct, sorted_by = list(bound.arguments[:count]), list(bound.arguments[count:])
    # A variadic one is hypothetical: it ranks its direct arguments as one more row.
    if count != (len(sorted_by) if function.variadic else function.direct_count):
        raise SqlError(
            SqlState.UNDEFINED_FUNCTION,
            f"function {function.name} does not exist with {count} direct arguments "
            f"and {len(sorted_by)} ordering columns",
        )
    if function.variadic:
        for index, pair in enumerate(zip(sorted_by, direct, strict=True)):
            (sorted_by[index], direct[index]), _ = unify(pair, "WITHIN GROUP", scope.context)
            both = sorted_by[index], direct[index]
            type = ordering_type(both, scope.context.resolver.catalog)
            sorted_by[index], direct[index] = (held_as(each, type) for each in both)
    keys = zip(node.order_by, sorted_by, strict=True)
    order = tuple(sort_key(key, value, scope.context) for key, value in keys)
    call = AggregateCall(function, tuple(direct), bound.type, False, order, filter_of(node, scope))
    return _registered(call, call.parts(Expr)[count:], scope)


def filter_of(node: s.Call, scope: ClauseScope) -> Expr | None:
    return node.filter and condition(node.filter, scope.within(Clause.FILTER), "FILTER")


def _registered(call: AggregateCall, aggregated: Sequence[Expr], scope: ClauseScope) -> Ref:
    """A reference to the result of `call`, which the level of its `aggregated` values computes."""
    if scope.select.has_window(call):
        message = "aggregate function calls cannot contain window function calls"
        raise SqlError(SqlState.GROUPING_ERROR, message)
    message = "aggregate function calls cannot contain set-returning function calls"
    forbid_set_calls([call], scope, message)
    select = _level(aggregated, "aggregate functions", scope)
    if select.has_aggregate(call):
        raise SqlError(SqlState.GROUPING_ERROR, "aggregate function calls cannot be nested")
    _check_reachable(call, select, scope)
    inputs = [key.expression for key in call.order if call.function.kind is Kind.ORDERED_SET]
    collation = collation_of(call.type, *call.arguments, *inputs)
    column = Column.new(call.function.name, call.type, None, collation)
    if not is_volatile(call):
        column = select.aggregate_columns.setdefault(written_form(call), column)
    select.aggregates.setdefault(column, call)
    return Ref(replace(column, collation=collation))


def _check_reachable(call: AggregateCall, select: SelectScope, scope: Scope) -> None:
    """An outer query computes its aggregate without the names of the queries inside it."""
    for inner in takewhile(lambda each: each is not select, scope.chain()):
        if isinstance(inner, SelectScope) and inner.has_column(call):
            message = "outer-level aggregate cannot contain a lower-level variable"
            raise SqlError(SqlState.GROUPING_ERROR, f"{message} in its direct arguments")
        if isinstance(inner, WithScope) and CteScan in node_kinds(call):
            message = "outer-level aggregate cannot use a nested CTE"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def grouping_call(arguments: tuple[Expr, ...], scope: ClauseScope) -> Expr:
    if len(arguments) > _MAX_GROUPING_ARGUMENTS:
        message = f"GROUPING must have fewer than {_MAX_GROUPING_ARGUMENTS + 1} arguments"
        raise SqlError(SqlState.TOO_MANY_ARGUMENTS, message)
    select = _level(arguments, "grouping operations", scope)
    domains = [*map(written_domains, arguments)]
    alike = (
        column
        for column, known in select.groupings.items()
        if known == arguments and [*map(written_domains, known)] == domains
    )
    column = next(alike, None) or Column.new("grouping", INT4)
    select.groupings[column] = arguments
    return Ref(column)


def _level(values: Sequence[Expr], what: str, scope: ClauseScope) -> SelectScope:
    """The nearest query that `values` read from, which must allow an aggregate just there."""

    def is_read(clause: ClauseScope) -> bool:
        select = clause.select
        return any(select.has_column(each) or select.has_aggregate(each) for each in values)

    found = next(filter(is_read, scope.clauses()), scope)
    if not found.clause.allows_aggregates:
        raise SqlError(SqlState.GROUPING_ERROR, f"{what} are not allowed in {found.clause.value}")
    return found.select
