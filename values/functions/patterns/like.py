"""LIKE and ILIKE."""

import re
from collections.abc import Callable
from functools import lru_cache

import pyarrow as pa

from ...columns import Chunk
from ...errors import SqlError, SqlState
from ...kernels import compute, patched, to_numpy
from ...types import BOOL, BPCHAR, BYTEA, NAME, TEXT
from ..declare import function, operator
from ..vectorize import on_strings

# These two are the only letters that `str.lower` maps by context or to two characters.
_SIMPLE_LOWER = str.maketrans("İΣ", "iσ")  # noqa: RUF001


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    pieces: list[str] = re.findall(r"\\.|.", pattern, re.DOTALL)
    if pieces[-1:] != ["\\"]:
        compiled = _compile(pieces)
        return lambda text: compiled.fullmatch(text) is not None
    # A dangling escape is an error only for a text that gets as far as it.
    reaches_escape = _compile([*pieces[:-1], "_", "%"])

    def refuse(text: str) -> bool:
        if reaches_escape.fullmatch(text):
            message = "LIKE pattern must not end with escape character"
            raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, message)
        return False

    return refuse


def _compile(pieces: list[str]) -> re.Pattern[str]:
    """The first place for a run between two `%` is as good as any, so nothing backtracks."""
    runs = [""]
    for piece in pieces:
        if piece == "%":
            runs.append("")
        else:
            runs[-1] += "." if piece == "_" else re.escape(piece[-1])
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), re.DOTALL)


def like(text: str, pattern: str) -> bool:
    return _matcher(pattern)(text)


def not_like(text: str, pattern: str) -> bool:
    return not like(text, pattern)


def ilike(text: str, pattern: str) -> bool:
    return like(text.translate(_SIMPLE_LOWER).lower(), pattern.translate(_SIMPLE_LOWER).lower())


def not_ilike(text: str, pattern: str) -> bool:
    return not ilike(text, pattern)


def _ilikes(texts: Chunk, pattern: str) -> Chunk | None:
    """Arrow lowers ASCII as PostgreSQL does. The rows with anything else go one by one."""
    if "\\" in pattern or not pattern.isascii():
        return None
    return patched(
        compute("match_like", compute("ascii_lower", texts), pattern=pattern.lower()),
        ~to_numpy(compute("string_is_ascii", texts), for_null=True),
        texts,
        lambda rest: pa.array([ilike(text or "", pattern) for text in rest.to_pylist()]),
    )


def _not_ilikes(texts: Chunk, pattern: str) -> Chunk | None:
    found = _ilikes(texts, pattern)
    return None if found is None else compute("invert", found)


for _subject in (TEXT, BPCHAR, NAME):
    operator("~~", (_subject, TEXT), BOOL)(like)
    operator("!~~", (_subject, TEXT), BOOL)(not_like)
for _subject in (TEXT, NAME):
    operator("~~*", (_subject, TEXT), BOOL, kernel=on_strings(_ilikes))(ilike)
    operator("!~~*", (_subject, TEXT), BOOL, kernel=on_strings(_not_ilikes))(not_ilike)
# A column of char(n) is held without the padding that the pattern must see.
operator("~~*", (BPCHAR, TEXT), BOOL)(ilike)
operator("!~~*", (BPCHAR, TEXT), BOOL)(not_ilike)


@operator("~~", (BYTEA, BYTEA), BOOL)
def bytes_like(data: bytes, pattern: bytes) -> bool:
    return like(data.decode("latin-1"), pattern.decode("latin-1"))


@operator("!~~", (BYTEA, BYTEA), BOOL)
def bytes_not_like(data: bytes, pattern: bytes) -> bool:
    return not bytes_like(data, pattern)


@function("like_escape", (TEXT, TEXT), TEXT)
def like_escape(pattern: str, escape: str) -> str:
    """The same pattern, with the backslash as its escape character."""
    if len(escape) > 1:
        hint = "Escape string must be empty or one character."
        raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, "invalid escape string", hint=hint)
    if not escape:
        return pattern.replace("\\", "\\\\")
    escaped_or_backslash = re.compile(rf"{re.escape(escape)}(.?)|(\\)", re.DOTALL)
    return escaped_or_backslash.sub(r"\\\1\2", pattern)


@function("like_escape", (BYTEA, BYTEA), BYTEA)
def bytes_like_escape(pattern: bytes, escape: bytes) -> bytes:
    return like_escape(pattern.decode("latin-1"), escape.decode("latin-1")).encode("latin-1")
