"""Running a routine over whole buffers from Python, outside any query."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .memory import PADDING, Account, Limits, Pinned
from .registers import Int
from .routines import NativeRoutine
from .strings import Text
from .tasks import task_for

_LIMITS = Limits(statement=1 << 28, server=1 << 62)


class Output:
    """An array for a routine to fill. That may also write to the padding after it."""

    def __init__(self, count: int, kind: DTypeLike = np.uint8) -> None:
        self.array: NDArray[Any] = np.empty(count + 1 + PADDING, kind)[: count + 1]
        self.pinned = Pinned(self.array, is_padded=True)
        self.array = self.array[:count]


def run_over(
    routine: NativeRoutine[..., Any], *arguments: int | bytes | NDArray[Any] | Output
) -> int:
    """The routine gets the address of each buffer. It runs without the GIL."""
    held = [
        it if isinstance(it, int) else it.pinned if isinstance(it, Output) else Pinned(it)
        for it in arguments
    ]
    with closing(Account(_LIMITS)) as account, task_for(account, lambda: None) as task:
        return routine.run(task, *(it if isinstance(it, int) else it.address for it in held))


@contextmanager
def each_string(count: Int, data: Int, lengths: Int) -> Generator[tuple[Int, Text]]:
    """For a routine, a loop over strings that lie end to end. It gives each with its number."""
    start = count.code.variable(data)
    with count.code.count(0, count) as row:
        text = Text(start.value, (lengths + 4 * row).load(4))
        start.value = text.end
        yield row, text
