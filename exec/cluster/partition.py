"""Hash partitioning. Values that SQL takes for equal go together, whatever form they are in."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ...storage.arrays import Integers, as_chunk, as_integers, null_mask
from ...storage.data import Data
from ...storage.hashing import Hashes, hash_chunk, mix
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.kernels import compute
from ...values.numeric.forms import as_decimals, fixed_scale, untagged
from ...values.types import NUMERIC, Type

_PRIME = 2**31 - 1


def partitions(keys: Data, count: int, *, salt: int = 0) -> Iterator[tuple[int, Integers]]:
    """The positions of the rows of each partition that has any.

    Rows that were partitioned once need another `salt` to be spread again.
    """
    hashes = hash_rows([as_chunk(each) for each in keys.vectors], keys.types)
    hashes = mix(hashes + np.uint64(salt)) if salt else hashes
    # The high bits, scaled: a multiplication costs a fraction of a remainder.
    scaled = ((hashes >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)
    targets = scaled.astype(np.min_scalar_type(count))
    order = targets.argsort(kind="stable")
    ends = np.bincount(targets, minlength=count).cumsum()
    for partition, positions in enumerate(np.split(order, ends[:-1])):
        if len(positions):
            yield partition, positions


def hash_rows(columns: Sequence[Chunk], types: Sequence[Type]) -> Hashes:
    hashes = [_hash_column(column, type) for column, type in zip(columns, types, strict=True)]
    combined = hashes[0]
    for each in hashes[1:]:
        combined = mix(combined) ^ each
    return combined


def _hash_column(column: Chunk, type: Type) -> Hashes:
    if column.null_count == len(column):
        return np.zeros(len(column), np.uint64)
    if type.is_a(NUMERIC):
        hashes = mix(_residues(column).view(np.uint64))
    else:
        hashes = hash_chunk(codec(type).key_column(column))
    if column.null_count:
        hashes[null_mask(column)] = 0
    return hashes


def _residues(column: Chunk) -> Integers:
    """Each numeric as a fraction modulo a prime, which is the same at every scale."""
    parts = None if (decimals := as_decimals(column)) is None else untagged(decimals)
    if parts is None:
        coded: Any = compute("dictionary_encode", column)
        distinct = np.array([_residue(Decimal(each)) for each in coded.dictionary.to_pylist()])
        return distinct[as_integers(coded.indices.fill_null(0))]
    decimals = parts[0]
    data: Any = decimals.buffers()[1]
    width = decimals.type.byte_width // 8
    words = np.frombuffer(data, "<i8", len(decimals) * width, decimals.offset * width * 8)
    residues = words[width - 1 :: width] % _PRIME
    for lower in reversed(range(width - 1)):
        unsigned = (words[lower::width].view(np.uint64) % np.uint64(_PRIME)).view(np.int64)
        residues = (residues * (2**64 % _PRIME) + unsigned) % _PRIME
    return residues * pow(10, -fixed_scale(decimals), _PRIME) % _PRIME


def _residue(value: Decimal) -> int:
    if not value.is_finite():
        return 0
    numerator, denominator = value.as_integer_ratio()
    return numerator * pow(denominator, -1, _PRIME) % _PRIME
