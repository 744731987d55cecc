"""LIKE and ILIKE."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

import pyarrow as pa

from ...columns import Chunk
from ...environment import STANDARD, Environment
from ...errors import SqlError, SqlState
from ...kernels import compute, patched, to_numpy
from ...types import BOOL, BPCHAR, BYTEA, NAME, TEXT, Type
from ..declare import CallSite, function, operator
from ..vectorize import on_strings

# These two are the only letters that `str.lower` maps by context or to two characters.
_SIMPLE_LOWER = str.maketrans("İΣ", "iσ")  # noqa: RUF001
_STEPS_AT_ONCE = 10_000_000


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


def _runs(pieces: list[str]) -> list[list[str]]:
    """What stands between the `%`: a regular expression for each character."""
    runs: list[list[str]] = [[]]
    for piece in pieces:
        if piece == "%":
            runs.append([])
        else:
            runs[-1].append("." if piece == "_" else re.escape(piece[-1]))
    return runs


def _compile(pieces: list[str]) -> re.Pattern[str]:
    """The first place for a run between two `%` is as good as any, so nothing backtracks."""
    runs = ["".join(each) for each in _runs(pieces)]
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), re.DOTALL)


def like(text: str, pattern: str, environment: Environment = STANDARD) -> bool:
    if len(text) * len(pattern) > _STEPS_AT_ONCE and not pattern.endswith("\\"):
        return _like_patiently(text, pattern, environment)
    return _matcher(pattern)(text)


def _like_patiently(text: str, pattern: str, environment: Environment) -> bool:
    """Seeks each run in one stretch of the text after another, as `re` cannot be interrupted."""
    first, *others = _runs(re.findall(r"\\.|.", pattern, re.DOTALL))
    if not (others and re.match("".join(first), text, re.DOTALL)):
        return bool(re.fullmatch("".join(first), text, re.DOTALL))
    at, end = len(first), len(text) - len(others[-1])
    for run in filter(None, others[:-1]):
        sought, step = re.compile("".join(run), re.DOTALL), _STEPS_AT_ONCE // len(run) + 1
        while not (found := sought.search(text, at, min(at + step + len(run), end))):
            environment.check_cancelled()
            if (at := at + step) >= end:
                return False
        at = found.end()
    return at <= end and bool(re.fullmatch("".join(others[-1]), text[end:], re.DOTALL))


def ilike(text: str, pattern: str, environment: Environment = STANDARD) -> bool:
    text, pattern = (each.translate(_SIMPLE_LOWER).lower() for each in (text, pattern))
    return like(text, pattern, environment)


def _ascii_ilike(text: str, pattern: str, environment: Environment) -> bool:
    return like(text.encode().lower().decode(), pattern.encode().lower().decode(), environment)


def bytes_like(data: bytes, pattern: bytes, environment: Environment) -> bool:
    return like(data.decode("latin-1"), pattern.decode("latin-1"), environment)


def _ilikes(texts: Chunk, pattern: str, *, is_ascii: bool) -> Chunk | None:
    """Arrow lowers ASCII as PostgreSQL does. The rows with anything else go one by one."""
    if "\\" in pattern or not pattern.isascii():
        return None
    found = compute("match_like", compute("ascii_lower", texts), pattern=pattern.lower())
    if is_ascii:
        return found
    return patched(
        found,
        ~to_numpy(compute("string_is_ascii", texts), for_null=True),
        texts,
        lambda rest: pa.array([ilike(text or "", pattern) for text in rest.to_pylist()]),
    )


def _declare(name: str, subject: Type, test: Callable[..., bool], *, has_kernel: bool) -> None:
    wanted = not name.startswith("!")

    def kernel(site: CallSite, *arguments: object) -> object:
        found = on_strings(partial(_ilikes, is_ascii=site.is_ascii))(*arguments)
        return found if found is None or wanted else compute("invert", found)

    def definition(site: CallSite, text: str | bytes, pattern: str | bytes) -> bool:
        matches: Callable[..., bool] = _ascii_ilike if site.is_ascii else test
        return matches(text, pattern, site.environment) == wanted

    parameters = (subject, BYTEA if subject is BYTEA else TEXT)
    declare = operator(
        name, parameters, BOOL, contextual=True, kernel=kernel if has_kernel else None
    )
    declare(definition)


for _sign in ("", "!"):
    for _subject in (TEXT, BPCHAR, NAME):
        _declare(f"{_sign}~~", _subject, like, has_kernel=False)
        # A column of char(n) is held without the padding that the pattern must see.
        _declare(f"{_sign}~~*", _subject, ilike, has_kernel=_subject is not BPCHAR)
    _declare(f"{_sign}~~", BYTEA, bytes_like, has_kernel=False)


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
