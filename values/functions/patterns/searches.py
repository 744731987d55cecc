"""The compiled forms of the functions in `matching`, for constant patterns that suit automata."""

import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from ....native.characters import character_count, character_size
from ....native.code import Block
from ....native.registers import Int
from ....native.strings import Builder, Text
from ...casts.members import add_element
from ...compiled import nested
from ...compiled.forms import Value, provided
from ...compiled.regular import Matcher, MatchTables, program_of
from ...compiled.site import Partial, Site, SiteFacts, constant_text
from ...errors import SqlError
from ...locales import Alphabet
from ...regular import Expression, with_options
from ...types import TEXT

REFERENCE = re.compile(r"\\([1-9&\\])")
"""An escape in a replacement."""
_MOST_PIECES = 32
_USUAL_NUMBERS = {"start": (1,), "N": range(1, 2**31), "endoption": (0, 1), "subexpr": range(2**31)}

_Constants: TypeAlias = Mapping[str, Any]
"""A call's arguments after the first, by their names."""


@dataclass(frozen=True, slots=True)
class MatchUse:
    """What a function makes of the matches."""

    write: Callable[[Matcher, _Constants], Any]
    groups: Callable[[Expression, _Constants], Iterable[int]] | None = None
    """The groups that it reads. None if it does not ask where a match lies."""
    may_be_global: bool = False
    """It takes the flag `g`."""


def form(use: MatchUse, names: Sequence[str] = ("string", "pattern"), options: str = "") -> Partial:
    def constants(facts: SiteFacts) -> _Constants:
        known = {name: facts.known(at) for at, name in enumerate(names) if at}
        return {name: each for name, each in known.items() if each is not None}

    def program(facts: SiteFacts, alphabet: Alphabet) -> MatchTables | None:
        given = constants(facts)
        flags = given.get("flags", options)
        if len(given) < len(names) - 1 or ("g" in flags and not use.may_be_global):
            return None
        if any(given[it] not in usual for it, usual in _USUAL_NUMBERS.items() if it in given):
            return None
        if given.get("replacement", "").count("\\") > _MOST_PIECES:
            return None
        try:
            expression = with_options(given["pattern"], flags, alphabet=alphabet)
        except SqlError:
            return None  # The definition raises it, if a row gets that far.
        return program_of(expression, use.groups and frozenset(use.groups(expression, given)))

    def applies(facts: SiteFacts, *, alphabet: Alphabet = Alphabet.SIMPLE) -> bool:
        return program(facts, alphabet) is not None

    def write(site: Site, text: Text, *_: Text, alphabet: Alphabet = Alphabet.SIMPLE) -> Any:
        found = program(site, alphabet)
        assert found
        return use.write(Matcher(site, found, text), constants(site))

    return Partial(applies, write)


def _wanted_groups(matcher: Matcher, start: Int, stop: Int) -> list[Value]:
    """The capture groups of one match, or the whole match if there are none."""
    groups = matcher.groups(start, stop)
    wanted = (groups[number] for number in sorted(matcher.program.groups) or [0])
    return [Value(TEXT, text, ~is_set) for is_set, text in wanted]


def _first_groups(matcher: Matcher) -> list[Value]:
    """No match makes the call NULL."""
    is_found, start, stop = matcher.match(matcher.text.address)
    matcher.site.null_if(~is_found)
    return _wanted_groups(matcher, start, stop)


def _as_array(site: Site, groups: Sequence[Value]) -> Text:
    result = Builder.new(site.code)
    for each in groups:
        add_element(site, result, each)
    return nested.closed(result)


class _Matches:
    """Goes through the matches in a text, or stops after the first."""

    def __init__(self, matcher: Matcher, *, every: bool = True) -> None:
        self._matcher, self._every = matcher, every
        self._offset = matcher.site.code.variable(matcher.text.address)

    def next(self, loop: Block) -> tuple[Int, Int]:
        """The start and the stop of one. If none is left, so is the loop."""
        past_the_end = self._matcher.text.end + 1
        loop.leave(self._offset.value >= past_the_end)
        is_found, start, stop = self._matcher.match(self._offset.value)
        loop.leave(~is_found)
        after = stop + (start == stop).pick(character_size(stop.load(1)), 0)
        self._offset.value = after if self._every else past_the_end
        return start, stop


def _is_global(given: _Constants) -> bool:
    return "g" in given.get("flags", "")


@contextmanager
def _each_group_array(matcher: Matcher, given: _Constants) -> Generator[list[Text]]:
    matches = _Matches(matcher, every=_is_global(given))
    with matcher.site.repeat() as loop:
        yield [_as_array(matcher.site, _wanted_groups(matcher, *matches.next(loop)))]


