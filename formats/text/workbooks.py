"""Reads one sheet of a workbook, as the CSV that a careful spreadsheet would save."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from io import BytesIO
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from ..options import ReadOptions
from ..sources import Source, Watch
from .cells import Cells
from .grids import SAMPLE_ROWS, Row, find_heading, refuse_total

_BATCH_ROWS = 1 << 14
_LONGEST_EXPONENT = 30


class Sheet:
    delimiter = ""

    def __init__(self, source: Source, options: ReadOptions, watch: Watch) -> None:
        self._source, self._options = source, options
        self.notes: list[str] = []
        self._sheet = self._chosen()
        self._heading = find_heading([*islice(self._rows(), SAMPLE_ROWS)], source, options)
        self.names = self._heading.names
        self.notes += self._heading.notes

    def cells(self, watch: Watch) -> Iterator[Cells]:
        footer, first = self._options.footer, self._heading.first_line
        rows, held = (each for each in self._rows() if each.line >= first), list[Row]()
        while more := [*islice(rows, _BATCH_ROWS)]:
            watch(self._source.size * len(more) // max(self._sheet.height, 1))
            if len(held := held + more) >= 2 * _BATCH_ROWS:
                yield self._cells(held[:_BATCH_ROWS])
                held = held[_BATCH_ROWS:]
        if footer is None and len(held) > 1:
            refuse_total(held[-1].cells, lambda: held[-1].line, self._source)
        yield self._cells(held[: max(len(held) - (footer or 0), 0)])

    def _cells(self, rows: list[Row]) -> Cells:
        columns = {
            name: pa.array([row.cells[at] or None for row in rows], pa.string())
            for at, name in enumerate(self.names)
        }
        return Cells(
            self._source, columns, len(rows), lambda at: rows[at].line, self._heading.unnamed
        )

    def _rows(self) -> Iterator[Row]:
        found: Any = self._sheet.iter_rows() if self._sheet.height else ()
        for line, values in enumerate(found, 1):
            cells = [_text(each) for each in values]
            if self._options.tidy:
                cells = [each.strip(" ") for each in cells]
            if line > (self._options.skip or 0) and any(cells):
                if "\0" in "".join(cells):
                    raise self._source.fault("a cell has a NUL, which text cannot hold", line=line)
                yield Row(line, cells)

    def _chosen(self) -> Any:
        source, wanted = self._source, self._options.sheet
        with source.opened() as file:
            content = BytesIO(file.read())
        try:
            book: Any = CalamineWorkbook.from_filelike(content)
            names: list[str] = book.sheet_names
            listed = ", ".join(f'"{each}"' for each in names)
            if wanted is not None:
                if wanted not in names:
                    raise source.fault(f'there is no sheet "{wanted}"', f"It has {listed}.")
                return book.get_sheet_by_name(wanted)
            # A cover page has a line or two, and no second column.
            sheets = (book.get_sheet_by_name(each) for each in names)
            tables = (each for each in sheets if each.width > 1 and each.height > 1)
            sheet = next(chain(tables, map(book.get_sheet_by_name, names)))
        except PasswordError:
            raise source.fault("it is encrypted with a password") from None
        except CalamineError as error:
            raise source.fault(f"it is damaged, or no workbook: {error}") from None
        if len(names) > 1:
            self.notes.append(
                f'"{source.name}" has the sheets {listed}, of which "{sheet.name}" is read; '
                "the option sheet chooses another"
            )
        return sheet


def _text(value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            # A spreadsheet shows 15 digits. The rest is the noise of its binary arithmetic.
            number = Decimal(f"{value:.15g}")
            return f"{number:f}" if abs(number.adjusted()) < _LONGEST_EXPONENT else f"{number:e}"
        case timedelta():
            minutes, rest = divmod(abs(value), timedelta(minutes=1))
            seconds = f"{rest.total_seconds():09.6f}".rstrip("0").rstrip(".")
            return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds}"
        case _:
            return str(value)
