"""Getting values out of json and jsonb, and the tests of `IS JSON`."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

from ....native.arenas import MOST_BYTES
from ....native.lanes import Lanes
from ....native.registers import Int
from ....native.strings import Text, is_among
from ...compiled import nested
from ...compiled.forms import Value, provided
from ...compiled.site import Compiled, Site
from ...datum import Array
from ...errors import SqlError, SqlState
from ...json import compiled
from ...json.parts import JsonType, as_text, child, elements, index_in, members, shape_of, trimmed
from ...json.syntax import check_escapes, check_unique, read
from ...types import BOOL, INT4, JSON, JSONB, RECORD, TEXT, Field, Type, array_of
from ..declare import function, operator, set_returning, syntax

Getter = Callable[..., str | None]


def require(shape: JsonType, text: str, caller: str) -> None:
    """Refuse a value that is not the object or the array that `caller` takes apart."""
    found = shape_of(text)
    if found is not shape:
        what = f"an {found}" if found in (JsonType.OBJECT, JsonType.ARRAY) else "a scalar"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"cannot call {caller} on {what}")


def _child(text: str, step: str | int) -> str | None:
    check_escapes(text)
    return child(text, step)


def _jsonb_child(jsonb: str, step: str | int) -> str | None:
    """PostgreSQL holds a jsonb scalar as an array of one, and lets it be subscripted."""
    return child(jsonb if jsonb[0] in "[{" else f"[{jsonb}]", step)


def _at_steps(text: str, *steps: Any) -> str | None:
    if None in steps:
        return None
    check_escapes(text)
    # Json may repeat a key; the last repetition under which the whole path exists wins.
    found = [trimmed(text)]
    for step in steps:
        found = [part for each in found for part in _under(each, step)]
    return found[-1] if found else None


def _under(text: str, step: str) -> list[str]:
    if shape_of(text) is JsonType.OBJECT:
        return [value for key, value in members(text) if key == step]
    index = index_in(step)
    element = None if index is None else child(text, index)
    return [] if element is None else [element]


def _at_path(text: str, path: Array) -> str | None:
    return _at_steps(text, *path.elements)


def _as_text(get: Getter, text: str, *steps: object) -> str | None:
    return as_text(get(text, *steps))


def _opened(site: Site, text: Text, *, checks_escapes: bool = True) -> Text:
    """A call's first argument, without the spaces that json may have around it."""
    if not site.types[0].is_a(JSON):
        return text
    if checks_escapes:
        site.fail_if(compiled.has_bad_escape(text.address, text.length))
    return compiled.trimmed(text)


def _found(type: Type, part: Text) -> Value:
    """A part as the type that is asked for: its own, or text."""
    if not type.is_a(TEXT):
        return Value(type, part, part.length == 0)
    null = (part.length == 0) | (part.byte(0) == ord("n"))
    return provided(~null, lambda: Value.of(TEXT, compiled.unquoted(part))).null_if(null)


def _find_member(site: Site, text: Text, key: Text) -> Value:
    if not site.types[0].is_a(JSON):
        return _found(site.result, compiled.member(text, key))
    return _found(site.result, compiled.last_member(_opened(site, text), key)[0])


def _find_element(site: Site, text: Text, index: Int) -> Value:
    part = compiled.element(_opened(site, text), index)
    if site.types[0].is_a(JSONB):
        is_whole = ~is_among(text.byte(0), b"[{") & index.between(-1, 0)
        part = text.part(part.address, is_whole.pick(text.length, part.length))
    return _found(site.result, part)


def _step_into(site: Site, container: Text, step: Text) -> Text:
    def in_array() -> list[Int]:
        part = compiled.element(container, compiled.index_in(step.address, step.length))
        return [part.address, part.length]

    if site.types[0].is_a(JSONB):
        member = compiled.member(container, step)
    else:
        member, is_repeated = compiled.last_member(container, step)
        site.decline_if(is_repeated)
    is_array = container.byte(0) == ord("[")
    address, length = site.code.provided(is_array, in_array)
    part = container.part(is_array.pick(address, member.address), length | member.length)
    site.null_if(part.length == 0)
    return part


def _find_at_steps(site: Site, text: Text, *steps: Text) -> Value:
    return _found(site.result, reduce(partial(_step_into, site), steps, _opened(site, text)))


def _find_at_path(site: Site, text: Text, path: Text) -> Value:
    code = site.code
    if site.types[0].is_a(JSON):  # A NULL step comes before an error.
        site.decline_if(compiled.has_bad_escape(text.address, text.length))
    whole = _opened(site, text, checks_escapes=False)
    address, length = code.variable(whole.address), code.variable(whole.length)
    with nested.elements(path) as item:
        site.null_if(nested.is_null_element(item))
        part = _step_into(site, text.part(address.value, length.value), nested.unquoted(item))
        address.value, length.value = part.address, part.length
    return _found(site.result, text.part(address.value, length.value))


def _declare_getters(type: Type, get_child: Getter) -> None:
    can_fail = type is JSON
    for arrow, suffix, result in (("", "", type), (">", "_text", TEXT)):
        getters: list[Getter] = [get_child, _at_path, _at_steps]
        if result is TEXT:
            getters = [partial(_as_text, each) for each in getters]
        get, at_path, at_steps = getters
        declare = partial(operator, result=result, can_fail=can_fail)
        declare(f"->{arrow}", [type, TEXT], compiled=_find_member)(get)
        declare(f"->{arrow}", [type, INT4], compiled=_find_element)(get)
        declare(f"#>{arrow}", [type, array_of(TEXT)], compiled=_find_at_path)(at_path)
        name = f"{type.name}_extract_path{suffix}"
        function(
            name,
            [type, TEXT],
            result,
            can_fail=can_fail,
            variadic=True,
            names=("from_json", "path_elems"),
            compiled=_find_at_steps,
        )(at_steps)


