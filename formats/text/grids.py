"""Finds the table in a grid of cells: below its titles, and above its totals."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..options import ReadOptions
from ..reader import EmptyFileError
from ..sources import FileVersion
from .cells import column_names
from .spellings import NULL_MARKS, is_typed

SAMPLE_ROWS = 200

_MOST_TITLES = 30
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale):?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SKIP_HINT = "skip to the number of lines above the header"


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without spaces around them."""
    end: int
    """The line after its last."""

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell}


@dataclass(frozen=True, slots=True)
class Heading:
    labels: Mapping[str, str | None]
    """Each column's name, and its header cell. That is None if the file has no header."""
    line: int
    """That of the header, or 0."""
    first_line: int
    """Where the data starts."""
    notes: Sequence[str]


def find_heading(sample: Sequence[Row], source: FileVersion, options: ReadOptions) -> Heading:
    """`sample` has the first rows that are not blank, and that `skip` has left."""
    if not sample:
        raise EmptyFileError(source)
    start = 0 if options.skip is not None or options.header == 0 else _titles(sample)
    first, *rest = sample[start:]
    count = 1 if options.header is None else options.header
    data = sample[start + count :]
    width = _usual_width(data) if data else len(first.cells)
    if not count:
        width = max(len(each.cells) for each in data) if options.pad else width
        names = column_names([""] * width, tidy=False)
        return Heading(dict.fromkeys(names), 0, first.line, [])
    # A separator at the end of the header alone, or of all the other rows, adds no column.
    written = first.cells if any(first.cells[width:]) else first.cells[:width]
    if len(written) == width - 1 and not any(each.cells[width - 1 :] > [""] for each in data):
        written = [*written, ""]
    if len(written) < width and all(len(each.cells) != len(written) for each in data):
        raise source.fault(
            f"this row has {len(written)} of the {width} values that the rows below it have, so it "
            "could be a title or the header",
            f"Set the option {_SKIP_HINT}, or delimiter to tab if there is only one column.",
            line=first.line,
        )
    if options.header is None:
        _require_names(first, rest, source)
        if options.skip is None and rest:
            _refuse_lone_name(first, rest[0], source)
        _refuse_second_header(rest, source)
    note = f'"{source.name}": the header is on line {first.line}, and what is above it is left out'
    return Heading(
        dict(zip(column_names(written, tidy=options.tidy), written, strict=True)),
        first.line,
        sample[: start + count][-1].end,
        [note] * bool(start),
    )


def refuse_total(last: Sequence[str], line: Callable[[], int], source: FileVersion) -> None:
    """Summing a column with its own total in it would double the answer."""
    label, *rest = [each for each in last if each] or [""]
    if _TOTAL.fullmatch(label) and any(map(is_typed, rest)):
        raise source.fault(
            f'the last row looks like a total ("{label}")',
            "Set the option footer to 1 to leave it out, or to 0 to keep it.",
            line=line(),
        )


def _usual_width(rows: Sequence[Row]) -> int:
    """The most common width of a row. On a tie, the one that comes first."""
    return Counter(len(each.cells) for each in rows).most_common(1)[0][0]


def _titles(sample: Sequence[Row]) -> int:
    """How many rows stand above the header. None of them can be it, and it is plainly one."""
    for at in range(1, min(_MOST_TITLES, len(sample) - 1)):
        above, row, below = sample[:at], sample[at], sample[at + 1 :]
        used, typed = set[int]().union(*(each.filled for each in below)), _typed_columns(below)
        if _has_values(row) or len(used) < 2 or not used - {min(used)} <= row.filled:
            continue
        if not all(_is_no_header(each, row, used, typed) for each in above):
            continue
        # Among words alone, a header looks like any row. Then an empty line has to set it off.
        named = typed & row.filled
        if above[-1].end < row.line or (
            named
            and all(row.cells[it] not in NULL_MARKS for it in named)
            and all(min(each.filled) <= min(used) for each in above)
        ):
            return at
    return 0


def _is_no_header(row: Row, header: Row, used: set[int], typed: set[int]) -> bool:
    """It is too short or too long to name the columns, or has a value where no row would."""
    if len(row.filled) == 1:
        return len(used) > 2 or min(row.filled) <= min(used)
    if max(row.filled) >= len(header.cells) or len(row.cells) <= max(used):
        return True
    values = {at for at in row.filled if is_typed(row.cells[at])}
    return _has_values(row) and (len(row.filled) < len(used) or values != typed)


def _has_values(row: Row) -> bool:
    values = [each for each in row.cells if is_typed(each)]
    return bool(values) and not (len(values) > 1 and all(map(_YEAR.fullmatch, values)))


def _typed_columns(rows: Sequence[Row]) -> set[int]:
    cells = [(at, it) for row in rows for at, it in enumerate(row.cells) if it not in NULL_MARKS]
    return {at for at, _ in cells} - {at for at, cell in cells if not is_typed(cell)}


def _require_names(first: Row, rest: Sequence[Row], source: FileVersion) -> None:
    typed = _typed_columns(rest) & first.filled
    if _has_values(first) and all(is_typed(first.cells[at]) for at in typed):
        raise source.fault(
            "this row looks like data, not like the names of the columns",
            "Set the option header to false if there are no names, or to true if these are they. "
            "The option skip leaves out lines above them.",
            line=first.line,
        )


def _refuse_lone_name(first: Row, second: Row, source: FileVersion) -> None:
    is_full = len(second.filled) > 1 and not _has_values(second)
    if is_full and first.filled == {min(second.filled)}:
        raise source.fault(
            "this row names only the first column, so it could be a title or the header",
            f"Set the option {_SKIP_HINT}, which may be 0.",
            line=first.line,
        )


def _refuse_second_header(data: Sequence[Row], source: FileVersion) -> None:
    is_enough = len(data) > 2 or (
        len(data) == 2 and len(data[0].filled) > 1 and not _has_values(data[0])
    )
    typed = _typed_columns(data[1:]) if is_enough else set[int]()
    cells = [data[0].cells[at] for at in typed & data[0].filled] if typed else []
    cells = [each for each in cells if each not in NULL_MARKS]
    if cells and not any(is_typed(each) or each.isdigit() for each in cells):
        raise source.fault(
            f'this row has "{cells[0]}" above numbers or dates, like a header or units',
            f"Set the option skip to {data[0].line - 1} if it is the header. Set header to 2 to "
            "leave it out, or to 1 if it is data.",
            line=data[0].line,
        )
