"""From the bytes of text or CSV to typed blocks.

A block goes the fast way if it can. Otherwise, and whenever something is wrong with it, it is read
again line by line, which finds the first fault just as PostgreSQL would.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from ...catalog.objects import Attribute, Table
from ...native.threads import spread
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import Notice, SqlError, SqlState
from ...values.kernels import compute, nulls
from .block import BLOCK_BYTES, CopyBlock, clipped, gather, require_bearable, whereabouts
from .fast_reader import SplitBlock, split_block
from .options import CopyOptions, Header, OnError, Verbosity
from .text_syntax import Line, Lines, Marker, RawField, Splitter, bad_format

_CAREFUL_ROWS = 4096
_LARGEST_STEP = 2**28
_INPUT_ERROR_CLASSES = ("22", "23")


class TextReader:
    def __init__(
        self,
        table: Table,
        columns: Sequence[Attribute],
        options: CopyOptions,
        environment: Environment,
        domain_tests: Mapping[int, Callable[[Sequence[Datum]], object]],
        never_null: Sequence[bool],
        null_if_quoted: Sequence[bool],
    ) -> None:
        """`domain_tests`, by position, raise for a value that ON_ERROR is to skip.

        The last two say of each column whether FORCE_NOT_NULL and FORCE_NULL name it.
        """
        self._table = table
        self._columns = columns
        self._options = options
        self._environment = environment
        self._codecs = [codec(each.type, environment) for each in columns]
        self._domain_tests = domain_tests
        self._never_null = never_null
        self._null_if_quoted = null_if_quoted
        self._lines = Lines(options)
        self._splitter = Splitter(options)
        self._awaits_header = options.header is not Header.ABSENT
        self._skipped = 0

    def blocks(self, data: Iterable[bytes]) -> Iterator[CopyBlock]:
        lines, parts = self._lines, iter(data)
        while not lines.is_complete:
            self._take_more(parts)
            if self._awaits_header:
                self._read_header()
            if not self._awaits_header:
                yield from self._whole_records()
        self._report_skipped()

    def _take_more(self, parts: Iterator[bytes]) -> None:
        lines = self._lines
        try:
            require_bearable(lines.unread_size)
        except SqlError as error:
            raise self._located(error, lines.number + 1) from None
        # What is left is part of one record. Doubling keeps a huge one from being read often.
        more, is_last = gather(parts, max(BLOCK_BYTES, min(lines.unread_size, _LARGEST_STEP)))
        lines.extend(more, is_last=is_last)

    def _whole_records(self) -> Iterator[CopyBlock]:
        lines = self._lines
        if lines.line_end is None:
            yield from self._carefully(itertools.islice(lines, 1))
        if block := self._quickly():
            yield block
        yield from self._carefully(iter(lines))

    def _quickly(self) -> CopyBlock | None:
        lines = self._lines
        if lines.line_end is None or self._domain_tests:
            return None
        split = split_block(lines.unread, self._options, len(self._columns), lines.line_end)
        if split is None:
            return None
        try:
            columns = self._typed(split)
        except SqlError:
            return None
        block = CopyBlock(columns, split.lines + lines.number)
        lines.skip(split.size, int(split.lines[-1]))
        return block

    def _carefully(self, lines: Iterator[Line]) -> Iterator[CopyBlock]:
        """The rows before a fault are given first, as one of them may break a constraint."""
        while True:
            self._environment.check_cancelled()
            numbers: list[int] = []
            rows: list[list[RawField]] = []
            try:
                for line in lines:
                    if (fields := self._fields(line)) is not None:
                        rows.append(fields)
                        numbers.append(line.number)
                    if len(rows) == _CAREFUL_ROWS:
                        break
            except SqlError as error:
                yield from self._converted(rows, numbers)
                raise self._located(error, self._lines.number) from None
            if not rows:
                return
            yield from self._converted(rows, numbers)

    def _fields(self, line: Line) -> list[RawField] | None:
        """The fields of one line, or None if ON_ERROR skips it."""
        try:
            fields = self._splitter.split(line.text) if self._columns or line.text else []
            if len(fields) > len(self._columns):
                raise bad_format("extra data after last expected column")
            self._check_defaults(fields)
            # A short line's values are read before their number is found wanting.
            if len(fields) < len(self._columns):
                if not self._is_readable(fields, line.number):
                    return None
                raise bad_format(f'missing data for column "{self._columns[len(fields)].name}"')
        except SqlError as error:
            raise self._located(error, line.number, text=line.text) from None
        return fields

    def _check_defaults(self, fields: Sequence[RawField]) -> None:
        if self._options.default is not None:
            for column, field in zip(self._columns, fields, strict=False):
                if field is Marker.DEFAULT and column.default is None:
                    error = bad_format("unexpected default marker in COPY data")
                    error.detail = f'Column "{column.name}" has no default value.'
                    raise error

    def _converted(self, rows: list[list[RawField]], numbers: list[int]) -> Iterator[CopyBlock]:
        if self._domain_tests or not rows:
            yield from self._sifted(rows, numbers)
            return
        try:
            block = self._block(rows, numbers)
        except SqlError:
            yield from self._sifted(rows, numbers)
        else:
            yield block

    def _sifted(self, rows: list[list[RawField]], numbers: list[int]) -> Iterator[CopyBlock]:
        """Stop at the first row with a value that cannot be read, or leave out each such row."""
        kept: list[int] = []
        failure = None
        try:
            kept.extend(at for at, row in enumerate(rows) if self._is_readable(row, numbers[at]))
        except SqlError as error:
            failure = error
        if kept:
            yield self._block([rows[at] for at in kept], [numbers[at] for at in kept])
        if failure:
            raise failure

    def _block(self, rows: list[list[RawField]], numbers: list[int]) -> CopyBlock:
        texts: list[Chunk] = []
        defaulted: dict[int, Chunk] = {}
        for position, fields in enumerate(zip(*rows, strict=True)):
            if Marker.DEFAULT in fields:
                defaulted[position] = pa.array([it is Marker.DEFAULT for it in fields], pa.bool_())
            values = [self._text(position, each) for each in fields]
            texts.append(pa.array(values, pa.string()))
        pairs = zip(self._codecs, texts, strict=True)
        return CopyBlock(
            [codec.parse_column(each) for codec, each in pairs], np.array(numbers), defaulted
        )

    def _text(self, position: int, field: RawField) -> str | None:
        """What the column's type gets to read, once the FORCE options have had their say."""
        null = self._options.null
        if field is None:
            return null if self._never_null[position] else None
        is_null = field is Marker.DEFAULT or (field == null and self._null_if_quoted[position])
        return None if is_null else str(field)

    def _typed(self, split: SplitBlock) -> list[Chunk]:
        """`_text` and then parsing, for whole columns."""
        null = self._options.null

        def typed(position: int) -> Chunk:
            written = split.column(position)
            texts = compute("coalesce", written, null) if self._never_null[position] else written
            if self._null_if_quoted[position]:
                was_quoted = compute("coalesce", compute("equal", written, null), False)
                texts = compute("if_else", was_quoted, nulls(len(texts), pa.string()), texts)
            return self._codecs[position].parse_column(texts)

        return spread(typed, range(split.width))

    def _is_readable(self, fields: Sequence[RawField], line: int) -> bool:
        """Whether each value is one of its type. If not, raise unless ON_ERROR says otherwise."""
        for position, field in enumerate(fields):
            text = self._text(position, field)
            try:
                value = None if text is None else self._codecs[position].parse(text)
                if field is not Marker.DEFAULT and (test := self._domain_tests.get(position)):
                    test((value,))
            except SqlError as error:
                self._reject(error, line, self._columns[position].name, text or "")
                return False
        return True

    def _reject(self, error: SqlError, line: int, column: str, text: str) -> None:
        options = self._options
        if options.on_error is OnError.STOP or not error.state.startswith(_INPUT_ERROR_CLASSES):
            raise self._located(error, line, column, text) from None
        self._skipped += 1
        if options.verbosity is Verbosity.VERBOSE:
            where = f'at line {line} for column "{column}": "{clipped(text)}"'
            self._environment.notify(
                Notice(f"skipping row due to data type incompatibility {where}")
            )
        if options.reject_limit and self._skipped > options.reject_limit:
            limit = f"REJECT_LIMIT ({options.reject_limit})"
            message = f"skipped more than {limit} rows due to data type incompatibility"
            error = SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
            raise self._located(error, line, column, text) from None

    def _report_skipped(self) -> None:
        if self._skipped and self._options.verbosity is not Verbosity.SILENT:
            rows = "1 row was" if self._skipped == 1 else f"{self._skipped} rows were"
            self._environment.notify(Notice(f"{rows} skipped due to data type incompatibility"))

    def _read_header(self) -> None:
        lines, line = self._lines, None
        try:
            line = next(iter(lines), None)
            self._awaits_header = line is None and not lines.is_complete
            if self._options.header is Header.MATCH and not self._awaits_header:
                self._match_header(self._splitter.split(line.text if line else ""))
        except SqlError as error:
            raise self._located(error, lines.number or 1, text=line and line.text) from None

    def _match_header(self, fields: Sequence[RawField]) -> None:
        if len(fields) != len(self._columns):
            counts = f"got {len(fields)}, expected {len(self._columns)}"
            raise bad_format(f"wrong number of fields in header line: {counts}")
        for number, (field, column) in enumerate(zip(fields, self._columns, strict=True), 1):
            if field != column.name:
                got = f'null value ("{self._options.null}")' if field is None else f'"{field}"'
                raise bad_format(
                    f"column name mismatch in header line field {number}: "
                    f'got {got}, expected "{column.name}"'
                )

    def _located(
        self, error: SqlError, line: int, column: str | None = None, text: str | None = None
    ) -> SqlError:
        error.context = error.context or whereabouts(self._table.name, line, column, text)
        return error
