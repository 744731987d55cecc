"""From Parquet or Arrow streams to typed blocks. Columns are matched by name."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...catalog.objects import Attribute, Table
from ...native.threads import spread
from ...storage.arrays import as_chunk
from ...values import types as t
from ...values.codecs import STANDARD, codec
from ...values.columns import Chunk
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState
from ...values.kernels import recast
from ...values.types import Field, Type
from ..sources import FileFormat, FileVersion
from ..typed.columns import fields_of, from_arrow
from ..typed.parquet import decoded, readable
from ..typed.reader import ParquetFile
from .block import CopyBlock, require_bearable, whereabouts

_BLOCK_ROWS = 1 << 16
_INPUT = FileVersion("", "", "the input", 0)

_arrow: Any = pa


class ColumnarReader:
    def __init__(
        self,
        table: Table,
        columns: Sequence[Attribute],
        environment: Environment,
        *,
        takes_all: bool,
    ) -> None:
        """With `takes_all`, the input may have no column beside `columns`."""
        self._table = table
        self._columns = columns
        self._environment = environment
        self._takes_all = takes_all
        self._count = 0

    def parquet_blocks(self, data: Iterable[bytes], folder: Path) -> Iterator[CopyBlock]:
        """A Parquet file is read from its end, so all of it first goes to a file in `folder`."""
        file = ParquetFile(FileVersion.spooled(_INPUT.name, data, folder), ())
        fields = self._matched(file.columns)
        with _without_hint():
            for batch in file.batches(fields, lambda _: None, lambda _: None):
                yield from self._blocks([*map(as_chunk, batch.vectors)], fields, batch.length)

    def arrow_blocks(self, data: Iterable[bytes]) -> Iterator[CopyBlock]:
        """One IPC stream or several, end to end. Each may have other types."""
        stream = _Stream(iter(data))
        with _without_hint():
            while stream.has_more():
                with readable(_INPUT, FileFormat.ARROW):
                    reader = _arrow.ipc.open_stream(stream)
                    own = fields_of(decoded(reader.schema))
                fields = self._matched({each.name: each.type for each in own})
                places = [own.index(each) for each in fields]
                while (whole := _next_batch(reader)) is not None:
                    for start in range(0, len(whole), _BLOCK_ROWS):
                        batch = whole.slice(start, _BLOCK_ROWS)
                        with readable(_INPUT, FileFormat.ARROW):
                            columns = [from_arrow(batch[at], own[at]) for at in places]
                        yield from self._blocks(columns, fields, len(batch))

    def _matched(self, given: Mapping[str, Type | None]) -> list[Field]:
        names = [each.name for each in self._columns]
        missing = [each for each in names if each not in given]
        extra = [each for each in given if each not in names and self._takes_all]
        if missing or extra:
            raise SqlError(
                SqlState.BAD_COPY_FILE_FORMAT,
                f'the input has no column "{missing[0]}"'
                if missing
                else f'the input has a column "{extra[0]}", which COPY would not load',
                detail=f"Its columns are {', '.join(given)}.",
                hint="List the columns to load after the table's name.",
            )
        return [Field(each, given[each] or t.TEXT) for each in names]

    def _blocks(
        self, columns: Sequence[Chunk], fields: Sequence[Field], length: int
    ) -> Iterator[CopyBlock]:
        """If a value does not fit, the rows are halved until its own is known."""
        self._environment.check_cancelled()

        def converted(at: int) -> Chunk:
            try:
                return self._converted(columns[at], fields[at].type, self._columns[at].type)
            except SqlError as error:
                error.context = whereabouts(self._table.name, self._count + 1, fields[at].name)
                raise

        try:
            typed = spread(converted, range(len(fields)))
        except SqlError:
            if length == 1:
                raise
            for start, count in ((0, length // 2), (length // 2, length - length // 2)):
                yield from self._blocks([it.slice(start, count) for it in columns], fields, count)
        else:
            self._count += length
            yield CopyBlock(typed, np.arange(self._count - length, self._count) + 1)

    def _converted(self, column: Chunk, own: Type, type: Type) -> Chunk:
        """As if the values had come as text."""
        if type in (own, own.plain):
            return column
        if own.is_a(*t.INTEGERS) and type.is_a(*t.INTEGERS) and own.size <= type.size:
            return recast(column, codec(type).arrow_type)
        texts = codec(own, self._environment if own.is_a(t.TIMESTAMPTZ) else STANDARD)
        return codec(type, self._environment).parse_column(texts.render_column(column))


def _next_batch(reader: Any) -> Any:
    with readable(_INPUT, FileFormat.ARROW):
        if (batch := next(reader, None)) is not None:
            batch.validate(full=True)
        return batch


@contextmanager
def _without_hint() -> Generator[None]:
    """The hints of the files' readers name options that COPY does not have."""
    try:
        yield
    except SqlError as error:
        if error.hint and "option" in error.hint:
            error.hint = "Use INSERT with read_parquet(...) or howdah import, which have options."
        raise


class _Stream:
    """Parts of any size as a file for Arrow to read."""

    mode, closed = "rb", False

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = parts
        self._rest = memoryview(b"")

    def has_more(self) -> bool:
        while not self._rest and (part := next(self._parts, None)) is not None:
            self._rest = memoryview(part)
        return bool(self._rest)

    def read(self, size: int) -> bytes:
        require_bearable(size)
        taken: list[memoryview] = []
        while size > 0 and self.has_more():
            taken.append(self._rest[:size])
            self._rest, size = self._rest[size:], size - len(taken[-1])
        return b"".join(taken)

    def close(self) -> None:
        pass
