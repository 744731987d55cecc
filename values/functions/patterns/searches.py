"""The compiled forms of the functions in `matching`, for constant patterns that suit automata."""

import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from ....native.characters import character_size
from ....native.registers import Int
from ....native.strings import Builder, Text
from ...casts.members import add_element
from ...compiled import nested
from ...compiled.forms import Value
from ...compiled.site import Facts, Partial, Site, constant_text
from ...errors import SqlError
from ...regular import Expression, with_options
from ...regular.compiled import Matcher, Program, program_of
from ...types import TEXT

REFERENCE = re.compile(r"\\([1-9&\\])")
"""An escape in a replacement."""
_MOST_PIECES = 32

_Constants: TypeAlias = Mapping[str, str]
"""A call's arguments after the first, by their names."""


@dataclass(frozen=True, slots=True)
class Use:
    """What a function makes of the matches."""

    write: Callable[[Matcher, _Constants], Any]
    groups: Callable[[Expression, _Constants], Iterable[int]] | None = None
    """The groups that it reads. None if it does not ask where a match lies."""


def form(use: Use, names: Sequence[str] = ("string", "pattern"), options: str = "") -> Partial:
    def constants(facts: Facts) -> _Constants:
        known = {name: facts.known(at) for at, name in enumerate(names) if at}
        return {name: each for name, each in known.items() if isinstance(each, str)}

    def program(facts: Facts, is_ascii: bool) -> Program | None:
        given = constants(facts)
        flags = given.get("flags", options)
        if len(given) < len(names) - 1 or ("g" in flags and "replacement" not in given):
            return None
        if given.get("replacement", "").count("\\") > _MOST_PIECES:
            return None
        try:
            expression = with_options(given["pattern"], flags, is_ascii=is_ascii)
        except SqlError:
            return None  # The definition raises it, if a row gets that far.
        return program_of(expression, use.groups and frozenset(use.groups(expression, given)))

    def applies(facts: Facts, *, is_ascii: bool = False) -> bool:
        return program(facts, is_ascii) is not None

    def write(site: Site, text: Text, *_: Text, is_ascii: bool = False) -> Any:
        found = program(site, is_ascii)
        assert found
        return use.write(Matcher(site, found, text), constants(site))

    return Partial(applies, write)


def _first_groups(matcher: Matcher) -> list[Value]:
    """Of the first match the wanted groups, or else the whole. No match makes the call NULL."""
    is_found, start, stop = matcher.match(matcher.text.address)
    matcher.site.null_if(~is_found)
    groups = matcher.groups(start, stop)
    wanted = (groups[number] for number in sorted(matcher.program.groups) or [0])
    return [Value(TEXT, text, ~is_set) for is_set, text in wanted]


def _group_array(matcher: Matcher, _: _Constants) -> Text:
    groups, result = _first_groups(matcher), Builder.new(matcher.site.code)
    for each in groups:
        add_element(matcher.site, result, each)
    return nested.closed(result)


@contextmanager
def _each_match(matcher: Matcher, *, every: bool) -> Generator[tuple[Int, Int]]:
    code, text = matcher.site.code, matcher.text
    offset = code.variable(text.address)
    with code.block(repeats=every) as loop:
        is_found, start, stop = matcher.match(offset.value)
        loop.leave(~is_found)
        yield start, stop
        if every:
            loop.leave(start == text.end)
            offset.value = stop + (start == stop).pick(character_size(stop.load(1)), 0)


def _count(matcher: Matcher, _: _Constants) -> Int:
    count = matcher.site.code.variable(0)
    with _each_match(matcher, every=True):
        count.value += 1
    return count.value.assume(0, 2**30)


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
    with _each_match(matcher, every="g" in given.get("flags", "")) as (start, stop):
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


OCCURS = Use(lambda matcher, _: matcher.occurs())
IS_ABSENT = Use(lambda matcher, _: ~matcher.occurs())
WHOLE_MATCH = Use(lambda matcher, _: _first_groups(matcher)[0], lambda _, __: ())
FIRST_GROUP = Use(WHOLE_MATCH.write, lambda expression, given: _all_groups(expression, given)[:1])
GROUPS = Use(_group_array, _all_groups)
COUNT = Use(_count, WHOLE_MATCH.groups)
REPLACED = Use(_replace, _referred_to)
