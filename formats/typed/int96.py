"""Spark's timestamps, a Julian day and nanoseconds, whose largest values wrap as it writes them."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...values.temporal.gregorian import DAY
from ...values.temporal.vectors import column_like, integers

_JULIAN_EPOCH = 2_440_588 * DAY
_UNSIGNED_EXCESS = ((DAY << 32) + (1 << 64) // 1000) % (1 << 64)
"""A wrapped value has a negative day and time, and Arrow reads both as unsigned."""


def int96_columns(metadata: Any) -> set[str]:
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    return {each.path for each in leaves if each.physical_type == "INT96"}


def unwrapped(column: Any) -> Any:
    """What Arrow makes of a wrapped value is far before any timestamp, so the two cannot mix."""
    if column.type != pa.timestamp("us"):
        return column
    read = integers(column)
    meant = (read.view(np.uint64) - np.uint64(_UNSIGNED_EXCESS)).view(np.int64)
    return column_like(
        column, np.where(meant >= (1 << 63) - _JULIAN_EPOCH, meant, read), column.type
    )
