"""A result as a table, as CSV or as JSON."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest

from ..follow.client import TextResult
from ..values.codecs import STANDARD, codec
from ..values.functions.json.writing import writer
from ..values.json.syntax import quote
from ..values.types import OBJECT_NAMES, Category, Type
from .failure import printable
from .progress import counted


def _aligned(table: TextResult) -> Iterator[str]:
    cells = [
        [printable(it or "").expandtabs().split("\n") for it in row]
        for row in (table.names, *table.rows)
    ]
    widths = [
        max(_width(it) for cell in column for it in cell) for column in zip(*cells, strict=True)
    ]
    is_number = [each.category is Category.NUMERIC for each in table.types]

    def padded(text: str, at: int) -> str:
        room = " " * (widths[at] - _width(text))
        return room + text if is_number[at] else text + room

    for number, row in enumerate(cells):
        for line in zip_longest(*row, fillvalue=""):
            yield f" {' | '.join(padded(it, at) for at, it in enumerate(line))}".rstrip()
        if not number:
            yield "+".join("-" * (each + 2) for each in widths)
    yield f"({counted(len(table.rows), 'row')})"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (each for each in text if unicodedata.category(each) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in shown)


def _csv(table: TextResult) -> Iterator[str]:
    """As with COPY, NULL is an empty field, and an empty string is in quotes.

    So is a backslash with a dot, which alone on a line would end the data.
    """

    def field(text: str | None) -> str:
        needs_quotes = text is not None and re.search(r'[,"\r\n]|^ | $|^(?:\\\.)?$', text)
        return '"{}"'.format((text or "").replace('"', '""')) if needs_quotes else text or ""

    return (",".join(map(field, row)) for row in (table.names, *table.rows))


def _json(table: TextResult) -> Iterator[str]:
    members = [
        (quote(name), _json_writer(it)) for name, it in zip(table.names, table.types, strict=True)
    ]
    yield "["
    for number, row in enumerate(table.rows, 1):
        pairs = zip(members, row, strict=True)
        written = (f"{key}: {'null' if it is None else write(it)}" for (key, write), it in pairs)
        yield f"  {{{', '.join(written)}}}{',' * (number < len(table.rows))}"
    yield "]"


def _json_writer(type: Type) -> Callable[[str], str]:
    scalar = type.element or type
    if scalar.is_a(*OBJECT_NAMES) or scalar.category in (Category.PSEUDO, Category.UNKNOWN):
        return quote
    write, parse = writer(type, STANDARD), codec(type).parse
    return lambda text: write(parse(text))


PRINTERS: Mapping[str, Callable[[TextResult], Iterator[str]]] = {
    "table": _aligned,
    "csv": _csv,
    "json": _json,
}
