"""Choosing which segments to rewrite as one."""

from collections.abc import Sequence

from .files import SEGMENT_ROWS
from .segment import MemorySegment
from .table_data import LiveSegment, TableData

_RECENT_ROWS = 1 << 15
_RECENT_BYTES = 16 << 20
_SMALL_FILES = 8
_DELETED_SHARE = 0.2


def is_untidy(data: TableData, segment_bytes: int, *, settled_changed: bool = True) -> bool:
    recent = [each.segment for each in data.recent]
    return (
        sum(each.row_count for each in recent) >= _RECENT_ROWS
        or sum(each.nbytes for each in recent) >= _RECENT_BYTES
        or (settled_changed and bool(choose_sources(data, segment_bytes, thorough=False)))
    )


def choose_sources(data: TableData, segment_bytes: int, *, thorough: bool) -> Sequence[LiveSegment]:
    """All settled parts that are in memory, and what is worth rewriting with them, in order.

    A small file joins only rows of at least half its own number. So each rewrite of a row makes
    its file half as large again, and the files of a table are few.
    """
    chosen = [each for each in data.settled if isinstance(each.segment, MemorySegment)]
    files = [each for each in data.settled if each not in chosen]
    for part in files:
        if _is_worn(part, thorough) and (
            not chosen or _fullness([*chosen, part], segment_bytes) <= 1
        ):
            chosen.append(part)
    is_needed = bool(chosen)

    small = [
        each for each in files if each not in chosen and _fullness([each], segment_bytes) < 0.5
    ]
    if is_needed or thorough or len(small) >= _SMALL_FILES:
        for part in sorted(small, key=lambda each: each.row_count):
            is_peer = part.row_count <= 2 * sum(each.row_count for each in chosen)
            if _fullness([*chosen, part], segment_bytes) > 1:
                break
            if is_peer or thorough or not chosen:
                chosen.append(part)
            elif not is_needed and len(chosen) == 1:
                chosen = [part]
    return [each for each in data.settled if each in chosen] if is_needed or chosen[1:] else []


def _is_worn(part: LiveSegment, thorough: bool) -> bool:
    return len(part.deleted) > (0 if thorough else _DELETED_SHARE * part.segment.row_count)


def _fullness(parts: Sequence[LiveSegment], segment_bytes: int) -> float:
    """The share of one segment that these would fill."""
    rows = sum(each.row_count for each in parts)
    size = sum(each.segment.nbytes * each.row_count / each.segment.row_count for each in parts)
    return max(rows / SEGMENT_ROWS, size / segment_bytes)
