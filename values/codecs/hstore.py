"""Hstore. It is held as a jsonb object, whose keys have the same order, and so shares its code."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

import pyarrow as pa

from ..errors import SqlError, SqlState
from ..json.tree import dump
from ..types import HSTORE
from .base import Codec
from .registry import codec_for
from .wire import Reader, decode_utf8, sized

_SPACES = re.compile(r"\s*+", re.ASCII)
_QUOTED = r'"(?P<quoted>(?:[^"\\]++|\\.)*+)"'
_KEY = re.compile(rf'{_QUOTED}|(?!")(?:[^\s=\\]|\\.)++', re.ASCII | re.DOTALL)
_VALUE = re.compile(rf'{_QUOTED}|(?!")(?:[^\s\\]|\\.)(?:[^\s,\\]|\\.)*+', re.ASCII | re.DOTALL)
_ARROW, _COMMA = re.compile("=>"), re.compile(r",|\Z")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def pairs_of(hstore: str) -> Mapping[str, str | None]:
    return json.loads(hstore)


def hstore_of(pairs: Iterable[tuple[str | None, str | None]]) -> str:
    """Of a repeated key, the first value is kept."""
    found: dict[str, str | None] = {}
    for key, value in pairs:
        if key is None:
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "null value not allowed for hstore key")
        found.setdefault(key, value)
    return dump({**found})


def _read_pairs(text: str) -> Iterator[tuple[str, str | None]]:
    at = 0

    def skip_spaces() -> int:
        spaces = _SPACES.match(text, at)
        return spaces.end() if spaces else at

    def take(pattern: re.Pattern[str]) -> re.Match[str]:
        nonlocal at
        at = skip_spaces()
        if not (found := pattern.match(text, at)):
            is_cut = at == len(text) or (text[at] == '"' and pattern in (_KEY, _VALUE))
            place = (
                ": unexpected end of string" if is_cut else f', near "{text[at]}" at position {at}'
            )
            raise SqlError(SqlState.SYNTAX_ERROR, f"syntax error in hstore{place}")
        at = found.end()
        return found

    while skip_spaces() < len(text):
        key, _, value, _ = map(take, (_KEY, _ARROW, _VALUE, _COMMA))
        is_null = value["quoted"] is None and _unescaped(value).lower() == "null"
        yield _unescaped(key), None if is_null else _unescaped(value)


def _unescaped(word: re.Match[str]) -> str:
    return _ESCAPE.sub(r"\1", word[0] if word["quoted"] is None else word["quoted"])


def _quoted(text: str | None) -> str:
    return "NULL" if text is None else '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


@codec_for(HSTORE)
class HstoreCodec(Codec[str]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> str:
        return hstore_of(_read_pairs(text))

    def render(self, value: str) -> str:
        return ", ".join(f"{_quoted(key)}=>{_quoted(it)}" for key, it in pairs_of(value).items())

    def unpack(self, data: bytes) -> str:
        reader = Reader(data)

        def word() -> str | None:
            return None if (found := reader.sized()) is None else decode_utf8(found)

        if (count := reader.int4()) < 0:
            message = f"number of pairs ({count}) exceeds the maximum allowed"
            raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message)
        hstore = hstore_of((word(), word()) for _ in range(count))
        reader.finish()
        return hstore

    def pack(self, value: str) -> bytes:
        words = _words(value)
        return (len(words) // 2).to_bytes(4) + b"".join(map(sized, words))

    def key_bytes(self, value: str) -> bytes:
        """By all the words run together, then their number, then where each ends."""
        words = _words(value)
        ends = zip(accumulate(len(each or b"") for each in words), words, strict=True)
        places = (end.to_bytes(4) + bytes([word is None]) for end, word in ends)
        return b"".join((*filter(None, words), b"\0", len(words).to_bytes(4), *places))


def _words(hstore: str) -> list[bytes | None]:
    pairs = pairs_of(hstore).items()
    return [None if each is None else each.encode() for pair in pairs for each in pair]
