"""Records and fields of text or CSV, one at a time. The fast reader must match this definition."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from ...values.encodings import UTF8
from ...values.errors import SqlError, SqlState
from .options import CopyOptions

END_MARKER = "\\."
LETTER_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}

_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.)|\Z)", re.DOTALL)
_BY_LETTER = {letter.encode(): value.encode() for letter, value in LETTER_ESCAPES.items()}


class Marker(Enum):
    DEFAULT = auto()


RawField: TypeAlias = str | Marker | None


def bad_format(message: str, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.BAD_COPY_FILE_FORMAT, message, hint=hint)


class Splitter:
    def __init__(self, options: CopyOptions) -> None:
        self._delimiter = options.delimiter
        self._markers: dict[str, RawField] = {options.null: None}
        if options.default is not None:
            self._markers[options.default] = Marker.DEFAULT
        delimiter = re.escape(options.delimiter)
        if options.is_csv:
            quote, escape = re.escape(options.quote), re.escape(options.escape)
            self._special, self._plain = options.quote, self._unquoted
            self._quoted = re.compile(quoted_pattern(options), re.DOTALL)
            self._escaped = re.compile(f"{escape}([{quote}{escape}])")
            field = f"(?:[^{delimiter}{quote}]++|{self._quoted.pattern})*+"
        else:
            self._special, self._plain = "\\", _unescaped
            field = rf"(?:[^{delimiter}\\]++|\\.?)*+"
        self._field = re.compile(field, re.DOTALL)

    def split(self, line: str) -> list[RawField]:
        """A marker counts only as it is written: quoted or escaped, it is a value."""
        markers = self._markers
        if self._special not in line:
            return [markers.get(each, each) for each in line.split(self._delimiter)]
        fields: list[RawField] = []
        position = 0
        while position <= len(line) and (found := self._field.match(line, position)):
            written, position = found[0], found.end() + 1
            if line[found.end() : position] not in ("", self._delimiter):
                raise bad_format("unterminated CSV quoted field")
            fields.append(markers[written] if written in markers else self._plain(written))
        return fields

    def _unquoted(self, written: str) -> str:
        return self._quoted.sub(lambda it: self._escaped.sub(r"\1", it[0][1:-1]), written)


def quoted_pattern(options: CopyOptions) -> str:
    """A regular expression for a stretch of CSV from an opening quote to its closing one."""
    quote, escape = re.escape(options.quote), re.escape(options.escape)
    return f"{quote}(?:[^{quote}{escape}]++|{escape}[{quote}{escape}]|[^{quote}])*+{quote}"


def _unescaped(written: str) -> str:
    if "\\" not in written:
        return written
    return UTF8.decode(_ESCAPE.sub(_escaped_byte, written.encode()))


def _escaped_byte(found: re.Match[bytes]) -> bytes:
    octal, hexadecimal, other = found.groups()
    if octal or hexadecimal:
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
    return _BY_LETTER.get(other, other or b"")


_LINE_END = re.compile(rb"\r\n|\r|\n")
_END_MARKER = END_MARKER.encode()
_LONGEST_CHARACTER = 4


class Line(NamedTuple):
    number: int
    """Of the last line that the record is on, from 1."""
    text: str


class Lines:
    """The input that has arrived and is not yet read."""

    def __init__(self, options: CopyOptions) -> None:
        self._options = options
        if options.is_csv:
            record = rf"(?:[^\r\n{re.escape(options.quote)}]++|{quoted_pattern(options)})*+"
        else:
            record = r"(?:[^\r\n\\]++|\\[^.])*+"
        self._record = re.compile(record.encode(), re.DOTALL)
        self._position = 0
        self._data = b""
        self.number = 0
        """How many lines have been read."""
        self.line_end: bytes | None = None
        """The first line says how all of them end."""
        self.is_complete = False
        """No more input will come."""

    @property
    def unread(self) -> bytes:
        return self._data[self._position :]

    @property
    def unread_size(self) -> int:
        return len(self._data) - self._position

    def extend(self, parts: list[bytes], *, is_last: bool) -> None:
        self._data, self._position = b"".join([self.unread, *parts]), 0
        self.is_complete = is_last

    def skip(self, size: int, line_count: int) -> None:
        """Pass over whole records that were read in another way."""
        self._position += size
        self.number += line_count

    def __iter__(self) -> Iterator[Line]:
        """The records that are whole so far. After an error, `number` is its line."""
        while self.unread_size and (record := self._next_record()) is not None:
            yield Line(self.number, record)

    def _next_record(self) -> str | None:
        data, start = self._data, self._position
        found = self._record.match(data, start)
        assert found is not None
        end = found.end()
        is_marker = not self._options.is_csv and data.startswith(_END_MARKER, end)
        line_end = _LINE_END.match(data, end + is_marker * len(_END_MARKER))
        # A CR may be half of a line end, and a quote may be the first of two.
        is_decided = line_end.end() < len(data) if line_end else is_marker and end + 2 < len(data)
        looks_ahead = line_end is not None and self._looks_past(line_end[0])
        if line_end and looks_ahead:
            is_decided = line_end.end() + _LONGEST_CHARACTER <= len(data)
        if not (is_decided or self.is_complete):
            return None
        if line_end is None and not is_marker:
            end = len(data)
        text = self._decoded(start, end, line_end.end() if line_end and looks_ahead else None)
        if is_marker:
            self._end_input(line_end, is_alone=end == start)
            return None
        self._position = end + len(self._accepted(line_end[0]) if line_end else b"")
        return text

    def _looks_past(self, line_end: bytes) -> bool:
        """PostgreSQL reads the character after a CR with its line, to see if it is an LF."""
        return line_end == b"\r" and (self._options.is_csv or self.line_end != b"\r")

    def _decoded(self, start: int, end: int, following: int | None) -> str:
        """It counts the record's lines, as far as they are valid."""
        encoding, data = self._options.encoding, self._data
        try:
            text = encoding.decode(data[start:end])
        except SqlError:
            valid = data[start : start + encoding.valid_size(data[start:end])].removesuffix(b"\r")
            self.number += 1 + self._lines_inside(start, start + len(valid))
            raise
        self.number += 1 + self._lines_inside(start, end)
        next_character = (
            b"" if following is None else data[following : following + _LONGEST_CHARACTER]
        )
        if not encoding.valid_size(next_character):
            encoding.decode(next_character)
        return text

    def _lines_inside(self, start: int, end: int) -> int:
        if not self._options.is_csv:
            return 0
        return self._data.count(b"\n" if self.line_end == b"\n" else b"\r", start, end)

    def _accepted(self, found: bytes) -> bytes:
        self.line_end = self.line_end or found
        if found.startswith(self.line_end):
            return self.line_end
        raise self._stray("newline", "n") if found == b"\n" else self._stray("carriage return", "r")

    def _stray(self, name: str, letter: str) -> SqlError:
        if self._options.is_csv:
            hint = f"Use quoted CSV field to represent {name}."
            return bad_format(f"unquoted {name} found in data", hint)
        return bad_format(f"literal {name} found in data", f'Use "\\{letter}" to represent {name}.')

    def _end_input(self, line_end: re.Match[bytes] | None, *, is_alone: bool) -> None:
        if line_end and not line_end[0].startswith(self.line_end or b""):
            raise bad_format("end-of-copy marker does not match previous newline style")
        if not (line_end and is_alone):
            raise bad_format("end-of-copy marker is not alone on its line")
        self._position, self.is_complete = len(self._data), True
