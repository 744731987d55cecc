"""Literals, parameters, columns, whole rows and their fields."""

from collections.abc import Iterable

from ....values.codecs import codec
from ....values.errors import SqlError, SqlState, unsupported
from ....values.numeric import parse_numeric
from ....values.types import BIT, BOOL, INT4, INT8, NUMERIC, RECORD, UNKNOWN, Field, record_of
from ...parse import syntax as s
from ...plan.expressions import Expr, Literal
from ..building import anonymous_row, can_repeat, field_of
from ..collating import declared_field, of_its_domain
from ..collation import uncollated
from ..dispatch import expression, validate_expression
from ..names import lookup
from ..names.clauses import Clause
from ..names.namespaces import Namespace, ScopeField, SourceNamespace
from ..names.scopes import ClauseScope
from ..provenance import located
from ..rows import Target
from ..types.coercion import as_field
from ..types.overloads import function_fits

_MAX_BIGINT_LENGTH = 20


@expression(s.Literal)
def literal(node: s.Literal, scope: ClauseScope) -> Expr:
    match node.kind:
        case s.LiteralKind.STRING:
            return Literal(node.text, UNKNOWN)
        case s.LiteralKind.BITS:
            return Literal(codec(BIT).parse(node.text), BIT)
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
    context = scope.context
    if context.variables is None:
        return of_its_domain(context.parameters.use(node.number), context.resolver.catalog)
    if value := _variable((f"${node.number}",), scope):
        return value
    raise SqlError(SqlState.UNDEFINED_PARAMETER, f"there is no parameter ${node.number}")


def _variable(name: s.Name, scope: ClauseScope) -> Expr | None:
    """The variable of the routine around, or the field of one, that `name` means."""
    variables = scope.context.variables
    for length in (2, 1) if variables else ():
        number = variables and len(name) >= length and variables.number(name[:length])
        if number and len(name) <= length + 1:
            held = scope.context.parameters.use(number)
            value = uncollated(of_its_domain(held, scope.context.resolver.catalog))
            if len(name) == length:
                return value
            if value.type.is_a(RECORD) and (found := _field_of_variable(value, name, scope)):
                return found
    return None


def _field_of_variable(row: Expr, name: s.Name, scope: ClauseScope) -> Expr | None:
    if (found := named_field(row, name[-1], scope)) or lookup.find_namespace(name[:-1], scope):
        return found
    _require_assigned(row, name[-2])
    if name[-1] in lookup.SYSTEM_COLUMNS:
        raise unsupported(f'the system column "{name[-1]}" of a variable')
    raise SqlError(SqlState.UNDEFINED_COLUMN, f'record "{name[-2]}" has no field "{name[-1]}"')


def _require_assigned(row: Expr, name: str) -> None:
    if not row.type.fields:
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            f'record "{name}" is not assigned yet',
            detail="The tuple structure of a not-yet-assigned record is indeterminate.",
        )


def _is_column(name: s.Name, scope: ClauseScope) -> bool:
    if len(name) == 1:
        return bool(lookup.find_field(name[0], scope) or lookup.find_namespace(name, scope))
    namespace = lookup.find_namespace(name[:-1], scope)
    return bool(namespace and lookup.field_in(namespace, name[-1]))


def _chosen_variable(name: s.Name, scope: ClauseScope) -> Expr | None:
    """None if `name` is no variable's, or if a column of that name comes first."""
    variables = scope.context.variables
    if variables is None or not (variables.number(name[:1]) or variables.number(name[:2])):
        return None
    if variables.conflict == "use_variable" or not _is_column(name, scope):
        return _variable(name, scope)
    if variables.conflict == "error" and _variable(name, scope):
        raise SqlError(
            SqlState.AMBIGUOUS_COLUMN,
            f'column reference "{".".join(name)}" is ambiguous',
            detail="It could refer to either a PL/pgSQL variable or a table column.",
        )
    return None


def _starred_variable(node: s.Star, scope: ClauseScope) -> Expr | None:
    if not (scope.context.variables and node.qualifier) or lookup.find_namespace(
        node.qualifier, scope
    ):
        return None
    value = _variable(node.qualifier, scope)
    return value if value and value.type.is_a(RECORD) else None


@expression(s.Default)
def misplaced_default(node: s.Default, scope: ClauseScope) -> Expr:
    raise SqlError(SqlState.SYNTAX_ERROR, "DEFAULT is not allowed in this context")


@expression(s.ColumnRef)
def column(node: s.ColumnRef, scope: ClauseScope) -> Expr:
    return referenced_field(node, scope).read()


def referenced_field(node: s.ColumnRef, scope: ClauseScope) -> ScopeField:
    if scope.clause is Clause.DEFAULT:
        message = "cannot use column reference in DEFAULT expression"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    qualifier, name = node.parts[:-1], node.parts[-1]
    if variable := _chosen_variable(node.parts, scope):
        return ScopeField(name, variable)
    if qualifier:
        namespace = lookup.require_namespace(qualifier, scope)
        found = lookup.field_in(namespace, name) or _computed_field(namespace, node, scope)
    elif not (found := lookup.find_field(name, scope)):
        if namespace := lookup.find_namespace(node.parts, scope):
            found = ScopeField(name, namespace.whole_row())
        elif name in lookup.SYSTEM_COLUMNS and scope.visible:
            found = _computed_field(scope.visible[0], node, scope)
    if found is None:
        raise lookup.missing_column(node.parts, scope)
    return found


def _computed_field(
    namespace: Namespace, node: s.ColumnRef, scope: ClauseScope
) -> ScopeField | None:
    """A system column, or `t.f` as a way to write `f(t)`."""
    name = node.parts[-1]
    if value := namespace.system_column(name):
        return ScopeField(name, value)
    functions = tuple(scope.context.resolver.functions((name,)))
    row = record_of(tuple(Field(it.name, it.expression.type) for it in namespace.fields))
    if len(node.parts) == 1 or not function_fits(functions, (row,), ()):
        return None
    call = s.Call((name,), (s.Star(node.parts[:-1]),), position=node.position)
    return ScopeField(name, validate_expression(call, scope))


@expression(s.Star)
def whole_row(node: s.Star, scope: ClauseScope) -> Expr:
    if not node.qualifier:
        raise SqlError(SqlState.SYNTAX_ERROR, 'syntax error at or near "*"')
    variable = _starred_variable(node, scope)
    return variable or lookup.require_namespace(node.qualifier, scope).whole_row()


@expression(s.Row)
def row(node: s.Row, scope: ClauseScope) -> Expr:
    return anonymous_row([as_field(each, scope.context) for each in value_list(node.fields, scope)])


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
    resolver = scope.context.resolver
    place = resolver.field_place(row.type, name)
    return None if place is None else declared_field(row, place, resolver.catalog)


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
        if isinstance(node, s.Star) and (row := _starred_variable(node, scope)):
            _require_assigned(row, node.qualifier[-1])
            known = scope.context.resolver.shown_fields(row.type)
            return [Target(name, field_of(row, place)) for name, place in known]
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
    resolver, targets = scope.context.resolver, list[Target]()
    for name, place in resolver.shown_fields(value.type):
        if targets and not can_repeat(value):
            value = validate_expression(node, scope)
        targets.append(Target(name, declared_field(value, place, resolver.catalog)))
    return targets
