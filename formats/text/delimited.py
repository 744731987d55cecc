"""Reads a CSV file. Arrow parses it, and Python's `csv` looks at its start and at what is wrong."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...storage.arrays import as_chunk
from ...values.columns import Chunk
from ...values.kernels import byte_lengths, compute, from_numpy
from ..options import ReadOptions
from ..sources import Source, Watch
from .cells import Cells
from .decoding import WINDOWS, find_encoding, require_text, text_of
from .grids import SAMPLE_ROWS, Row, find_heading, refuse_total
from .records import LONGEST_RECORD, Block, Dialect, blocks

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 1 << 20
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_FENCE = "```"

_arrow_csv: Any = pyarrow.csv
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))


class DelimitedFile:
    def __init__(self, source: Source, options: ReadOptions, watch: Watch) -> None:
        self._source, self._options = source, options
        encoding = options.encoding or find_encoding(source, watch)
        with text_of(source, encoding) as (stream, _):
            skipped = len(list(islice(stream, options.skip or 0)))
            lines = stream.readlines(_SAMPLE_CHARACTERS) or [""]
        require_text("".join(lines), source, skipped + 1, encoding)
        told = _SEPARATOR_LINE.fullmatch(lines[0])
        self._is_fenced = lines[0].startswith(_FENCE)
        if told or self._is_fenced:
            lines[0] = "\n"
            lines = [each for each in lines if each.strip() != _FENCE]
        dialect = Dialect(encoding, ",", options.quote, options.tidy)
        choices = options.delimiter or (told[1] if told else _DELIMITERS)
        dialects = [replace(dialect, delimiter=each) for each in choices]
        samples = {it: [*islice(_rows(lines, it, skipped + 1), SAMPLE_ROWS)] for it in dialects}
        self._dialect = max(samples, key=lambda each: _merit(samples[each]))
        self.delimiter = self._dialect.delimiter
        self._heading = find_heading(samples[self._dialect], source, options)
        self._has_data = samples[self._dialect][-1].line >= self._heading.first_line
        self.names = self._heading.names
        self.notes = [*self._heading.notes]
        if encoding == WINDOWS and not options.encoding:
            self.notes.append(f'"{source.name}" is not UTF-8, and is read as Windows-1252')

    def cells(self, watch: Watch) -> Iterator[Cells]:
        if not self._has_data:
            yield self._parsed(Block("", 1, False))
            return
        source, first, seen = self._source, self._heading.first_line, 0
        with text_of(source, self._dialect.encoding) as (stream, position):

            def advance() -> None:
                nonlocal seen
                watch(position() - seen)
                seen = position()

            for _ in islice(stream, first - 1):
                pass
            held = None
            for block in blocks(stream, self._dialect, source, first, advance):
                # The last block must be long enough to hold the whole footer.
                if held and len(block.text) < _SAMPLE_CHARACTERS:
                    block = replace(held, text=held.text + block.text)
                elif held:
                    yield self._parsed(held)
                held = block
            if held:
                yield self._last(held)

    def _last(self, block: Block) -> Cells:
        text, footer = block.text, self._options.footer
        if self._is_fenced:
            text = text.rstrip().removesuffix(_FENCE)
        if footer:
            lines = io.StringIO(text, newline="").readlines()
            starts = [each.line for each in _rows(lines, self._dialect, 0)]
            text = "".join(lines[: starts[max(len(starts) - footer, 0)]]) if starts else ""
        cells = self._parsed(replace(block, text=text))
        if footer is None and cells.length > 1:
            last = [each[-1].as_py() or "" for each in cells.columns.values()]
            refuse_total(last, partial(cells.line, cells.length - 1), self._source)
        return cells

    def _parsed(self, block: Block) -> Cells:
        @cache
        def rows() -> list[Row]:
            return [*_rows(io.StringIO(block.text, newline=""), self._dialect, block.first_line)]

        try:
            columns = self._columns(block)
        except pa.ArrowInvalid:
            raise self._misshapen(rows()) from None
        is_filled = np.zeros(len(columns[0]), np.bool_)
        for each in columns:
            is_filled |= byte_lengths(each) > 0
        if not is_filled.all():
            columns = [compute("filter", each, from_numpy(is_filled)) for each in columns]
        return Cells(
            self._source,
            dict(zip(self.names, columns, strict=True)),
            len(columns[0]),
            lambda row: rows()[min(row, len(rows()) - 1)].line,
            self._heading.unnamed,
        )

    def _columns(self, block: Block) -> list[Chunk]:
        dialect, data = self._dialect, block.text.encode() + b"\n"

        def if_misshapen(row: Any) -> str:
            return "error" if row.text.strip(f" \t{dialect.delimiter}") else "skip"

        table = _arrow_csv.read_csv(
            pa.BufferReader(data),
            _arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self.names
            ),
            _arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote or False,
                newlines_in_values=True,
                invalid_row_handler=if_misshapen,
            ),
            _arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(self.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=block.quotes_all,
            ),
        )
        return [as_chunk(each) for each in table.columns]

    def _misshapen(self, rows: Sequence[Row]) -> Exception:
        width = len(self.names)
        row = next((each for each in rows if len(each.cells) != width), rows[0])
        if len(row.cells) < width:
            problem = f'the row ends before column "{self.names[len(row.cells)]}"'
        else:
            problem = f'the row goes on after the last column, "{self.names[-1]}"'
        hint = f'A value with "{self.delimiter}" in it needs quotes. See also the option delimiter.'
        if len(row.cells) < width and (left := len(rows) - rows.index(row)) < 10:
            hint = f"If the data ends above it, set the option footer to {left}."
        problem += f" ({len(row.cells)} values for {width} columns)"
        return self._source.fault(problem, hint, line=row.line)


def _rows(lines: Iterable[str], dialect: Dialect, first_line: int) -> Iterator[Row]:
    """Those that are not blank."""
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        skipinitialspace=dialect.tidy and dialect.delimiter != " ",
    )
    line = first_line
    for cells in reader:
        if any(cells := [each.strip() for each in cells]):
            yield Row(line, cells)
        line = first_line + reader.line_num


def _merit(sample: Sequence[Row]) -> tuple[bool, int, int]:
    """The right delimiter cuts most rows into one number of fields, and the header into as many.

    In `1,5;2,5` a comma gives more fields than a semicolon, but it does not cut the header.
    """
    widths = Counter(len(each.cells) for each in sample if len(each.cells) > 1)
    if not widths:
        return False, 0, 0
    width, count = widths.most_common(1)[0]
    first = next(each for each in sample if len(each.cells) > 1)
    has_names = not all(re.search(r"\d", each) for each in first.cells if each)
    is_table = first is sample[0] or (has_names and count > len(sample) // 4)
    return (True, count, width) if is_table else (False, -count, 0)
