"""CASE, and the forms that look like calls: COALESCE, NULLIF, GREATEST, LEAST and others."""

from collections.abc import Sequence
from dataclasses import replace

from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import UNKNOWN
from ...parse import syntax as s
from ...plan.expressions import Call, Case, Coalesce, Comparison, Expr, When
from ..building import null, sharing
from ..collating import collated_call
from ..collation import uncollated
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.clauses import Clause
from ..names.scopes import ClauseScope
from ..types.coercion import coerce, declared_as, resolved
from ..types.common import unify
from ..types.comparisons import check_sortable, comparison_types
from .aggregates import grouping_call
from .operators import compare
from .predicates import condition
from .set_calls import forbid_set_calls


@expression(s.Case)
def case(node: s.Case, scope: ClauseScope) -> Expr:
    if node.operand is None:
        value = _case(node, None, scope)
    else:
        operand = resolved(validate_expression(node.operand, scope), scope.context)
        value = sharing(operand, lambda shared: _case(node, shared, scope))
    forbid_set_calls([value], scope, "set-returning functions are not allowed in CASE")
    return value


def _case(node: s.Case, operand: Expr | None, scope: ClauseScope) -> Expr:
    conditions: list[Expr] = []
    results: list[Expr] = []
    for arm in node.whens:
        conditions.append(_arm_condition(arm, operand, scope))
        results.append(validate_expression(arm.result, scope))
    otherwise = validate_expression(node.otherwise, scope) if node.otherwise else null(UNKNOWN)
    # ELSE has the first say in the type.
    (otherwise, *results), type = unify([otherwise, *results], "CASE", scope.context)
    return Case(tuple(map(When, conditions, results)), otherwise, type)


def _arm_condition(arm: s.When, operand: Expr | None, scope: ClauseScope) -> Expr:
    if operand is None:
        return condition(arm.condition, scope, "CASE/WHEN")
    value = validate_expression(arm.condition, scope)
    try:
        return compare(Comparison.EQ, operand, value, scope.context)
    except SqlError as error:
        raise error.at(arm.position) from None


@expression(s.SpecialForm)
def special_form(node: s.SpecialForm, scope: ClauseScope) -> Expr:
    arguments = [validate_expression(each, scope) for each in node.arguments]
    match node.form:
        case s.Form.COALESCE:
            forbid_set_calls(
                arguments, scope, "set-returning functions are not allowed in COALESCE"
            )
            arguments, type = unify(arguments, "COALESCE", scope.context)
            return Coalesce(tuple(arguments), type)
        case s.Form.GREATEST | s.Form.LEAST:
            arguments, type = unify(arguments, node.form.upper(), scope.context)
            check_sortable(arguments[0])
            call = Call(builtin(f"${node.form}"), tuple(arguments), type)
            chosen = uncollated(collated_call(call, scope.context.resolver.catalog))
            return declared_as(chosen, type)
        case s.Form.NULLIF:
            return _null_if(arguments, scope.context)
        case s.Form.GROUPING:
            return grouping_call(tuple(arguments), scope)
        case s.Form.MERGE_ACTION:
            return _merge_action(scope)


def _null_if(arguments: Sequence[Expr], context: Context) -> Expr:
    """The result has the type of the left side of PostgreSQL's `=` for these two."""
    left, right = arguments
    types = comparison_types(Comparison.EQ, left.type, right.type)
    left = coerce(left, types.parameters[0], context)
    if left.type.is_a(types.common):
        right = coerce(coerce(right, types.parameters[1], context), types.common, context)
        call = Call(builtin("$nullif"), (left, right), replace(left.type, domain=0))
        return uncollated(collated_call(call, context.resolver.catalog))

    def unless_equal(value: Expr) -> Expr:
        equal = When(compare(Comparison.EQ, value, right, context), null(value.type))
        return Case((equal,), value, replace(value.type, domain=0))

    return sharing(left, unless_equal)


def _merge_action(scope: ClauseScope) -> Expr:
    for each in scope.clauses():
        if each.clause is Clause.RETURNING and each.select.merge_action:
            return each.select.merge_action
    message = "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command"
    raise SqlError(SqlState.SYNTAX_ERROR, message)
