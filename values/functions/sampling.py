"""The choice of rows behind TABLESAMPLE."""

import struct

import numpy as np
from numpy.typing import NDArray

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import from_numpy, to_numpy
from ..types import BOOL, FLOAT4, FLOAT8, INT8
from .declare import syntax


def _picked(
    row_ids: NDArray[np.uint64], percent: float | None, seed: float | None
) -> NDArray[np.bool_]:
    if percent is None or not 0 <= percent <= 100:
        message = "sample percentage must be between 0 and 100"
        raise SqlError(SqlState.INVALID_TABLESAMPLE_ARGUMENT, message)
    if seed is None:
        message = "TABLESAMPLE REPEATABLE parameter cannot be null"
        raise SqlError(SqlState.INVALID_TABLESAMPLE_REPEAT, message)
    # SplitMix64: the same id and seed always draw the same number.
    state = row_ids * np.uint64(0x9E3779B97F4A7C15) + np.uint64(
        *struct.unpack("Q", struct.pack("d", seed))
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return (state >> np.uint64(11)) < percent / 100 * 2**53


def _sample_column(row_ids: Chunk, percent: object, seed: object) -> Chunk | None:
    if not (isinstance(percent, float) and isinstance(seed, float)):
        return None
    return from_numpy(_picked(to_numpy(row_ids).astype(np.uint64), percent, seed))


@syntax("$sample", [INT8, FLOAT4, FLOAT8], BOOL, strict=False, kernel=_sample_column)
def sample(row_id: int, percent: float | None, seed: float | None) -> bool:
    return bool(_picked(np.array([row_id], np.uint64), percent, seed)[0])
