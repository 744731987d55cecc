"""A typed edge to Arrow's compute functions, and moves between its buffers and numpy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .columns import Chunk

Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

_arrow: Any = pa
# Left to infer a constant's type, Arrow first tries to import pandas, which takes 150 µs.
_CONSTANT_TYPES: dict[type, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
}


def compute(name: str, *arguments: object, **options: object) -> Chunk:
    """Call the Arrow function `name` on columns and constants."""
    return getattr(pc, name)(*map(_typed, arguments), **options)


def _typed(argument: object) -> object:
    arrow_type = _CONSTANT_TYPES.get(type(argument))
    return argument if arrow_type is None else _arrow.scalar(argument, arrow_type)


def recast(column: Chunk, arrow_type: pa.DataType, *, safe: bool = True) -> Chunk:
    """Arrow's cast. A safe one raises `ArrowInvalid` if it would lose a value."""
    if pa.types.is_decimal(column.type) and pa.types.is_decimal(arrow_type):
        _require_room(column, arrow_type)
    loose: Any = column
    return column if loose.type == arrow_type else loose.cast(arrow_type, safe=safe)


def reinterpret(column: Chunk, arrow_type: pa.DataType) -> Chunk:
    """The same bytes under another type."""
    loose: Any = column
    return loose.view(arrow_type)


def nulls(length: int, arrow_type: pa.DataType) -> Chunk:
    return _arrow.nulls(length, arrow_type)


def to_numpy(column: Chunk, for_null: object = 0) -> Numbers:
    """Numbers or booleans, with `for_null` in the place of NULL. Do not write to them."""
    loose: Any = column
    if column.null_count:
        loose = loose.fill_null(_arrow.scalar(for_null, loose.type))
    return loose.to_numpy(zero_copy_only=False)


def from_numpy(values: Numbers, nulls_of: Chunk | None = None) -> Chunk:
    """A column of `values` that is NULL where `nulls_of` is."""
    has_nulls = nulls_of is not None and nulls_of.null_count
    mask = to_numpy(compute("is_null", nulls_of)) if has_nulls else None
    return _arrow.array(values, _arrow.from_numpy_dtype(values.dtype), mask=mask)


def taken(column: Chunk, rows: Numbers) -> Chunk:
    return compute("take", column, from_numpy(rows))


def concatenated(columns: Sequence[Chunk]) -> Chunk:
    return _arrow.concat_arrays(columns)


def byte_lengths(strings: Chunk) -> Numbers:
    """The size of each slot of a string or binary column. That of a NULL may not be 0."""
    return np.diff(_offsets(strings))


def string_bytes(strings: Chunk) -> NDArray[np.uint8]:
    """The slots of a string or binary column, end to end."""
    offsets, data = _offsets(strings), _buffers(strings)[2]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def without_start(binaries: Chunk, size: int) -> Chunk:
    """Arrow's slice overflows if it is given no end."""
    return compute("binary_slice", binaries, start=size, stop=2**31 - 1)


def _offsets(strings: Chunk) -> Numbers:
    if not len(strings):
        return np.zeros(1, np.int32)
    return np.frombuffer(_buffers(strings)[1], np.int32, len(strings) + 1, strings.offset * 4)


def _buffers(column: Any) -> list[Any]:
    return column.buffers()


def binary_column(data: Numbers, lengths: Numbers, nulls_of: Chunk) -> Chunk:
    """The bytes of `data` cut into pieces of `lengths`, and NULL where `nulls_of` is."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return _from_buffers(pa.binary(), nulls_of, offsets, data)


def fixed_width_column(data: Numbers, arrow_type: pa.DataType, nulls_of: Chunk) -> Chunk:
    """The bytes of `data` as values of `arrow_type`, and NULL where `nulls_of` is."""
    return _from_buffers(arrow_type, nulls_of, data)


def struct_column(fields: Mapping[str, Chunk], nulls_of: Chunk) -> Chunk:
    mask = compute("is_null", nulls_of) if nulls_of.null_count else None
    return _arrow.StructArray.from_arrays(list(fields.values()), names=list(fields), mask=mask)


def _from_buffers(arrow_type: pa.DataType, nulls_of: Chunk, *parts: Numbers) -> Chunk:
    validity = _buffers(compute("is_valid", nulls_of))[1] if nulls_of.null_count else None
    buffers = [_arrow.py_buffer(np.ascontiguousarray(part)) for part in parts]
    return _arrow.Array.from_buffers(arrow_type, len(nulls_of), [validity, *buffers])


def big_endian(column: Chunk) -> Chunk:
    """Each number of a column of integers or floats as bytes, in network order."""
    values = to_numpy(column)
    swapped = values.astype(values.dtype.newbyteorder(">"))
    return binary_column(swapped, np.full(len(values), values.itemsize, np.int32), column)


def from_big_endian(binaries: Chunk, arrow_type: pa.DataType) -> Chunk | None:
    """The reverse of `big_endian`, or None if a value has the wrong size."""
    size, present = arrow_type.bit_width // 8, compute("drop_null", binaries)
    if (byte_lengths(present) != size).any():
        return None
    words = np.zeros(len(binaries), f"u{size}")
    words[to_numpy(compute("is_valid", binaries))] = string_bytes(present).view(f">u{size}")
    return fixed_width_column(words, arrow_type, binaries)


def patched(result: Chunk, doubtful: Mask, source: Chunk, redo: Callable[[Chunk], Chunk]) -> Chunk:
    """`result`, with its `doubtful` rows computed again from `source` by `redo`."""
    if not doubtful.any():
        return result
    mask = from_numpy(doubtful)
    return compute("replace_with_mask", result, mask, redo(compute("filter", source, mask)))


def _require_room(decimals: Any, target: Any) -> None:
    """Arrow's cast to a larger scale can wrap round without a word, so check before it."""
    added = target.scale - decimals.type.scale
    if added <= 0 or decimals.type.precision + added <= target.precision:
        return
    ends: Any = compute("min_max", decimals.cast(pa.decimal128(38, decimals.type.scale)))
    whole_digits = target.precision - target.scale
    if any(end and end.adjusted() >= whole_digits for end in ends.as_py().values()):
        raise pa.ArrowInvalid(f"a value does not fit {target}")


def joined_runs(lengths: Numbers, pieces: Chunk, separator: str | bytes) -> Chunk:
    """For each length, the next so many strings as one. It is NULL if one of them is."""
    offsets = from_numpy(np.concatenate(([0], np.cumsum(lengths))).astype(np.int32))
    lists: Any = pa.ListArray
    return compute("binary_join", lists.from_arrays(offsets, pieces), separator)
