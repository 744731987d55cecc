"""Testing and changing jsonb, and dropping nulls."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from ....native.arenas import MOST_BYTES
from ....native.registers import Flag
from ....native.strings import Builder, Text, concatenated, is_among
from ...compiled import nested
from ...compiled.site import Site
from ...datum import Array
from ...errors import SqlError, SqlState
from ...json import compiled
from ...json.parts import tokens, unquoted
from ...json.paths import Action, Edit
from ...json.syntax import check_escapes, quote
from ...json.tree import Json, contains, dump, load, normalize
from ...sizes import require_room
from ...types import ANY, BOOL, INT4, JSON, JSONB, TEXT, array_of
from ..declare import function, operator, syntax
from ..subscripts import subscript_error
from .writing import as_jsonb

_TEXTS = array_of(TEXT)
_EDIT_NAMES = ("jsonb_in", "path", "replacement")
_STRIP_NAMES = ("target", "strip_in_arrays")
_OPENERS, _CLOSERS = ("[", "{"), ("]", "}")
_INDENT = "    "


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _contains(site: Site, outer: Text, inner: Text) -> Flag:
    outcome = compiled.contains(outer.address, outer.length, inner.address, inner.length)
    site.decline_if(outcome == compiled.TOO_DEEP)
    return outcome != 0


def _is_contained(site: Site, inner: Text, outer: Text) -> Flag:
    return _contains(site, outer, inner)


@operator("@>", [JSONB, JSONB], BOOL, can_fail=False, compiled=_contains)
@function("jsonb_contains", [JSONB, JSONB], BOOL, can_fail=False, compiled=_contains)
def is_superset(outer: str, inner: str) -> bool:
    return contains(load(outer), load(inner))


@operator("<@", [JSONB, JSONB], BOOL, can_fail=False, compiled=_is_contained)
@function("jsonb_contained", [JSONB, JSONB], BOOL, can_fail=False, compiled=_is_contained)
def is_subset(inner: str, outer: str) -> bool:
    return is_superset(outer, inner)


def _has(quantifier: Callable[[Iterable[bool]], bool], jsonb: str, keys: Array) -> bool:
    value = load(jsonb)
    present = (
        value if isinstance(value, dict) else {it for it in _as_list(value) if isinstance(it, str)}
    )
    return quantifier(key in present for key in keys.elements if key is not None)


def _finds_key(site: Site, jsonb: Text, key: Text) -> Flag:
    return compiled.has_key(jsonb.address, jsonb.length, key.address, key.length)


def _finds_keys(every: bool, site: Site, jsonb: Text, keys: Text) -> Flag:
    code = site.code
    outcome = code.variable(code.flag(every))
    with code.block() as done, nested.elements(keys) as item:
        with code.when(~nested.is_null_element(item)):
            code.poll(jsonb.length >> 5)
            outcome.value = _finds_key(site, jsonb, nested.unquoted(item))
        done.leave(outcome.value ^ code.flag(every))
    return outcome.value


# JDBC takes `?` for a parameter, so its users call these by name.
@operator("?", [JSONB, TEXT], BOOL, can_fail=False, compiled=_finds_key)
@function("jsonb_exists", [JSONB, TEXT], BOOL, can_fail=False, compiled=_finds_key)
def has_key(jsonb: str, key: str) -> bool:
    return _has(any, jsonb, Array.of((key,)))


for symbol, quantifier in {"?|": any, "?&": all}.items():
    form = partial(_finds_keys, quantifier is all)
    for declare, name in ((operator, symbol), (function, f"jsonb_exists_{quantifier.__name__}")):
        declare(name, [JSONB, _TEXTS], BOOL, can_fail=False, compiled=form)(
            partial(_has, quantifier)
        )


def _concatenate(site: Site, left: Text, right: Text) -> Text:
    joined = compiled.joined(left.address, left.length, right.address, right.length)
    return as_jsonb(site, Text(*joined))


@operator("||", [JSONB, JSONB], JSONB, can_fail=False, compiled=_concatenate)
@function("jsonb_concat", [JSONB, JSONB], JSONB, can_fail=False, compiled=_concatenate)
def concatenate(left: str, right: str) -> str:
    if left[0] == right[0] == "{":
        return dump(cast(dict[str, Json], load(left)) | cast(dict[str, Json], load(right)))
    insides = (each[1:-1] if each[0] == "[" else each for each in (left, right))
    return f"[{', '.join(filter(None, insides))}]"


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _container(jsonb: str, action: str) -> list[Json] | dict[str, Json]:
    value = load(jsonb)
    if not isinstance(value, list | dict):
        raise _invalid(f"cannot {action} scalar")
    return value


class _TextVariable:
    def __init__(self, text: Text) -> None:
        self._address, self._length = map(text.code.variable, (text.address, text.length))

    def get(self) -> Text:
        return Text(self._address.value, self._length.value.assume(0, MOST_BYTES))

    def set(self, text: Text) -> None:
        self._address.value, self._length.value = text.address, text.length


def _without(jsonb: Text, key: Text) -> Text:
    return Text(*compiled.without_key(jsonb.address, jsonb.length, key.address, key.length))


def _listed(texts: Array) -> tuple[Any, ...]:
    if len(texts.lengths) > 1:
        raise subscript_error("wrong number of array subscripts")
    return texts.elements


def _without_keys(site: Site, jsonb: Text, keys: Text) -> Text:
    site.decline_if(~is_among(jsonb.byte(0), b"[{") | ~nested.is_list(keys))
    rest = _TextVariable(jsonb)
    with nested.elements(keys) as item, site.code.when(~nested.is_null_element(item)):
        rest.set(_without(rest.get(), nested.unquoted(item)))
    return rest.get()


@operator("-", [JSONB, _TEXTS], JSONB, compiled=_without_keys)
def without_keys(jsonb: str, keys: Array) -> str:
    unwanted = set(_listed(keys))
    value = _container(jsonb, "delete from")
    if isinstance(value, list):
        return dump([each for each in value if not (isinstance(each, str) and each in unwanted)])
    return dump({key: member for key, member in value.items() if key not in unwanted})


def _without_key(site: Site, jsonb: Text, key: Text) -> Text:
    site.fail_if(~is_among(jsonb.byte(0), b"[{"))
    return _without(jsonb, key)


@operator("-", [JSONB, TEXT], JSONB, compiled=_without_key)
@function("jsonb_delete", [JSONB, TEXT], JSONB, compiled=_without_key)
def without_key(jsonb: str, key: str) -> str:
    return without_keys(jsonb, Array.of((key,)))


@operator("-", [JSONB, INT4], JSONB)
@function("jsonb_delete", [JSONB, INT4], JSONB)
def without_element(jsonb: str, index: int) -> str:
    if isinstance(_container(jsonb, "delete from"), dict):
        raise _invalid("cannot delete from object using integer index")
    return without_path(jsonb, Array.of((str(index),)))


def _edited(jsonb: str, action: Action, path: Array, new: str = "null") -> str:
    edit = Edit(action, _listed(path), load(new))
    target = _container(jsonb, "delete path in" if action is Action.DELETE else "set path in")
    if edit.path and (target or action not in (Action.DELETE, Action.REPLACE)):
        edit.apply(target)
    return dump(target)


def _change_object(
    site: Site, jsonb: Text, path: Text, change: Callable[[Text, Text], Text]
) -> Text:
    """`change` gets the object and the key that the path ends in. Python changes an array."""
    code = site.code
    site.decline_if(~is_among(jsonb.byte(0), b"[{") | ~nested.is_list(path))
    holder, result = _TextVariable(jsonb), _TextVariable(jsonb)
    with code.block() as done, nested.elements(path) as item:
        old, key, is_last = holder.get(), nested.unquoted(item), item.end + 1 == path.end
        site.decline_if(nested.is_null_element(item))
        done.leave(~is_among(old.byte(0), b"[{"))
        with code.when(old.byte(0) == ord("[")):
            index = compiled.index_in(key.address, key.length)
            site.decline_if(is_last | (abs(index) >= compiled.NO_INDEX))
            holder.set(compiled.element(old, index))
        with code.when(old.byte(0) == ord("{")):
            with code.when(is_last):
                head, tail = jsonb.slice(0, old.address - jsonb.address), old.end - jsonb.address
                result.set(concatenated(head, change(old, key), jsonb.slice(tail)))
                done.leave()
            holder.set(compiled.member(old, key))
        done.leave(holder.get().length == 0)
    return result.get()


def _delete_member(site: Site, jsonb: Text, path: Text) -> Text:
    return _change_object(site, jsonb, path, _without)


def _set_member(site: Site, jsonb: Text, path: Text, new: Text, create: Flag) -> Text:
    def change(old: Text, key: Text) -> Text:
        added, result = Builder.new(site.code), _TextVariable(old)
        with site.code.when(create | (compiled.member(old, key).length > 0)):
            added.append(b"{")
            compiled.write_string(added, key)
            for each in (b": ", new, b"}"):
                added.append(each)
            result.set(_concatenate(site, old, added.text()))
        return result.get()

    return _change_object(site, jsonb, path, change)


@operator("#-", [JSONB, _TEXTS], JSONB, compiled=_delete_member)
@function("jsonb_delete_path", [JSONB, _TEXTS], JSONB, compiled=_delete_member)
def without_path(jsonb: str, path: Array) -> str:
    return _edited(jsonb, Action.DELETE, path)


@function(
    "jsonb_set",
    [JSONB, _TEXTS, JSONB, BOOL],
    JSONB,
    names=(*_EDIT_NAMES, "create_if_missing"),
    defaults=(True,),
    compiled=_set_member,
)
def set_at(jsonb: str, path: Array, new: str, create: bool) -> str:
    return _edited(jsonb, Action.SET if create else Action.REPLACE, path, new)


@function(
    "jsonb_insert",
    [JSONB, _TEXTS, JSONB, BOOL],
    JSONB,
    names=(*_EDIT_NAMES, "insert_after"),
    defaults=(False,),
)
def insert_at(jsonb: str, path: Array, new: str, after: bool) -> str:
    return _edited(jsonb, Action.INSERT_AFTER if after else Action.INSERT_BEFORE, path, new)


@function(
    "jsonb_set_lax",
    [JSONB, _TEXTS, JSONB, BOOL, TEXT],
    JSONB,
    strict=False,
    names=(*_EDIT_NAMES, "create_if_missing", "null_value_treatment"),
    defaults=(True, "use_json_null"),
)
def set_unless_null(
    jsonb: str | None, path: Array | None, new: str | None, create: bool | None, on_null: str | None
) -> str | None:
    if jsonb is None or path is None or create is None:
        return None
    if on_null == "use_json_null" or (on_null is not None and new is not None):
        return set_at(jsonb, path, new or "null", create)
    match on_null:
        case "return_target":
            return jsonb
        case "delete_key":
            return without_path(jsonb, path)
        case "raise_exception":
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "JSON value must not be null")
        case _:
            raise _invalid(
                'null_value_treatment must be "delete_key", "return_target", "use_json_null", '
                'or "raise_exception"'
            )


@syntax("$assign_jsonb", [JSONB, JSONB, ANY], JSONB, variadic=True, strict=False)
def assign(jsonb: str | None, new: str | None, *subscripts: str | int | None) -> str:
    if None in subscripts:
        message = "jsonb subscript in assignment must not be null"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    target = load(jsonb or ("[]" if isinstance(subscripts[0], int) else "{}"))
    Edit(Action.ASSIGN, list(map(str, subscripts)), load(new or "null")).apply(target)
    return dump(target)


@function("jsonb_pretty", [JSONB], TEXT, can_fail=False)
def pretty(jsonb: str) -> str:
    lines: list[tuple[int, str, str]] = []
    depth, previous = 0, "["
    for key, token in tokens(jsonb):
        depth -= token in _CLOSERS
        comma = "," if _is_comma_between(previous, token) else ""
        lines.append((depth, comma, token if key is None else f"{quote(key)}: {token}"))
        depth, previous = depth + (token in _OPENERS), token
    require_room(sum(len(_INDENT) * depth + len(text) for depth, _, text in lines))
    return "".join(f"{comma}\n{_INDENT * depth}{text}" for depth, comma, text in lines)[1:]


def _is_comma_between(previous: str, token: str) -> bool:
    return previous not in _OPENERS and token not in _CLOSERS


@function("json_strip_nulls", [JSON, BOOL], JSON, names=_STRIP_NAMES, defaults=(False,))
def strip_nulls(text: str, in_arrays: bool) -> str:
    check_escapes(text)
    parts: list[str] = []
    for key, token in tokens(text):
        if token == "null" and parts and (in_arrays or key is not None):
            continue
        if parts and _is_comma_between(parts[-1], token):
            parts.append(",")
        if key is not None:
            parts += quote(key), ":"
        parts.append(quote(unquoted(token)) if token[0] == '"' else token)
    return "".join(parts)


def _strip_jsonb_nulls(site: Site, jsonb: Text, in_arrays: Flag) -> Text:
    return Text(*compiled.without_nulls(jsonb.address, jsonb.length, in_arrays))


@function(
    "jsonb_strip_nulls",
    [JSONB, BOOL],
    JSONB,
    can_fail=False,
    names=_STRIP_NAMES,
    defaults=(False,),
    compiled=_strip_jsonb_nulls,
)
def strip_jsonb_nulls(jsonb: str, in_arrays: bool) -> str:
    return normalize(strip_nulls(jsonb, in_arrays))
