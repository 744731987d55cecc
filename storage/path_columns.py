"""The common paths of a jsonb column, which a segment stores beside it as typed columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa

from ..native.threads import spread
from ..values.columns import Chunk, Vector
from ..values.json.key_paths import KeyPath, Keys, common_paths, extract
from ..values.json.parts import JsonType
from ..values.kernels import byte_lengths, compute, recast, taken
from ..values.numeric.forms import fixed_scale, from_plain_texts, scaled_integers, to_general
from ..values.types import BOOL, INT8, NUMERIC, TEXT, Type
from .arrays import as_chunk, chunked, chunks_of, take

_SAMPLE_ROWS = 256
_SAMPLE_CHARACTERS = 1 << 18


@dataclass(frozen=True, slots=True)
class PathColumn:
    """Every value at these keys has this shape, or is JSON's null."""

    id: int
    """Among the file's columns. It is negative."""
    source_id: int
    keys: Keys
    shape: JsonType

    def serves(self, path: KeyPath) -> bool:
        is_same = (self.source_id, self.keys) == (path.column_id, path.keys)
        return is_same and path.shape in (None, self.shape)


def shredded(documents: Vector) -> Iterator[tuple[Keys, JsonType, Chunk]]:
    """The paths that are worth storing, each with its values."""
    for keys, shape in common_paths(_sample(documents)):
        found = spread(partial(extract, keys=keys, shape=shape), chunks_of(documents))
        if not any(has_others for _, has_others in found):
            texts = as_chunk(chunked([each for each, _ in found], pa.string()))
            if (values := _typed(texts, shape)) is not None:
                yield keys, shape, values


def extracted(documents: Vector, path: KeyPath) -> Chunk:
    """A path that is not stored."""
    found = [extract(each, path.keys, path.shape)[0] for each in chunks_of(documents)]
    return as_chunk(chunked(found, pa.string()))


def type_of(values: Chunk) -> Type:
    return {pa.string(): TEXT, pa.bool_(): BOOL, pa.int64(): INT8}.get(values.type, NUMERIC)


def as_texts(values: Chunk) -> Chunk:
    """Stored values as `->>` gives them."""
    return to_general(values) if type_of(values) is NUMERIC else recast(values, pa.string())


def _sample(documents: Vector) -> list[str]:
    """Long documents are few in it, because Python takes them apart."""
    rows = np.random.default_rng(len(documents)).integers(0, len(documents), _SAMPLE_ROWS)
    drawn = take(documents, rows).drop_null()
    affordable = np.flatnonzero(byte_lengths(drawn).cumsum() <= _SAMPLE_CHARACTERS)
    return cast("list[str]", taken(drawn, affordable).to_pylist())


def _typed(texts: Chunk, shape: JsonType) -> Chunk | None:
    if shape is not JsonType.NUMBER:
        return compute("equal", texts, "true") if shape is JsonType.BOOLEAN else texts
    numbers = from_plain_texts(texts)
    if numbers is not None and pa.types.is_decimal64(numbers.type) and not fixed_scale(numbers):
        return scaled_integers(numbers)
    return numbers
