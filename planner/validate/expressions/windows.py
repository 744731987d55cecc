"""Window calls: their definitions, named or not, and their frames."""

from collections.abc import Sequence
from dataclasses import replace

from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import overloads
from ....values.functions.declare import Kind
from ....values.types import INT8, UNKNOWN, Type
from ...parse import syntax as s
from ...plan.expressions import (
    Call,
    Edge,
    Exclusion,
    Expr,
    Frame,
    FrameBound,
    FrameUnit,
    Ref,
    SortKey,
    WindowCall,
)
from ...plan.properties import is_volatile
from ..collating import for_equality
from ..collation import collation_of, column_holding
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.scopes import ClauseScope, WindowUse
from ..provenance import position_of
from ..types.coercion import as_argument, can_coerce, coerce, resolved
from ..types.comparisons import check_groupable
from .aggregates import filter_of
from .set_calls import forbid_set_calls
from .sort_keys import sort_key


def window_call(node: s.Call, bound: Call, scope: ClauseScope) -> Expr:
    assert node.over
    select = scope.select
    _check_call(node, bound, scope)
    spec = _definition(node.over, select.named_windows)
    partition, order, frame = window_parts(spec, scope)
    call = WindowCall(bound.function, bound.arguments, bound.type, frame, filter_of(node, scope))
    if not is_volatile(call):
        for each in select.windows:
            if (each.call, each.partition, each.order) == (call, partition, order):
                return Ref(replace(each.column, collation=collation_of(bound.type, bound)))
    column = column_holding(bound.function.name, bound)
    select.windows.append(WindowUse(column, call, partition, order))
    return Ref(column)


def _check_call(node: s.Call, bound: Call, scope: ClauseScope) -> None:
    if node.distinct:
        raise unsupported("DISTINCT in a window function")
    if node.order_by:
        raise unsupported("an aggregate's ORDER BY in a window function")
    if node.filter and bound.function.kind is Kind.WINDOW:
        raise unsupported("FILTER in a window function that is not an aggregate")
    message = "window function calls cannot contain set-returning function calls"
    forbid_set_calls(bound.arguments, scope, message)
    if scope.select.has_window(bound):
        raise SqlError(SqlState.WINDOWING_ERROR, "window function calls cannot be nested")
    if not scope.clause.allows_windows:
        message = f"window functions are not allowed in {scope.clause.value}"
        raise SqlError(SqlState.WINDOWING_ERROR, message)


def named_definitions(windows: Sequence[s.NamedWindow]) -> list[s.WindowSpec]:
    """What the WINDOW clause defines, be it used or not."""
    for index, each in enumerate(windows):
        if any(earlier.name == each.name for earlier in windows[:index]):
            message = f'window "{each.name}" is already defined'
            raise SqlError(SqlState.WINDOWING_ERROR, message, each.position)
    return [_definition(each.spec, windows[:index]) for index, each in enumerate(windows)]


def _definition(node: s.WindowSpec | s.WindowName, named: Sequence[s.NamedWindow]) -> s.WindowSpec:
    """The window with what it takes from a named one filled in."""
    name = node.name if isinstance(node, s.WindowName) else node.base
    if isinstance(node, s.WindowSpec) and name is None:
        return node
    index = next((index for index, each in enumerate(named) if each.name == name), None)
    if index is None:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'window "{name}" does not exist', node.position)
    base = _definition(named[index].spec, named[:index])
    if isinstance(node, s.WindowName):
        return base
    if node.partition_by:
        problem = f'cannot override PARTITION BY clause of window "{name}"'
    elif node.order_by and base.order_by:
        problem = f'cannot override ORDER BY clause of window "{name}"'
    elif base.frame:
        problem = f'cannot copy window "{name}" because it has a frame clause'
    else:
        return replace(base, order_by=node.order_by or base.order_by, frame=node.frame)
    raise SqlError(SqlState.WINDOWING_ERROR, problem, node.position)


def window_parts(
    spec: s.WindowSpec, outer: ClauseScope
) -> tuple[tuple[Expr, ...], tuple[SortKey, ...], Frame]:
    scope, context = outer.within(Clause.WINDOW), outer.context
    order = tuple(
        sort_key(key, validate_expression(key.expression, scope), context) for key in spec.order_by
    )
    partition = tuple(
        resolved(validate_expression(each, scope), context) for each in spec.partition_by
    )
    for each in partition:
        check_groupable(each)
    partition = tuple(for_equality(each, context.resolver.catalog) for each in partition)
    frame = _frame(spec.frame, order, outer.within(Clause.FRAME)) if spec.frame else Frame()
    return partition, order, frame


def _frame(node: s.Frame, order: Sequence[SortKey], scope: ClauseScope) -> Frame:
    unit = FrameUnit(node.unit.value)
    if unit is FrameUnit.GROUPS and not order:
        message = "GROUPS mode requires an ORDER BY clause"
        raise SqlError(SqlState.WINDOWING_ERROR, message, node.position)
    if unit is FrameUnit.RANGE and (node.start.offset or node.end.offset) and len(order) != 1:
        message = "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"
        raise SqlError(SqlState.WINDOWING_ERROR, message, node.position)

    def bound(edge: s.FrameBound) -> FrameBound:
        if edge.offset is None:
            return FrameBound(Edge(edge.kind.value))
        offset = validate_expression(edge.offset, scope)
        if unit is FrameUnit.RANGE:
            offset = coerce(offset, _distance_type(order[0].expression.type, offset), scope.context)
        else:
            offset = as_argument(offset, INT8, unit.value, scope.context)
        check_no_columns(offset, unit.value, scope)
        return FrameBound(Edge(edge.kind.value), offset)

    return Frame(unit, bound(node.start), bound(node.end), Exclusion(node.exclusion.value))


def check_no_columns(value: Expr, construct: str, scope: ClauseScope) -> None:
    if scope.select.has_column(value):
        message = f"argument of {construct} must not contain variables"
        raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, position_of(value))


def _distance_type(key: Type, offset: Expr) -> Type:
    """The type in which a RANGE frame measures `offset` along a sort key."""
    offered = [each.parameters[2] for each in overloads("in_range") if each.parameters[0].is_a(key)]
    usable = [each for each in offered if can_coerce(offset.type, each)]
    if not usable:
        with_offset = f" and offset type {offset.type.sql_name}" if offered else ""
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            "RANGE with offset PRECEDING/FOLLOWING is not supported "
            f"for column type {key.sql_name}{with_offset}",
            position_of(offset),
        )
    wanted = key if offset.type.is_a(UNKNOWN) else offset.type
    return next((each for each in usable if each.is_a(wanted)), usable[0])
