"""The fields of one line of text or CSV. This is the definition that the fast reader must match."""

import re
from enum import Enum, auto
from typing import TypeAlias

from ...values.encodings import UTF8
from ...values.errors import SqlError, SqlState
from .options import CopyOptions

END_MARKER = "\\."
LETTER_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}

_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.)|\Z)", re.DOTALL)
_BY_LETTER = {letter.encode(): value.encode() for letter, value in LETTER_ESCAPES.items()}


class Marker(Enum):
    DEFAULT = auto()


Field: TypeAlias = str | Marker | None


def bad_format(message: str, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.BAD_COPY_FILE_FORMAT, message, hint=hint)


class Splitter:
    def __init__(self, options: CopyOptions) -> None:
        self._delimiter = options.delimiter
        self._markers: dict[str, Field] = {options.null: None}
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

    def split(self, line: str) -> list[Field]:
        """A marker counts only as it is written: quoted or escaped, it is a value."""
        markers = self._markers
        if self._special not in line:
            return [markers.get(each, each) for each in line.split(self._delimiter)]
        fields: list[Field] = []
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
