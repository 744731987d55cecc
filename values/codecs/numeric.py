"""Numeric."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, cast

import pyarrow as pa

from ..columns import Chunk
from ..kernels import compute, nulls, patched, recast, to_numpy
from ..numeric import (
    INFINITY,
    fit_numeric,
    parse_numeric,
    precision_and_scale,
    render_numeric,
    round_to,
    scale_of,
)
from ..numeric.binary import (
    HEADER,
    keys_of_finite,
    numeric_key,
    pack_numeric,
    pack_texts,
    unpack_numeric,
    unpack_texts,
)
from ..numeric.forms import (
    WIDE_DIGITS,
    decimal_type,
    fitted,
    from_plain_texts,
    in_one_form,
    to_general,
)
from ..types import NUMERIC
from .base import Codec
from .registry import codec_for
from .wire import Reader

_arrow: Any = pa
_FEW = 16
"""Up to so many values, Python is done before Arrow's kernels have started."""


@codec_for(NUMERIC)
class NumericCodec(Codec[Decimal]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> Decimal:
        return parse_numeric(text, self.type.modifier)

    def render(self, value: Decimal) -> str:
        return render_numeric(value)

    def unpack(self, data: bytes) -> Decimal:
        reader = Reader(data)
        header = reader.take(HEADER.size)
        body = reader.take(2 * int.from_bytes(header[:2]))
        reader.finish()
        return self.fit(unpack_numeric(header, body))

    def pack(self, value: Decimal) -> bytes:
        return pack_numeric(value)

    def key_bytes(self, value: Decimal) -> bytes:
        return numeric_key(value)

    def key(self, value: Decimal) -> tuple[bool, Decimal]:
        return (True, INFINITY) if value.is_nan() else (False, value)

    def fit(self, value: Decimal, *, explicit: bool = False) -> Decimal:
        return fit_numeric(value, self.type.modifier)

    def to_column(self, values: Sequence[Decimal | None], *, general: bool = False) -> Chunk:
        texts = pa.array([None if v is None else render_numeric(v) for v in values], pa.string())
        if general:
            return texts
        if len(values) <= _FEW and (fixed := _alike_type(values)):
            return _arrow.array(values, fixed)
        if texts.null_count == len(texts):
            return nulls(len(texts), self._form_of_nulls())
        decimals = from_plain_texts(texts)
        return texts if decimals is None else decimals

    def _form_of_nulls(self) -> pa.DataType:
        """The form that the type's values are likely to have."""
        scale = precision_and_scale(self.type.modifier)[1] if self.type.modifier >= 0 else 0
        return decimal_type(scale, scale) if 0 <= scale <= WIDE_DIGITS else decimal_type(0, 0)

    def from_column(self, column: Chunk) -> list[Decimal | None]:
        if len(column) <= _FEW and not pa.types.is_string(column.type):
            return [_of_stored(each) for each in column.to_pylist()]
        texts: list[Any] = to_general(column).to_pylist()
        return [None if text is None else Decimal(text) for text in texts]

    def unify(self, columns: Sequence[Chunk]) -> Sequence[Chunk]:
        return in_one_form(columns)

    def parse_column(self, texts: Chunk) -> Chunk:
        column = self._fitted(from_plain_texts(recast(texts, pa.string())))
        return super().parse_column(texts) if column is None else column

    def unpack_column(self, binaries: Chunk) -> Chunk:
        unpack = super().unpack_column
        texts = patched(*unpack_texts(binaries), binaries, lambda odd: to_general(unpack(odd)))
        return self.parse_column(texts)

    def _fitted(self, column: Chunk | None) -> Chunk | None:
        if column is None or self.type.modifier < 0:
            return column
        return fitted(column, *precision_and_scale(self.type.modifier))

    def render_column(self, column: Chunk) -> Chunk:
        if len(column) <= _FEW and not pa.types.is_string(column.type):
            return super().render_column(column)
        return to_general(column)

    def pack_column(self, column: Chunk) -> Chunk:
        if len(column) <= _FEW:
            return super().pack_column(column)
        texts = to_general(column)
        return patched(*pack_texts(texts), texts, super().pack_column)

    def key_column(self, column: Chunk) -> Chunk:
        if len(column) <= _FEW:
            return super().key_column(column)
        texts = to_general(column)
        special = to_numpy(compute("match_substring_regex", texts, pattern="^-?[IN]"), False)
        return patched(keys_of_finite(texts), special, texts, super().key_column)


def _of_stored(value: Any) -> Decimal | None:
    """From a value of the fixed or the tagged form."""
    if isinstance(value, dict):
        fields = cast(dict[str, Any], value)
        return round_to(fields["value"], fields["scale"])
    return value


def _alike_type(values: Sequence[Decimal | None]) -> Any:
    """The fixed form that holds the values, if they are finite and have one scale."""
    present = [each for each in values if each is not None]
    scales = {scale_of(each) if each.is_finite() else -1 for each in present}
    if len(scales) != 1 or (scale := scales.pop()) < 0:
        return None
    digits = max(max(each.adjusted() + 1, 0) for each in present) + scale
    return decimal_type(digits, scale) if digits <= WIDE_DIGITS else None
