"""Array functions: shapes, building arrays from arrays, and finding elements."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from ...native.arenas import allocate
from ...native.registers import Bounds, Flag, Int
from ...native.strings import Builder, Text, decimal_text
from ..casts import members
from ..codecs import AnyCodec, ComparisonKey, codec
from ..codecs.arrays import MAX_ELEMENTS, check_shape, show_bounds
from ..codecs.nested import follows_settings, member_key
from ..compiled import nested
from ..compiled.forms import Value
from ..compiled.site import Site, SiteFacts, only_if
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import checked
from ..sizes import require_room
from ..types import (
    ANYARRAY,
    ANYCOMPATIBLE,
    ANYCOMPATIBLEARRAY,
    ANYELEMENT,
    BOOL,
    DATE,
    INT4,
    INTEGERS,
    NAME,
    OID,
    TEXT,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    UUID,
    VARCHAR,
    Category,
    array_of,
)
from ..volatility import Volatility
from .declare import CallSite, function, operator, set_returning, syntax
from .subscripts import subscript_error, subscripts_of

_ARRAY, _ELEMENT = ANYCOMPATIBLEARRAY, ANYCOMPATIBLE
_SPELLED_ONE_WAY = (
    BOOL,
    *INTEGERS,
    OID,
    TEXT,
    VARCHAR,
    NAME,
    UUID,
    DATE,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
)
_MOST_PAIRS = 1 << 24
"""The product of two arrays' bytes beyond which Python's sets beat comparing all pairs."""


def _is_spelled_one_way(facts: SiteFacts) -> bool:
    """Elements are equal only if their texts are, so they need not be read."""
    element = facts.types[0].element
    return bool(element and (element.is_a(*_SPELLED_ONE_WAY) or element.category is Category.ENUM))


_if_spelled_one_way = only_if(_is_spelled_one_way)
_if_typed = only_if(lambda facts: facts.types[0].element is not None)


def _subscripts(array: Array, dimension: int) -> range:
    return subscripts_of(array)[dimension - 1] if 0 < dimension <= len(array.lengths) else range(0)


def _count(array: Text) -> Int:
    return nested.count_elements(array.address, array.length).assume(0, MAX_ELEMENTS)


def _dimension_count(site: Site, array: Text) -> Int:
    count = members.dimension_of(site, array, site.code.int(0)).rank
    site.null_if(count == 0)
    return count.assume(1, MAX_ELEMENTS)


def _of_dimension(pick: Callable[[nested.Dimension], Int]) -> Callable[[Site, Text, Int], Int]:
    def form(site: Site, array: Text, number: Int) -> Int:
        dimension = members.dimension_of(site, array, number)
        site.null_if(dimension.length == 0)
        return pick(dimension).assume(*Bounds.signed(32))

    return form


_length = _of_dimension(lambda it: it.length)
_lower = _of_dimension(lambda it: it.lower)
_upper = _of_dimension(lambda it: it.lower + it.length - 1)


@function("array_ndims", [ANYARRAY], INT4, can_fail=False, compiled=_dimension_count)
def dimension_count(array: Array) -> int | None:
    return len(array.lengths) or None


@function("array_dims", [ANYARRAY], TEXT, can_fail=False)
def dimensions(array: Array) -> str | None:
    return show_bounds(array) or None


@function("array_length", [ANYARRAY, INT4], INT4, can_fail=False, compiled=_length)
def length(array: Array, dimension: int) -> int | None:
    return len(_subscripts(array, dimension)) or None


@function("array_lower", [ANYARRAY, INT4], INT4, can_fail=False, compiled=_lower)
def lower_bound(array: Array, dimension: int) -> int | None:
    return next(iter(_subscripts(array, dimension)), None)


@function("array_upper", [ANYARRAY, INT4], INT4, can_fail=False, compiled=_upper)
def upper_bound(array: Array, dimension: int) -> int | None:
    return next(reversed(_subscripts(array, dimension)), None)


@_if_typed
def _cardinality(site: Site, array: Text) -> Int:
    return _count(members.in_braces(site, site.types[0], array))


@function("cardinality", [ANYARRAY], INT4, can_fail=False, compiled=_cardinality)
def cardinality(array: Array) -> int:
    return len(array.elements)


@contextmanager
def _unnest(site: Site, array: Text) -> Generator[list[Value]]:
    with nested.elements(members.in_braces(site, site.types[0], array), site.repeat()) as item:
        yield [members.read_element(site, site.result, item)]


@set_returning("unnest", [ANYARRAY], ANYELEMENT, can_fail=False, compiled=_unnest)
def unnest(array: Array) -> Iterator[Datum]:
    return iter(array.elements)


@contextmanager
def _generate_subscripts(site: Site, array: Text, dimension: Int) -> Generator[list[Int]]:
    own = nested.dimension(members.in_braces(site, site.types[0], array), dimension)
    index, count = site.code.variable(own.lower), site.code.variable(own.length)
    with site.repeat() as loop:
        loop.leave(count.value == 0)
        current = index.value
        index.value, count.value = current + 1, count.value - 1
        yield [current.assume(-(2**31), 2**31 - 1)]


@set_returning(
    "generate_subscripts", [ANYARRAY, INT4], INT4, can_fail=False, compiled=_generate_subscripts
)
@set_returning("generate_subscripts", [ANYARRAY, INT4, BOOL], INT4, can_fail=False)
def generate_subscripts(array: Array, dimension: int, backwards: bool = False) -> Iterator[int]:
    return iter(_subscripts(array, dimension)[:: -1 if backwards else 1])


def _with_elements(
    array: Array | None, before: tuple[Datum, ...], after: tuple[Datum, ...]
) -> Array:
    if array is None or not array.elements:
        return Array.of(before + after)
    if len(array.lengths) > 1:
        raise SqlError(SqlState.DATA_EXCEPTION, "argument must be empty or one-dimensional array")
    checked(array.lower_bounds[0] - len(before), INT4)
    elements = before + array.elements + after
    check_shape((len(elements),), array.lower_bounds)
    return Array(elements, (len(elements),), array.lower_bounds)


def _joined(are_arrays: tuple[bool, bool], site: Site, *operands: Value) -> Text:
    code, out = site.code, Builder.new(site.code)
    if all(are_arrays):
        site.null_if(operands[0].null & operands[1].null)
    for is_array, each in zip(are_arrays, operands, strict=True):
        if not is_array:
            members.add_element(site, out, each)
            continue
        with code.when(~each.null), code.when(~nested.is_empty(members.as_list(site, each.data))):
            nested.add_item(out, each.data.slice(1, each.data.length - 1))
    return nested.closed(out)


_append = partial(_joined, (True, False))
_prepend = partial(_joined, (False, True))
_concatenate = partial(_joined, (True, True))


@operator("||", [_ARRAY, _ELEMENT], _ARRAY, strict=False, compiled=_append)
@function("array_append", [_ARRAY, _ELEMENT], _ARRAY, strict=False, compiled=_append)
def append(array: Array | None, element: Datum) -> Array:
    return _with_elements(array, (), (element,))


@operator("||", [_ELEMENT, _ARRAY], _ARRAY, strict=False, compiled=_prepend)
@function("array_prepend", [_ELEMENT, _ARRAY], _ARRAY, strict=False, compiled=_prepend)
def prepend(element: Datum, array: Array | None) -> Array:
    return _with_elements(array, (element,), ())


@operator("||", [_ARRAY, _ARRAY], _ARRAY, strict=False, compiled=_concatenate)
@function("array_cat", [_ARRAY, _ARRAY], _ARRAY, strict=False, compiled=_concatenate)
def concatenate(left: Array | None, right: Array | None) -> Array | None:
    """Along the first dimension. An array with one dimension fewer joins as one item."""
    if left is None or right is None:
        return left or right
    if not (left.elements and right.elements):
        return left if left.elements else right
    outer = right if len(right.lengths) > len(left.lengths) else left
    item = subscripts_of(outer)[1:]
    if any(item not in (subscripts_of(each)[1:], subscripts_of(each)) for each in (left, right)):
        detail = f"Arrays of dimensions {show_bounds(left)} and {show_bounds(right)} do not fit."
        raise subscript_error("cannot concatenate incompatible arrays", detail)
    elements = left.elements + right.elements
    lengths = (len(elements) // math.prod(outer.lengths[1:]), *outer.lengths[1:])
    check_shape(lengths, outer.lower_bounds)
    return Array(elements, lengths, outer.lower_bounds)


@function("array_fill", [ANYELEMENT, array_of(INT4)], ANYARRAY, strict=False)
def fill(value: Datum, lengths: Array | None) -> Array:
    return fill_from(value, lengths, lengths and Array.of((1,) * len(lengths.elements)))


@function("array_fill", [ANYELEMENT, array_of(INT4), array_of(INT4)], ANYARRAY, strict=False)
def fill_from(value: Datum, lengths: Array | None, lower_bounds: Array | None) -> Array:
    sizes, lowers = _numbers(lengths), _numbers(lower_bounds)
    if len(sizes) != len(lowers):
        detail = "Low bound array has different size than dimensions array."
        raise subscript_error("wrong number of array subscripts", detail)
    check_shape(sizes, lowers)
    require_room(math.prod(sizes) * (len(value) + 8 if isinstance(value, str | bytes) else 8))
    return Array((value,) * math.prod(sizes), sizes, lowers) if sizes and all(sizes) else Array()


def _numbers(array: Array | None) -> tuple[Any, ...]:
    if array is None:
        message = "dimension array or low bound array cannot be null"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    if len(array.lengths) > 1:
        detail = "Dimension array must be one dimensional."
        raise subscript_error("wrong number of array subscripts", detail)
    if None in array.elements:
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null")
    return array.elements


def items_of(array: Array) -> list[tuple[Datum, ...]]:
    """The elements under each subscript of the first dimension."""
    size = math.prod(array.lengths[1:])
    return [array.elements[start : start + size] for start in range(0, len(array.elements), size)]


def with_items(array: Array, items: Sequence[tuple[Datum, ...]]) -> Array:
    if not items:
        return Array()
    lengths = (len(items), *array.lengths[1:])
    return replace(array, elements=tuple(chain.from_iterable(items)), lengths=lengths)


@function("trim_array", [ANYARRAY, INT4], ANYARRAY)
def trim(array: Array, count: int) -> Array:
    items = items_of(array)
    if not 0 <= count <= len(items):
        raise subscript_error(f"number of elements to trim must be between 0 and {len(items)}")
    from_one = replace(array, lower_bounds=(1,) * len(array.lengths))
    return with_items(from_one, items[: len(items) - count])


@_if_typed
def _reverse(site: Site, array: Text) -> Text:
    """Each item goes as far from the end as it was from the start."""
    array = members.as_list(site, members.in_braces(site, site.types[0], array))
    target = allocate(site.code, array.length)
    site.code.fill(target, ord(","), array.length)
    with nested.elements(array) as item:
        item.copy_to(target + (array.end - item.end))
    target.store(ord("{"), 1)
    (target + array.length - 1).store(ord("}"), 1)
    return Text(target, array.length)


@function("array_reverse", [ANYARRAY], ANYARRAY, can_fail=False, compiled=_reverse)
def reverse(array: Array) -> Array:
    return with_items(array, items_of(array)[::-1])


@function("array_sort", [ANYARRAY], ANYARRAY, contextual=True)
@function("array_sort", [ANYARRAY, BOOL], ANYARRAY, contextual=True, names=("array", "descending"))
@function(
    "array_sort",
    [ANYARRAY, BOOL, BOOL],
    ANYARRAY,
    contextual=True,
    names=("array", "descending", "nulls_first"),
)
def sort(
    site: CallSite, array: Array, descending: bool = False, nulls_first: bool | None = None
) -> Array:
    items = items_of(array)
    if len(items) < 2:
        return array
    element = element_codec(site)
    items.sort(key=lambda item: [member_key(element, each) for each in item], reverse=descending)
    if nulls_first is not None and len(array.lengths) == 1:
        items.sort(key=lambda item: (item[0] is None) != nulls_first)
    return with_items(array, items)


def element_codec(site: CallSite) -> AnyCodec:
    """The codec of the elements of a call's first argument."""
    element = site.argument_types[0].element
    assert element
    return codec(element, site.environment)


