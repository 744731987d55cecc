"""Operators, and comparisons of values and of rows."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState, unsupported
from ....values.extensions import AVAILABLE
from ....values.functions import extension_overloads, overloads
from ....values.types import ANYNONARRAY, BOOL, TEXT, UNKNOWN, Type
from ...parse import syntax as s
from ...plan.expressions import And, Compare, Comparison, Expr, Or
from ...plan.properties import conjunction, disjunction
from ..building import fields_of, sharing_all
from ..collating import compared
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import coerce
from ..types.comparisons import comparison_types, no_operator
from ..types.names import check_schema
from ..types.overloads import Fit, apply, operator_fits
from .references import value_list
from .subplans import row_subquery

COMPARISONS = {each.value: each for each in Comparison}
_STRICT_FORMS = {"<=": "<", ">=": ">", "~<=~": "~<~", "~>=~": "~>~"}
_ORDERING = (*_STRICT_FORMS, *_STRICT_FORMS.values())


@expression(s.Operator)
def operator(node: s.Operator, scope: ClauseScope) -> Expr:
    context, name = scope.context, node.name
    if node.schema and node.schema[-1] != "pg_catalog":
        check_schema((*node.schema, name), context.resolver)
        if not _has_extension(node.schema[-1], context):
            name = ".".join((*node.schema, name))
    match node.left, node.right:
        case None, right:
            return call_operator(name, [validate_expression(right, scope)], context)
        case s.Row(left), s.Row(right):
            return compare_rows(name, value_list(left, scope), value_list(right, scope), context)
        case s.Row(left), s.ScalarQuery() as query:
            fields = value_list(left, scope)
            values = [*fields, row_subquery(query, len(fields), scope)]
            return sharing_all(
                values, lambda once: compare_rows(name, once[:-1], fields_of(once[-1]), context)
            )
        case left, right:
            operands = [validate_expression(left, scope), validate_expression(right, scope)]
            return call_operator(name, operands, context)


def _has_extension(schema: str, context: Context) -> bool:
    """pg_dump names an extension's operators by its schema, and casts their operands."""
    catalog = context.resolver.catalog
    home = catalog.schema(schema)
    installed = filter(None, map(catalog.installed, AVAILABLE))
    return home is not None and any(each.parent_oid == home.oid for each in installed)


def call_operator(name: str, operands: Sequence[Expr], context: Context) -> Expr:
    operands = [context.parameters.refreshed(each) for each in operands]
    if name in COMPARISONS and len(operands) == 2:
        return compare(COMPARISONS[name], operands[0], operands[1], context)
    fit = find_operator(name, [each.type for each in operands], context)
    if name == "||" and ANYNONARRAY in fit.parameters:
        # Spelled out with its cast, it is as volatile as that cast and as fast as that on text.
        operands = [coerce(each, TEXT, context) for each in apply(fit, operands, context).arguments]
        fit = find_operator(name, [TEXT, TEXT], context)
    return apply(fit, operands, context)


def find_operator(name: str, operands: Sequence[Type], context: Context) -> Fit:
    types = tuple(each.plain for each in operands)
    catalog = context.resolver.catalog
    added = (it for it in extension_overloads(name) if catalog.installed(it.extension or ""))
    fits = operator_fits((*overloads(name), *added), types)
    if not fits and is_unbuilt(name, context):
        raise unsupported(f"the operator {name}")
    if len(fits) != 1:
        raise no_operator(name, types, ambiguous=bool(fits))
    return fits[0]


def is_unbuilt(name: str, context: Context) -> bool:
    """Whether an installed extension has such a function or operator in PostgreSQL alone."""
    lacking = (extension for extension, each in AVAILABLE.items() if name in each.unbuilt)
    return any(map(context.resolver.catalog.installed, lacking))


def compare(operator: Comparison, left: Expr, right: Expr, context: Context) -> Compare:
    left, right = context.parameters.refreshed(left), context.parameters.refreshed(right)
    types = comparison_types(operator, left.type, right.type)

    def operand(value: Expr, declared: Type) -> Expr:
        if value.type.is_a(UNKNOWN):
            value = coerce(value, declared, context)
        return coerce(value, types.common, context)

    operands = [*map(operand, (left, right), types.parameters)]
    return Compare(operator, *compared(operator, operands, context.resolver.catalog))


def compare_rows(name: str, left: Sequence[Expr], right: Sequence[Expr], context: Context) -> Expr:
    """Compares field by field, so that a NULL field makes the result unknown."""
    check_same_length(left, right)
    if not left:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length")
    operator = COMPARISONS.get(name)
    if len(left) > 1 and name in _ORDERING:
        count = len(left)
        return sharing_all(
            [*left, *right], lambda once: _in_order(name, once[:count], once[count:], context)
        )
    tests = [call_operator(name, pair, context) for pair in zip(left, right, strict=True)]
    for each in tests:
        if not each.type.is_a(BOOL):
            message = f"row comparison operator must yield type boolean, not {each.type.sql_name}"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    if operator is None and len(tests) > 1:
        message = f"could not determine interpretation of row comparison operator {name}"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    return disjunction(tests) if operator is Comparison.NE else conjunction(tests)


def check_same_length(left: Sequence[Expr], right: Sequence[Expr]) -> None:
    if len(left) != len(right):
        raise SqlError(SqlState.SYNTAX_ERROR, "unequal number of entries in row expressions")


def _in_order(name: str, left: Sequence[Expr], right: Sequence[Expr], context: Context) -> Expr:
    """The first pair that is not equal decides, and a NULL there leaves the result unknown."""
    if len(left) == 1:
        return call_operator(name, [left[0], right[0]], context)
    decides = call_operator(_STRICT_FORMS.get(name, name), [left[0], right[0]], context)
    ties = compare(Comparison.EQ, left[0], right[0], context)
    return Or((decides, And((ties, _in_order(name, left[1:], right[1:], context)))))
