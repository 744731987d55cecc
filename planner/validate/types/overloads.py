"""Choosing among overloads, by PostgreSQL's rules for categories, preferred types and `unknown`."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from ....values.types import UNKNOWN, Category, Type
from .coercion import can_coerce
from .polymorphism import instantiate, is_polymorphic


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
    pairs = zip(parameters, arguments, strict=True)
    return (
        all(is_polymorphic(declared) or can_coerce(actual, declared) for declared, actual in pairs)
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
