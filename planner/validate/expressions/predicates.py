"""AND, OR, NOT, IS, BETWEEN, IN, and ANY or ALL over an array."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState
from ....values.types import BOOL, RECORD, UNKNOWN
from ...parse import syntax as s
from ...plan.expressions import (
    And,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    Quantified,
)
from ...plan.properties import conjunction, disjunction, free_columns
from ..building import (
    anonymous_row,
    fields_of,
    is_not_null,
    is_row_constructor,
    sharing,
    sharing_all,
)
from ..collating import compared, form_for
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import as_boolean, coerce, folded, resolved
from ..types.common import common_type
from ..types.comparisons import comparison_types
from ..types.names import array_type
from ..types.overloads import instantiate_chosen
from .operators import COMPARISONS, check_same_length, compare, compare_rows, find_operator
from .references import value_list
from .set_calls import forbid_set_calls

_NULL = s.Literal(s.LiteralKind.NULL)


def condition(node: s.Expression, scope: ClauseScope, construct: str) -> Expr:
    value = as_boolean(validate_expression(node, scope), construct, scope.context)
    message = f"argument of {construct} must not return a set"
    forbid_set_calls([value], scope, message, SqlState.DATATYPE_MISMATCH)
    return value


@expression(s.And)
def both(node: s.And, scope: ClauseScope) -> Expr:
    return And(tuple(condition(each, scope, "AND") for each in node.operands))


@expression(s.Or)
def either(node: s.Or, scope: ClauseScope) -> Expr:
    return Or(tuple(condition(each, scope, "OR") for each in node.operands))


@expression(s.Not)
def negation(node: s.Not, scope: ClauseScope) -> Expr:
    return Not(condition(node.operand, scope, "NOT"))


@expression(s.Is)
def is_test(node: s.Is, scope: ClauseScope) -> Expr:
    if node.test is s.Truth.NULL:
        return _null_test(_nullable(node.operand, scope), negated=node.negated)
    construct = f"IS NOT {node.test}" if node.negated else f"IS {node.test}"
    value = condition(node.operand, scope, construct)
    if node.test is s.Truth.UNKNOWN:
        test = IsNull(value)
    else:
        test = Compare(Comparison.NOT_DISTINCT, value, Literal(node.test is s.Truth.TRUE, BOOL))
    return Not(test) if node.negated else test


def _nullable(node: s.Expression, scope: ClauseScope) -> Expr:
    """A test for NULL says nothing of a parameter's type."""
    value = validate_expression(node, scope)
    return resolved(value, scope.context) if isinstance(value, Literal) else value


def _null_test(value: Expr, *, negated: bool) -> Expr:
    """A row is null if all of its fields are, and not null if none is."""
    test = is_not_null if negated else IsNull
    if not value.type.fields and not is_row_constructor(value):
        return test(value)
    return sharing(value, lambda row: conjunction(map(test, fields_of(row))))


@expression(s.IsDistinct)
def is_distinct(node: s.IsDistinct, scope: ClauseScope) -> Expr:
    if _NULL in (node.left, node.right):
        same = IsNull(_nullable(node.left if node.right == _NULL else node.right, scope))
    else:
        left, right = _operand(node.left, scope), _operand(node.right, scope)
        if not (isinstance(node.left, s.Row) and isinstance(node.right, s.Row)):
            left, right = [_single(node.left, left, scope)], [_single(node.right, right, scope)]
        check_same_length(left, right)
        same = conjunction(
            compare(Comparison.NOT_DISTINCT, a, b, scope.context)
            for a, b in zip(left, right, strict=True)
        )
    return same if node.negated else Not(same)


def _operand(node: s.Expression, scope: ClauseScope) -> list[Expr]:
    """The fields of a row constructor, or else the one value."""
    if isinstance(node, s.Row):
        return value_list(node.fields, scope)
    return [validate_expression(node, scope)]


def _single(node: s.Expression, operand: Sequence[Expr], scope: ClauseScope) -> Expr:
    if isinstance(node, s.Row):
        return anonymous_row([resolved(each, scope.context) for each in operand])
    return operand[0]


