"""Cuts CSV text into blocks of whole records, whose quotes are known to be sound."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TextIO

from ...native.buffers import run_over
from ...native.code import Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Text, is_among
from ..sources import FileVersion
from .decoding import count_lines, require_text

BLOCK_CHARACTERS = 4 << 20
LONGEST_RECORD = 64 << 20
OMITTED = "\ufdd0"
"""A noncharacter that takes the place of a line which is left out, so that lines keep numbers."""

_QUOTED = "\0"
"""Stands for a quoted field. Text with one of its own has been refused."""
_LONG_TEXT = 1 << 14
"""A shorter one is checked before generated code would have started."""
_IRREGULAR, _HAS_QUOTED, _HAS_UNQUOTED = -1, 1, 2
_HINT = (
    "Double a quote within quotes, or set the option escape to the character that stands before "
    "it. If the file quotes nothing, set the option quote to empty."
)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    escape: str | None
    comment: str | None
    tidy: bool

    @cached_property
    def _opening(self) -> str:
        """A quote at the start of a field, in a form that `re` finds quickly."""
        quote, delimiter = re.escape(self.quote), re.escape(self.delimiter)
        after_space = rf"|(?<=[{delimiter}\r\n] {quote})" * self.tidy
        return rf"{quote}(?:(?<![^{delimiter}\r\n]{quote}){after_space})"

    def standard(self, text: str) -> str:
        """With comments omitted, and with a doubled quote for each escaped one."""
        escapes = bool(self.quote) and self.escape not in (None, self.quote)
        if not escapes and self.comment is None:
            return text
        quote, escape = re.escape(self.quote), re.escape(self.escape or "") * escapes
        escaped = re.compile(f"{escape}([{escape}{quote}])") if escapes else None
        inner = f"[^{quote}{escape}]++|{quote}{quote}" + f"|{escape}[{escape}{quote}]?" * escapes
        patterns = [rf"{self._opening}(?:{inner})*+(?:{quote}|\Z)"] * bool(self.quote)
        if self.comment is not None:
            patterns.append(rf"(?<![^\r\n])(?P<comment>{re.escape(self.comment)})[^\r\n]*")

        def rewritten(found: re.Match[str]) -> str:
            if found.lastgroup:
                return OMITTED
            if not escaped:
                return found[0]
            return escaped.sub(lambda it: it[1] * (2 if it[1] == self.quote else 1), found[0])

        return re.sub("|".join(patterns), rewritten, text)

    def split(self, text: str) -> list[str]:
        """By turns, what lies between quoted fields and one such field."""
        if not self.quote:
            return [text]
        quote = re.escape(self.quote)
        return re.split(f"({self._opening}(?:[^{quote}]++|{quote}{quote})*+{quote})", text)

    def is_open(self, skeleton: str) -> re.Match[str] | None:
        return re.search(self._opening, skeleton) if self.quote else None

    def misquoted(self, skeleton: str) -> re.Match[str] | None:
        return re.search(rf"{_QUOTED}(?! *(?:[{re.escape(self.delimiter)}\r\n]|\Z))", skeleton)

    def trimmed(self, skeleton: str) -> str:
        """The same text without the spaces around its fields."""
        if self.tidy and self.delimiter != " " and " " in skeleton:
            skeleton = skeleton.strip(" ")
            for end in (self.delimiter, "\r", "\n"):
                for spaced, pattern in ((f"{end} ", "{} +"), (f" {end}", "(?<! ) +{}")):
                    if spaced in skeleton:
                        skeleton = re.sub(
                            pattern.format(re.escape(end)), lambda _, it=end: it, skeleton
                        )
        return skeleton


@dataclass(frozen=True, slots=True)
class RecordBlock:
    text: str
    first_line: int
    quotes_all: bool
    """Every field is in quotes, so `""` cannot be told from a missing value."""


def blocks(
    stream: TextIO, dialect: Dialect, source: FileVersion, line: int, advance: Callable[[], None]
) -> Iterator[RecordBlock]:
    """`line` is the number of the stream's next."""
    while text := stream.read(BLOCK_CHARACTERS):
        text += stream.readline(LONGEST_RECORD)
        advance()
        if (quotes_all := _as_written(text, dialect)) is not None:
            require_text(text, source, line, stream.encoding)
            yield RecordBlock(text, line, quotes_all)
            line += count_lines(text)
            continue
        parts, more = dialect.split(dialect.standard(text)), 64
        while dialect.is_open(parts[-1]) and len(text) < LONGEST_RECORD:
            if not (added := "".join(stream.readlines(more))):
                break
            text, more = text + added, more * 2
            if dialect.escape or dialect.comment:
                parts = dialect.split(dialect.standard(text))
            else:
                parts[-1:] = dialect.split(parts[-1] + added)
        require_text(text, source, line, stream.encoding)
        yield _checked(parts, dialect, source, line)
        line += count_lines(text)


