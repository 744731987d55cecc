"""JSON as Python values, and jsonb's normal form, order and containment."""

import json
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import TypeAlias

from ..numeric import parse_numeric, render_numeric
from ..numeric.binary import numeric_key
from .syntax import check_escapes, decoder, quote, read

Json: TypeAlias = "bool | Decimal | str | list[Json] | dict[str, Json] | None"

_ANY_TEXT = decoder(parse_numeric)
_NORMAL_TEXT = json.JSONDecoder(parse_int=Decimal, parse_float=Decimal)


def load(jsonb: str) -> Json:
    return _NORMAL_TEXT.decode(jsonb)


def normalize(text: str) -> str:
    """Any JSON text as jsonb."""
    value = read(text, _ANY_TEXT)
    check_escapes(text)
    return dump(value)


def dump(value: Json) -> str:
    match value:
        case str():
            return quote(value)
        case Decimal():
            return render_numeric(value)
        case dict():
            members = [f"{quote(key)}: {dump(value[key])}" for key in stored_order(value)]
            return "{" + ", ".join(members) + "}"
        case list():
            return "[" + ", ".join(map(dump, value)) + "]"
        case _:
            return "null" if value is None else "true" if value else "false"


def stored_order(keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: (len(key.encode()), key))


def _plain_key(text: str) -> bytes:
    return text.encode() + b"\0"


def sort_key(jsonb: str, text_key: Callable[[str], bytes] = _plain_key) -> bytes:
    """Null, strings, numbers, booleans, arrays, objects; but a lone `[]` before them all."""
    return b"\0" if jsonb == "[]" else b"".join(_key_parts(load(jsonb), text_key))


def _key_parts(whole: Json, text_key: Callable[[str], bytes]) -> Iterator[bytes]:
    waiting = [whole]
    while waiting:
        match value := waiting.pop():
            case None:
                yield b"\1"
            case str():
                yield b"\2" + text_key(value)
            case Decimal():
                yield b"\3" + numeric_key(value)
            case bool():
                yield b"\5" if value else b"\4"
            case list():
                yield b"\6" + len(value).to_bytes(4)
                waiting += reversed(value)
            case dict():
                yield b"\7" + len(value).to_bytes(4)
                for key, member in reversed(value.items()):
                    waiting += member, key


def contains(outer: Json, inner: Json) -> bool:
    """`@>`. Only at the top does an array contain a bare scalar."""
    bare = isinstance(outer, list) and not isinstance(inner, list | dict)
    return _contains(outer, [inner] if bare else inner)


def _contains(outer: Json, inner: Json) -> bool:
    match outer, inner:
        case dict() as have, dict() as wanted:
            return all(key in have and _contains(have[key], v) for key, v in wanted.items())
        case list() as have, list() as wanted:
            return all(any(_contains(each, v) for each in have) for v in wanted)
        case _:
            return type(outer) is type(inner) and outer == inner
