"""The ways that people write numbers and dates, and how each becomes PostgreSQL's."""

import re
from enum import Enum, auto
from functools import lru_cache

from ...values.columns import Chunk
from ...values.kernels import compute, string_bytes

NULL_MARKS = frozenset(["", "NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "\\N", "-"])
"""They mean NULL among numbers or dates. Among words they are words: NA is Namibia."""
CURRENCIES = "$€£¥₹"


class CellKind(Enum):
    BOOLEAN = auto()
    INTEGER = auto()
    POINT = auto()
    """A number whose decimal mark, if it has one, is a point."""
    COMMA = auto()
    DATE = auto()
    TIMESTAMP = auto()
    INSTANT = auto()
    TIME = auto()


_GAPS = "'\u2019\u00a0\u202f"
_MINUS = "\u2212"


def _number(mark: str, group: str) -> str:
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}{_GAPS}]\d{{3}})+)"
    spaced = rf"[1-9]\d{{0,2}}(?: \d{{3}})+[{mark}]\d+"
    # Without a point or a sign, `12E3` is more often a code.
    exponent = rf"[1-9]\d*[eE][-+]\d{{1,3}}|\d+[{mark}]\d+[eE][-+]?\d{{1,3}}|0[eE][-+]0+"
    digits = rf"(?:{whole}(?:[{mark}]\d+)?|{spaced}|{exponent}|[{mark}]\d+)"
    money = rf"(?:{digits}|[{CURRENCIES}]\s?[-{_MINUS}]?{digits}|{digits}\s?[{CURRENCIES}])"
    return rf"[-{_MINUS}]?{money}|\({money}\)|{money}-|(?i:nan|[-+]?inf(?:inity)?)"


_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
NUMBERED_DATE = r"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b"
_DATE = (
    r"(?:\d{4}(?:-\d\d-\d\d|/\d\d?/\d\d?|\.\d\d\.\d\d)"
    r"|\d\d?(?:/\d\d?/|-\d\d?-|\.\d\d?\.)\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d? {_MONTH} \d{{4}}|\d\d?-{_MONTH}-\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}})"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?(?i:[ap]m))?"
_PATTERNS = {
    CellKind.BOOLEAN: "(?i:true|false)|t|f",
    CellKind.INTEGER: r"-?(?:0|[1-9]\d*)",
    CellKind.POINT: _number(".", ","),
    CellKind.COMMA: _number(",", "."),
    CellKind.DATE: _DATE,
    CellKind.TIMESTAMP: rf"{_DATE}(?:[ T]{_CLOCK})?",
    CellKind.INSTANT: rf"{_DATE}[ T]{_CLOCK} ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)",
    CellKind.TIME: r"\d\d:\d\d:\d\d(?:\.\d{1,9})?",
}
_COMPILED = {
    kind: re.compile(pattern.replace(r"\d", "[0-9]")) for kind, pattern in _PATTERNS.items()
}
NUMBERS = frozenset([CellKind.INTEGER, CellKind.POINT, CellKind.COMMA])
MOMENTS = frozenset([CellKind.DATE, CellKind.TIMESTAMP, CellKind.INSTANT])


@lru_cache(maxsize=4096)
def kinds_of(text: str) -> frozenset[CellKind]:
    return frozenset(kind for kind, pattern in _COMPILED.items() if pattern.fullmatch(text))


def is_typed(text: str) -> bool:
    """Whether it is a number or a date, and so no name."""
    return bool(kinds_of(text) - {CellKind.BOOLEAN}) and any(map(str.isdigit, text))


def standard_numbers(texts: Chunk, mark: str) -> Chunk:
    """What is no number with this decimal mark stays as it is, for the parser to refuse."""
    data = string_bytes(texts)
    if mark == "." and len(data) and data.min() >= ord("-") and data.max() <= ord("9"):
        return _replaced(texts, r"^(.+)-$", r"-\1") if _has_suffix(texts, "-") else texts
    group = "," if mark == "." else "."
    pattern = _PATTERNS[CellKind.POINT if mark == "." else CellKind.COMMA].replace(
        r"\s", f"[ {_GAPS}]"
    )
    is_number = compute("match_substring_regex", texts, pattern=f"^0*(?:{pattern})$")
    plain = _replaced(texts, f"[{group} {_GAPS}{CURRENCIES}]", "")
    plain = _replaced(plain, rf"^(?:\((.*)\)|(.+)-|{_MINUS}(.*))$", r"-\1\2\3")
    plain = compute("replace_substring", plain, pattern=mark, replacement=".")
    # A point that is not a thousands mark must not pass for a decimal one.
    others = texts if mark == "." else _replaced(texts, r"^(.*\..*)$", r"'\1'")
    return compute("if_else", is_number, plain, others)


def standard_dates(texts: Chunk, order: str | None) -> Chunk:
    """Respells dates with the year first, and two digits for the month, day and hour.

    As in PostgreSQL, a year of two digits is between 1970 and 2069.
    """
    year, day = (r"\1", r"\3") if order == "ymd" else (r"\3", r"\1")
    for century, first in (("20", "[0-6]"), ("19", "[7-9]")):
        ends = (rf"{first}\d", r"\d\d?")[:: 1 if order == "ymd" else -1]
        named = rf"^({ends[0]})-({_MONTH})-({ends[1]})\b"
        texts = _replaced(texts, named, rf"{day}-\2-{century}{year}")
    if order:
        first, second, third = (rf"\{order.index(each) + 1}" for each in "ymd")
        texts = _replaced(texts, f"^{NUMBERED_DATE}", f"{first}-{second}-{third}")
        texts = _replaced(_replaced(texts, r"^([0-6]?\d-\d)", r"20\1"), r"^([7-9]\d-\d)", r"19\1")
    texts = _replaced(texts, r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-")
    for pattern in (r"^(\d{4}-)(\d-)", r"^(\d{4}-\d\d-)(\d\b)", r"^(\d{4}-\d\d-\d\d )(\d:)"):
        texts = _replaced(texts, pattern, r"\10\2")
    return texts


def _replaced(texts: Chunk, pattern: str, replacement: str) -> Chunk:
    return compute("replace_substring_regex", texts, pattern=pattern, replacement=replacement)


def _has_suffix(texts: Chunk, suffix: str) -> bool:
    return compute("any", compute("ends_with", texts, pattern=suffix)).as_py()  # pyright: ignore
