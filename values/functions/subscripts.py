"""`ARRAY[...]`, subscripts and slices, and assignment to them."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ...native.registers import Int
from ...native.strings import Builder, Text
from ..casts import members
from ..codecs.arrays import check_shape
from ..compiled import nested
from ..compiled.forms import Value
from ..compiled.site import Site, SiteFacts, only_if
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..types import ANYARRAY, ANYELEMENT, CHAR, INT4, NAME, Category, Type
from .declare import CallSite, syntax

_NO_LOWER, _NO_UPPER = -(2**31), 2**31 - 1
_MOST_COMPILED = 200


def subscript_error(message: str, detail: str | None = None) -> SqlError:
    return SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, message, detail=detail)


def subscripts_of(array: Array) -> list[range]:
    """The valid subscripts of each dimension."""
    bounds = zip(array.lower_bounds, array.lengths, strict=True)
    return [range(lower, lower + length) for lower, length in bounds]


def stacked(arrays: Sequence[Array]) -> Array | None:
    """The arrays as one of a further dimension, or None if their shapes differ."""
    first = arrays[0]
    if any((a.lengths, a.lower_bounds) != (first.lengths, first.lower_bounds) for a in arrays):
        return None
    if not first.elements:
        return first
    lengths, lower_bounds = (len(arrays), *first.lengths), (1, *first.lower_bounds)
    check_shape(lengths, lower_bounds)
    return Array(tuple(chain.from_iterable(a.elements for a in arrays)), lengths, lower_bounds)


def _stacks(types: Sequence[Type], result: Type) -> bool:
    element = result.element
    return any(it.category is Category.ARRAY and not (element and it.is_a(element)) for it in types)


def _lists_few(facts: SiteFacts) -> bool:
    return len(facts.types) <= _MOST_COMPILED and not _stacks(facts.types, facts.result)


@only_if(_lists_few)
def _construct(site: Site, *elements: Value) -> Text:
    out = Builder.new(site.code)
    for each in elements:
        members.add_element(site, out, each)
    return nested.closed(out)


@syntax(
    "$array",
    [ANYELEMENT],
    ANYARRAY,
    variadic=True,
    strict=False,
    contextual=True,
    compiled=_construct,
)
def construct(site: CallSite, *elements: Any) -> Array:
    if not _stacks(site.argument_types, site.result_type):
        return Array.of(elements)
    array = stacked([each or Array() for each in elements])
    if array is None:
        raise subscript_error(
            "multidimensional arrays must have array expressions with matching dimensions"
        )
    return array


def _element_at(site: Site, array: Text, *indexes: Int) -> Value:
    code = site.code
    offset = code.variable(indexes[0] - 1)
    with code.when(~nested.is_list(array) | code.flag(len(indexes) > 1)):
        offset.value = 0
        for number, index in enumerate(indexes, 1):
            count, lower, length = members.dimension_of(site, array, code.int(number))
            site.null_if((count != len(indexes)) | ~(index - lower).below(length))
            offset.value = offset.value * length + index - lower
    item = nested.element(array, offset.value)
    site.null_if(item.length == 0)
    return members.read_element(site, site.result, item)


@syntax(
    "$subscript", [ANYARRAY, INT4], ANYELEMENT, variadic=True, can_fail=False, compiled=_element_at
)
def element_at(array: Array, *indexes: int) -> Datum:
    if len(indexes) != len(array.lengths):
        return None
    offset = 0
    for index, lower, length in zip(indexes, array.lower_bounds, array.lengths, strict=True):
        if not 0 <= index - lower < length:
            return None
        offset = offset * length + index - lower
    return array.elements[offset]


@only_if(lambda facts: len(facts.types) == 3)
def _slice_of(site: Site, array: Text, lower: Int, upper: Int) -> Text:
    out, index = Builder.new(site.code), site.code.variable(1)
    with nested.elements(members.as_list(site, array)) as item:
        with site.code.when(index.value.between(lower, upper)):
            nested.add_item(out, item)
        index.value += 1
    return nested.closed(out)


@syntax("$slice", [ANYARRAY, INT4], ANYARRAY, variadic=True, can_fail=False, compiled=_slice_of)
def slice_of(array: Array, *bounds: int) -> Array:
    if len(bounds) > 2 * len(array.lengths):
        return Array()
    box = [
        range(max(asked.start, valid.start), min(asked.stop, valid.stop))
        for asked, valid in zip(_box(array, bounds), subscripts_of(array), strict=True)
    ]
    if not all(box):
        return Array()
    elements = tuple(array.elements[offset] for offset in _offsets(array, box))
    return Array(elements, tuple(map(len, box)), (1,) * len(box))


def _box(array: Array, bounds: Sequence[int]) -> list[range]:
    """The subscripts that a slice names, with the array's own where it names none."""
    whole = subscripts_of(array)
    named = [
        range(
            valid.start if lower == _NO_LOWER else lower,
            valid.stop if upper == _NO_UPPER else upper + 1,
        )
        for lower, upper, valid in zip(bounds[::2], bounds[1::2], whole, strict=False)
    ]
    return named + whole[len(named) :]


