"""Writes rows as an xlsx workbook. What a cell cannot hold exactly in its own type is text."""

import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from importlib import import_module
from typing import Any

from ..values import types as t
from ..values.errors import SqlError, SqlState
from ..values.types import Field, Type

_MOST_ROWS = 1_048_575
_MOST_CHARACTERS = 32_767
_MOST_DIGITS = 15
_BYTES_AT_ONCE = 1 << 20
_MOMENT = re.compile(r"(?:\d{4}-\d\d-\d\d ?)?(?:(?:[01]\d|2[0-3]):\d\d:\d\d(\.\d{1,3})?)?")
"""A spreadsheet has milliseconds."""
_FIRST_DAY = "1900-03-01"
"""Spreadsheets differ on the days before."""
_FORMATS = {t.DATE: "yyyy-mm-dd", t.TIME: "hh:mm:ss", t.TIMESTAMP: "yyyy-mm-dd hh:mm:ss"}
_WIDTHS = {t.DATE: 11, t.TIMESTAMP: 20, t.TIMESTAMPTZ: 24}


def workbook_parts(
    fields: Sequence[Field], rows: Iterable[Sequence[str | None]]
) -> Iterator[bytes]:
    """The file's bytes. The rows are in PostgreSQL's text, with ISO dates."""
    library: Any = import_module("xlsxwriter")
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with library.Workbook(path := f"{folder}/book.xlsx", options) as book:
            _fill(book, fields, rows)
        with open(path, "rb") as file:
            yield from iter(lambda: file.read(_BYTES_AT_ONCE), b"")


def _fill(book: Any, fields: Sequence[Field], rows: Iterable[Sequence[str | None]]) -> None:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    writers = [_typed_writer(book, sheet, each.type) for each in fields]
    sheet.freeze_panes(1, 0)
    for at, field in enumerate(fields):
        sheet.set_column(at, at, max(len(field.name) + 2, _WIDTHS.get(field.type, 10)))
        _write_text(sheet, 0, at, field.name, bold)
    for number, row in enumerate(rows, 1):
        if number > _MOST_ROWS:
            raise _too_large(f"a sheet holds at most {_MOST_ROWS:,} rows")
        for at, text in enumerate(row):
            if text is not None and not writers[at](number, at, text):
                if len(text) > _MOST_CHARACTERS:
                    place = f'row {number}, column "{fields[at].name}"'
                    raise _too_large(
                        f"{place}: a cell holds at most {_MOST_CHARACTERS:,} characters"
                    )
                _write_text(sheet, number, at, text)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> None:
    """Never as a formula, a link or a number."""
    if text.startswith("<r>") and text.endswith("</r>"):  # The library would take it for XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _typed_writer(book: Any, sheet: Any, type: Type) -> Callable[[int, int, str], bool]:
    """What writes a value in a cell's own type, and returns whether it could."""
    style = book.add_format({"num_format": _FORMATS[type]}) if type in _FORMATS else None
    is_float, is_exact = type.is_a(*t.FLOATS), type.is_a(*t.INTEGERS, t.NUMERIC)

    def write(row: int, column: int, text: str) -> bool:
        if type == t.BOOL:
            sheet.write_boolean(row, column, text == "t")
        elif (is_float and math.isfinite(float(text))) or (is_exact and _fits(text)):
            sheet.write_number(row, column, float(text))
        elif style and _MOMENT.fullmatch(text) and (type == t.TIME or text >= _FIRST_DAY):
            kind = time if type == t.TIME else datetime
            sheet.write_datetime(row, column, kind.fromisoformat(text), style)
        else:
            return False
        return True

    return write


def _fits(number: str) -> bool:
    value = Decimal(number)
    return value.is_finite() and Decimal(f"{float(value):.{_MOST_DIGITS}g}") == value


def _too_large(problem: str) -> SqlError:
    return SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, problem, hint="Export as CSV or Parquet.")
