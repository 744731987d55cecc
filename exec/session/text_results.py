"""Results as Python strings, for callers that have no protocol to speak."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, cast

import pyarrow as pa

from ...catalog.columns import ResultColumn
from ...values.codecs import codec
from ...values.environment import Environment
from ..commands.results import CopyIn, CopyOut, Done, Result, RowStream


@dataclass(frozen=True, slots=True)
class Answer:
    tag: str
    columns: tuple[ResultColumn, ...] | None = None
    rows: list[tuple[str | None, ...]] = field(default_factory=list[tuple[str | None, ...]])
    copied: bytes = b""
    """The output of COPY TO STDOUT."""


def read_result(result: Result, environment: Environment, copy_input: Iterable[bytes]) -> Answer:
    match result:
        case Done(tag):
            return Answer(tag)
        case RowStream(columns, batches):
            with closing(batches):
                rows = [row for batch in batches for row in _rows(batch, columns, environment)]
            return Answer(result.tag(len(rows)), columns, rows)
        case CopyIn():
            return Answer(f"COPY {result.load(copy_input)}")
        case CopyOut():
            chunks = list(result.chunks)
            data = b"".join(line or b"" for chunk in chunks for line in chunk.lines.to_pylist())
            return Answer(f"COPY {sum(chunk.row_count for chunk in chunks)}", copied=data)


def _rows(
    batch: pa.RecordBatch, columns: tuple[ResultColumn, ...], environment: Environment
) -> Iterable[tuple[str | None, ...]]:
    if not columns:
        return [()] * batch.num_rows
    texts = [
        codec(column.type, environment).render_column(array).to_pylist()
        for column, array in zip(columns, cast(Any, batch).columns, strict=True)
    ]
    return zip(*texts, strict=True)