def _as_written(text: str, dialect: Dialect) -> bool | None:
    """`RecordBlock.quotes_all` for a text that is sound and needs no change, or else None."""
    marks = dialect.delimiter + dialect.quote
    is_usual = len(dialect.quote) == 1 and len(marks) == 2 and marks.isascii() and " " not in marks
    if not is_usual or dialect.escape not in (None, dialect.quote) or dialect.comment is not None:
        return None
    if len(text) < _LONG_TEXT or OMITTED in text or not text.endswith("\n"):
        return None
    data = text.encode(errors="surrogatepass")
    found = run_over(_survey_fields, data, len(data), *marks.encode(), int(dialect.tidy))
    return None if found == _IRREGULAR else found == _HAS_QUOTED


@routine
def _survey_fields(code: Code, data: Int, size: Int, delimiter: Int, quote: Int, tidy: Int) -> Int:
    """Which kinds of field there are. The text ends in a newline, which stops each search."""
    at, end, found = code.variable(data), data + size, code.variable(0)

    def give_up_if(condition: Flag) -> None:
        with code.when(condition, rarely=True):
            code.give(code.int(_IRREGULAR))

    def ends_field(byte: Int) -> Flag:
        return (byte == delimiter) | is_among(byte, b"\r\n")

    with code.loop() as fields:
        start = at.value
        is_quoted = start.load(1) == quote
        with code.when(is_quoted), code.loop() as stretches:
            at.value += (
                Text(at.value + 1, end - at.value - 1).search(lambda it: it.equal(quote)) + 2
            )
            give_up_if(at.value >= end)
            stretches.leave(at.value.load(1) != quote)
        with code.when(~is_quoted):
            at.value += Text(start, end - start).search(
                lambda it: it.equal(delimiter) | it.equal(quote) | it.equal(10) | it.equal(13)
            )
            with code.when((at.value > start) & (tidy != 0)):
                give_up_if((start.load(1) == ord(" ")) | ((at.value - 1).load(1) == ord(" ")))
        after = at.value.load(1)
        give_up_if(~ends_field(after))
        is_gap = (after == delimiter) & ((at.value + 1).load(1) == delimiter)
        is_bare = ~is_quoted & (at.value > start)
        found.value |= is_quoted.pick(_HAS_QUOTED, 0) | (is_bare | is_gap).pick(_HAS_UNQUOTED, 0)
        at.value += 1
        fields.leave(at.value == end)
    return found.value


def reshaped(
    block: RecordBlock, dialect: Dialect, width: int, *, pads: bool, skips: bool
) -> tuple[RecordBlock, list[int]]:
    """With short records padded or records of another width omitted, and the lines of the last."""
    parts = dialect.split(block.text)
    quoted, line = iter(parts[1::2]), block.first_line
    records: list[str] = []
    omitted: list[int] = []
    for bare in re.split(r"\r\n?|\n", _QUOTED.join(parts[::2])):
        record = re.sub(_QUOTED, lambda _: next(quoted), bare) if _QUOTED in bare else bare
        lacking, breaks = width - 1 - bare.count(dialect.delimiter), count_lines(record)
        if lacking and bare.strip(f" \t{OMITTED}{dialect.delimiter}"):
            if pads and lacking > 0:
                record += dialect.delimiter * lacking
            elif skips:
                record = "\n".join(OMITTED * (breaks + 1))
                omitted.append(line)
        records.append(record)
        line += breaks + 1
    return replace(block, text="\n".join(records)), omitted


def _checked(parts: list[str], dialect: Dialect, source: FileVersion, line: int) -> RecordBlock:
    skeleton = _QUOTED.join(parts[::2])
    if stray := dialect.misquoted(skeleton) or dialect.is_open(skeleton):
        before = skeleton[: stray.start()]
        line += count_lines(before) + count_lines(" ".join(parts[1::2][: before.count(_QUOTED)]))
        column = before[max(before.rfind("\n"), before.rfind("\r")) + 1 :].count(dialect.delimiter)
        problem = "goes on after its closing quote" if stray[0] == _QUOTED else "is never closed"
        raise source.fault(f"the quoted value in column {column + 1} {problem}", _HINT, line=line)
    if (trimmed := dialect.trimmed(skeleton)) is not skeleton:
        parts[::2] = trimmed.split(_QUOTED)
    bare = re.search(rf"[^{_QUOTED}{OMITTED}{re.escape(dialect.delimiter)}\r\n]", trimmed)
    has_gap = dialect.delimiter * 2 in trimmed
    return RecordBlock("".join(parts), line, len(parts) > 1 and not (bare or has_gap))
