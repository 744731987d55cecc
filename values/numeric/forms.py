"""Moves between numeric's three Arrow forms: fixed, tagged and general (see `columns`)."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import (
    Numbers,
    byte_lengths,
    compute,
    from_numpy,
    nulls,
    patched,
    recast,
    reinterpret,
    string_bytes,
    struct_column,
    to_numpy,
)
from .text import render_numeric

NARROW_DIGITS = 18
WIDE_DIGITS = 38
_PLAIN_SCALE = 6
"""Beyond this scale Arrow prints a small decimal with an exponent."""


def decimal_type(digits: int, scale: int) -> pa.DataType:
    """The narrower of the fixed forms that holds so many digits."""
    if digits <= NARROW_DIGITS:
        return pa.decimal64(NARROW_DIGITS, scale)
    return pa.decimal128(WIDE_DIGITS, scale)


def fixed_scale(decimals: Any) -> int:
    return decimals.type.scale


def tagged(decimals: Chunk, scales: Numbers) -> Chunk:
    """The tagged form of these decimals with these display scales."""
    return struct_column(
        {"value": decimals, "scale": from_numpy(scales.astype(np.int8), decimals)}, decimals
    )


def untagged(column: Any) -> tuple[Chunk, Numbers] | None:
    """The decimals and their display scales, or None for the general form."""
    if pa.types.is_decimal(column.type):
        return column, np.full(len(column), fixed_scale(column), np.int8)
    if pa.types.is_struct(column.type):
        decimals, scales = column.flatten()
        return decimals, to_numpy(scales, fixed_scale(decimals))
    return None


def narrowed(decimals: Chunk) -> Chunk:
    """As decimal64 if that holds these decimals, and otherwise as they are."""
    scale = fixed_scale(decimals)
    if scale > NARROW_DIGITS:
        return decimals
    try:
        return recast(decimals, pa.decimal64(NARROW_DIGITS, scale))
    except pa.ArrowInvalid:
        return decimals


def scaled_integers(decimals: Chunk) -> Chunk | None:
    """The decimals without their point, if int64 holds them."""
    narrow: Any = narrowed(decimals)
    return reinterpret(narrow, pa.int64()) if narrow.type.bit_width == 64 else None


def to_general(column: Chunk) -> Chunk:
    parts = untagged(column)
    if parts is None:
        return recast(column, pa.string())
    decimals, scales = parts
    texts = recast(decimals, pa.string())
    scale = fixed_scale(decimals)
    if scale > _PLAIN_SCALE:
        has_exponent = to_numpy(compute("match_substring", texts, pattern="E"), False)
        texts = patched(texts, has_exponent, texts, _without_exponents)
    surplus = scale - scales.astype(np.int32) + ((scales == 0) & (scale > 0))
    return _cut(texts, surplus) if surplus.any() else texts


def _without_exponents(texts: Chunk) -> Chunk:
    written: list[Any] = texts.to_pylist()
    return pa.array([render_numeric(Decimal(text)) for text in written], pa.string())


def _cut(texts: Chunk, surplus: Numbers) -> Chunk:
    """Drop `surplus` characters from the end of each text."""
    for count in np.unique(surplus[surplus > 0]).tolist():
        shorter = compute("binary_slice", reinterpret(texts, pa.binary()), start=0, stop=-count)
        texts = compute(
            "if_else", from_numpy(surplus == count), reinterpret(shorter, pa.string()), texts
        )
    return texts


def from_plain_texts(texts: Chunk) -> Chunk | None:
    """The narrowest form, or None unless all are plain numbers that a decimal128 holds."""
    if texts.null_count == len(texts):
        return nulls(len(texts), decimal_type(0, 0))
    data = string_bytes(texts)
    if not len(data) or data.min() < ord("-") or data.max() > ord("9"):
        return None
    present = to_numpy(compute("is_valid", texts))
    lengths = byte_lengths(texts)
    points = to_numpy(compute("find_substring", texts, pattern="."), -1)
    scales = np.where(points < 0, 0, lengths - points - 1)
    scale = int(scales.max())
    # This counts signs and leading zeros too, so `narrowed` has the last word.
    digits = int(np.where(points < 0, lengths, points)[present].max()) + scale
    if digits > WIDE_DIGITS:
        return None
    try:
        decimals = narrowed(recast(texts, decimal_type(digits, scale)))
    except pa.ArrowInvalid:
        return None
    return decimals if scales[present].min() == scale else tagged(decimals, scales)


def as_decimals(column: Chunk) -> Chunk | None:
    """In the fixed or the tagged form, if one of them holds the values."""
    is_general = pa.types.is_string(column.type)
    return from_plain_texts(column) if is_general else column


def in_one_form(columns: Sequence[Chunk]) -> Sequence[Chunk]:
    """The narrowest form that holds the values of every column."""
    forms: set[pa.DataType] = {each.type for each in columns}
    if len(forms) <= 1:
        return columns
    filled = [each for each in columns if each.null_count < len(each)] or columns[:1]
    alike = _as_decimals_alike(filled) or [to_general(each) for each in filled]
    form: pa.DataType = alike[0].type
    converted = {id(old): new for old, new in zip(filled, alike, strict=True)}
    return [
        converted[id(each)] if id(each) in converted else nulls(len(each), form) for each in columns
    ]


def _as_decimals_alike(columns: Sequence[Chunk]) -> list[Chunk] | None:
    parts = [part for each in columns if (part := untagged(each))]
    if len(parts) < len(columns):
        return None
    scale = max(fixed_scale(decimals) for decimals, _ in parts)
    try:
        wide = [recast(decimals, decimal_type(WIDE_DIGITS, scale)) for decimals, _ in parts]
    except pa.ArrowInvalid:
        return None
    narrow = [narrowed(each) for each in wide]
    alike = narrow if len({str(each.type) for each in narrow}) == 1 else wide
    if all((scales == scale).all() for _, scales in parts):
        return alike
    return [tagged(each, scales) for each, (_, scales) in zip(alike, parts, strict=True)]


def fitted(column: Chunk, precision: int, scale: int) -> Chunk | None:
    """In the fixed form of `numeric(precision, scale)`, or None if that refuses a value."""
    parts = untagged(column)
    if parts is None or not 0 <= scale <= min(precision, WIDE_DIGITS):
        return None
    decimals = parts[0]
    try:
        decimals = recast(decimals, decimal_type(WIDE_DIGITS, fixed_scale(decimals)))
        if fixed_scale(decimals) > scale:
            decimals = compute("round", decimals, ndigits=scale, round_mode="half_towards_infinity")
        bounded: Any = recast(decimals, pa.decimal128(min(precision, WIDE_DIGITS), scale))
        bounded.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return narrowed(reinterpret(bounded, decimal_type(WIDE_DIGITS, scale)))
