"""Spark's timestamps, a Julian day and nanoseconds, whose largest values wrap as it writes them."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...values.errors import unsupported
from ...values.temporal.gregorian import DAY
from ...values.temporal.vectors import column_like, integers

_JULIAN_EPOCH = 2_440_588 * DAY
_UNSIGNED_EXCESS = ((DAY << 32) + (1 << 64) // 1000) % (1 << 64)
"""A wrapped value has a negative day and time, and Arrow reads both as unsigned."""


def int96_columns(metadata: Any) -> set[str]:
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    return {each.path for each in leaves if each.physical_type == "INT96"}


def with_nanoseconds(microseconds: Any, nanoseconds: Any) -> Any:
    """From the same column in both units, the one that has all of its values.

    What Arrow makes of a wrapped value is far before any timestamp, so the two cannot mix.
    """
    if microseconds.type != pa.timestamp("us"):
        return microseconds
    read, fine = integers(microseconds), integers(nanoseconds)
    meant = (read.view(np.uint64) - np.uint64(_UNSIGNED_EXCESS)).view(np.int64)
    is_wrapped = meant >= (1 << 63) - _JULIAN_EPOCH
    if (fine != read * 1000)[~is_wrapped].any():
        if is_wrapped.any() or (fine // 1000 != read).any():
            raise unsupported("a column with both nanoseconds and years beyond 1677 to 2262")
        return nanoseconds
    return column_like(microseconds, np.where(is_wrapped, meant, read), microseconds.type)
