"""Calls by name: which function is meant, and whether it is called as its kind must be."""

from collections.abc import Sequence

from ....values.casts import CastContext
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions.absent import ABSENT
from ....values.functions.declare import Kind
from ....values.types import ANY, RECORD, TIME, Category, Type
from ...parse import syntax as s
from ...plan.expressions import Call, Expr
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import can_coerce, cast_explicitly
from ..types.names import check_schema
from ..types.overloads import Fit, apply, exact_matches, function_fits, no_function, taking_array
from .aggregates import aggregate_call, ordered_set_call
from .references import named_field
from .windows import window_call

_MAX_ARGUMENTS = 100
_CURRENT_TIME = ("pg_catalog", "current_time")


@expression(s.Call)
def call(node: s.Call, scope: ClauseScope) -> Expr:
    if node.name == _CURRENT_TIME:
        raise unsupported("CURRENT_TIME, whose type is time with time zone,")
    ordered = [key.expression for key in node.order_by if node.within_group]
    arguments = [validate_expression(each, scope) for each in (*node.arguments, *ordered)]
    fits = _fits(node, arguments, scope.context)
    if other := _cast_or_field(node, arguments, fits, scope):
        return other
    if len(fits) != 1:
        check_schema(node.name, scope.context.resolver)
        types = [each.type for each in arguments]
        if not fits and node.name[:-1] in ((), ("pg_catalog",)):
            _refuse_absent(node.name[-1], types)
        raise no_function(".".join(node.name), types, node.argument_names, ambiguous=bool(fits))
    fit = fits[0]
    _check_form(node, fit.function.kind)
    if node.variadic and fit.parameters[-1].is_a(ANY) and arguments[-1].type.element is None:
        message = "VARIADIC argument must be an array"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.arguments[-1].position)
    return _by_kind(node, arguments, apply(fit, arguments, scope.context), scope)


def _refuse_absent(name: str, types: Sequence[Type]) -> None:
    """Tell a function that only PostgreSQL has from one that nobody has."""
    if name in ABSENT:
        raise unsupported(f"the function {name}()")
    if name == "timezone" and types and types[-1].is_a(TIME):
        raise unsupported("AT TIME ZONE on a time, which gives a time with time zone,")


def _fits(node: s.Call, arguments: Sequence[Expr], context: Context) -> list[Fit]:
    if len(arguments) > _MAX_ARGUMENTS:
        message = f"cannot pass more than {_MAX_ARGUMENTS} arguments to a function"
        raise SqlError(SqlState.TOO_MANY_ARGUMENTS, message)
    functions = tuple(context.resolver.catalog.functions(node.name))
    if node.variadic:
        functions = tuple(taking_array(each) if each.variadic else each for each in functions)
    types = tuple(each.type.plain for each in arguments)
    return function_fits(functions, types, node.argument_names)


def _cast_or_field(
    node: s.Call, arguments: Sequence[Expr], fits: Sequence[Fit], scope: ClauseScope
) -> Expr | None:
    """`date(x)` is a cast unless a function fits exactly, and `f(row)` a field unless one fits."""
    if len(arguments) != 1 or exact_matches(fits, [arguments[0].type]):
        return None
    if node != s.Call(node.name, node.arguments):
        return None
    value = arguments[0]
    if value.type.is_a(RECORD):
        return None if fits else named_field(value, node.name[-1], scope)
    type = scope.context.resolver.type(node.name)
    if type is None or type.category is Category.PSEUDO:
        return None
    if not can_coerce(value.type, type, CastContext.EXPLICIT):
        return None
    return cast_explicitly(value, type, scope.context)


def _by_kind(node: s.Call, arguments: Sequence[Expr], bound: Call, scope: ClauseScope) -> Expr:
    if node.over:
        return window_call(node, bound, scope)
    match bound.function.kind:
        case Kind.AGGREGATE:
            return aggregate_call(node, arguments, bound, scope)
        case Kind.ORDERED_SET:
            return ordered_set_call(node, bound, scope)
        case Kind.SET_RETURNING if not scope.clause.allows_set_calls:
            message = f"set-returning functions are not allowed in {scope.clause.value}"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        case Kind.SET_RETURNING:
            scope.select.has_set_calls = True
            return bound
        case _:
            return bound


def _check_form(node: s.Call, kind: Kind) -> None:
    name = ".".join(node.name)
    match kind:
        case Kind.ORDERED_SET if not node.within_group:
            problem = f"WITHIN GROUP is required for ordered-set aggregate {name}"
        case Kind.ORDERED_SET if node.over:
            message = f"OVER is not supported for ordered-set aggregate {name}"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        case Kind.AGGREGATE | Kind.WINDOW if node.within_group:
            problem = f"{name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP"
        case Kind.AGGREGATE if not node.arguments and not node.star:
            problem = f"{name}(*) must be used to call a parameterless aggregate function"
        case Kind.WINDOW if not node.over:
            problem = f"window function {name} requires an OVER clause"
        case Kind.AGGREGATE | Kind.ORDERED_SET | Kind.WINDOW:
            return
        case _:
            if not (clause := _aggregate_clause(node, name)):
                return
            problem = f"{clause} specified, but {name} is not an aggregate function"
    raise SqlError(SqlState.WRONG_OBJECT_TYPE, problem)


def _aggregate_clause(node: s.Call, name: str) -> str | None:
    clauses = (
        (node.star, f"{name}(*)"),
        (node.distinct, "DISTINCT"),
        (node.within_group, "WITHIN GROUP"),
        (node.order_by, "ORDER BY"),
        (node.filter, "FILTER"),
        (node.over, "OVER"),
    )
    return next((text for present, text in clauses if present), None)
