"""Picking a number out of text by a template, as leniently as PostgreSQL does."""

import re
from decimal import Decimal

from ..errors import SqlError, SqlState
from ..numeric import multiply, numeric_modifier, parse_numeric
from ..numeric.powers import power
from .roman import MAX_LENGTH, from_roman
from .template import DIGIT_PLACES, Template

_DIGITS = frozenset("0123456789")
_DATA = _DIGITS | frozenset(".,+-")
_ROMAN = re.compile(rf"\s*([IVXLCDM]{{0,{MAX_LENGTH}}})", re.I | re.A)
_SIGNS_READ = {"MI": "-", "PL": "+", "SG": "-+"}


def read_number(template: Template, text: str) -> Decimal:
    if template.has("EEEE"):
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, '"EEEE" not supported for input')
    return _Reader(template, text).read()


class _Reader:
    def __init__(self, template: Template, text: str) -> None:
        self._template = template
        self._text = text
        self._position = 0
        self._sign = ""
        self._digits = ""

    def read(self) -> Decimal:
        template = self._template
        for piece in template.pieces:
            if self._peek():
                self._piece(piece.keyword)
        scale = len(self._digits.partition(".")[2])
        room = len(self._digits) if template.has("RN") else template.before + template.shift
        written = (self._sign or " ") + self._digits.removesuffix(".")
        number = parse_numeric(written, numeric_modifier(room + scale, scale))
        if template.has("V"):
            return multiply(number, power(Decimal(10), Decimal(-template.shift)))
        return number

    def _peek(self, ahead: int = 0) -> str:
        return self._text[self._position + ahead : self._position + ahead + 1]

    def _take(self, wanted: str) -> str:
        character = self._peek()
        if not character or character not in wanted:
            return ""
        self._position += 1
        return character

    def _skip_decoration(self, count: int) -> None:
        for _ in range(count):
            self._position += self._peek() not in _DATA

    def _piece(self, keyword: str | None) -> None:
        template = self._template
        if keyword is None:
            self._position += 1
        elif keyword in DIGIT_PLACES:
            self._place(keyword)
            self._position += 1
        elif keyword == "," and not template.has("FM"):
            self._take(",")
        elif keyword == "L":
            self._skip_decoration(1)
        elif keyword == "TH" and not template.has(".", "RN"):
            self._skip_decoration(2)
        elif keyword == "RN":
            self._roman()
        elif keyword in _SIGNS_READ:
            if sign := self._take(_SIGNS_READ[keyword]):
                self._sign = sign
            else:
                self._skip_decoration(1)

    def _place(self, keyword: str) -> None:
        """Read a digit or the point, with any sign next to it, and stay on the last of them."""
        template = self._template
        self._take(" ")
        if not self._sign and keyword != "." and not self._digits.strip("."):
            self._sign = self._take("-+<" if template.has("PR") else "-+").replace("<", "-")
        character, has_point = self._peek(), "." in self._digits
        if (
            character in _DIGITS
            and has_point
            and len(self._digits.partition(".")[2]) == template.after
        ):
            return
        is_read = character in _DIGITS or (character == "." and template.has(".") and not has_point)
        self._digits += character * is_read
        if self._sign or not self._digits.strip("."):
            return
        if is_read and template.has("S") and self._peek(1) in ("-", "+"):
            self._position += 1
            self._sign = self._peek()
        elif not is_read and template.has(*_SIGNS_READ) and character in ("-", "+"):
            self._sign = character

    def _roman(self) -> None:
        match = _ROMAN.match(self._text, self._position)
        number = match and from_roman(match[1])
        if not (match and number):
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, "invalid Roman numeral")
        self._position = match.end()
        self._digits += str(number)
