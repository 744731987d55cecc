"""What `anyelement`, `anycompatible` and their kin stand for in one call."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....values.errors import SqlError, SqlState
from ....values.types import (
    ANY,
    ANYARRAY,
    ANYCOMPATIBLE,
    ANYCOMPATIBLEARRAY,
    ANYELEMENT,
    ANYENUM,
    ANYNONARRAY,
    RECORD,
    UNKNOWN,
    Category,
    Type,
)
from .common import common_type
from .names import array_type

_ELEMENTS = (ANYELEMENT, ANYNONARRAY, ANYENUM)
_POLYMORPHIC = frozenset(
    each.oid for each in (*_ELEMENTS, ANYARRAY, ANYCOMPATIBLE, ANYCOMPATIBLEARRAY, ANY)
)


def is_polymorphic(type: Type) -> bool:
    return type.oid in _POLYMORPHIC


@dataclass(frozen=True, slots=True)
class Instantiation:
    element: Type | None
    compatible: Type | None

    def of(self, declared: Type, actual: Type = UNKNOWN) -> Type:
        """The type that a parameter given an `actual`, or a result, has in this call."""
        if declared.is_a(ANY) or (declared.is_a(ANYARRAY) and actual.element):
            return actual.plain
        if not is_polymorphic(declared):
            return declared
        base = self.element if declared.is_a(ANYARRAY, *_ELEMENTS) else self.compatible
        if base is None:
            message = "could not determine polymorphic type because input has type unknown"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        return array_type(base) if declared.is_a(ANYARRAY, ANYCOMPATIBLEARRAY) else base


def instantiate(parameters: Sequence[Type], arguments: Sequence[Type]) -> Instantiation | None:
    """None if the arguments do not agree on what the polymorphic parameters are."""
    elements: list[Type] = []
    compatibles: list[Type] = []
    for declared, actual in zip(parameters, arguments, strict=True):
        if not is_polymorphic(declared) or declared.is_a(ANY):
            continue
        if declared.is_a(ANYARRAY, ANYCOMPATIBLEARRAY) and not actual.is_a(UNKNOWN):
            if actual.element is None:
                return None
            actual = actual.element
        if declared.is_a(ANYCOMPATIBLE, ANYCOMPATIBLEARRAY):
            compatibles.append(actual)
        elif not actual.is_a(UNKNOWN):
            elements.append(actual.plain)
    element = elements[0] if elements else None
    if element and not all(each.is_a(element) for each in elements):
        return None
    if element and element.is_a(RECORD):
        element = common_type(elements)
    compatible = common_type(compatibles) if compatibles else None
    if compatibles and compatible is None:
        return None
    found = Instantiation(element, compatible)
    return found if all(_admits(each, found) for each in parameters) else None


def _admits(declared: Type, found: Instantiation) -> bool:
    element = found.element
    if declared.is_a(ANYENUM):
        return element is not None and element.category is Category.ENUM
    if declared.is_a(ANYNONARRAY, ANYARRAY):
        return element is None or element.element is None
    if declared.is_a(ANYCOMPATIBLEARRAY):
        return found.compatible is None or found.compatible.element is None
    return True
