"""Reads a CSV file. Arrow parses it, and Python's `csv` looks at its start and at what is wrong."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...storage.arrays import as_chunk
from ...values.columns import Chunk
from ...values.errors import SqlError
from ...values.kernels import compute, from_numpy, to_numpy
from ..options import ReadOptions
from ..sources import FileVersion, Watch
from .cells import Cells
from .decoding import require_text, text_of
from .grids import SAMPLE_ROWS, Row, find_heading, refuse_total
from .records import LONGEST_RECORD, OMITTED, Dialect, RecordBlock, blocks, reshaped

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 1 << 20
_LONGEST_FOOTER = 10
_EARLY = 1 << 14
"""Most lines that are asked for are among this many characters of a block."""
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_FENCE = "```"

_arrow_csv: Any = pyarrow.csv
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))


class DelimitedFile:
    def __init__(self, source: FileVersion, options: ReadOptions) -> None:
        self._source, self._options = source, options
        with text_of(source, options.encoding) as (stream, _):
            skipped = len(list(islice(stream, options.skip or 0)))
            lines = stream.readlines(_SAMPLE_CHARACTERS) or [""]
            require_text("".join(lines), source, skipped + 1, stream.encoding)
        told = _SEPARATOR_LINE.fullmatch(lines[0])
        self._is_fenced = lines[0].startswith(_FENCE)
        if told or self._is_fenced:
            lines[0] = "\n"
            lines = [each for each in lines if each.strip() != _FENCE]
        text = "".join(lines)
        dialects = [
            Dialect(each, options.quote, options.escape, options.comment, options.tidy)
            for each in options.delimiter or (told[1] if told else _delimiters(source, text))
        ]
        samples = {
            each: [*islice(_rows(each.standard(text), each, skipped + 1), SAMPLE_ROWS)]
            for each in dialects
        }
        self._dialect = max(samples, key=lambda each: _merit(samples[each]))
        sample = samples[self._dialect]
        try:
            self._heading = find_heading(sample, source, options)
        except SqlError as error:
            if error.hint and options.comment is None and text.startswith("#"):
                error.hint = f'Set the option comment to "#" if that starts one. {error.hint}'
            elif error.hint and options.escape is None and '\\"' in text:
                error.hint = f"Set the option escape to \\ if that precedes quotes. {error.hint}"
            raise
        self._refuse_comments(sample, lines, skipped + 1)
        self._quotes_names = not self._heading.line or lines[
            self._heading.line - skipped - 1
        ].startswith(options.quote)
        self.labels, self.notes = self._heading.labels, self._heading.notes
        self.delimiter = self._dialect.delimiter if len(self.labels) > 1 else ""

    def cells(self, watch: Watch) -> Iterator[Cells]:
        source, first, seen = self._source, self._heading.first_line, 0
        with text_of(source, self._options.encoding) as (stream, position):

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
                    yield self._parsed(held, is_last=False)
                held = block
            if held:
                yield self._last(held)

    def _refuse_comments(self, sample: Sequence[Row], lines: Sequence[str], first: int) -> None:
        """Where comments stand at the top, a later line that starts like them may be no row."""
        marked = [each.line for each in sample if lines[each.line - first].startswith("#")]
        if self._options.comment is not None or self._options.skip is not None or not marked:
            return
        header = self._heading.line
        # A header can start that way too, as in `# of items`, but then the rows do not.
        is_prose = header == marked[0] and re.match(r"#+ \w", lines[header - first])
        is_alone = len(marked) == 1 and len(self._heading.labels) > 1
        if marked[0] < header <= marked[-1] or (is_prose and not is_alone):
            raise self._source.fault(
                "this line could be a comment or a row",
                'Set the option comment to "#", or skip to the number of lines above the header.',
                line=next(each for each in marked if each >= self._heading.line),
            )

    def _last(self, block: RecordBlock) -> Cells:
        text, footer = block.text, self._options.footer
        if self._is_fenced:
            text = text.rstrip().removesuffix(_FENCE)
        if footer:
            lines = io.StringIO(text, newline="").readlines()
            starts = [each.line for each in _rows(text, self._dialect, 0)]
            text = "".join(lines[: starts[max(len(starts) - footer, 0)]]) if starts else ""
        cells = self._parsed(replace(block, text=text), is_last=True)
        if footer is None and cells.length > 1:
            last = [each[-1].as_py() or "" for each in cells.columns.values()]
            refuse_total(last, partial(cells.line, cells.length - 1), self._source)
        return cells

    def _parsed(self, block: RecordBlock, *, is_last: bool) -> Cells:
        options, dialect, width = self._options, self._dialect, len(self.labels)
        bad_lines: list[int] = []
        columns = self._columns(block)
        if columns is None and (options.pad or options.skips_bad_rows):
            block, bad_lines = reshaped(
                block, dialect, width, pads=options.pad, skips=options.skips_bad_rows
            )
            columns = self._columns(block)

        @cache
        def rows() -> list[Row]:
            return [*_rows(block.text, dialect, block.first_line, keeps_blank=width == 1)]

        def line(row: int) -> int:
            early = _rows(block.text[:_EARLY], dialect, block.first_line, keeps_blank=width == 1)
            found = [*islice(early, row, row + 1)] or rows()[row : row + 1] or rows()[-1:]
            return found[0].line if found else block.first_line

        if columns is None:
            raise self._misshapen([each for each in rows() if any(each.cells)], is_last)
        if (repeat := self._repeated_header(columns)) is not None:
            raise self._source.fault(
                "this row repeats the header, as when files are put end to end",
                "Remove it or serve the files as a folder, or set the option header to true if it "
                "is data.",
                line=line(repeat),
            )
        is_filled = np.full(len(columns[0]), width == 1 or not options.tidy)
        for each in columns:
            is_filled |= to_numpy(compute("is_valid", each))
        if not is_filled.all():
            columns = [compute("filter", each, from_numpy(is_filled)) for each in columns]
        return Cells(
            self._source,
            dict(zip(self.labels, columns, strict=True)),
            len(columns[0]),
            line,
            empty_rows=len(is_filled) - len(columns[0]),
            bad_lines=bad_lines,
        )

    def _repeated_header(self, columns: Sequence[Chunk]) -> int | None:
        """The first row that has the names of all the columns, if there are several."""
        if self._options.header is not None or len(columns) < 2:
            return None
        is_same = np.ones(len(columns[0]), np.bool_)
        for column, label in zip(columns, self.labels.values(), strict=True):
            if label:
                is_same &= to_numpy(compute("equal", column, label), False)
            if not is_same.any():
                return None
        return int(is_same.argmax())

    def _columns(self, block: RecordBlock) -> list[Chunk] | None:
        """The block's columns, or None if a row has too few or too many values."""
        dialect, names, text = self._dialect, list(self.labels), block.text
        if dialect.comment is not None or self._options.skips_bad_rows:
            text = re.sub(rf"{OMITTED}(?<![^\r\n]{OMITTED})(?:\r\n?|\n|\Z)", "", text)
        if not text:
            return [pa.array([], pa.string()) for _ in names]
        data = text.encode() + b"\n" * (not text.endswith(("\r", "\n")))

        def if_misshapen(row: Any) -> str:
            return "error" if row.text.strip(f" \t{dialect.delimiter}") else "skip"

        try:
            table = _arrow_csv.read_csv(
                pa.BufferReader(data),
                _arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                _arrow_csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    quote_char=dialect.quote or False,
                    newlines_in_values=True,
                    # In a file of one column, an empty line is how NULL is written.
                    ignore_empty_lines=len(names) > 1,
                    invalid_row_handler=if_misshapen,
                ),
                _arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=block.quotes_all and self._quotes_names,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return [as_chunk(each) for each in table.columns]

    def _misshapen(self, rows: Sequence[Row], is_last: bool) -> SqlError:
        names = list(self.labels)
        width = len(names)
        at = next((at for at, each in enumerate(rows) if len(each.cells) != width), 0)
        row, rest = rows[at], rows[at:]
        if len(row.cells) < width:
            problem = f'the row ends before column "{names[len(row.cells)]}"'
            hint = "Set the option pad to true to fill short rows with NULL"
        else:
            problem = f'the row goes on after the last column, "{names[-1]}"'
            hint = f'Quote values that have a "{self._dialect.delimiter}", set the option delimiter'
        if mark := re.match("#|//", row.cells[0]):
            hint = f'Set the option comment to "{mark[0]}" if the line is one'
        elif (
            is_last
            and at > len(rest) < _LONGEST_FOOTER
            and all(len(each.cells) < width for each in rest)
        ):
            hint += f", footer to {len(rest)} if the data ends above this line"
        problem += f" ({len(row.cells)} values for {width} columns)"
        hint += ", or set bad_rows to skip to leave such rows out."
        return self._source.fault(problem, hint, line=row.line)


def _delimiters(source: FileVersion, text: str) -> str:
    """A name such as `.tsv` settles it, unless the file plainly has another."""
    is_named = re.search(r"(?i)\.(tsv|tab)(\.\w+)?$", source.path)
    first = re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0]
    if is_named and ("\t" in text or not re.search(f"[{_DELIMITERS}]", first)):
        return "\t"
    return _DELIMITERS


def _rows(text: str, dialect: Dialect, first: int, *, keeps_blank: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        skipinitialspace=dialect.tidy and dialect.delimiter != " ",
    )
    line = first
    for found in reader:
        cells, end = [each.strip() for each in found], first + reader.line_num
        if cells != [OMITTED] and (keeps_blank or any(cells)):
            yield Row(line, cells, end)
        line = end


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
