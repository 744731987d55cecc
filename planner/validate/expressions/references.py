"""Literals, parameters, columns, whole rows and their fields."""

from collections.abc import Iterable

from ....values.errors import SqlError, SqlState
from ....values.numeric import parse_numeric
from ....values.types import BOOL, INT4, INT8, NUMERIC, RECORD, UNKNOWN
from ...parse import syntax as s
from ...plan.expressions import Expr, Literal
from ..building import anonymous_row, can_repeat, field_of
from ..dispatch import expression, validate_expression
from ..names import lookup
from ..names.clauses import Clause
from ..names.namespaces import Field, Namespace, SourceNamespace
from ..names.scopes import ClauseScope
from ..provenance import located
from ..rows import Target
from ..types.coercion import resolved
from ..types.overloads import function_fits

_MAX_BIGINT_LENGTH = 20


@expression(s.Literal)
def literal(node: s.Literal, scope: ClauseScope) -> Expr:
    match node.kind:
        case s.LiteralKind.STRING:
            return Literal(node.text, UNKNOWN)
        case s.LiteralKind.NULL:
            return Literal(None, UNKNOWN)
        case s.LiteralKind.BOOLEAN:
            return Literal(node.text == "true", BOOL)
        case s.LiteralKind.INTEGER if len(node.text) <= _MAX_BIGINT_LENGTH and (
            -(2**63) <= (number := int(node.text)) < 2**63
        ):
            return Literal(number, INT4 if -(2**31) <= number < 2**31 else INT8)
        case _:
            return Literal(parse_numeric(node.text), NUMERIC)


@expression(s.Parameter)
def parameter(node: s.Parameter, scope: ClauseScope) -> Expr:
    return scope.context.parameters.use(node.number)


@expression(s.Default)
def misplaced_default(node: s.Default, scope: ClauseScope) -> Expr:
    raise SqlError(SqlState.SYNTAX_ERROR, "DEFAULT is not allowed in this context")


@expression(s.ColumnRef)
def column(node: s.ColumnRef, scope: ClauseScope) -> Expr:
    return referenced_field(node, scope).read()


def referenced_field(node: s.ColumnRef, scope: ClauseScope) -> Field:
    if scope.clause is Clause.DEFAULT:
        message = "cannot use column reference in DEFAULT expression"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    qualifier, name = node.parts[:-1], node.parts[-1]
    if qualifier:
        namespace = lookup.require_namespace(qualifier, scope)
        found = lookup.field_in(namespace, name) or _computed_field(namespace, node, scope)
    elif not (found := lookup.find_field(name, scope)):
        if namespace := lookup.find_namespace(node.parts, scope):
            found = Field(name, namespace.whole_row())
        elif name in lookup.SYSTEM_COLUMNS and scope.visible:
            found = _computed_field(scope.visible[0], node, scope)
    if found is None:
        raise lookup.missing_column(node.parts, scope)
    return found


def _computed_field(namespace: Namespace, node: s.ColumnRef, scope: ClauseScope) -> Field | None:
    """A system column, or `t.f` as a way to write `f(t)`."""
    name = node.parts[-1]
    if value := namespace.system_column(name):
        return Field(name, value)
    functions = tuple(scope.context.resolver.catalog.functions((name,)))
    if len(node.parts) == 1 or len(function_fits(functions, (RECORD,), ())) != 1:
        return None
    call = s.Call((name,), (s.Star(node.parts[:-1]),), position=node.position)
    return Field(name, validate_expression(call, scope))


@expression(s.Star)
def whole_row(node: s.Star, scope: ClauseScope) -> Expr:
    if not node.qualifier:
        raise SqlError(SqlState.SYNTAX_ERROR, 'syntax error at or near "*"')
    return lookup.require_namespace(node.qualifier, scope).whole_row()


@expression(s.Row)
def row(node: s.Row, scope: ClauseScope) -> Expr:
    return anonymous_row([resolved(each, scope.context) for each in value_list(node.fields, scope)])


@expression(s.FieldSelect)
def field_selection(node: s.FieldSelect, scope: ClauseScope) -> Expr:
    if node.name is None:
        message = 'row expansion via "*" is not supported here'
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    value = validate_expression(node.operand, scope)
    if found := named_field(value, node.name, scope):
        return found
    if not value.type.is_a(RECORD):
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE,
            f"column notation .{node.name} applied to type {value.type.sql_name}, "
            "which is not a composite type",
        )
    message = f'could not identify column "{node.name}" in record data type'
    raise SqlError(SqlState.UNDEFINED_COLUMN, message)


def named_field(row: Expr, name: str, scope: ClauseScope) -> Expr | None:
    if namespace := _namespace_of(row, scope):
        found = lookup.field_in(namespace, name)
        return found and found.read()
    names = [each.name for each in row.type.fields]
    return field_of(row, names.index(name)) if name in names else None


def _namespace_of(row: Expr, scope: ClauseScope) -> Namespace | None:
    """The item of FROM whose whole row this is: `(t).a` is just `t.a`."""
    for clause in scope.clauses():
        for namespace in clause.select.namespaces:
            if isinstance(namespace, SourceNamespace) and namespace.is_whole_row(row):
                return namespace
    return None


def value_list(nodes: Iterable[s.Expression], scope: ClauseScope) -> list[Expr]:
    """The values of a row or of VALUES, where a `*` stands for several."""
    values: list[Expr] = []
    for node in nodes:
        if (targets := expansion(node, scope)) is None:
            values.append(validate_expression(node, scope))
        else:
            values.extend(each.expression for each in targets)
    return values


def expansion(node: s.Expression, scope: ClauseScope) -> list[Target] | None:
    """What `*`, `t.*` or `(row).*` stands for; None for any other expression."""
    try:
        if isinstance(node, s.Star):
            return [each for source in _starred(node, scope) for each in _shown(source, node)]
        if isinstance(node, s.FieldSelect) and node.name is None:
            return _fields_of(node.operand, scope)
    except SqlError as error:
        error.at(node.position)
        raise
    return None


def _shown(namespace: Namespace, node: s.Node) -> list[Target]:
    return [
        Target(each.name, located(each.read(), node.position), each.origin)
        for each in namespace.fields
        if not each.hidden
    ]


def _starred(node: s.Star, scope: ClauseScope) -> list[Namespace]:
    if node.qualifier:
        return [lookup.require_namespace(node.qualifier, scope)]
    if not scope.visible:
        raise SqlError(SqlState.SYNTAX_ERROR, "SELECT * with no tables specified is not valid")
    return [each for each in scope.visible if not each.qualified_only]


def _fields_of(node: s.Expression, scope: ClauseScope) -> list[Target]:
    value = validate_expression(node, scope)
    if not value.type.is_a(RECORD):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f"type {value.type.sql_name} is not composite")
    if namespace := _namespace_of(value, scope):
        return _shown(namespace, node)
    targets: list[Target] = []
    for index, each in enumerate(value.type.fields):
        if index and not can_repeat(value):
            value = validate_expression(node, scope)
        targets.append(Target(each.name, field_of(value, index)))
    return targets
