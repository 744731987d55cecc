"""Rows that a reader has made ready to insert."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState

BLOCK_BYTES = 4 * 2**20
LONGEST_RECORD = 2**30
_LONGEST_QUOTED = 100


@dataclass(frozen=True, slots=True)
class CopyBlock:
    columns: Sequence[Chunk]
    """The values of each copied column."""
    lines: NDArray[np.intp]
    """The line of the input that each row is from."""
    defaulted: Mapping[int, Chunk] = field(default_factory=dict[int, Chunk])
    """By the position of a column, which of its rows ask for its default."""

    def __len__(self) -> int:
        return len(self.lines)

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(
            [each.slice(start, stop - start) for each in self.columns],
            self.lines[start:stop],
            {at: each.slice(start, stop - start) for at, each in self.defaulted.items()},
        )


def gather(data: Iterator[bytes], size: int) -> tuple[list[bytes], bool]:
    """At least `size` more bytes if there are that many, and whether the input has ended."""
    parts: list[bytes] = []
    for part in data:
        parts.append(part)
        size -= len(part)
        if size <= 0:
            return parts, False
    return parts, True


def require_bearable(size: int) -> None:
    """A stray quote or a damaged length must not have us gather the rest of a huge input."""
    if size > LONGEST_RECORD:
        message = f"a row of COPY data is longer than {LONGEST_RECORD} bytes"
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message)


def whereabouts(table: str, line: int, column: str | None = None, text: str | None = None) -> str:
    """The context of an error: `COPY orders, line 3, column id: "x"`."""
    place = f"COPY {table}, line {line}" + (f", column {column}" if column else "")
    return place if text is None else f'{place}: "{clipped(text)}"'


def clipped(text: str) -> str:
    data = text.encode()
    if len(data) <= _LONGEST_QUOTED:
        return text
    return data[:_LONGEST_QUOTED].decode(errors="ignore") + "..."
