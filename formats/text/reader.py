"""Reads files of text as typed columns: once to survey them, and again to convert."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import pyarrow as pa

from ...native.threads import spread
from ...storage.data import Data
from ...values import types as t
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState
from ...values.kernels import compute, to_numpy
from ...values.types import Category, Field
from ..options import ReadOptions
from ..sources import Format, Source, Watch
from ..typed.reader import absent
from .cells import Cells, composed
from .delimited import DelimitedFile
from .json_lines import JsonFile
from .spellings import NULL_MARKS, NUMBERED_DATE, standard_dates, standard_numbers
from .survey import Survey
from .verdicts import ORDER_HINT, Judge, Verdict
from .workbooks import Sheet


class TextFile(Protocol):
    @property
    def delimiter(self) -> str: ...

    @property
    def names(self) -> Sequence[str]:
        """Those that are known without reading the rows."""
        ...

    @property
    def notes(self) -> Sequence[str]: ...

    def cells(self, watch: Watch) -> Iterator[Cells]: ...


TEXT_FILES: Mapping[Format, Callable[[Source, ReadOptions, Watch], TextFile]] = {
    Format.CSV: DelimitedFile,
    Format.JSON: JsonFile,
    Format.EXCEL: Sheet,
}


class TextReader:
    def __init__(
        self, sources: Sequence[Source], format: Format, options: ReadOptions, watch: Watch
    ) -> None:
        self._options = options
        self._surveys: defaultdict[str, Survey] = defaultdict(lambda: Survey(options.null))
        self._files: dict[Source, TextFile] = {}
        self._notes: list[str] = []
        delimiters: set[str] = set()
        counted: set[str] = set()
        for source in sources:
            file = TEXT_FILES[format](source, options, watch)
            self._notes += file.notes
            delimiters.add(file.delimiter)
            # A sheet is held in memory, so it is opened again.
            self._files |= {} if format is Format.EXCEL else {source: file}
            for cells in file.cells(watch):
                surveys = [(self._surveys[name], name) for name in cells.columns]
                spread(lambda each, cells=cells: each[0].add(cells, each[1]), surveys)
                counted.update(
                    name
                    for name, texts in cells.columns.items()
                    if name not in cells.unnamed or texts.null_count < len(texts)
                )
        self._format = format
        self.names = [each for each in self._surveys if each in counted]
        self._judge = Judge(self._surveys, options, delimiters)

    def describe(self, declared: Sequence[Field]) -> tuple[list[Field], list[str]]:
        given = {each.name: each.type for each in declared}
        verdicts = {name: self._judge.verdict(name, given.get(name)) for name in self.names}
        notes = [each.note for each in verdicts.values() if each.note]
        return [Field(name, it.type) for name, it in verdicts.items()], [*self._notes, *notes]

    def batches(self, source: Source, fields: Sequence[Field], watch: Watch) -> Iterator[Data]:
        file = self._files.get(source) or TEXT_FILES[self._format](source, self._options, watch)
        verdicts = [(it.name, self._judge.verdict(it.name, it.type)) for it in fields]
        for cells in file.cells(watch):
            if cells.length:
                columns = spread(lambda each, cells=cells: self._column(cells, *each), verdicts)
                yield Data([each.type for each in fields], columns, cells.length)

    def _column(self, cells: Cells, name: str, verdict: Verdict) -> Chunk:
        if name not in cells.columns:
            return absent(verdict.type, cells.length)
        texts = cells.columns[name]
        if cells.documents and verdict.type.is_a(t.JSON, t.JSONB):
            texts = cells.documents(name)
        try:
            return self._converted(texts, name, verdict)
        except SqlError:
            row, error = _first_refused(texts, lambda it: self._converted(it, name, verdict))
        error.hint = error.hint or f'To keep it as it is, set the option types to "{name} text".'
        raise cells.blame(error, name, row)

    def _converted(self, texts: Chunk, name: str, verdict: Verdict) -> Chunk:
        type, null, survey = verdict.type, self._options.null, self._surveys[name]
        is_text = type.category is Category.STRING
        marks = [] if null is None else [null]
        if not is_text and (survey.has_marks or not survey.kinds):
            marks = [*NULL_MARKS] if null is None else [null, ""]
        if marks:
            is_mark = compute("is_in", texts, pa.array(marks, pa.string()))
            texts = compute("if_else", is_mark, None, texts)
        if is_text and self._options.tidy:
            texts = composed(texts)
        if verdict.decimal:
            texts = standard_numbers(texts, verdict.decimal)
        if verdict.respells_dates:
            texts = standard_dates(texts, verdict.order)
            numbered = compute("match_substring_regex", texts, pattern=f"^{NUMBERED_DATE}")
            if to_numpy(numbered, False).any():
                message = f'the date "{texts[0]}" could be in more than one order'
                raise SqlError(SqlState.INVALID_DATETIME_FORMAT, message, hint=ORDER_HINT)
        return codec(type).parse_column(texts)


def _first_refused(texts: Chunk, convert: Callable[[Chunk], Chunk]) -> tuple[int, SqlError]:
    start, count = 0, len(texts)
    while True:
        half = max(count // 2, 1)
        try:
            convert(texts.slice(start, half))
        except SqlError as error:
            if half == 1:
                return start, error
            count = half
        else:
            start, count = start + half, count - half
            assert count, "a column is refused only for one of its values"