def _join(site: Site, array: Value, delimiter: Value, null: Value | None = None) -> Text:
    code, type = site.code, members.element_type(array.type)
    site.null_if(array.null | delimiter.null)
    out, gap = Builder.new(code), code.variable(0)

    def add(text: Text) -> None:
        out.append(delimiter.data.slice(0, gap.value))
        out.append(text)
        gap.value = delimiter.data.length

    with nested.elements(members.in_braces(site, array.type, array.data)) as item:
        is_null = nested.is_null_element(item)
        if null:
            with code.when(is_null & ~null.null):
                add(null.data)
        with code.when(~is_null):
            text = nested.unquoted(item)
            if follows_settings(type):
                text = members.printed(site, members.read(site, type, text), members.Style.SESSION)
            add(text)
    return out.text()


def _join_strictly(site: Site, array: Text, delimiter: Text) -> Text:
    return _join(site, Value.of(site.types[0], array), Value.of(TEXT, delimiter))


@function(
    "array_to_string",
    [ANYARRAY, TEXT],
    TEXT,
    can_fail=False,
    contextual=True,
    volatility=Volatility.STABLE,
    compiled=_if_typed(_join_strictly),
)
@function(
    "array_to_string",
    [ANYARRAY, TEXT, TEXT],
    TEXT,
    strict=False,
    can_fail=False,
    contextual=True,
    volatility=Volatility.STABLE,
    compiled=_if_typed(_join),
)
def join(
    site: CallSite, array: Array | None, delimiter: str | None, null: str | None = None
) -> str | None:
    if array is None or delimiter is None:
        return None
    render = element_codec(site).render
    texts = [render(each) if each is not None else null for each in array.elements]
    present = [each for each in texts if each is not None]
    require_room(sum(map(len, present)) + len(delimiter) * (len(present) - 1))
    return delimiter.join(present)


