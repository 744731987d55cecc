"""Overload resolution: fitting arguments to parameters, polymorphic types, and the best match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Protocol, TypeVar

from ....values.datum import Array, Datum
from ....values.errors import SqlError, SqlState
from ....values.functions.declare import CallSite, Function, Kind
from ....values.ranges import family_of, is_multirange
from ....values.types import (
    ANY,
    ANYARRAY,
    ANYCOMPATIBLEARRAY,
    ANYCOMPATIBLEMULTIRANGE,
    ANYCOMPATIBLENONARRAY,
    ANYENUM,
    ANYMULTIRANGE,
    ANYNONARRAY,
    POLYMORPHIC_FAMILIES,
    POLYMORPHIC_RANGES,
    RECORD,
    UNKNOWN,
    Category,
    Field,
    Type,
    array_of,
    record_of,
)
from ...plan.expressions import Call, Expr, Literal
from ..collating import collated_call
from ..context import Context
from .coercion import can_coerce, coerce
from .common import common_type, is_one_domain
from .names import array_type

_POLYMORPHIC = frozenset(it.oid for family in (*POLYMORPHIC_FAMILIES, [ANY]) for it in family)
_COMPATIBLE = POLYMORPHIC_FAMILIES[1]
_ARRAYS = (ANYARRAY, ANYCOMPATIBLEARRAY)
_MULTIRANGES = (ANYMULTIRANGE, ANYCOMPATIBLEMULTIRANGE)


def is_polymorphic(type: Type) -> bool:
    return type.oid in _POLYMORPHIC


@dataclass(frozen=True, slots=True)
class Instantiation:
    element: Type | None
    compatible: Type | None
    range: Type | None = None
    compatible_range: Type | None = None

    def of(self, declared: Type, actual: Type = UNKNOWN) -> Type:
        """The type that a parameter given an `actual`, or a result, has in this call."""
        if declared.is_a(ANY) or (declared.is_a(ANYARRAY) and actual.element):
            return actual.plain
        if not is_polymorphic(declared):
            return declared
        is_compatible = declared.is_a(*_COMPATIBLE)
        if declared.is_a(*POLYMORPHIC_RANGES):
            single = self.compatible_range if is_compatible else self.range
            base = single and family_of(single)[2 if declared.is_a(*_MULTIRANGES) else 1]
        else:
            base = self.compatible if is_compatible else self.element
        if base is None:
            message = "could not determine polymorphic type because input has type unknown"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        if declared.is_a(*_ARRAYS):
            return array_type(base.plain if base.element else base)
        return base


def instantiate(parameters: Sequence[Type], arguments: Sequence[Type]) -> Instantiation | None:
    """None if the arguments do not agree on what the polymorphic parameters are."""
    elements: list[Type] = []
    compatibles: list[Type] = []
    ranges: dict[bool, Type] = {}
    for declared, actual in zip(parameters, arguments, strict=True):
        if not is_polymorphic(declared) or declared.is_a(ANY):
            continue
        is_compatible = declared.is_a(*_COMPATIBLE)
        if declared.is_a(*_ARRAYS) and not actual.is_a(UNKNOWN):
            if actual.element is None:
                return None
            actual = actual.element
        elif declared.is_a(*POLYMORPHIC_RANGES) and not actual.is_a(UNKNOWN):
            is_multiple = declared.is_a(*_MULTIRANGES)
            if actual.category is not Category.RANGE or is_multirange(actual) != is_multiple:
                return None
            actual, single, _ = family_of(actual)
            if not ranges.setdefault(is_compatible, single).is_a(single):
                return None
        if is_compatible:
            compatibles.append(actual)
        elif not actual.is_a(UNKNOWN):
            elements.append(actual.unmodified)
    element = elements[0] if elements else None
    if element and not all(each.is_a(element) for each in elements):
        return None
    if element and (element.is_a(RECORD) or not is_one_domain(elements)):
        element = common_type(elements)
    compatible = common_type(compatibles) if compatibles else None
    if compatibles and compatible is None:
        return None
    typed = [each for each in compatibles if not each.is_a(UNKNOWN)]
    if compatible and typed and typed[0].domain and is_one_domain(typed):
        compatible = typed[0]
    if compatible and True in ranges and not compatible.is_a(family_of(ranges[True])[0]):
        return None
    found = Instantiation(element, compatible, ranges.get(False), ranges.get(True))
    return found if all(_admits(each, found) for each in parameters) else None


def instantiate_chosen(parameters: Sequence[Type], arguments: Sequence[Type]) -> Instantiation:
    """An `anyarray` column of `pg_stats` matches an operator exactly, but has no element type."""
    if (found := instantiate(parameters, arguments)) is None:
        message = 'cannot determine element type of "anyarray" argument'
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return found


def _admits(declared: Type, found: Instantiation) -> bool:
    element = found.element
    if declared.is_a(ANYENUM):
        return element is not None and element.category is Category.ENUM
    if declared.is_a(ANYNONARRAY, ANYARRAY):
        return element is None or element.element is None
    if declared.is_a(ANYCOMPATIBLENONARRAY, ANYCOMPATIBLEARRAY):
        return found.compatible is None or found.compatible.element is None
    return True


class Signature(Protocol):
    @property
    def parameters(self) -> tuple[Type, ...]:
        """One for each argument of the call, in the call's order."""
        ...