@contextmanager
def _each_field(matcher: Matcher, turns: AbstractContextManager[Block]) -> Generator[list[Text]]:
    """The texts between the matches, as `matching.split` finds them."""
    code, text, matches = matcher.site.code, matcher.text, _Matches(matcher)
    done = code.variable(text.address)
    with turns as loop:
        first, last = done.value, code.variable(text.end)
        loop.leave(first > text.end)
        done.value = text.end + 1
        with code.loop() as search:
            start, stop = matches.next(search)
            search.again((start == text.end) | (stop <= first))
            last.value, done.value = start, stop
            search.leave()
        yield [text.part(first, last.value - first)]


def _field_array(matcher: Matcher, _: _Constants) -> Text:
    site, result = matcher.site, Builder.new(matcher.site.code)
    with _each_field(matcher, site.code.loop()) as [field]:
        add_element(site, result, Value.of(TEXT, field))
    return nested.closed(result)


def _count(matcher: Matcher, _: _Constants) -> Int:
    count, matches = matcher.site.code.variable(0), _Matches(matcher)
    with matcher.site.code.loop() as loop:
        matches.next(loop)
        count.value += 1
    return count.value.assume(0, 2**30)


def _nth_group(matcher: Matcher, given: _Constants) -> Value:
    """The group `subexpr` of the match number `N`. A pattern without groups is its own first."""
    code, matches, number = matcher.site.code, _Matches(matcher), given.get("subexpr", 0)
    left, span = code.variable(given.get("N", 1)), [code.variable(0), code.variable(0)]
    with code.loop() as loop:
        span[0].value, span[1].value = matches.next(loop)
        left.value -= 1
        loop.leave(left.value == 0)

    def group() -> Value:
        groups = matcher.groups(span[0].value, span[1].value)
        is_set, text = groups[max(groups)]
        return Value(TEXT, text, ~is_set | code.flag(number > max(*groups, 1)))

    return provided(left.value == 0, group).null_if(left.value != 0)


def _subexpression(expression: Expression, given: _Constants) -> Iterable[int]:
    return (each for each in _all_groups(expression, given) if each == given.get("subexpr"))


def _position(matcher: Matcher, given: _Constants) -> Int:
    found, text = _nth_group(matcher, given), matcher.text
    place = found.data.end if given.get("endoption") else found.data.address
    before = text.slice(0, found.null.pick(0, place - text.address))
    return found.null.pick(0, character_count(before) + 1)


def _pieces(replacement: str) -> list[str | int]:
    """Its texts, and the numbers of the groups between them."""
    pieces: list[str] = REFERENCE.split(replacement)
    return [
        int(each.replace("&", "0")) if at % 2 and each != "\\" else each
        for at, each in enumerate(pieces)
        if each
    ]


def _referred_to(expression: Expression, given: _Constants) -> Iterable[int]:
    pieces = _pieces(given["replacement"])
    return (each for each in _all_groups(expression, given) if each in pieces)


def _all_groups(expression: Expression, _: _Constants) -> Sequence[int]:
    return range(1, expression.group_count + 1)


def _replace(matcher: Matcher, given: _Constants) -> Text:
    site, text = matcher.site, matcher.text
    result, done = Builder.new(site.code), site.code.variable(text.address)
    matches = _Matches(matcher, every=_is_global(given))
    with site.code.loop() as loop:
        start, stop = matches.next(loop)
        result.append(text.part(done.value, start - done.value))
        groups = matcher.groups(start, stop)
        for piece in _pieces(given["replacement"]):
            if isinstance(piece, str):
                result.append(constant_text(site, piece.encode()))
            elif piece in groups:
                result.append(groups[piece][1])
        done.value = stop
    result.append(text.part(done.value, text.end - done.value))
    return result.text()


OCCURS = MatchUse(lambda matcher, _: matcher.occurs())
IS_ABSENT = MatchUse(lambda matcher, _: ~matcher.occurs())
SUBSTRING = MatchUse(_nth_group, _subexpression)
POSITION = MatchUse(_position, _subexpression)
FIRST_GROUP = MatchUse(
    lambda matcher, _: _first_groups(matcher)[0],
    lambda expression, given: _all_groups(expression, given)[:1],
)
GROUPS = MatchUse(lambda matcher, _: _as_array(matcher.site, _first_groups(matcher)), _all_groups)
EACH_GROUPS = MatchUse(_each_group_array, _all_groups, may_be_global=True)
FIELDS = MatchUse(_field_array, _subexpression)
EACH_FIELD = MatchUse(lambda matcher, _: _each_field(matcher, matcher.site.repeat()), FIELDS.groups)
COUNT = MatchUse(_count, _subexpression)
REPLACED = MatchUse(_replace, _referred_to, may_be_global=True)