def _keys(site: CallSite, values: Iterable[Datum]) -> list[ComparisonKey | None]:
    key = element_codec(site).key
    return [None if each is None else key(each) for each in values]


def _holds(every: bool, site: Site, array: Text, others: Text) -> Flag:
    """Whether the array holds every one of the others' elements, or else any."""
    code = site.code
    array, others = (members.in_braces(site, site.types[0], each) for each in (array, others))
    site.decline_if(array.length * others.length > _MOST_PAIRS)
    outcome = code.variable(code.flag(every))
    with code.block() as done, nested.elements(others) as item:
        outcome.value = (nested.find_element(array, item) >= 0) & ~nested.is_null_element(item)
        done.leave(outcome.value ^ code.flag(every))
    return outcome.value


_contains = _if_spelled_one_way(partial(_holds, True))
_overlap = _if_spelled_one_way(partial(_holds, False))


@_if_spelled_one_way
def _is_contained(site: Site, inner: Text, outer: Text) -> Flag:
    return _holds(True, site, outer, inner)


@operator("@>", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True, compiled=_contains)
def contains(site: CallSite, outer: Array, inner: Array) -> bool:
    return set(_keys(site, inner.elements)) <= set(_keys(site, outer.elements)) - {None}


@operator("<@", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True, compiled=_is_contained)
def is_contained(site: CallSite, inner: Array, outer: Array) -> bool:
    return contains(site, outer, inner)