def _offsets(array: Array, box: Sequence[range]) -> list[int]:
    offsets = [0]
    for indexes, lower, length in zip(box, array.lower_bounds, array.lengths, strict=True):
        offsets = [offset * length + index - lower for offset in offsets for index in indexes]
    return offsets


@syntax("$assign", [ANYARRAY, ANYELEMENT, INT4], ANYARRAY, variadic=True, strict=False)
def assign_element(array: Array | None, value: Datum, *indexes: int | None) -> Array:
    array = array or Array()
    box = [range(index, index + 1) for index in _not_null(indexes)]
    if array.elements and len(box) != len(array.lengths):
        raise subscript_error("wrong number of array subscripts")
    return _assigned(array, box, (value,))


@syntax("$assign_slice", [ANYARRAY, ANYARRAY, INT4], ANYARRAY, variadic=True, strict=False)
def assign_slice(array: Array | None, source: Array | None, *written: int | None) -> Array:
    array, bounds = array or Array(), _not_null(written)
    if source is None:
        return array
    if array.elements:
        if len(bounds) > 2 * len(array.lengths):
            raise subscript_error("wrong number of array subscripts")
        box = _box(array, bounds)
        if not all(box):
            raise subscript_error("upper bound cannot be less than lower bound")
    elif _NO_LOWER in bounds[::2] or _NO_UPPER in bounds[1::2]:
        raise subscript_error(
            "array slice subscript must provide both boundaries",
            "When assigning to a slice of an empty array value, "
            "slice boundaries must be fully specified.",
        )
    else:
        box = [range(low, high + 1) for low, high in zip(bounds[::2], bounds[1::2], strict=True)]
    return _assigned(array, box, source.elements)


def _not_null(subscripts: Sequence[int | None]) -> list[int]:
    if None in subscripts:
        message = "array subscript in assignment must not be null"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    return [each for each in subscripts if each is not None]


def _assigned(array: Array, box: Sequence[range], values: Sequence[Datum]) -> Array:
    """`array` with `values` in `box`. An empty array, or one of one dimension, grows to hold it."""
    whole = subscripts_of(array) or box
    if len(whole) == 1:
        whole = [range(min(whole[0].start, box[0].start), max(whole[0].stop, box[0].stop))]
    elif any(a.start < b.start or a.stop > b.stop for a, b in zip(box, whole, strict=True)):
        raise subscript_error("array subscript out of range")
    lengths = tuple(each.stop - each.start for each in whole)
    shape = Array((), lengths, tuple(each.start for each in whole))
    check_shape(shape.lengths, shape.lower_bounds)
    if math.prod(map(len, box)) > len(values):
        raise subscript_error("source array too small")
    elements: list[Datum] = [None] * math.prod(lengths)
    start = array.lower_bounds[0] - whole[0].start if array.elements else 0
    elements[start : start + len(array.elements)] = array.elements
    for offset, value in zip(_offsets(shape, box), values, strict=False):
        elements[offset] = value
    return Array(tuple(elements), lengths, shape.lower_bounds) if elements else Array()


@syntax("$name_byte", (NAME, INT4), CHAR, can_fail=False)
def name_byte(name: str, offset: int) -> str | None:
    if not 0 <= offset < NAME.size:
        return None
    return name.encode()[offset : offset + 1].decode("latin-1")
