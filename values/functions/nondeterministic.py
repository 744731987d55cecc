"""Functions of text under a nondeterministic collation, where a match may be of any length."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import cast

from ..collations import Collated
from ..collators import collator
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import wrapped
from ..partition_hashes import lookup3
from ..types import INT4, INT8, Type
from .declare import CallSite


def _key(site: CallSite) -> Callable[[str], bytes]:
    return collator(cast(Collated, site.argument_types[0]).locale).key


def _matches(site: CallSite, text: str, sought: str) -> Iterator[tuple[int, int]]:
    """From the left, the longest stretches that equal `sought`, which is not empty."""
    key, start = _key(site), 0
    wanted = key(sought)
    while start < len(text):
        site.environment.check_cancelled()
        ends = range(len(text), start, -1)
        end = next((each for each in ends if key(text[start:each]) == wanted), None)
        if end:
            yield start, end
        start = end or start + 1


def _pieces(site: CallSite, text: str, delimiter: str) -> list[str]:
    found = list(_matches(site, text, delimiter)) if delimiter else []
    starts, ends = [0, *(end for _, end in found)], [*(start for start, _ in found), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _position(site: CallSite, text: str, sought: str) -> int:
    return next((start + 1 for start, _ in _matches(site, text, sought)), 0) if sought else 1


def _replace(site: CallSite, text: str, old: str, new: str) -> str:
    return new.join(_pieces(site, text, old))


def _split_part(site: CallSite, text: str, delimiter: str, number: int) -> str:
    if not number:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "field position must not be zero")
    pieces = _pieces(site, text, delimiter)
    return pieces[number - (number > 0)] if abs(number) <= len(pieces) else ""


def _to_table(
    site: CallSite, text: str | None, delimiter: str | None, null: str | None = None
) -> Iterator[str | None]:
    key = _key(site)
    if text:
        for each in text if delimiter is None else _pieces(site, text, delimiter):
            yield None if null is not None and key(each) == key(null) else each


def _to_array(site: CallSite, text: str | None, *others: str | None) -> Array | None:
    return None if text is None else Array.of(tuple(_to_table(site, text, *others)))


def _like(site: CallSite, text: str, pattern: str) -> bool:
    """What stands between wildcards is compared as a whole, and `_` is one code point."""
    key, length = _key(site), len(text)
    reached = {0}
    for piece, is_wildcard in _parsed(pattern):
        site.environment.check_cancelled()
        if is_wildcard and piece == "%":
            reached = set(range(min(reached, default=length + 1), length + 1))
        elif is_wildcard:
            reached = {each + 1 for each in reached if each < length}
        else:
            wanted = key(piece)
            reached = {
                end
                for start in reached - {length}
                for end in range(start, length + 1)
                if key(text[start:end]) == wanted
            }
    return length in reached


@lru_cache(maxsize=256)
def _parsed(pattern: str) -> list[tuple[str, bool]]:
    pieces: list[tuple[str, bool]] = []
    characters = iter(pattern)
    for each in characters:
        is_wildcard = each in "%_"
        if each == "\\" and not (each := next(characters, "")):
            message = "LIKE pattern must not end with escape character"
            raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, message)
        if pieces and not (is_wildcard or pieces[-1][1]):
            each = pieces.pop()[0] + each
        pieces.append((each, is_wildcard))
    return pieces


def _not_like(site: CallSite, text: str, pattern: str) -> bool:
    return not _like(site, text, pattern)


def _hash(type: Type, site: CallSite, text: str, seed: int = 0) -> int:
    """Of the sort key, with the zero that ends it in C."""
    return wrapped(lookup3(_key(site)(text) + b"\0", seed), type)


DEFINITIONS: dict[str, Callable[..., Datum]] = {
    "position": _position,
    "strpos": _position,
    "replace": _replace,
    "split_part": _split_part,
    "string_to_table": _to_table,
    "string_to_array": _to_array,
    "~~": _like,
    "!~~": _not_like,
    "hashtext": partial(_hash, INT4),
    "hashtextextended": partial(_hash, INT8),
}
