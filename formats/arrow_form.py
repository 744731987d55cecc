"""From a SQL column to the Arrow type that other tools know, where one is exact."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ..values import types as t
from ..values.codecs import codec
from ..values.columns import Chunk
from ..values.datum import DATE_INFINITY, TIMESTAMP_INFINITY, Array
from ..values.environment import Environment
from ..values.kernels import compute, recast, to_numpy
from ..values.numeric.forms import WIDE_DIGITS, as_decimals, fixed_scale, untagged
from ..values.numeric.scale import precision_and_scale
from ..values.temporal.gregorian import DAY
from ..values.temporal.interval_columns import ordinary_intervals
from ..values.temporal.vectors import column_like, integers
from ..values.types import Type

NATIVE_TYPES = (t.BOOL, *t.INTEGERS, *t.FLOATS, t.BYTEA, t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ)

_arrow: Any = pa


class ArrowForm:
    """The Arrow type for a column. It is text if no other holds all of its values."""

    def __init__(self, type: Type, environment: Environment) -> None:
        self._type = type
        self._codec = codec(type, environment)
        self._element = type.element and ArrowForm(type.element, environment)
        self._is_text = False
        is_declared = type.is_a(t.NUMERIC) and type.modifier >= 0
        precision, scale = precision_and_scale(type.modifier) if is_declared else (1, 0)
        self._scale, self._whole_digits = max(scale, 0), max(precision - scale, 0)
        self.depends_on_values = type.is_a(t.NUMERIC) or bool(type.element)

    def survey(self, column: Chunk) -> None:
        if self._element:
            shaped = compute("match_substring_regex", column, pattern=r"^(\[|\{\{)")
            self._is_text |= bool(to_numpy(shaped, False).any())
            if self._element.depends_on_values and not self._is_text:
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
        return self._codec.arrow_type if self._type.is_a(*NATIVE_TYPES) else pa.string()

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
            if fixed_scale(decimals) == self._scale and arrow.bit_width == 128:
                return decimals.cast(_wide(self._scale), safe=False).view(arrow)
            return decimals.cast(pa.decimal256(2 * WIDE_DIGITS, self._scale)).cast(arrow)
        return column.cast(getattr(arrow, "storage_type", arrow)).cast(arrow)

    def _elements(self, column: Chunk) -> tuple[Chunk, Chunk]:
        """The offset of each array's first element, and the elements of all the arrays."""
        assert self._type.element is not None
        if not to_numpy(compute("match_substring", column, pattern='"'), False).any():
            # With no element in quotes, each comma is between two.
            inner = compute("utf8_slice_codeunits", column, start=1, stop=-1)
            inner = compute("if_else", compute("equal", inner, ""), None, inner)
            lists = compute("split_pattern", inner, pattern=",")
            texts = compute("list_flatten", lists)
            texts = compute("if_else", compute("equal", texts, "NULL"), None, texts)
            ends = to_numpy(compute("list_value_length", lists)).cumsum()
            starts = np.concatenate([[0], ends]).astype(np.int32)
            return _arrow.array(starts), codec(self._type.element).parse_column(texts)
        arrays: list[Array] = [each or Array() for each in self._codec.from_column(column)]
        offsets = np.cumsum([0, *(len(each.elements) for each in arrays)], dtype=np.int32)
        elements = [element for each in arrays for element in each.elements]
        return _arrow.array(offsets), codec(self._type.element).to_column(elements)


def _decimals(column: Chunk) -> Chunk | None:
    parts = None if (decimals := as_decimals(column)) is None else untagged(decimals)
    return parts and parts[0]


def _wide(scale: int) -> pa.DataType:
    return pa.decimal128(WIDE_DIGITS, scale)


def frame_column(chunks: Sequence[Chunk], type: Type, environment: Environment) -> Any:
    """For a data frame, which has durations, but no infinite date and no time 24:00."""
    form = ArrowForm(type, environment)
    if type.is_a(t.INTERVAL) and None not in (durations := list(map(_durations, chunks))):
        return _arrow.chunked_array(durations, pa.duration("us"))
    if type.is_a(t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ):
        limit = (
            DAY if type.is_a(t.TIME) else DATE_INFINITY if type.is_a(t.DATE) else TIMESTAMP_INFINITY
        )
        counts = (integers(each) for each in chunks if each.null_count < len(each))
        if any(each.max() >= limit or each.min() <= -limit for each in counts):
            return _arrow.chunked_array(map(codec(type, environment).render_column, chunks))
    for each in chunks if form.depends_on_values else ():
        form.survey(each)
    return _arrow.chunked_array(map(form.convert, chunks), form.arrow)


def _durations(column: Chunk) -> Chunk | None:
    """A month has no fixed length."""
    if column.null_count == len(column):
        return _arrow.nulls(len(column), pa.duration("us"))
    if (parts := ordinary_intervals(column)) is None or parts.months.any():
        return None
    return column_like(column, parts.days * DAY + parts.microseconds, pa.duration("us"))
