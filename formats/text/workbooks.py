"""Reads one sheet of a workbook, as it looks."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...values import types as t
from ...values.columns import Chunk
from ...values.types import Type
from ..options import EVERY_SHEET, ReadOptions
from ..reader import EmptyFileError
from ..sources import FileVersion, Watch
from .cells import Cells, Typed
from .grids import SAMPLE_ROWS, Row, find_heading, refuse_total
from .ods import Merge, merged_cells
from .survey import number_type
from .xlsx import Details, sheet_details

_BATCH_ROWS = 1 << 14
_LONGEST_EXPONENT = 30
_TYPES: Mapping[type, Type] = {
    bool: t.BOOL,
    date: t.DATE,
    datetime: t.TIMESTAMP,
    time: t.TIME,
    timedelta: t.INTERVAL,
}


class _Line(NamedTuple):
    number: int
    values: list[object]
    """An empty cell is an empty string."""

    @property
    def row(self) -> Row:
        return Row(self.number, [_text(each) for each in self.values], self.number + 1)


def sheet_names(source: FileVersion) -> list[str]:
    """The sheets that can be seen and have cells."""
    with _workbook(source) as (book, _):
        return [each for each in _visible(book) if _sheet(book, each).height]


class Sheet:
    delimiter = ""

    def __init__(self, source: FileVersion, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self.notes: list[str] = []
        with _workbook(source) as (book, content):
            self._sheet = self._chosen(book)
        self._details: Details = sheet_details(content, self._sheet.name, source)
        try:
            self._merges: list[Merge] = self._sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            self._merges = merged_cells(content, self._sheet.name, source)
        sample = [each.row for each in islice(self._lines(None), SAMPLE_ROWS)]
        self._heading = find_heading(sample, source, options)
        self.labels = self._heading.labels
        self.notes += [*self._heading.notes, *self._details.notes]

    def cells(self, watch: Watch) -> Iterator[Cells]:
        footer, first = self._options.footer, self._heading.first_line
        lines, held = (each for each in self._lines(first) if each.number >= first), list[_Line]()
        while more := [*islice(lines, _BATCH_ROWS)]:
            watch(self._source.size * len(more) // max(self._sheet.height, 1))
            if len(held := held + more) >= 2 * _BATCH_ROWS:
                yield self._cells(held[:_BATCH_ROWS])
                held = held[_BATCH_ROWS:]
        if footer is None and len(held) > 1:
            refuse_total(held[-1].row.cells, lambda: held[-1].number, self._source)
        yield self._cells(held[: max(len(held) - (footer or 0), 0)])

    def _cells(self, lines: list[_Line]) -> Cells:
        columns: dict[str, Chunk] = {}
        typed: dict[str, Typed] = {}
        for at, name in enumerate(self.labels):
            values = [each.values[at] for each in lines]
            texts, classes = [_text(each) or None for each in values], set(map(type, values))
            columns[name] = pa.array(texts, pa.string())
            types = {_TYPES[each] for each in classes if each in _TYPES}
            if classes & {int, float}:
                types.add(number_type(_only((int, float), values, texts)))
            if types:
                typed[name] = Typed(types, _only((str,), values, texts))
        return Cells(self._source, columns, len(lines), lambda at: lines[at].number, typed)

    def _lines(self, first: int | None) -> Iterator[_Line]:
        """From the line `first` on, a merged cell is in each row and column that it covers."""
        details, left = self._details, (self._sheet.start or (0, 0))[1]
        merges: defaultdict[int, list[tuple[range, int]]] = defaultdict(list)
        for (top, start), (bottom, end) in self._merges:
            if first is not None and top + 1 >= first and start >= left:
                merges[top].append((range(start - left, end - left + 1), bottom))
        covering: list[tuple[range, int, object]] = []
        rows: Iterable[list[object]] = self._sheet.iter_rows() if self._sheet.height else []
        for row, values in enumerate(rows):
            for column, shown in details.padded.get(row, {}).items():
                values[column - left] = shown
            if self._options.tidy:
                values = [it.strip(" ") if isinstance(it, str) else it for it in values]
            covering = [each for each in covering if each[1] >= row] + [
                (span, bottom, values[span[0]])
                for span, bottom in merges.get(row, ())
                if span[0] < len(values)
            ]
            for span, _, value in covering:
                values[span.start : span.stop] = [value] * len(values[span.start : span.stop])
            is_filled = row in details.error_rows or values.count("") < len(values)
            # Below the header of one column, an empty cell is a row with NULL.
            is_filled |= first is not None and len(values) == 1
            if row >= (self._options.skip or 0) and is_filled:
                if any("\0" in each for each in values if isinstance(each, str)):
                    problem = "a cell has a NUL, which text cannot hold"
                    raise self._source.fault(problem, line=row + 1)
                yield _Line(row + 1, values)

    def _chosen(self, book: Any) -> Any:
        source, wanted = self._source, self._options.sheet
        names: list[str] = book.sheet_names
        listed = ", ".join(f'"{each}"' for each in names)
        if wanted == EVERY_SHEET:
            problem = "a table for each sheet needs howdah serve, sql or import without --table"
            raise source.fault(problem, f"Set the option sheet to one of {listed}.")
        if wanted is not None:
            if wanted not in names:
                raise source.fault(f'there is no sheet "{wanted}"', f"It has {listed}.")
            return _sheet(book, wanted)
        sheets = (_sheet(book, each) for each in _visible(book))
        if (sheet := next((each for each in sheets if each.height), None)) is None:
            raise EmptyFileError(source)
        if len(names) > 1:
            self.notes.append(
                f'"{source.name}" has the sheets {listed}, of which "{sheet.name}" is read; '
                f"the option sheet chooses another, or with {EVERY_SHEET} all"
            )
        return sheet


@contextmanager
def _workbook(source: FileVersion) -> Generator[tuple[Any, bytes]]:
    if not source.size:
        raise EmptyFileError(source)
    with source.unpacked() as (file, _):
        content: bytes = file.read()
    try:
        yield CalamineWorkbook.from_filelike(BytesIO(content)), content
    except PasswordError:
        raise source.fault("it is encrypted with a password") from None
    except CalamineError as error:
        raise source.fault(f"it is damaged, or no workbook: {error}") from None


def _sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _visible(book: Any) -> list[str]:
    return [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]


def _only(classes: Sequence[type], values: list[object], texts: list[str | None]) -> Chunk:
    pairs = zip(values, texts, strict=True)
    return pa.array([text if type(it) in classes else None for it, text in pairs], pa.string())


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
            return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:0>2}"
        case _:
            return str(value)
