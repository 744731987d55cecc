"""Writes rows as a Parquet file for other tools, in Parquet's own types where those are exact."""

import io
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..storage.data import Data, chunks_of
from ..storage.tape import Stretch, Tape, loads
from ..values import types as t
from ..values.codecs import codec
from ..values.columns import Chunk
from ..values.datum import Array
from ..values.environment import Environment
from ..values.kernels import compute, recast, to_numpy
from ..values.numeric.forms import WIDE_DIGITS, as_decimals, fixed_scale, untagged
from ..values.numeric.scale import precision_and_scale
from ..values.types import Field, Type
from .reader import distinct_names

_GROUP_BYTES = 32 << 20
_NATIVE = (t.BOOL, *t.INTEGERS, *t.FLOATS, t.BYTEA, t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ)

_arrow: Any = pa
_parquet: Any = pq


def parquet_parts(
    fields: Sequence[Field], rows: Iterable[Data], environment: Environment, folder: Path | None
) -> Iterator[tuple[bytes, int]]:
    """The file's bytes in order, each part with the number of rows that it adds."""
    forms = [_Form(each.type, environment) for each in fields]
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


def _surveyed(groups: Iterable[Data], forms: Sequence["_Form"], tape: Tape) -> Iterator[Data]:
    """A file has one schema, so all rows are seen before the first is written."""
    stretches: list[Stretch] = []
    for data in groups:
        for form, vector in zip(forms, data.vectors, strict=True):
            for chunk in chunks_of(vector):
                form.survey(chunk)
        stretches.append(tape.append(data))
    return (each.data() for each in stretches)


class _Form:
    """The Arrow type for a column. It is text if no other holds all of its values."""

    def __init__(self, type: Type, environment: Environment) -> None:
        self._type = type
        self._codec = codec(type, environment)
        self._element = type.element and _Form(type.element, environment)
        self._is_text = False
        is_declared = type.is_a(t.NUMERIC) and type.modifier >= 0
        precision, scale = precision_and_scale(type.modifier) if is_declared else (1, 0)
        self._scale, self._whole_digits = max(scale, 0), max(precision - scale, 0)
        self.depends_on_values = type.is_a(t.NUMERIC) or bool(type.element)

    def survey(self, column: Chunk) -> None:
        if self._element:
            shaped = compute("match_substring_regex", column, pattern=r"^(\[|\{\{)")
            self._is_text |= bool(to_numpy(shaped, False).any())
            if self._element.depends_on_values:
                self._element.survey(self._elements(column)[1])
        elif self._type.is_a(t.NUMERIC) and column.null_count < len(column):
            if (decimals := _decimals(column)) is None:
                self._is_text = True
                return
            ends: Any = compute("min_max", recast(decimals, _wide(fixed_scale(decimals))))
            largest: Decimal = max(each.copy_abs() for each in ends.as_py().values())
            self._whole_digits = max(self._whole_digits, largest.adjusted() + 1)
            self._scale = max(self._scale, fixed_scale(decimals))

    @property
    def arrow(self) -> pa.DataType:
        digits = self._whole_digits + self._scale
        if self._is_text or digits > 2 * WIDE_DIGITS:
            return pa.string()
        if self._element:
            return _arrow.list_(self._element.arrow)
        if self._type.is_a(t.NUMERIC):
            digits = digits if self._type.modifier >= 0 else max(digits, WIDE_DIGITS)
            return (pa.decimal256 if digits > WIDE_DIGITS else pa.decimal128)(digits, self._scale)
        if self._type.is_a(t.UUID, t.JSON, t.JSONB):
            return _arrow.uuid() if self._type.is_a(t.UUID) else _arrow.json_()
        return self._codec.arrow_type if self._type.is_a(*_NATIVE) else pa.string()

    def convert(self, column: Any) -> Chunk:
        arrow: Any = self.arrow
        if column.null_count == len(column):
            return _arrow.nulls(len(column), arrow)
        if arrow == pa.string():
            return self._codec.render_column(column)
        if self._element:
            offsets, elements = self._elements(column)
            values = self._element.convert(elements)
            return _arrow.ListArray.from_arrays(offsets, values, mask=column.is_null())
        if self._type.is_a(t.NUMERIC):
            decimals: Any = _decimals(column)
            return decimals.cast(pa.decimal256(2 * WIDE_DIGITS, self._scale)).cast(arrow)
        return column.cast(getattr(arrow, "storage_type", arrow)).cast(arrow)

    def _elements(self, column: Chunk) -> tuple[Chunk, Chunk]:
        """Where each array's elements start, and all of those."""
        assert self._type.element is not None
        arrays: list[Array] = [each or Array() for each in self._codec.from_column(column)]
        offsets = np.cumsum([0, *(len(each.elements) for each in arrays)], dtype=np.int32)
        elements = [element for each in arrays for element in each.elements]
        return _arrow.array(offsets), codec(self._type.element).to_column(elements)


def _decimals(column: Chunk) -> Chunk | None:
    parts = None if (decimals := as_decimals(column)) is None else untagged(decimals)
    return parts and parts[0]


def _wide(scale: int) -> pa.DataType:
    return pa.decimal128(WIDE_DIGITS, scale)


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
