"""Generated code that finds a constant pattern's match and groups by its `automata`.

It takes the steps of `exact`: the leftmost match is found first, and then divided among the
pattern's shares. Positions are addresses.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from ...native.characters import character_size, code_point, continues_character
from ...native.code import Block, Code, Variable
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Text
from ..regular.automata import ASCII_COLUMNS, RANGES, StateFlag, UnsuitableError, table_of
from ..regular.dialects import flattened
from ..regular.exact import Alternatives, Capture, Halves, Rounds, Subpattern, share_of
from ..regular.expression import Expression
from ..regular.syntax import START, CaptureGroup, Character, Node, parts
from .site import Site, constant_text

_NONE = 0
"""The position of what was not found."""
_MOST_TABLES = 48


class MatchTables:
    """The tables that find matches with these groups, or (None) just test for one."""

    def __init__(self, expression: Expression, groups: frozenset[int] | None) -> None:
        self.root = share_of(expression.root)
        self.groups = groups or frozenset()
        atoms = list(flattened(expression.root))
        self.is_anchored = atoms[:1] == [START]
        self.search = table_of(expression.root, searches=not self.is_anchored)
        self.prefix, self.literal = _literals(atoms)
        self.is_literal = _only_text(expression.root) is not None
        nodes = [] if groups is None else [expression.root, *self._tested(self.root)]
        if len(nodes) > _MOST_TABLES:
            raise UnsuitableError
        self.tables = {each: table_of(each) for each in nodes}

    def wants(self, share: Subpattern) -> bool:
        return any(
            isinstance(it, CaptureGroup) and it.number in self.groups for it in parts(share.node)
        )

    def _tested(self, share: Subpattern) -> Iterator[Node]:
        match share.inside if self.wants(share) else None:
            case None:
                return
            case Capture(_, body):
                yield from self._tested(body)
                return
            case Halves(left, right):
                inner = left, right
            case Alternatives(branches):
                inner = branches
            case Rounds(body, 0, 1):
                inner = (body,)
            case _:
                raise UnsuitableError
        for each in inner:
            yield each.node
            yield from self._tested(each)


@lru_cache(maxsize=64)
def program_of(expression: Expression, groups: frozenset[int] | None) -> MatchTables | None:
    try:
        return MatchTables(expression, groups)
    except (UnsuitableError, RecursionError):
        return None


def _literals(atoms: list[Node]) -> tuple[bytes, bytes]:
    """The text that every match starts with, and the longest that every match holds."""
    letters = [each.literal or "" if isinstance(each, Character) else "" for each in atoms]
    runs = ["".join(run).encode(errors="surrogatepass") for _, run in groupby(letters, bool)]
    return (runs[0], max(runs, key=len)) if runs else (b"", b"")


def _only_text(node: Node) -> bytes | None:
    """What it matches, if it is written as plain text."""
    atoms = list(flattened(node))
    is_plain = all(isinstance(each, Character) and each.literal for each in atoms)
    return _literals(atoms)[0] if is_plain else None


@dataclass(frozen=True, slots=True)
class Matcher:
    site: Site
    program: MatchTables
    text: Text

    def occurs(self) -> Flag:
        return self._earliest(self.text.address) != _NONE

    def match(self, offset: Int) -> tuple[Flag, Int, Int]:
        """Whether there is one from `offset` on, and its start and its stop."""
        code, program, text = self.site.code, self.program, self.text
        table, is_shorter = self._table(program.root), code.flag(program.root.shorter)
        if program.is_anchored:
            stop = _run(table, text.address, text.end, offset, offset, text.end, is_shorter)[0]
            return stop != _NONE, offset, stop
        start, stop = code.variable(offset), code.variable(_NONE)
        with code.block() as search:
            if program.prefix:  # Mostly, the match starts where its prefix first stands.
                start.value = first = self._next_prefix(search, offset)
                stop.value = _run(
                    table, text.address, text.end, first, first, text.end, is_shorter
                )[0]
                search.leave(stop.value != _NONE)
            first = self._earliest(start.value)
            search.leave(first == _NONE)
            start.value, stop.value = _leftmost(table, text.address, text.end, first, is_shorter)
        return stop.value != _NONE, start.value, stop.value

    def groups(self, start: Int, stop: Int) -> dict[int, tuple[Flag, Text]]:
        """For 0 and each wanted group of a match, whether it took part, and its text if any."""
        code = self.site.code
        spans = {it: (code.variable(_NONE), code.variable(_NONE)) for it in self.program.groups}
        self._divide(self.program.root, start, stop, spans)
        found = {0: (code.flag(True), self.text.part(start, stop - start))}
        for number, (first, last) in spans.items():
            is_set = first.value != _NONE
            address = is_set.pick(first.value, start)
            found[number] = is_set, self.text.part(address, last.value - first.value)
        return found

    def _table(self, share: Subpattern) -> Int:
        return self.site.constant(self.program.tables[share.node])

    def _next_prefix(self, search: Block, offset: Int) -> Int:
        """The next place that has the prefix. If there is none, the search is left."""
        rest = self.text.part(offset, self.text.end - offset)
        skipped = rest.find(constant_text(self.site, self.program.prefix))
        search.leave(skipped < 0)
        return offset + skipped

    def _earliest(self, offset: Int) -> Int:
        """If there is a match, a position from `offset` on that is not after its start."""
        site, program, text, code = self.site, self.program, self.text, self.site.code
        found = code.variable(_NONE)
        with code.block() as search:
            rest = text.part(offset, text.end - offset)
            if len(program.literal) > len(program.prefix) and not program.is_anchored:
                search.leave(rest.find(constant_text(site, program.literal)) < 0)
            if program.prefix:
                offset = self._next_prefix(search, offset)
            if program.is_literal:
                found.value = offset
                search.leave()
            table = site.constant(program.search)
            stop, idle = _run(
                table, text.address, text.end, offset, offset, text.end, code.flag(True)
            )
            found.value = (stop == _NONE).pick(_NONE, idle)
        return found.value

    def _middle(self, left: Subpattern, right: Subpattern, start: Int, stop: Int) -> Int:
        site, text = self.site, self.text
        if head := _only_text(left.node):
            return start + constant_text(site, head).length
        if tail := _only_text(right.node):
            return stop - constant_text(site, tail).length
        tables, is_shorter = (self._table(left), self._table(right)), site.code.flag(left.shorter)
        return _best_middle(*tables, text.address, text.end, start, stop, is_shorter)

    def _divide(
        self,
        share: Subpattern,
        start: Int,
        stop: Int,
        spans: dict[int, tuple[Variable[Int], Variable[Int]]],
    ) -> None:
        code, edges = self.site.code, (self.text.address, self.text.end)
        match share.inside if self.program.wants(share) else None:
            case Capture(number, body):
                if number in spans:
                    spans[number][0].value, spans[number][1].value = start, stop
                self._divide(body, start, stop, spans)
            case Halves(left, right):
                middle = self._middle(left, right, start, stop)
                self._divide(left, start, middle, spans)
                self._divide(right, middle, stop, spans)
            case Alternatives(branches):
                with code.block() as done:
                    for each in branches:
                        with code.when(_spans(self._table(each), *edges, start, stop)):
                            self._divide(each, start, stop, spans)
                            done.leave()
            case Rounds(body):
                is_taken = (
                    start < stop if body.shorter else _spans(self._table(body), *edges, start, stop)
                )
                with code.when(is_taken):
                    self._divide(body, start, stop, spans)
            case _:
                pass


def _spans(table: Int, first: Int, end: Int, start: Int, stop: Int) -> Flag:
    return _run(table, first, end, start, start, stop, start.code.flag(False))[0] == stop


def _character_before(position: Int) -> Int:
    code = position.code
    at = code.variable(position)
    with code.loop() as loop:
        at.value -= 1
        loop.leave(~continues_character(at.value.load(1)))
    return at.value


@routine
def _leftmost(
    code: Code, table: Int, first: Int, end: Int, offset: Int, is_shorter: Flag
) -> tuple[Int, Int]:
    """There is a match."""
    start = code.variable(offset)
    with code.loop() as loop:
        stop, _ = _run(table, first, end, start.value, start.value, end, is_shorter)
        loop.leave(stop != _NONE)
        start.value += character_size(start.value.load(1))
    return start.value, stop


@routine
def _best_middle(
    code: Code, left: Int, right: Int, first: Int, end: Int, start: Int, stop: Int, is_shorter: Flag
) -> Int:
    """The best end of `left` from which `right` reaches `stop`. There is one."""
    least, most = code.variable(start), code.variable(stop)
    with code.loop() as loop:
        middle, _ = _run(left, first, end, start, least.value, most.value, is_shorter)
        loop.leave(_spans(right, first, end, middle, stop))
        with code.when(is_shorter):
            least.value = middle + 1
            loop.again()
        most.value = _character_before(middle)
    return middle


@routine
def _run(
    code: Code,
    table: Int,
    first: Int,
    end: Int,
    start: Int,
    least: Int,
    most: Int,
    is_shorter: Flag,
) -> tuple[Int, Int]:
    """The first or else the last end of a match between `least` and `most`, in the text from
    `first` to `end`; and the last position before that at which the automaton was idle.

    Only a search for the first has a `least` after its start.
    """
    edge, column, size = (table + 4).load(4), code.variable(0), code.variable(0)

    def read(address: Int) -> None:
        byte = address.load(1)
        column.value, size.value = (table + ASCII_COLUMNS + (byte & 0x7F) * 4).load(4), 1
        with code.when(byte >= 0x80, rarely=True):
            size.value = character_size(byte)
            column.value = _column_of(table, code_point(Text(address, size.value)))

    def advance(here: Int, entry: Int) -> None:
        best.value = (entry & StateFlag.ACCEPTS != 0).pick(here, best.value)
        idle.value = (entry & StateFlag.IDLE != 0).pick(here, idle.value)
        row.value = entry & ~sum(StateFlag)

    column.value = edge
    with code.when(start > first):
        read(_character_before(start))
    row = code.variable((table + table.load(4) + column.value).load(4))
    at, best, idle = code.variable(start), code.variable(_NONE), code.variable(start)
    halts = is_shorter.pick(StateFlag.ACCEPTS | StateFlag.STAYS, StateFlag.STAYS)
    with code.loop() as loop:
        with code.loop() as plain:  # Most characters need no more than this.
            here = at.value
            byte = here.load(1)
            plain.leave((here >= most) | (byte >= 0x80), rarely=True)
            entry = (table + (table + ASCII_COLUMNS + byte * 4).load(4) + row.value).load(4)
            plain.leave(entry & halts != 0, rarely=True)
            advance(here, entry)
            at.value = here + 1
        here = at.value
        column.value = edge
        with code.when(here < end):
            read(here)
        entry = (table + column.value + row.value).load(4)
        advance(here, (here >= least).pick(entry, entry & ~StateFlag.ACCEPTS))
        loop.leave((row.value == 0) | (here >= most) | (is_shorter & (best.value != _NONE)))
        at.value = here + size.value
        with code.when(entry & StateFlag.STAYS != 0, rarely=True):
            loop.again(is_shorter & (entry & StateFlag.ACCEPTS != 0))
            at.value = most
    code.poll((at.value - start) >> 3)
    return best.value, idle.value


@routine
def _column_of(code: Code, table: Int, point: Int) -> Int:
    low, count = code.variable(table + RANGES), code.variable((table + 8).load(4))
    with code.loop() as loop:
        loop.leave(count.value <= 1)
        half = count.value >> 1
        low.value += ((low.value + half * 8).load(4) <= point).pick(half * 8, 0)
        count.value -= half
    return (low.value + 4).load(4)