@operator("&&", [ANYARRAY, ANYARRAY], BOOL, can_fail=False, contextual=True, compiled=_overlap)
def overlap(site: CallSite, left: Array, right: Array) -> bool:
    return bool(set(_keys(site, left.elements)) & set(_keys(site, right.elements)) - {None})


@_if_spelled_one_way
def _distinct(site: Site, array: Text) -> Text:
    array, out = members.in_braces(site, site.types[0], array), Builder.new(site.code)
    site.decline_if(array.length * array.length > _MOST_PAIRS)
    with nested.elements(array) as item, site.code.when(~nested.is_null_element(item)):
        offset = nested.find_element(array.part(array.address, item.address - array.address), item)
        with site.code.when(offset < 0):
            nested.add_item(out, item)
    return nested.closed(out)


@syntax("$distinct", [ANYARRAY], ANYARRAY, can_fail=False, contextual=True, compiled=_distinct)
def distinct(site: CallSite, array: Array) -> Array:
    """A list of the elements that are not NULL, each once."""
    by_key = dict(zip(_keys(site, array.elements), array.elements, strict=True))
    return Array.of(tuple(each for each in by_key.values() if each is not None))


def _element(site: Site, item: Text) -> Value:
    return members.read(site, site.result, nested.unquoted(item))


