"""Getting values out of json and jsonb, and the tests of `IS JSON`."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ...datum import Array
from ...errors import SqlError, SqlState
from ...json.columns import member_column
from ...json.parts import Shape, as_text, child, elements, index_in, members, shape_of, trimmed
from ...json.syntax import check_escapes, check_unique, read
from ...types import BOOL, INT4, JSON, JSONB, RECORD, TEXT, Field, Type, array_of
from ..declare import function, operator, set_returning, syntax
from ..vectorize import on_strings

Getter = Callable[..., str | None]


def require(shape: Shape, text: str, caller: str) -> None:
    """Refuse a value that is not the object or the array that `caller` takes apart."""
    found = shape_of(text)
    if found is not shape:
        what = f"an {found}" if found in (Shape.OBJECT, Shape.ARRAY) else "a scalar"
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
    if shape_of(text) is Shape.OBJECT:
        return [value for key, value in members(text) if key == step]
    index = index_in(step)
    element = None if index is None else child(text, index)
    return [] if element is None else [element]


def _at_path(text: str, path: Array) -> str | None:
    return _at_steps(text, *path.elements)


def _as_text(get: Getter, text: str, *steps: object) -> str | None:
    return as_text(get(text, *steps))


def _declare_getters(type: Type, get_child: Getter) -> None:
    can_fail = type is JSON
    for arrow, suffix, result in (("", "", type), (">", "_text", TEXT)):
        getters: list[Getter] = [get_child, _at_path, _at_steps]
        if result is TEXT:
            getters = [partial(_as_text, each) for each in getters]
        get, at_path, at_steps = getters
        kernel = on_strings(partial(member_column, get, result is TEXT)) if type is JSONB else None
        operator(f"->{arrow}", [type, TEXT], result, can_fail=can_fail, kernel=kernel)(get)
        operator(f"->{arrow}", [type, INT4], result, can_fail=can_fail)(get)
        operator(f"#>{arrow}", [type, array_of(TEXT)], result, can_fail=can_fail)(at_path)
        name = f"{type.name}_extract_path{suffix}"
        function(
            name,
            [type, TEXT],
            result,
            can_fail=can_fail,
            variadic=True,
            names=("from_json", "path_elems"),
        )(at_steps)


_declare_getters(JSON, _child)
_declare_getters(JSONB, _jsonb_child)


def _type_name(text: str) -> str:
    return shape_of(text).value


def _length(caller: str, text: str) -> int:
    return sum(1 for _ in _elements(caller, text))


def _elements(caller: str, text: str) -> Iterator[str]:
    require(Shape.ARRAY, text, caller)
    return elements(text)


def _element_texts(caller: str, text: str) -> Iterator[str | None]:
    check_escapes(text)
    return map(as_text, _elements(caller, text))


def _members(caller: str, text: str) -> Iterator[tuple[str, str]]:
    require(Shape.OBJECT, text, caller)
    check_escapes(text)
    return members(text)


def _member_texts(caller: str, text: str) -> Iterator[tuple[str, str | None]]:
    return ((key, as_text(value)) for key, value in _members(caller, text))


def _keys(caller: str, text: str) -> Iterator[str]:
    return (key for key, _ in _members(caller, text))


def _declare_set(
    type: Type, suffix: str, definition: Callable[[str, str], object], *columns: Field
) -> None:
    name = f"{type.name}_{suffix}"
    result = RECORD if len(columns) > 1 else columns[0].type if columns else TEXT
    set_returning(name, [type], result, columns=columns, names=("from_json",) if columns else ())(
        partial(definition, name)
    )


for each in (JSON, JSONB):
    key, value, text = Field("key", TEXT), Field("value", each), Field("value", TEXT)
    function(f"{each.name}_typeof", [each], TEXT, can_fail=False)(_type_name)
    function(f"{each.name}_array_length", [each], INT4)(
        partial(_length, f"{each.name}_array_length")
    )
    _declare_set(each, "array_elements", _elements, value)
    _declare_set(each, "array_elements_text", _element_texts, text)
    _declare_set(each, "each", _members, key, value)
    _declare_set(each, "each_text", _member_texts, key, text)
    _declare_set(each, "object_keys", _keys)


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
    return shape in ("value", found if found in (Shape.OBJECT, Shape.ARRAY) else "scalar")
