"""Writes rows as a Parquet file for other tools, in Parquet's own types where those are exact."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..storage.data import Data, chunks_of
from ..storage.tape import Stretch, Tape, loads
from ..values.environment import Environment
from ..values.types import Field
from .arrow_form import ArrowForm
from .reader import distinct_names

_GROUP_BYTES = 32 << 20

_arrow: Any = pa
_parquet: Any = pq


def parquet_parts(
    fields: Sequence[Field], rows: Iterable[Data], environment: Environment, folder: Path | None
) -> Iterator[tuple[bytes, int]]:
    """The file's bytes in order, each part with the number of rows that it adds."""
    forms = [ArrowForm(each.type, environment) for each in fields]
    groups = loads(rows, _GROUP_BYTES)
    if any(each.depends_on_values for each in forms):
        groups = _surveyed(groups, forms, Tape(folder))
    names = distinct_names(each.name for each in fields)
    schema = pa.schema(zip(names, (each.arrow for each in forms), strict=True))
    sink = _Sink()
    with _parquet.ParquetWriter(sink, schema, store_decimal_as_integer=True) as writer:
        for data in groups:
            columns = [
                _arrow.chunked_array(map(form.convert, chunks_of(vector)), form.arrow)
                for form, vector in zip(forms, data.vectors, strict=True)
            ]
            writer.write_table(_arrow.table(columns, schema=schema))
            yield sink.take(), data.length
    yield sink.take(), 0


def _surveyed(groups: Iterable[Data], forms: Sequence[ArrowForm], tape: Tape) -> Iterator[Data]:
    """A file has one schema, so all rows are seen before the first is written."""
    stretches: list[Stretch] = []
    for data in groups:
        for form, vector in zip(forms, data.vectors, strict=True):
            for chunk in chunks_of(vector):
                form.survey(chunk)
        stretches.append(tape.append(data))
    return (each.data() for each in stretches)


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken, self._parts = b"".join(self._parts), []
        return taken