@syntax("$element", [TEXT], ANYELEMENT, can_fail=False, contextual=True, compiled=_element)
def element_of(site: CallSite, item: str) -> Datum:
    """The value of one item of an array's text, which is not NULL."""
    return codec(array_of(site.result_type)).parse(f"{{{item}}}").elements[0]


def _matches(site: CallSite, array: Array, sought: Datum) -> list[bool]:
    """For each element, whether it is not distinct from `sought`."""
    wanted, *keys = _keys(site, (sought, *array.elements))
    return [key == wanted for key in keys]


def _spelled(site: Site, element: Value) -> Text:
    out = Builder.new(site.code)
    members.add_element(site, out, element)
    return out.text().slice(1)


def _refuse_dimensions(array: Array, action: str) -> None:
    if len(array.lengths) > 1:
        message = f"{action} multidimensional arrays is not supported"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _positions(site: CallSite, array: Array, sought: Datum) -> tuple[int, ...]:
    _refuse_dimensions(array, "searching for elements in")
    first = array.lower_bounds[0] if array.elements else 1
    return tuple(index for index, found in enumerate(_matches(site, array, sought), first) if found)


@_if_spelled_one_way
def _all_positions(site: Site, array: Value, sought: Value) -> Text:
    site.null_if(array.null)
    out, spelled, index = Builder.new(site.code), _spelled(site, sought), site.code.variable(0)
    with nested.elements(members.as_list(site, array.data)) as item:
        index.value += 1
        with site.code.when(item.equals(spelled)):
            nested.add_item(out, decimal_text(index.value))
    return nested.closed(out)


@function(
    "array_positions",
    [_ARRAY, _ELEMENT],
    array_of(INT4),
    strict=False,
    contextual=True,
    compiled=_all_positions,
)
def positions(site: CallSite, array: Array | None, sought: Datum) -> Array | None:
    return array and Array.of(_positions(site, array, sought))


@_if_spelled_one_way
def _position(site: Site, array: Value, sought: Value) -> Int:
    site.null_if(array.null)
    offset = nested.find_element(members.as_list(site, array.data), _spelled(site, sought))
    site.null_if(offset < 0)
    return offset.assume(0, MAX_ELEMENTS) + 1


@function(
    "array_position", [_ARRAY, _ELEMENT], INT4, strict=False, contextual=True, compiled=_position
)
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


@_if_spelled_one_way
def _remove(site: Site, array: Value, unwanted: Value) -> Text:
    site.null_if(array.null)
    out, spelled = Builder.new(site.code), _spelled(site, unwanted)
    with (
        nested.elements(members.as_list(site, array.data)) as item,
        site.code.when(~item.equals(spelled)),
    ):
        nested.add_item(out, item)
    return nested.closed(out)


@function(
    "array_remove", [_ARRAY, _ELEMENT], _ARRAY, strict=False, contextual=True, compiled=_remove
)
def remove(site: CallSite, array: Array | None, unwanted: Datum) -> Array | None:
    if array is None:
        return None
    _refuse_dimensions(array, "removing elements from")
    pairs = zip(array.elements, _matches(site, array, unwanted), strict=True)
    kept = tuple(element for element, found in pairs if not found)
    return Array(kept, (len(kept),), array.lower_bounds) if kept else Array()


@_if_spelled_one_way
def _substitute(site: Site, array: Value, old: Value, new: Value) -> Text:
    site.null_if(array.null)
    out, unwanted, wanted = Builder.new(site.code), _spelled(site, old), _spelled(site, new)
    with nested.elements(members.as_list(site, array.data)) as item:
        is_old = item.equals(unwanted)
        address = is_old.pick(wanted.address, item.address)
        nested.add_item(out, Text(address, is_old.pick(wanted.length, item.length)))
    return nested.closed(out)


@function(
    "array_replace",
    [_ARRAY, _ELEMENT, _ELEMENT],
    _ARRAY,
    strict=False,
    can_fail=False,
    contextual=True,
    compiled=_substitute,
)
def substitute(site: CallSite, array: Array | None, old: Datum, new: Datum) -> Array | None:
    if array is None:
        return None
    pairs = zip(array.elements, _matches(site, array, old), strict=True)
    return replace(array, elements=tuple(new if found else element for element, found in pairs))