_declare_getters(JSON, _child)
_declare_getters(JSONB, _jsonb_child)


def _type_name(text: str) -> str:
    return shape_of(text).value


def _length(caller: str, text: str) -> int:
    return sum(1 for _ in _elements(caller, text))


def _elements(caller: str, text: str) -> Iterator[str]:
    require(JsonType.ARRAY, text, caller)
    return elements(text)


def _element_texts(caller: str, text: str) -> Iterator[str | None]:
    check_escapes(text)
    return map(as_text, _elements(caller, text))


def _members(caller: str, text: str) -> Iterator[tuple[str, str]]:
    require(JsonType.OBJECT, text, caller)
    check_escapes(text)
    return members(text)


def _member_texts(caller: str, text: str) -> Iterator[tuple[str, str | None]]:
    return ((key, as_text(value)) for key, value in _members(caller, text))


def _keys(caller: str, text: str) -> Iterator[str]:
    return (key for key, _ in _members(caller, text))


_SHAPE_NAMES = "".join(shape_of(chr(byte) + "0").ljust(8) for byte in range(128)).encode()


def _name_type(site: Site, text: Text) -> Text:
    first = _opened(site, text, checks_escapes=False).byte(0)
    name = site.code.static(_SHAPE_NAMES) + first * 8
    return Text(name, Lanes.at(name).equal(ord(" ")).trailing_zeros(), is_lasting=True)


def _find_text_if(site: Site, text: Text, shape: Text) -> Value:
    return _found(TEXT, text).null_if(~_name_type(site, text).equals(shape))


@syntax("$text_if", [JSONB, TEXT], TEXT, can_fail=False, compiled=_find_text_if)
def text_if(jsonb: str, shape: str) -> str | None:
    """What `->>` makes of a value, if `jsonb_typeof` is `shape`."""
    return as_text(jsonb) if shape_of(jsonb) == shape else None


def _container(site: Site, text: Text, opener: str, *, checks_escapes: bool = True) -> Text:
    container = _opened(site, text, checks_escapes=checks_escapes)
    site.fail_if(container.byte(0) != ord(opener))
    return container


def _count_elements(site: Site, text: Text) -> Int:
    array = _container(site, text, "[", checks_escapes=False)
    return compiled.count_parts(array.address, array.length).assume(0, MOST_BYTES)


@contextmanager
def _each_element(type: Type, site: Site, text: Text) -> Generator[list[Value]]:
    array = _container(site, text, "[", checks_escapes=type is TEXT)
    with compiled.Parts(array).each(site.repeat()) as part:
        yield [_found(TEXT, part) if type is TEXT else Value.of(type, part)]


@contextmanager
def _each_member(type: Type | None, site: Site, text: Text) -> Generator[list[Value]]:
    parts = compiled.Parts(_container(site, text, "{"))
    with parts.each(site.repeat()) as name:
        key, part = Value.of(TEXT, compiled.unquoted(name)), parts.next()
        yield [key, _found(type, part)] if type else [key]


def _declare_set(
    type: Type,
    suffix: str,
    definition: Callable[[str, str], object],
    form: Compiled,
    *columns: Field,
) -> None:
    name, names = f"{type.name}_{suffix}", ("from_json",) if columns else ()
    result = RECORD if len(columns) > 1 else columns[0].type if columns else TEXT
    set_returning(name, [type], result, columns=columns, names=names, compiled=form)(
        partial(definition, name)
    )


for each in (JSON, JSONB):
    key, value, text = Field("key", TEXT), Field("value", each), Field("value", TEXT)
    function(f"{each.name}_typeof", [each], TEXT, can_fail=False, compiled=_name_type)(_type_name)
    function(f"{each.name}_array_length", [each], INT4, compiled=_count_elements)(
        partial(_length, f"{each.name}_array_length")
    )
    _declare_set(each, "array_elements", _elements, partial(_each_element, each), value)
    _declare_set(each, "array_elements_text", _element_texts, partial(_each_element, TEXT), text)
    _declare_set(each, "each", _members, partial(_each_member, each), key, value)
    _declare_set(each, "each_text", _member_texts, partial(_each_member, TEXT), key, text)
    _declare_set(each, "object_keys", _keys, partial(_each_member, None))


def _check_members(members: Sequence[tuple[str, object]]) -> None:
    check_unique([key for key, _ in members])


_KEY_CHECKER = json.JSONDecoder(object_pairs_hook=_check_members, parse_int=len, parse_float=len)


@syntax("$with_unique_keys", [JSON], JSON)
def with_unique_keys(text: str) -> str:
    check_escapes(text)
    read(text, _KEY_CHECKER)
    return text


@syntax("$is_json", [TEXT, TEXT, BOOL], BOOL)
def is_json(text: str, shape: str, unique_keys: bool) -> bool:
    try:
        read(text)
        if unique_keys:
            with_unique_keys(text)
    except SqlError as error:
        if error.state is SqlState.STATEMENT_TOO_COMPLEX:
            raise
        return False
    found = shape_of(text)
    return shape in ("value", found if found in (JsonType.OBJECT, JsonType.ARRAY) else "scalar")
