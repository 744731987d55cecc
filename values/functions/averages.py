"""The last step of an average whose sum and count were computed in parts."""

from ..columns import Chunk
from ..kernels import compute
from ..types import FLOAT8
from .declare import syntax


def _average_columns(total: Chunk | float, count: Chunk | float) -> object:
    return compute("divide", compute("add", total, 0.0), count)


@syntax("$average", [FLOAT8, FLOAT8], FLOAT8, can_fail=False, kernel=_average_columns)
def average(total: float, count: float) -> float:
    """Like `avg` and unlike `/`, it lets a tiny result round to zero, and drops the sign of -0."""
    return (total + 0.0) / count
