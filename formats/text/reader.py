"""Reads a file of text as typed columns: it surveys their values, and then converts them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Protocol

import numpy as np
import pyarrow as pa

from ...native.threads import spread
from ...storage.data import Data
from ...values import types as t
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState
from ...values.kernels import compute, from_numpy, to_numpy
from ...values.types import Category, Field, Type
from ..options import ReadOptions
from ..reader import EmptyFileError, Tell, absent
from ..sources import FileFormat, FileVersion, Watch
from ..widening import parse_exactly, refuse_codes
from .cells import Cells, column_names, composed
from .delimited import DelimitedFile
from .inference import ORDER_HINT, Spelling, TypeInference
from .json_lines import JsonFile
from .spellings import NULL_MARKS, NUMBERED_DATE, standard_dates, standard_numbers
from .survey import Survey
from .workbooks import Sheet

_LINES_SHOWN = 5


class CellFile(Protocol):
    @property
    def delimiter(self) -> str: ...

    @property
    def labels(self) -> Mapping[str, str | None]:
        """The names of a grid's columns, with their header cells. JSON has none before its rows."""
        ...

    @property
    def notes(self) -> Sequence[str]: ...

    def cells(self, watch: Watch) -> Iterator[Cells]: ...


CELL_FILES: Mapping[FileFormat, Callable[[FileVersion, ReadOptions], CellFile]] = {
    FileFormat.CSV: DelimitedFile,
    FileFormat.JSON: JsonFile,
    FileFormat.EXCEL: Sheet,
}


