"""Calls of users' functions, procedures and aggregates, where they differ from the built-in."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from ....catalog.inheritance import descends_from
from ....catalog.objects import Routine, RoutineKind, RoutineParameter
from ....catalog.reader import CatalogReader
from ....catalog.routines import as_volatile, routine_of, taking_declared
from ....values.errors import SqlError
from ....values.functions import builtin
from ....values.functions.declare import Function, Kind
from ....values.types import ANYNONARRAY, RECORD, Field, Type, array_of, record_of
from ....values.volatility import Volatility
from ...bodies import may_have_effects, may_vary, only_query, parameter_types
from ...plan.expressions import TRUE, Call, Expr
from ..building import anonymous_row
from ..context import Context
from ..dispatch import validate_expression, validate_rows
from ..names.clauses import Clause
from ..names.scopes import CatalogScope, SelectScope
from ..parameters import Parameters
from ..resolver import Resolver
from ..stored.domains import entering
from ..stored.names import PinnedResolver, pinned_context, stored_expression
from ..types.coercion import can_coerce, cannot_cast, coerce, declared_as, shaped_for
from ..types.names import array_type
from ..types.overloads import Fit, fit_of, instantiate, is_polymorphic, no_function
from ..variables import Variables


def candidates(
    functions: Sequence[Function], types: Sequence[Type], names: tuple[str, ...], context: Context
) -> tuple[tuple[Function, ...], list[Fit]]:
    """Less the routines that take another table's row, or that an earlier schema's hides.

    Also the fits that are ambiguous, since two routines of one schema differ only in defaults, or
    in rows that the argument is not.
    """
    kept: dict[tuple[Type, ...], Fit] = {}
    ambiguous: list[Fit] = []
    fits = filter(None, (fit_of(each, len(types), names) for each in functions))
    # Of those that differ only in domains or rows, the one that has the arguments' comes first.
    for fit in sorted(fits, key=lambda each: _foreign_types(each, types)):
        if any(_is_another_row(*pair, context) for pair in zip(fit.parameters, types, strict=True)):
            continue
        function = fit.function
        first = kept.setdefault(shape := tuple(map(_any_row, fit.parameters)), fit)
        ours, theirs = routine_of(function), routine_of(first.function)
        if _foreign_types(first, types) < _foreign_types(fit, types):
            continue
        if first is not fit and ours and theirs and ours.parent_oid == theirs.parent_oid:
            if first.function.variadic == function.variadic:
                ambiguous.append(first)
            elif first.function.variadic:
                kept[shape] = fit
    return tuple(each.function for each in kept.values()), ambiguous


def _foreign_types(fit: Fit, types: Sequence[Type]) -> int:
    return sum(
        (1 + any(own.domains)) * (own.domains != actual.domains)
        + (_relation_oid(own) != _relation_oid(actual))
        for own, actual in zip(fit.parameters, types, strict=True)
    )


def _relation_oid(type: Type) -> int:
    return (type.element or type).relation_oid


def _any_row(type: Type) -> Type:
    return (array_of(RECORD) if type.element else RECORD) if _relation_oid(type) else type


def _is_another_row(declared: Type, actual: Type, context: Context) -> bool:
    wanted, given = _relation_oid(declared), _relation_oid(actual)
    is_other = bool(wanted and given) and wanted != given
    return is_other and not descends_from(given, wanted, context.resolver.catalog)


def routine_call(routine: Routine, fit: Fit, arguments: Sequence[Expr], context: Context) -> Call:
    """The call, with an argument for each parameter as it was declared."""
    function, parameters = fit.function, routine.arguments
    values, declared = dict(zip(fit.slots, arguments, strict=True)), [*fit.parameters]
    last = len(parameters) - 1
    is_spread = function.variadic and last in values
    for slot, parameter in enumerate(parameters):
        if slot not in values:
            values[slot] = default_value(parameter, context)
            declared.append(parameter.type)
    types = [each.type for each in values.values()]
    if (actual := instantiate(declared, types)) is None:
        raise no_function(routine.name, types, (), ambiguous=False)
    for (slot, value), type in zip(list(values.items()), declared, strict=True):
        value = shaped_for(wanted := actual.of(type, value.type), value, context)
        if _relation_oid(wanted) and not can_coerce(value.type, wanted):
            raise cannot_cast(value.type, wanted)
        values[slot] = coerce(value, wanted, context)
        if wanted.has_domain:
            values[slot] = entering(wanted, value, values[slot], context)
        elif any(value.type.domains) and not is_polymorphic(type):
            values[slot] = declared_as(values[slot], wanted)
    ordered = [values[slot] for slot in range(len(values))]
    if is_spread:
        rest = tuple(ordered[last:])
        array = array_type(actual.of(function.parameters[-1], rest[0].type).unmodified)
        ordered[last:] = [Call(builtin("$array"), rest, array)]
    result = actual.of(routine.result)
    if routine.returns_row:
        result = record_of(tuple(Field(it.name, actual.of(it.type)) for it in routine.columns))
    function = _by_its_body(taking_declared(function), routine, context.resolver.catalog)
    return Call(function, tuple(ordered), result)


def _by_its_body(function: Function, routine: Routine, catalog: CatalogReader) -> Function:
    """PostgreSQL calls a STABLE function for each row, so people rely on one that uses `random`."""
    if routine.volatility is Volatility.IMMUTABLE or routine.kind is not RoutineKind.FUNCTION:
        return function
    if routine.volatility is Volatility.STABLE and not may_vary(routine, catalog):
        return function
    return as_volatile(function, has_effects=may_have_effects(routine, catalog))


def note_body(routine: Routine, call: Call, outer: Context) -> None:
    """The body of a table function may be put into the plan, so its privileges count from here."""
    if routine.oid in outer.open_views or not outer.findings.will_run:
        return
    with suppress(SqlError):  # Then it is not inlined, and a call reports the fault.
        if found := only_query(routine):
            (query, sql), catalog = found, outer.resolver.catalog
            types = parameter_types(routine, [each.type for each in call.arguments])
            # It is read as the rule will read it, outside the views and policies around the call.
            callers = (it for it in outer.open_views if isinstance(catalog.object(it), Routine))
            context = Context(
                PinnedResolver(catalog, routine.bound) if routine.bound else Resolver(catalog),
                outer.environment,
                Parameters([types[each] for each in sql.slots]),
                outer.findings,
                open_views=(*callers, routine.oid),
                variables=Variables(sql.names),
            )
            validate_rows(query, CatalogScope(context)).plan(context)


def gathered(call: Call) -> tuple[Call, Callable[[Expr], Expr]]:
    """An aggregate as `array_agg` of its arguments' rows, and the call that folds that array."""
    row = anonymous_row(call.arguments or [TRUE])
    rows = Call(builtin("array_agg", ANYNONARRAY), (row,), array_of(row.type))
    return rows, lambda array: Call(_folding(call.function), (array,), call.type)


@lru_cache(maxsize=1024)
def _folding(aggregate: Function) -> Function:
    return replace(aggregate, kind=Kind.SCALAR, strict=False)


def default_value(parameter: RoutineParameter, outer: Context) -> Expr:
    assert parameter.default
    context = pinned_context(parameter.default, outer)
    scope = SelectScope(CatalogScope(context)).clause(Clause.DEFAULT)
    try:
        value = validate_expression(stored_expression(parameter.default), scope)
        if is_polymorphic(parameter.type):
            return value
        return coerce(shaped_for(parameter.type, value, context), parameter.type, context)
    except SqlError as error:
        error.position = None  # It points into the default's text.
        raise