def _compare_with(
    name: str, node: s.Expression, left: Sequence[Expr], right: s.Expression, scope: ClauseScope
) -> Expr:
    """`node name right`, where `left` is the `_operand` of `node`."""
    if isinstance(node, s.Row) and isinstance(right, s.Row):
        return compare_rows(name, left, value_list(right.fields, scope), scope.context)
    value = validate_expression(right, scope)
    return compare(COMPARISONS[name], _single(node, left, scope), value, scope.context)


@expression(s.Between)
def between(node: s.Between, scope: ClauseScope) -> Expr:
    def within(operand: Sequence[Expr], low: s.Expression, high: s.Expression) -> Expr:
        names, combine = (("<", ">"), Or) if node.negated else ((">=", "<="), And)
        pairs = zip(names, (low, high), strict=True)
        return combine(tuple(_compare_with(n, node.operand, operand, b, scope) for n, b in pairs))

    def test(operand: Sequence[Expr]) -> Expr:
        forward = within(operand, node.low, node.high)
        if not node.symmetric:
            return forward
        return (And if node.negated else Or)((forward, within(operand, node.high, node.low)))

    return sharing_all(_operand(node.operand, scope), test)


@expression(s.InList)
def in_list(node: s.InList, scope: ClauseScope) -> Expr:
    def among_rows(row: Sequence[Expr]) -> Expr:
        return disjunction(
            _compare_with("=", node.operand, row, each, scope) for each in node.items
        )

    context, operand = scope.context, _operand(node.operand, scope)
    if isinstance(node.operand, s.Row):
        found = sharing_all(operand, among_rows)
        return Not(found) if node.negated else found
    items = [validate_expression(each, scope) for each in node.items]
    forbid_set_calls(
        items, scope, "argument of IN must not return a set", SqlState.DATATYPE_MISMATCH
    )
    if len(items) == 1:
        return compare(
            Comparison.NE if node.negated else Comparison.EQ, operand[0], items[0], context
        )
    found = _among(operand[0], items, context)
    return Not(found) if node.negated else found


def _among(operand: Expr, items: Sequence[Expr], context: Context) -> Expr:
    """Items that read no column take one type together; each of the others is compared alone."""
    constants = [each for each in items if isinstance(each, Literal) or not free_columns(each)]
    type = common_type([operand.type, *(each.type for each in constants)])
    if len(constants) < 2 or type is None or type.is_a(RECORD):
        constants, others = [], items
    else:
        others = [each for each in items if not isinstance(each, Literal) and free_columns(each)]

    def test(value: Expr) -> Expr:
        tests: list[Expr] = []
        if constants and type:
            common = comparison_types(Comparison.EQ, value.type, type).common
            typed = (value, *(coerce(each, type, context) for each in constants))
            operands = [coerce(each, common, context) for each in typed]
            first, *listed = compared(Comparison.EQ, operands, context.resolver.catalog)
            tests.append(InList(first, tuple(map(folded, listed))))
        return disjunction([*tests, *(compare(Comparison.EQ, value, o, context) for o in others)])

    return sharing(operand, test) if others else test(operand)


@expression(s.QuantifiedArray)
def quantified(node: s.QuantifiedArray, scope: ClauseScope) -> Expr:
    context = scope.context
    left, array = validate_expression(node.left, scope), validate_expression(node.array, scope)
    element = UNKNOWN if array.type.is_a(UNKNOWN) else array.type.element
    if element is None:
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires array on right side"
        )
    if operator := COMPARISONS.get(node.operator):
        left_type = right_type = comparison_types(operator, left.type, element).common
    else:
        fit = find_operator(node.operator, [left.type, element], context)
        operator, actual = fit.function, instantiate_chosen(fit.parameters, [left.type, element])
        left_type, right_type = map(actual.of, fit.parameters)
        if not operator.result.is_a(BOOL):
            message = "op ANY/ALL (array) requires operator to yield boolean"
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if right_type.element:
        message = f"could not find array type for data type {right_type.sql_name}"
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    array = coerce(array, array_type(right_type), context)
    left = coerce(left, left_type, context)
    if isinstance(operator, Comparison):
        left, array = compared(operator, [left, array], context.resolver.catalog)
    else:
        operator, left = form_for(operator, [left, array], context.resolver.catalog)
    return Quantified(operator, node.all, left, array)
