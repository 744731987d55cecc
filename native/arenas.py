"""A task's two arenas, from which code takes memory by moving a pointer.

Scratch memory holds what is computed for a row, and is reused once the row has left the pipeline.
The heap holds what an operator keeps. Each is three words of the task: the next free byte, the end
of the block, and the bytes of all blocks so far. After a scratch block come the start and the end
of the next, so that Python is asked only for a block that it has not given before.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .code import Code, Lines, TaskOffset
from .memory import PADDING, bytes_at
from .registers import Int
from .routines import routine
from .tasks import Task

MOST_BYTES = (1 << 30) - 5
"""Of one value, as in PostgreSQL."""
_LINK = 16
_SCRATCH_BLOCK = (1 << 17) - PADDING - _LINK
_HEAP_BLOCK = (1 << 20) - PADDING
_SCRATCH_KEPT = 1 << 19


class TooLongError(Exception):
    """A value of more than `MOST_BYTES` was about to be made."""


def allocate(code: Code, size: Int | int) -> Int:
    """Scratch memory. Up to `PADDING` bytes after it may be overwritten, until the next call."""
    code.allocations += 1
    return _take(code, TaskOffset.SCRATCH, code.int(size), _next_scratch_block)


def allocate_lasting(code: Code, size: Int | int) -> Int:
    return _take(code, TaskOffset.HEAP, code.int(size), _next_heap_block)


def _take(code: Code, arena: int, size: Int, refill: Callable[[Int], None]) -> Int:
    top, end = code.own(arena), code.own(arena + 8)
    with code.when(~size.below(end.load() - top.load()), rarely=True):
        refill(size)
    address = top.load()
    top.store(address + size)
    return address


@routine
def _next_scratch_block(code: Code, size: Int) -> None:
    top = code.task + TaskOffset.SCRATCH
    end = (top + 8).load()
    start, stop = code.variable(0), code.variable(0)
    with code.when(end != 0):
        start.value, stop.value = (end + PADDING).load(), (end + PADDING + 8).load()
    with code.when(~size.below(stop.value - start.value)):
        start.value = code.request(_grow_scratch, size, end)
        stop.value = start.value + (size + 1).max(_SCRATCH_BLOCK - PADDING)
    top.store(start.value)
    (top + 8).store(stop.value)
    (top + 16).store((top + 16).load() + (stop.value - start.value))
    code.poll((stop.value - start.value) >> 4)


def _grow_scratch(task: Task, size: int, end: int) -> int:
    """Put a block after the one that ends at `end`, in place of those that are there."""
    if not 0 <= size <= MOST_BYTES:
        raise TooLongError(size)
    blocks = task.scratch
    while blocks and blocks[-1].end - _LINK - PADDING != end:
        task.account.free(blocks.pop())
    block = task.account.allocate(max(size + 1 + PADDING, _SCRATCH_BLOCK) + _LINK, spills=False)
    bytes_at(block.end - _LINK, _LINK)[:] = bytes(_LINK)
    if blocks:
        link = bytes_at(end + PADDING, _LINK).cast("q")
        link[0], link[1] = block.address, block.end - _LINK - PADDING
    blocks.append(block)
    return block.address


def reset_scratch(task: Task) -> None:
    """Between two calls, when nothing refers to it."""
    if task.scratch:
        first, at = task.scratch[0], TaskOffset.SCRATCH // 8
        task.words[at], task.words[at + 1] = first.address, first.end - _LINK - PADDING


@routine
def _next_heap_block(code: Code, size: Int) -> None:
    code.request(_grow_heap, size)


def _grow_heap(task: Task, size: int) -> None:
    assert task.heap is not None
    block, at = task.heap.allocate(max(size + 1, _HEAP_BLOCK)), TaskOffset.HEAP // 8
    task.words[at], task.words[at + 1] = block.address, block.end


@dataclass(frozen=True, slots=True)
class Mark:
    """A point to which scratch memory can be rolled back."""

    code: Code
    place: Lines
    allocations: int

    @staticmethod
    def here(code: Code) -> "Mark":
        code.function.body.append(place := Lines())
        return Mark(code, place, code.allocations)

    def recycle(self, drain: Callable[[], None]) -> None:
        """Roll back if much has been taken since, once `drain` has finished with all of it."""
        code = self.code
        if code.allocations > self.allocations:
            with code.writing_to(self.place):
                words = [code.own(TaskOffset.SCRATCH + at).load() for at in (0, 8, 16)]
            spent = code.own(TaskOffset.SCRATCH + 16).load() - words[2]
            with code.when(spent > _SCRATCH_KEPT, rarely=True):
                drain()
                for at, word in enumerate(words):
                    code.own(TaskOffset.SCRATCH + 8 * at).store(word)
