"""Fitting a call's arguments to a function's parameters: named, variadic and left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from ....values.datum import Array, Datum
from ....values.errors import SqlError, SqlState
from ....values.functions.declare import CallSite, Function, Kind
from ....values.types import ANY, ANYARRAY, RECORD, Field, Type, array_of, record_of
from ...plan.expressions import Call, Expr, Literal
from ..context import Context
from .coercion import coerce
from .overloads import best_matches, best_operators
from .polymorphism import instantiate, is_polymorphic


@dataclass(frozen=True, slots=True)
class Fit:
    """One way to take a call's arguments."""

    function: Function
    parameters: tuple[Type, ...]
    slots: tuple[int, ...]
    """The place in the function's own order of each argument."""


@lru_cache(maxsize=4096)
def function_fits(
    functions: tuple[Function, ...], types: tuple[Type, ...], names: tuple[str, ...]
) -> list[Fit]:
    """The `best_matches` for arguments of these types, of which the last have `names`."""
    fits: dict[tuple[Type, ...], Fit] = {}
    # Where two take the arguments alike, the one with less to repeat or fill in hides the other.
    for function in sorted(functions, key=lambda each: (each.variadic, len(each.parameters))):
        if function.kind is not Kind.OPERATOR and (fit := _fit(function, len(types), names)):
            fits.setdefault(fit.parameters, fit)
    return best_matches(list(fits.values()), types)


@lru_cache(maxsize=4096)
def operator_fits(functions: tuple[Function, ...], types: tuple[Type, ...]) -> list[Fit]:
    slots = tuple(range(len(types)))
    fits = [
        Fit(each, each.parameters, slots)
        for each in functions
        if each.kind is Kind.OPERATOR and len(each.parameters) == len(types)
    ]
    return best_operators(fits, types)


def apply(fit: Fit, arguments: Sequence[Expr], context: Context) -> Call:
    """The call, with its arguments cast, in order and complete."""
    function = fit.function
    actual = instantiate(fit.parameters, [each.type for each in arguments])
    assert actual
    given = {
        slot: coerce(value, actual.of(declared, value.type), context)
        for slot, declared, value in zip(fit.slots, fit.parameters, arguments, strict=True)
    }
    first_default = len(function.parameters) - len(function.defaults)
    for slot, default in enumerate(function.defaults, first_default):
        if slot not in given:
            given[slot] = Literal(default, actual.of(function.parameters[slot]))
    if len(function.columns) > 1:
        result = record_of(tuple(Field(f.name, actual.of(f.type)) for f in function.columns))
    elif function.result == RECORD and function.parameters == (RECORD,):
        result = given[0].type
    else:
        result = actual.of(function.result)
    return Call(function, tuple(given[slot] for slot in range(len(given))), result)


def _fit(function: Function, count: int, names: tuple[str, ...]) -> Fit | None:
    declared = function.parameters
    slots = list(range(count - len(names)))
    if function.variadic and not names and count >= len(declared):
        return Fit(function, declared + declared[-1:] * (count - len(declared)), tuple(slots))
    if count > len(declared) or not set(names) <= set(function.names):
        return None
    slots += map(function.names.index, names)
    required = range(len(declared) - len(function.defaults))
    if len(set(slots)) < count or not set(required) <= set(slots):
        return None
    return Fit(function, tuple(declared[slot] for slot in slots), tuple(slots))


@cache
def taking_array(function: Function) -> Function:
    """A variadic function as `f(VARIADIC array)` calls it: the elements are its last arguments."""
    *fixed, repeated = function.parameters

    def spread(site: CallSite, *arguments: Datum) -> Datum:
        *first, array = arguments
        element = site.argument_types[-1].element
        # Only format() has a result without its array: the others are strict in it.
        if array is None and function.name != "format":
            return None
        values = array.elements if isinstance(array, Array) else ()
        if function.strict and None in values:
            return None
        if not function.contextual:
            return function.definition(*first, *values)
        types = site.argument_types[:-1] + (element or repeated,) * len(values)
        return function.definition(replace(site, argument_types=types), *first, *values)

    last = ANY if repeated.is_a(ANY) else ANYARRAY if is_polymorphic(repeated) else None
    return replace(
        function,
        name=f"{function.name} variadic",
        parameters=(*fixed, last or array_of(repeated)),
        definition=spread,
        contextual=True,
        variadic=False,
        defaults=(),
        kernel=None,
    )


def no_function(
    name: str, types: Sequence[Type], names: Sequence[str], *, ambiguous: bool
) -> SqlError:
    labels = [""] * (len(types) - len(names)) + [f"{each} => " for each in names]
    listed = ", ".join(label + each.sql_name for label, each in zip(labels, types, strict=True))
    if ambiguous:
        hint = "Could not choose a best candidate function. "
        state, problem = SqlState.AMBIGUOUS_FUNCTION, "is not unique"
    else:
        hint = "No function matches the given name and argument types. "
        state, problem = SqlState.UNDEFINED_FUNCTION, "does not exist"
    hint += "You might need to add explicit type casts."
    return SqlError(state, f"function {name}({listed}) {problem}", hint=hint)