S = TypeVar("S", bound=Signature)


def exact_matches(candidates: Sequence[S], arguments: Sequence[Type]) -> list[S]:
    return [each for each in candidates if all(map(Type.is_a, each.parameters, arguments))]


def best_operators(candidates: Sequence[S], operands: Sequence[Type]) -> list[S]:
    """As for functions, but an unknown operand is first taken to be like the other one."""
    known = [each for each in operands if not each.is_a(UNKNOWN)]
    if len(known) == 1 and (found := exact_matches(candidates, known * len(operands))):
        return found
    return best_matches(candidates, operands)


def best_matches(candidates: Sequence[S], arguments: Sequence[Type]) -> list[S]:
    """The one to call; or none if none fits, or several if the call is ambiguous."""
    if found := exact_matches(candidates, arguments):
        return found[:1]
    found = [each for each in candidates if _accepts(each.parameters, arguments)]
    if len(found) > 1:
        found = _with_most(found, arguments, Type.is_a)
        found = _with_most(found, arguments, _is_same_or_preferred)
    if len(found) > 1:
        found = _by_category_of_unknowns(found, arguments)
    if len(found) > 1:
        found = _with_unknowns_like_the_rest(found, arguments)
    return found


def _accepts(parameters: Sequence[Type], arguments: Sequence[Type]) -> bool:
    """Any row is taken for a routine's row here. Their fields are compared once it is chosen."""
    pairs = zip(parameters, arguments, strict=True)
    return (
        all(
            is_polymorphic(declared)
            or (declared.fields and actual.fields)
            or can_coerce(actual, declared)
            for declared, actual in pairs
        )
        and instantiate(parameters, arguments) is not None
    )


def _is_same_or_preferred(declared: Type, actual: Type) -> bool:
    return declared.is_a(actual) or (declared.preferred and declared.category is actual.category)


def _with_most(
    candidates: list[S], arguments: Sequence[Type], counts: Callable[[Type, Type], bool]
) -> list[S]:
    scores = [sum(map(counts, each.parameters, arguments)) for each in candidates]
    best = max(scores)
    return [each for each, score in zip(candidates, scores, strict=True) if score == best]


def _by_category_of_unknowns(candidates: list[S], arguments: Sequence[Type]) -> list[S]:
    """An unknown is a string if it can be, or else of the only category on offer."""
    kept = candidates
    for index in (index for index, each in enumerate(arguments) if each.is_a(UNKNOWN)):
        offered = {each.parameters[index] for each in candidates}
        categories = {each.category for each in offered}
        if Category.STRING in categories:
            offered = {each for each in offered if each.category is Category.STRING}
        elif len(categories) > 1:
            return candidates
        offered = {each for each in offered if each.preferred} or offered
        kept = [each for each in kept if each.parameters[index] in offered]
    return kept or candidates


def _with_unknowns_like_the_rest(candidates: list[S], arguments: Sequence[Type]) -> list[S]:
    known = {each for each in arguments if not each.is_a(UNKNOWN)}
    if len(known) != 1:
        return candidates
    assumed = [*known] * len(arguments)
    kept = [each for each in candidates if _accepts(each.parameters, assumed)]
    return kept if len(kept) == 1 else candidates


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
        if function.kind is not Kind.OPERATOR and (fit := fit_of(function, len(types), names)):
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
    if function.extension:
        context.resolver.note_extension(function.extension)
    actual = instantiate_chosen(fit.parameters, [each.type for each in arguments])
    given = {
        slot: value
        if declared.is_a(ANY)
        else coerce(value, actual.of(declared, value.type), context)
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
    ordered = tuple(given[slot] for slot in range(len(given)))
    return collated_call(Call(function, ordered, result), context.resolver.catalog)


def fit_of(function: Function, count: int, names: tuple[str, ...]) -> Fit | None:
    declared = function.parameters
    slots = list(range(count - len(names)))
    if function.variadic and not names and count >= len(declared):
        return Fit(function, declared + declared[-1:] * (count - len(declared)), tuple(slots))
    if function.variadic and names:
        return None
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
