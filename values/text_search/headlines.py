"""`ts_headline`: the stretches of a text that show best why it matches, as PostgreSQL picks them.

A cover is a shortest stretch that matches the query. A headline is the best cover, cut or widened
to a good length, or else several fragments of covers.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile
from typing import Any, NamedTuple

from ..errors import SqlError, SqlState
from ..integers import parse_integer
from ..types import INT4
from .queries import Negation, Pair, Places, Query, Term, matches, places_of, terms
from .tokens import TokenKind, tokens
from .vectors import LAST_POSITION, Vector, gathered
from .words import lexeme_of

_OPTION = re.compile(
    r"""[\s,]*+(?:(?P<name>"(?:[^"]|"")*+"|[^\s=]++)\s*+=\s*+
    (?P<value>"(?:[^"]|"")*+"|E?'(?:[^']|'')*+'|[^\s'"][^\s,]*+)|\Z)""",
    re.VERBOSE,
)
_NAMES = {
    "maxwords": "most_words",
    "minwords": "least_words",
    "shortword": "short_word",
    "maxfragments": "most_fragments",
    "highlightall": "is_whole",
    "startsel": "opening",
    "stopsel": "closing",
    "fragmentdelimiter": "delimiter",
}
_WHOLES = (TokenKind.COMPOUND, TokenKind.URL)
"""Their parts are shown in their place."""


@dataclass(frozen=True, slots=True)
class HeadlineOptions:
    most_words: int = 35
    least_words: int = 15
    short_word: int = 3
    most_fragments: int = 0
    is_whole: bool = False
    opening: str = "<b>"
    closing: str = "</b>"
    delimiter: str = " ... "


def read_options(text: str) -> HeadlineOptions:
    given: dict[str, Any] = {}
    at = 0
    while at < len(text):
        if not (found := _OPTION.match(text, at)):
            raise SqlError(SqlState.SYNTAX_ERROR, f'invalid parameter list format: "{text}"')
        at = found.end()
        if found["name"]:
            name, value = _unquoted(found["name"]), _unquoted(found["value"])
            if not (field := _NAMES.get(name.lower())):
                raise _invalid(f'unrecognized headline parameter: "{name}"')
            match getattr(HeadlineOptions(), field):
                case bool():
                    given[field] = value.lower() in ("1", "on", "true", "t", "y", "yes")
                case int():
                    given[field] = parse_integer(value, INT4)
                case _:
                    given[field] = value
    options = HeadlineOptions(**given)
    for is_wrong, problem in (
        (options.least_words >= options.most_words, "MinWords must be less than MaxWords"),
        (options.least_words <= 0, "MinWords must be positive"),
        (options.short_word < 0, "ShortWord must be >= 0"),
        (options.most_fragments < 0, "MaxFragments must be >= 0"),
    ):
        if is_wrong and not options.is_whole:
            raise _invalid(problem)
    return options


def _unquoted(word: str) -> str:
    if word.startswith(("'", "E'")):
        return word.removeprefix("E")[1:-1].replace("''", "'").replace("\\\\", "\\")
    return word[1:-1].replace('""', '"') if word.startswith('"') else word


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


class _Word(NamedTuple):
    kind: TokenKind
    text: str
    lexeme: str
    """Empty unless the query has it."""
    position: int
    is_repeat: bool
    """A word stands once more for each further term that it matches. That counts, unseen."""

    @property
    def counts(self) -> bool:
        return self.kind not in (TokenKind.BLANK, TokenKind.TAG, *_WHOLES)

    @property
    def is_hit(self) -> bool:
        return bool(self.lexeme) and not self.is_repeat


def headline(
    configuration: int,
    text: str,
    query: Query | None,
    options: HeadlineOptions,
    check: Callable[[], None],
) -> str:
    """`check` is called now and then, to stop the statement."""
    words = list(_words(configuration, text, terms(query)))
    covers = _covers(words, _unweighted(query), check) if query else iter(())
    chooser = _Chooser(words, options)
    if options.most_fragments:
        shown = chooser.fragments(covers)
    else:
        shown = set(range(len(words)) if options.is_whole else chooser.best(covers))
    parts, is_inside = list[str](), False
    for index, word in enumerate(words):
        if not word.is_repeat:
            if index in shown:
                parts += [options.delimiter] * (bool(parts) and not is_inside)
                parts.append(_printed(word, options))
            is_inside = index in shown
    return "".join(parts)


def _printed(word: _Word, options: HeadlineOptions) -> str:
    if word.kind in _WHOLES:
        return ""
    if word.kind is TokenKind.TAG and not options.is_whole:
        return " "
    return options.opening + word.text + options.closing if word.lexeme else word.text


def _words(configuration: int, text: str, sought: Sequence[Term]) -> Iterator[_Word]:
    position = 0
    for token in tokens(text):
        lexeme = lexeme_of(configuration, token)
        position = min(position + (lexeme is not None), LAST_POSITION)
        hits = [lexeme for term in sought if lexeme and term.lexemes({lexeme: {}})]
        for index, each in enumerate(hits or [""]):
            yield _Word(*token, each, position, index > 0)


def _unweighted(query: Query) -> Query:
    match query:
        case Term():
            return replace(query, weights=frozenset())
        case Negation(operand):
            return Negation(_unweighted(operand))
        case Pair(_, left, right):
            return replace(query, left=_unweighted(left), right=_unweighted(right))


def _vector(words: Sequence[_Word]) -> Vector:
    return gathered((each.lexeme, [(each.position, 0)]) for each in words if each.lexeme)


def _needs(vector: Vector, query: Query) -> list[Places] | None:
    """Sets of places, of each of which a cover has one. None if the query does not match."""
    match query:
        case Negation(operand):
            return [] if _needs(vector, operand) is None else None
        case Pair("&" | "|" as operator, left, right):
            ours, theirs = _needs(vector, left), _needs(vector, right)
            if operator == "&":
                return None if ours is None or theirs is None else ours + theirs
            if not (ours and theirs):
                return ours if theirs is None else ours or theirs
            pairs = product(ours, theirs)
            return [Places(a.ends | b.ends, width=max(a.width, b.width)) for a, b in pairs]
        case _:
            places = places_of(vector, query)
            return [places] * (not places.is_negated) if places and places.is_found else None


def _covers(words: Sequence[_Word], query: Query, check: Callable[[], None]) -> Iterator[range]:
    needs = _needs(_vector(words), query) or []
    hits = [index for index, each in enumerate(words) if each.lexeme]
    start = 0
    while needs and all(max(each.ends) >= start for each in needs):
        check()
        end = max(min(at for at in each.ends if at >= start) for each in needs)
        latest = (max(at - it.width for at in it.ends if at - it.width <= end) for it in needs)
        start = max(min(latest), start)
        inside = [index for index in hits if start <= words[index].position <= end]
        if inside and matches(_vector([words[index] for index in inside]), query):
            yield range(inside[0], inside[-1] + 1)
        start += 1


@dataclass(frozen=True, slots=True)
class _Chooser:
    """Stretches are ranges of indexes into `words`."""

    words: Sequence[_Word]
    options: HeadlineOptions

    def best(self, covers: Iterator[range]) -> range:
        def merit(choice: tuple[range, range]) -> tuple[bool, int, bool]:
            cover, stretch = choice
            is_whole = stretch.start <= cover.start and stretch.stop >= cover.stop
            return is_whole, self._hits(stretch), not self._ends_badly(stretch.stop - 1)

        best = max(((each, self._resized(each)) for each in covers), key=merit, default=None)
        return best[1] if best else self._beginning()

    def fragments(self, covers: Iterator[range]) -> set[int]:
        pieces: list[tuple[range, int, int]] = [
            piece for each in covers for piece in self._pieces(each)
        ]
        shown: set[int] = set()
        for _ in range(self.options.most_fragments):
            if not pieces:
                break
            piece, length, _ = min(pieces, key=lambda it: (-it[2], it[1]))
            wide = self._widened(piece, length, shown)
            shown.update(wide)
            pieces = [it for it in pieces if it[0].stop <= wide.start or it[0].start >= wide.stop]
        return shown or set(self._beginning())

    def _ends_badly(self, index: int) -> bool:
        word = self.words[index]
        is_short = len(word.text.encode()) <= self.options.short_word
        return (
            is_short or word.kind not in (TokenKind.WORD, TokenKind.ADDRESS)
        ) and not word.is_hit

    def _length(self, stretch: range) -> int:
        return sum(self.words[index].counts for index in stretch)

    def _hits(self, stretch: range) -> int:
        return sum(self.words[index].is_hit for index in stretch)

    def _first(self, count: int, stretch: range) -> range:
        """As much of it as has so many words."""
        for taken, index in enumerate(stretch):
            if count <= 0:
                return stretch[:taken]
            count -= self.words[index].counts
        return stretch

    def _beginning(self) -> range:
        return self._first(self.options.least_words, range(len(self.words)))

    def _resized(self, cover: range) -> range:
        least, most = self.options.least_words, self.options.most_words
        kept = self._first(most, cover)
        first, last, length = kept.start, kept[-1], self._length(kept)
        if length >= most:
            index = min(kept.stop, cover[-1])
            while length > least and self._ends_badly(index):
                length -= self.words[index].counts
                last = index = index - 1
            return range(first, last + 1)

        def is_done(index: int) -> bool:
            return length >= most or (length >= least and not self._ends_badly(index))

        while not is_done(last) and last + 1 < len(self.words):
            last += 1
            length += self.words[last].counts
        if length < least:
            while first > 0 and (first == kept.start or not is_done(first)):
                first -= 1
                length += self.words[first].counts
        return range(first, last + 1)

    def _pieces(self, cover: range) -> Iterator[tuple[range, int, int]]:
        """Parts that begin and end with a hit, each with its length and its hits."""
        while cover:
            first = next((index for index in cover if self.words[index].is_hit), cover[-1])
            piece = self._first(self.options.most_words, range(first, cover.stop))
            last, length = cover[-1], self._length(piece)
            if piece.stop < last:
                last = piece.stop
                while not self.words[last].is_hit and last > first:
                    length -= self.words[last].counts
                    last -= 1
            yield range(first, last + 1), length, self._hits(piece)
            cover = range(last + 1, cover.stop)

    def _widened(self, piece: range, length: int, shown: set[int]) -> range:
        """Half of the room goes to the words before it, and the rest to those after it."""

        def reach(end: int, count: int, outwards: range) -> int:
            def is_free(index: int) -> bool:
                return index not in shown or self.words[index].is_repeat

            added = takewhile(is_free, self._first(count, outwards))
            return next((it for it in reversed([*added]) if not self._ends_badly(it)), end)

        room = self.options.most_words - length
        first = reach(piece.start, room // 2, range(piece.start - 1, -1, -1))
        room -= self._length(range(first, piece.start))
        return range(first, reach(piece[-1], room, range(piece.stop, len(self.words))) + 1)
