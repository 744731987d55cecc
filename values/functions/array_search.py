"""Finding elements in arrays."""

from collections.abc import Iterable
from dataclasses import replace

from ..codecs import Key
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..types import ANYARRAY, ANYCOMPATIBLE, ANYCOMPATIBLEARRAY, BOOL, INT4, array_of
from .arrays import element_codec
from .declare import CallSite, function, operator

_ARRAY, _ELEMENT = ANYCOMPATIBLEARRAY, ANYCOMPATIBLE


def _keys(site: CallSite, values: Iterable[Datum]) -> list[Key | None]:
    key = element_codec(site).key
    return [None if each is None else key(each) for each in values]


@operator("@>", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True)
def contains(site: CallSite, outer: Array, inner: Array) -> bool:
    return set(_keys(site, inner.elements)) <= set(_keys(site, outer.elements)) - {None}


@operator("<@", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True)
def is_contained(site: CallSite, inner: Array, outer: Array) -> bool:
    return contains(site, outer, inner)


@operator("&&", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True)
def overlap(site: CallSite, left: Array, right: Array) -> bool:
    return bool(set(_keys(site, left.elements)) & set(_keys(site, right.elements)) - {None})


def _matches(site: CallSite, array: Array, sought: Datum) -> list[bool]:
    """For each element, whether it is not distinct from `sought`."""
    wanted, *keys = _keys(site, (sought, *array.elements))
    return [key == wanted for key in keys]


def _refuse_dimensions(array: Array, action: str) -> None:
    if len(array.lengths) > 1:
        message = f"{action} multidimensional arrays is not supported"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _positions(site: CallSite, array: Array, sought: Datum) -> tuple[int, ...]:
    _refuse_dimensions(array, "searching for elements in")
    first = array.lower_bounds[0] if array.elements else 1
    return tuple(index for index, found in enumerate(_matches(site, array, sought), first) if found)


@function("array_positions", [_ARRAY, _ELEMENT], array_of(INT4), strict=False, contextual=True)
def positions(site: CallSite, array: Array | None, sought: Datum) -> Array | None:
    return array and Array.of(_positions(site, array, sought))


@function("array_position", [_ARRAY, _ELEMENT], INT4, strict=False, contextual=True)
@function("array_position", [_ARRAY, _ELEMENT, INT4], INT4, strict=False, contextual=True)
def position(
    site: CallSite, array: Array | None, sought: Datum, start: int | None = -(2**31)
) -> int | None:
    if array is None or not array.elements:
        return None
    found = _positions(site, array, sought)
    if start is None:
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "initial position must not be null")
    return next((index for index in found if index >= start), None)


@function("array_remove", [_ARRAY, _ELEMENT], _ARRAY, strict=False, contextual=True)
def remove(site: CallSite, array: Array | None, unwanted: Datum) -> Array | None:
    if array is None:
        return None
    _refuse_dimensions(array, "removing elements from")
    pairs = zip(array.elements, _matches(site, array, unwanted), strict=True)
    kept = tuple(element for element, found in pairs if not found)
    return Array(kept, (len(kept),), array.lower_bounds) if kept else Array()


@function(
    "array_replace",
    [_ARRAY, _ELEMENT, _ELEMENT],
    _ARRAY,
    strict=False,
    can_fail=False,
    contextual=True,
)
def substitute(site: CallSite, array: Array | None, old: Datum, new: Datum) -> Array | None:
    if array is None:
        return None
    pairs = zip(array.elements, _matches(site, array, old), strict=True)
    return replace(array, elements=tuple(new if found else element for element, found in pairs))
