"""Finds the table in a grid of cells: below its titles, and above its totals."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..options import ReadOptions
from ..sources import Source
from .cells import column_names
from .spellings import NULL_MARKS, is_typed

SAMPLE_ROWS = 200

_MOST_TITLES = 30
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale):?")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without spaces around them."""

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell}


@dataclass(frozen=True, slots=True)
class Heading:
    names: Sequence[str]
    unnamed: Sequence[str]
    first_line: int
    """Where the data starts."""
    notes: Sequence[str]


def find_heading(sample: Sequence[Row], source: Source, options: ReadOptions) -> Heading:
    """`sample` has the first rows that are not blank, and that `skip` has left."""
    if not sample:
        raise source.fault("it is empty")
    start = 0 if options.skip is not None or options.header == 0 else _titles(sample)
    first, *rest = sample[start:]
    if options.header is None:
        _require_names(first, rest, source)
        _refuse_units(rest, source)
    count = 1 if options.header is None else options.header
    data = sample[start + count :]
    width = _usual_width(data) if data else len(first.cells)
    written = [*first.cells] if count else [""] * width
    # A separator at the end of the header alone, or of all the other rows, adds no column.
    if not any(written[width:]):
        written = written[:width]
    if len(written) == width - 1 and not any(each.cells[width - 1 :] > [""] for each in data):
        written.append("")
    names = column_names(written, tidy=options.tidy)
    note = f'"{source.name}": the header is on line {first.line}, and what is above it is left out'
    return Heading(
        names,
        [name for name, cell in zip(names, written, strict=True) if count and not cell],
        data[0].line if data else sample[-1].line + 1,
        [note] * bool(start),
    )


def refuse_total(last: Sequence[str], line: Callable[[], int], source: Source) -> None:
    """Summing a column with its own total in it would double the answer."""
    label, *rest = [each for each in last if each] or [""]
    if _TOTAL.fullmatch(label) and any(map(is_typed, rest)):
        raise source.fault(
            f'the last row looks like a total ("{label}")',
            "Set the option footer to 1 to leave it out, or to 0 to keep it.",
            line=line(),
        )


def _usual_width(rows: Sequence[Row]) -> int:
    """Of equally usual ones, the earliest."""
    return Counter(len(each.cells) for each in rows).most_common(1)[0][0]


def _titles(sample: Sequence[Row]) -> int:
    """How many rows stand above the header. None do, unless a later row surely is one."""
    for at, row in enumerate(sample[: min(_MOST_TITLES, len(sample) - 1)]):
        below = sample[at + 1 :]
        used = set[int]().union(*(each.filled for each in below))
        is_short = len(row.filled) <= len(used) / 2 or len(row.filled) < len(used) - 1
        is_setting = _has_values(row) and _is_header(below[0], below[1:], strictly=True)
        is_group = len(set(row.cells) - {""}) < len(row.filled) or len(row.filled) < len(used)
        if not (
            is_short or is_setting or (is_group and _is_header(below[0], below[1:], strictly=True))
        ):
            return at if _is_header(row, below, strictly=False) else 0
    return 0


def _is_header(row: Row, below: Sequence[Row], *, strictly: bool) -> bool:
    if not below or _has_values(row) or len(set(row.cells) - {""}) < len(row.filled):
        return False
    used = set[int]().union(*(each.filled for each in below))
    return not strictly or (used <= row.filled and len(_typed_columns(below)) > len(used) // 3)


def _has_values(row: Row) -> bool:
    values = [each for each in row.cells if is_typed(each)]
    return bool(values) and not (len(values) > 1 and all(map(_YEAR.fullmatch, values)))


def _typed_columns(rows: Sequence[Row]) -> set[int]:
    cells = [(at, it) for row in rows for at, it in enumerate(row.cells) if it not in NULL_MARKS]
    return {at for at, _ in cells} - {at for at, cell in cells if not is_typed(cell)}


def _require_names(first: Row, rest: Sequence[Row], source: Source) -> None:
    typed = _typed_columns(rest) & first.filled
    if _has_values(first) and all(is_typed(first.cells[at]) for at in typed):
        raise source.fault(
            "this row looks like data, not like the names of the columns",
            "Set the option header to false if there are no names, or to true if these are they. "
            "The option skip leaves out lines above them.",
            line=first.line,
        )


def _refuse_units(data: Sequence[Row], source: Source) -> None:
    typed = _typed_columns(data[1:]) if len(data) > 2 else set[int]()
    cells = [data[0].cells[at] for at in typed & data[0].filled] if typed else []
    cells = [each for each in cells if each not in NULL_MARKS]
    if cells and not any(map(is_typed, cells)):
        raise source.fault(
            f'this row has "{cells[0]}" above numbers or dates, like a second header or units',
            "Set the option header to 2 to leave it out, or to 1 if it is data.",
            line=data[0].line,
        )
