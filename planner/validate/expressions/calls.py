"""Calls by name: which function is meant, and whether it is called as its kind must be."""

from collections.abc import Sequence
from dataclasses import replace

from ....catalog.domains import listed_domain
from ....catalog.objects import RoutineKind
from ....catalog.routines import routine_of, taking_declared
from ....values.casts import CastContext
from ....values.collations import type_collation
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.functions.absent import ABSENT
from ....values.functions.declare import Function, Kind
from ....values.types import ANY, ANYARRAY, RECORD, REGTYPE, TEXT, Category, array_of
from ...parse import syntax as s
from ...plan.expressions import Call, Cast, Expr, Literal
from ..collating import of_its_domain, passed_to_routine
from ..collation import uncollated
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..parameters import Parameters
from ..stored.domains import within
from ..types.coercion import can_coerce, cast_explicitly
from ..types.names import check_schema
from ..types.overloads import Fit, apply, exact_matches, function_fits, no_function, taking_array
from .aggregates import aggregate_call, ordered_set_call
from .collations import collation_for
from .operators import is_unbuilt
from .references import named_field
from .routines import candidates, gathered, note_body, routine_call
from .windows import window_call

_MAX_ARGUMENTS = 100
_PARTLY_BUILT = ("ts_headline",)


@expression(s.Call)
def call(node: s.Call, scope: ClauseScope) -> Expr:
    node = _without_output_marks(node, scope.context.parameters)
    ordered = [key.expression for key in node.order_by if node.within_group]
    arguments = [validate_expression(each, scope) for each in (*node.arguments, *ordered)]
    arguments = list(map(_with_known_elements, arguments))
    fits = _fits(node, arguments, scope.context)
    if other := _cast_or_field(node, arguments, fits, scope):
        return other
    if not fits and node.name[-1] == "pg_collation_for" and len(arguments) == 1:
        return collation_for(arguments[0], scope)
    if len(fits) != 1:
        if not fits:
            _refuse_other_kind(node, arguments, scope.context)
        check_schema(node.name, scope.context.resolver)
        types = [each.type for each in arguments]
        if not fits and is_unbuilt(node.name[-1], scope.context):
            raise unsupported(f"the function {node.name[-1]}()")
        if not fits and node.name[:-1] in ((), ("pg_catalog",)):
            _refuse_absent(node.name[-1])
        error = no_function(".".join(node.name), types, node.argument_names, ambiguous=bool(fits))
        if node.is_procedure:
            error.message = error.message.replace("function", "procedure", 1)
        raise error
    fit = fits[0]
    _check_form(node, fit.function.kind)
    if transcript := scope.context.transcript:
        transcript.note_function(node, fit.function)
    if node.variadic and fit.parameters[-1].is_a(ANY) and arguments[-1].type.element is None:
        message = "VARIADIC argument must be an array"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.arguments[-1].position)
    if (routine := routine_of(fit.function)) is None:
        bound = apply(fit, arguments, scope.context)
        return _with_domains(uncollated(_by_kind(node, arguments, bound, scope)), scope.context)
    scope.context.resolver.note_routine(node.name, routine)
    bound = routine_call(routine, fit, arguments, scope.context)
    if routine.returns_set:
        note_body(routine, bound, scope.context)
    if not routine.bound:  # Its collations were settled when it was defined.
        bound = replace(bound, arguments=passed_to_routine(bound.arguments))
    if routine.aggregation is None:
        if not any(type_collation(each.type) for each in bound.arguments):
            return of_its_domain(
                _by_kind(node, arguments, bound, scope), scope.context.resolver.catalog
            )
        return _by_kind(node, arguments, bound, scope)
    gathering, fold = gathered(bound)
    if node.distinct and node.order_by:
        raise unsupported("DISTINCT with ORDER BY in an aggregate of your own")
    return fold(_by_kind(node, arguments, gathering, scope))


def _without_output_marks(node: s.Call, parameters: Parameters) -> s.Call:
    """JDBC passes a parameter of type void for each output. Only a procedure has a place for it."""

    def is_mark(argument: s.Expression) -> bool:
        return isinstance(argument, s.Parameter) and parameters.is_void(argument.number)

    if not any(map(is_mark, node.arguments)):
        return node
    null = s.Literal(s.LiteralKind.NULL)
    kept = (each for each in node.arguments if node.is_procedure or not is_mark(each))
    return replace(node, arguments=tuple(null if is_mark(each) else each for each in kept))


def _with_known_elements(value: Expr) -> Expr:
    """Only columns such as those of `pg_stats` are an `anyarray`. Functions get them as text[]."""
    return Cast(Cast(value, TEXT), array_of(TEXT)) if value.type.is_a(ANYARRAY) else value


def _with_domains(value: Expr, context: Context) -> Expr:
    """The few built-in functions that must know of domains, which no running plan does."""
    if not isinstance(value, Call):
        return value
    if value.function.name == "pg_typeof":
        if oid := listed_domain(value.arguments[0].type, context.resolver.catalog):
            return Call(builtin("$domain_of"), (*value.arguments, Literal(oid, REGTYPE)), REGTYPE)
    elif "_populate_record" in value.function.name and value.type.has_domain:
        if value.function.kind is Kind.SET_RETURNING:
            raise unsupported(f"{value.function.name}() for a row that has a domain")
        return within(value.type, value, context)
    elif value.type.family and value.type.has_domain and value.function.kind is Kind.SCALAR:
        return within(value.type, value, context)  # It may be a range's constructor.
    return value


def _refuse_other_kind(node: s.Call, arguments: Sequence[Expr], context: Context) -> None:
    if _fits(replace(node, is_procedure=not node.is_procedure), arguments, context):
        types = ", ".join(each.type.sql_name for each in arguments)
        problem, hint = (
            ("is not a procedure", "To call a function, use SELECT.")
            if node.is_procedure
            else ("is a procedure", "To call a procedure, use CALL.")
        )
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f"{node.name[-1]}({types}) {problem}", hint=hint)


def _refuse_absent(name: str) -> None:
    """Tell a function that only PostgreSQL has from one that nobody has."""
    if name in ABSENT or name in _PARTLY_BUILT:
        raise unsupported(f"the function {name}()")


def _fits(node: s.Call, arguments: Sequence[Expr], context: Context) -> list[Fit]:
    if len(arguments) > _MAX_ARGUMENTS:
        message = f"cannot pass more than {_MAX_ARGUMENTS} arguments to a function"
        raise SqlError(SqlState.TOO_MANY_ARGUMENTS, message)
    if node.is_procedure:
        catalog = context.resolver.catalog
        named = catalog.routines(node.name)
        functions = tuple(catalog.function(it) for it in named if it.kind is RoutineKind.PROCEDURE)
    else:
        functions = tuple(context.resolver.functions(node.name))
    if node.variadic:
        functions = tuple(map(_taking_array, functions))
    types = tuple(each.type.plain for each in arguments)
    if not any(map(routine_of, functions)):
        return function_fits(functions, types, node.argument_names)
    declared = [each.type for each in arguments]
    functions, ambiguous = candidates(functions, declared, node.argument_names, context)
    fits = function_fits(functions, types, node.argument_names)
    return fits * 2 if any(each in ambiguous for each in fits) else fits


def _taking_array(function: Function) -> Function:
    if not function.variadic:
        return function
    return taking_declared(function) if routine_of(function) else taking_array(function)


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
