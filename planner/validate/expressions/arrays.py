"""Array constructors and subscripts."""

from collections.abc import Sequence

from ....values.casts import CastContext
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import CHAR, HSTORE, INT4, JSONB, NAME, TEXT, UNKNOWN, Type, array_of
from ...parse import syntax as s
from ...plan.expressions import Call, Cast, Expr, Literal
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import as_argument, can_coerce, cast_explicitly, coerce, resolved
from ..types.common import unify
from ..types.names import array_type

_MAX_DIMENSIONS = 6
_NO_LOWER_BOUND = -(2**31)
_NO_UPPER_BOUND = 2**31 - 1


@expression(s.Array)
def array(node: s.Array, scope: ClauseScope) -> Expr:
    return array_constructor(node, scope, None)


def array_constructor(node: s.Array, scope: ClauseScope, element: Type | None) -> Expr:
    """A cast right around the constructor supplies the `element` type."""
    values = [
        array_constructor(each, scope, element)
        if isinstance(each, s.Array)
        else validate_expression(each, scope)
        for each in node.elements
    ]
    if element and (element.fields or not any(each.type.fields for each in values)):
        nested = any(each.type.element and not each.type.array_oid for each in values)
        type = array_of(element) if nested else element
        values = [cast_explicitly(each, type, scope.context) for each in values]
    elif values:
        values, type = unify(values, "ARRAY", scope.context)
    else:
        raise SqlError(
            SqlState.INDETERMINATE_DATATYPE,
            "cannot determine type of empty array",
            node.position,
            hint="Explicitly cast to the desired type, for example ARRAY[]::integer[].",
        )
    return array_from(values, type)


def array_from(values: Sequence[Expr], element: Type) -> Call:
    return Call(builtin("$array"), tuple(values), array_type(element))


@expression(s.Subscript)
def subscript(node: s.Subscript, scope: ClauseScope) -> Expr:
    container = validate_expression(node.operand, scope)
    if container.type.is_a(JSONB):
        path = jsonb_path(node.bounds, scope)
        return Call(builtin("#>", JSONB, path.type), (container, path), JSONB)
    if container.type.is_a(HSTORE):
        arguments = Cast(container, JSONB), hstore_subscript(node.bounds, scope)
        return Call(builtin("->>", JSONB, TEXT), arguments, TEXT)
    if container.type.is_a(NAME) and len(node.bounds) == 1 and not is_slice(node.bounds):
        return Call(builtin("$name_byte"), (container, *array_indexes(node.bounds, scope)), CHAR)
    element = element_type(container.type)
    arguments = (container, *array_indexes(node.bounds, scope))
    if is_slice(node.bounds):
        return Call(builtin("$slice"), arguments, array_of(element))
    return Call(builtin("$subscript"), arguments, element)


def element_type(container: Type) -> Type:
    if container.element is None:
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f"cannot subscript type {container.sql_name} because it does not support subscripting",
        )
    return container.element


def is_slice(bounds: Sequence[s.Bounds]) -> bool:
    return any(each.is_slice for each in bounds)


def array_indexes(bounds: Sequence[s.Bounds], scope: ClauseScope) -> list[Expr]:
    """An index per dimension, or for a slice a lower and an upper one."""
    if len(bounds) > _MAX_DIMENSIONS:
        raise SqlError(
            SqlState.PROGRAM_LIMIT_EXCEEDED,
            f"number of array dimensions ({len(bounds)}) "
            f"exceeds the maximum allowed ({_MAX_DIMENSIONS})",
        )
    indexes: list[Expr] = []
    for each in bounds:
        if is_slice(bounds):
            indexes.append(_index(each.lower, _NO_LOWER_BOUND if each.is_slice else 1, scope))
        indexes.append(_index(each.upper, _NO_UPPER_BOUND, scope))
    return indexes


def _index(node: s.Expression | None, default: int, scope: ClauseScope) -> Expr:
    if node is None:
        return Literal(default, INT4)
    value = validate_expression(node, scope)
    if not can_coerce(value.type, INT4, CastContext.ASSIGNMENT):
        message = "array subscript must have type integer"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.position)
    return coerce(value, INT4, scope.context)


def jsonb_path(bounds: Sequence[s.Bounds], scope: ClauseScope) -> Expr:
    steps = [coerce(jsonb_subscript(each, scope), TEXT, scope.context) for each in bounds]
    return array_from(steps, TEXT)


def jsonb_subscript(bound: s.Bounds, scope: ClauseScope) -> Expr:
    """An integer or a text."""
    if bound.is_slice or bound.upper is None:
        message = "jsonb subscript does not support slices"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, bound.position)
    step = validate_expression(bound.upper, scope)
    if step.type.is_a(UNKNOWN):
        return resolved(step, scope.context)
    for type in (INT4, TEXT):
        if can_coerce(step.type, type):
            return coerce(step, type, scope.context)
    raise SqlError(
        SqlState.DATATYPE_MISMATCH,
        f"subscript type {step.type.sql_name} is not supported",
        bound.position,
        hint="jsonb subscript must be coercible to either integer or text.",
    )


def hstore_subscript(bounds: Sequence[s.Bounds], scope: ClauseScope) -> Expr:
    if len(bounds) > 1 or is_slice(bounds) or bounds[0].upper is None:
        message = "hstore allows only one subscript"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, bounds[0].position)
    key = validate_expression(bounds[0].upper, scope)
    return as_argument(key, TEXT, "an hstore subscript", scope.context)