class TextFile:
    def __init__(
        self,
        source: FileVersion,
        format: FileFormat,
        options: ReadOptions,
        watch: Watch,
        *,
        presumes: bool = False,
    ) -> None:
        """If it `presumes` that a CSV file is all like its first block, it surveys only that now.

        `batches` then surveys the rest on its way, and fails if that would be read differently.
        """
        self.source, self._format, self._options = source, format, options
        file = CELL_FILES[format](source, options)
        self._headings, self._delimiter, self._notes = file.labels, file.delimiter, file.notes
        self._by_key: defaultdict[str, Survey] = defaultdict(lambda: Survey(options.null))
        self._by_key.update((each, Survey(options.null)) for each in file.labels)
        self._empty_rows, self._blocks_surveyed = 0, 0
        self._presumes = presumes and format is FileFormat.CSV
        for cells in file.cells(watch):
            self._survey(cells)
            if self._presumes and any(each.has_values for each in self._by_key.values()):
                break
        self._infer()
        # A sheet is held in memory, so it is opened again.
        self._file = None if format is FileFormat.EXCEL else file

    def _survey(self, cells: Cells) -> None:
        columns = [(self._by_key[key], key) for key in cells.columns]
        spread(lambda each: each[0].add(cells, each[1]), columns)
        self._empty_rows += cells.empty_rows
        self._blocks_surveyed += 1

    def _infer(self) -> None:
        surveys, headings, options = self._by_key, self._headings, self._options
        # A column with no name counts only if it has a value.
        keys = [key for key, it in surveys.items() if headings.get(key) != "" or it.has_values]
        if not keys:
            raise EmptyFileError(self.source)
        names = keys if headings else column_names(keys, tidy=options.tidy)
        self._keys = dict(zip(names, keys, strict=True))
        self._surveys = {name: surveys[key] for name, key in self._keys.items()}
        self._inference = TypeInference(surveys.values(), options, self._format, self._delimiter)
        self.columns = {name: self._inference.type_of(it) for name, it in self._surveys.items()}
        self.labels = {name: headings.get(key) or key for name, key in self._keys.items()}

    def _confirmed(self, blocks: Iterable[Cells], fields: Sequence[Field]) -> Iterator[Cells]:
        def reading() -> object:
            own = ((it, self._surveys[it.name]) for it in fields if it.name in self._surveys)
            spelled = self._inference.spelling
            return self.columns, [
                (spelled(it.name, of, it.type), of.has_nanoseconds) for it, of in own
            ]

        presumed = reading()
        for number, cells in enumerate(blocks):
            if number == self._blocks_surveyed:
                self._survey(cells)
                self._infer()
                if reading() != presumed:
                    raise self.source.fault(
                        "its rows are not all like the first", line=cells.line(0)
                    )
            yield cells

    def notes(self, fields: Sequence[Field]) -> list[str]:
        notes = [*self._notes]
        if self._empty_rows:
            notes.append(
                f'"{self.source.name}": left out {_rows(self._empty_rows)} of only separators; the '
                "option tidy, if false, keeps such rows"
            )
        for name, type in ((it.name, it.type) for it in fields if it.name in self.columns):
            self._inference.spelling(name, self._surveys[name], type)
            if name not in self._options.types and type == self.columns[name]:
                notes += filter(None, [self._inference.note(name, self._surveys[name], type)])
        return notes

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        file = self._file or CELL_FILES[self._format](self.source, self._options)
        converters = [self._converter(each) for each in fields]
        bad_count, bad_lines = 0, list[int]()
        blocks = file.cells(watch)
        for cells in self._confirmed(blocks, fields) if self._presumes else blocks:
            columns = spread(lambda each, cells=cells: each(cells), converters)
            is_good = np.ones(cells.length, np.bool_)
            for _, bad_rows in columns:
                is_good[bad_rows] = False
            vectors = [each for each, _ in columns]
            if not is_good.all():
                vectors = [compute("filter", each, from_numpy(is_good)) for each in vectors]
            refused = np.flatnonzero(~is_good)
            bad_count += len(cells.bad_lines) + len(refused)
            if len(bad_lines) < _LINES_SHOWN:
                bad_lines += [*cells.bad_lines, *map(cells.line, refused[:_LINES_SHOWN].tolist())]
            if length := cells.length - len(refused):
                yield Data([each.type for each in fields], vectors, length)
        if bad_count:
            shown = ", ".join(map(str, sorted(bad_lines)[:_LINES_SHOWN]))
            more = ", ..." * (bad_count > _LINES_SHOWN)
            tell(f'"{self.source.name}": left out {_rows(bad_count, "bad ")} (line {shown}{more})')

    def _converter(self, field: Field) -> Callable[[Cells], tuple[Chunk, list[int]]]:
        """What gives a column of the cells, and the rows in which it is bad."""
        name, type = field.name, field.type
        if name not in self._keys:
            return lambda cells: (absent(type, cells.length), [])
        key, survey = self._keys[name], self._surveys[name]
        spelling = self._inference.spelling(name, survey, type)

        def parse(texts: Chunk) -> Chunk:
            return self._parsed(texts, field, spelling)

        def convert(cells: Cells) -> tuple[Chunk, list[int]]:
            if key not in cells.columns or not cells.length:
                return absent(type, cells.length), []
            texts = self._standard(cells, key, survey, type, spelling)
            try:
                return parse(texts), []
            except SqlError:
                refusals = _refusals(compute("unique", texts), parse)
            text, error = next(refusals)
            if not self._options.skips_bad_rows:
                keep = f'To keep it as it is, set the option types to "{name} text".'
                error.hint = error.hint or keep
                raise cells.blame(error, name, texts.to_pylist().index(text))
            bad = pa.array([text, *(each for each, _ in refusals)], pa.string())
            is_bad = compute("is_in", texts, bad)
            rows = [*compress(range(cells.length), to_numpy(is_bad))]
            return parse(compute("if_else", is_bad, None, texts)), rows

        return convert

    def _standard(
        self, cells: Cells, key: str, survey: Survey, type: Type, spelling: Spelling
    ) -> Chunk:
        """The cells as SQL spells them, where they can be."""
        if cells.documents and type.is_a(t.JSON, t.JSONB):
            return cells.documents(key)
        texts, null = cells.columns[key], self._options.null
        is_text = type.category is Category.STRING
        marks = [] if null is None else [null]
        if not is_text and (survey.has_marks or not survey.kinds):
            marks = [*NULL_MARKS] if null is None else [null, ""]
        if marks:
            is_mark = compute("is_in", texts, pa.array(marks, pa.string()))
            texts = compute("if_else", is_mark, None, texts)
        if is_text and self._options.tidy:
            return composed(texts)
        if spelling.respells_dates:
            return standard_dates(texts, spelling.order)
        if not spelling.decimal:
            return texts
        stays = compute("is_null", cells.texts(key))
        if spelling.is_unsure:
            two_way = compute("match_substring_regex", texts, pattern=r"^[^.,]*,\d{3}\D*$")
            stays = compute("or", stays, two_way)
        return compute("if_else", stays, texts, standard_numbers(texts, spelling.decimal))

    def _parsed(self, texts: Chunk, field: Field, spelling: Spelling) -> Chunk:
        if spelling.respells_dates:
            numbered = compute("match_substring_regex", texts, pattern=f"^{NUMBERED_DATE}")
            if to_numpy(numbered, False).any():
                message = f'the date "{texts[0]}" could be in more than one order'
                raise SqlError(SqlState.INVALID_DATETIME_FORMAT, message, hint=ORDER_HINT)
        own, survey = self.columns[field.name], self._surveys[field.name]
        if field.name in self._options.types or (own == field.type and not survey.has_nanoseconds):
            return codec(field.type).parse_column(texts)
        # Any other type of number was chosen by a person, who may well mean `07` as 7.
        if own == t.TEXT and field.type in (t.INT8, t.NUMERIC):
            refuse_codes(texts, field)
        return parse_exactly(texts, field)


def _refusals(texts: Chunk, parse: Callable[[Chunk], Chunk]) -> Iterator[tuple[str, SqlError]]:
    """The values that cannot be parsed, in order, found by halving."""
    try:
        parse(texts)
    except SqlError as error:
        if len(texts) == 1:
            yield str(texts[0]), error
        else:
            yield from _refusals(texts.slice(0, len(texts) // 2), parse)
            yield from _refusals(texts.slice(len(texts) // 2), parse)


def _rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'s' * (count > 1)}"
