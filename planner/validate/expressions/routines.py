"""Calls of users' functions, procedures and aggregates, where they differ from the built-in."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from ....catalog.objects import Routine, RoutineParameter
from ....catalog.routines import routine_of, taking_declared
from ....values.errors import SqlError
from ....values.functions import builtin
from ....values.functions.declare import Function, Kind
from ....values.types import ANYNONARRAY, Field, Type, array_of, record_of
from ...bodies import only_query, parameter_types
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
from ..types.coercion import coerce
from ..types.names import array_type
from ..types.overloads import Fit, fit_of, instantiate, is_polymorphic, no_function
from ..variables import Variables


def candidates(
    functions: Sequence[Function], types: Sequence[Type], names: tuple[str, ...]
) -> tuple[tuple[Function, ...], list[Fit]]:
    """Less the routines that take another table's row, or that an earlier schema's hides.

    Also the fits that are ambiguous, since two routines of one schema differ only in defaults.
    """
    kept: dict[tuple[Type, ...], Fit] = {}
    ambiguous: list[Fit] = []
    fits = filter(None, (fit_of(each, len(types), names) for each in functions))
    # Of those that differ only in domains, the one that has the arguments' comes first.
    for fit in sorted(fits, key=lambda each: _foreign_domains(each, types)):
        if any(map(_is_another_row, fit.parameters, types)):
            continue
        function = fit.function
        first = kept.setdefault(fit.parameters, fit)
        ours, theirs = routine_of(function), routine_of(first.function)
        if _foreign_domains(first, types) < _foreign_domains(fit, types):
            continue
        if first is not fit and ours and theirs and ours.parent_oid == theirs.parent_oid:
            if first.function.variadic == function.variadic:
                ambiguous.append(first)
            elif first.function.variadic:
                kept[fit.parameters] = fit
    return tuple(each.function for each in kept.values()), ambiguous


def _foreign_domains(fit: Fit, types: Sequence[Type]) -> int:
    pairs = zip(fit.parameters, types, strict=True)
    return sum(1 + any(own.domains) for own, actual in pairs if own.domains != actual.domains)


def _is_another_row(declared: Type, actual: Type) -> bool:
    oids = [(each.element or each).relation_oid for each in (declared, actual)]
    return all(oids) and oids[0] != oids[1]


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
        values[slot] = coerce(value, wanted := actual.of(type, value.type), context)
        if wanted.has_domain:
            values[slot] = entering(wanted, value, values[slot], context)
    ordered = [values[slot] for slot in range(len(values))]
    if is_spread:
        rest = tuple(ordered[last:])
        ordered[last:] = [Call(builtin("$array"), rest, array_type(rest[0].type.plain))]
    result = actual.of(routine.result)
    if routine.returns_row:
        result = record_of(tuple(Field(it.name, actual.of(it.type)) for it in routine.columns))
    return Call(taking_declared(function), tuple(ordered), result)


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
        return value if is_polymorphic(parameter.type) else coerce(value, parameter.type, context)
    except SqlError as error:
        error.position = None  # It points into the default's text.
        raise
