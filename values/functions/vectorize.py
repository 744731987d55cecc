"""Common shapes of a function's `kernel`."""

from collections.abc import Callable
from typing import TypeAlias, cast

import pyarrow as pa

from ..columns import Chunk
from ..kernels import recast

Kernel: TypeAlias = Callable[..., Chunk | None]


def as_column(argument: object) -> Chunk | None:
    """The argument of a kernel, unless it is a constant."""
    return cast(Chunk, argument) if isinstance(argument, pa.Array) else None


def on_first(kernel: Kernel) -> Kernel:
    """Use `kernel` where the first argument is a column and the others are constants."""

    def guarded(first: object, *others: object) -> Chunk | None:
        column = as_column(first)
        if column is None or any(each is None or isinstance(each, pa.Array) for each in others):
            return None
        return kernel(column, *others)

    return guarded


def on_strings(kernel: Kernel) -> Kernel:
    """`on_first`, with the column as Arrow's plain string type."""

    def plain(column: Chunk, *others: object) -> Chunk | None:
        return kernel(recast(column, pa.string()), *others)

    return on_first(plain)
