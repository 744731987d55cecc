"""Findings as Markdown tables, which read as well in a terminal."""

from collections.abc import Iterable, Sequence

from .figures import Figure, Timings
from .measure import means

_LONGEST = 25
"""A longer list of queries is set in two columns."""


def summary(figures: Iterable[Figure]) -> str:
    heading = ["measure", "Howdah", "beside", "ratio", "target", "reached"]
    return _table(heading, "lrlrll", [_verdict(each) for each in figures])


def details(timings: Timings) -> str:
    """The ratio is that of the first peer's time to the second's."""
    rows = [
        [name, *map(number, times), f"{times[0] / times[1]:.2f}"]
        for name, times in (*timings.queries.items(), ("**geometric mean**", means(timings)))
    ]
    heading = ["query", *timings.peers, "ratio"]
    alignment = "l" + "r" * (len(heading) - 1)
    if len(rows) <= _LONGEST:
        return _table(heading, alignment, rows)
    rows += [[""] * len(heading)] * (len(rows) % 2)
    half = len(rows) // 2
    paired = [left + right for left, right in zip(rows[:half], rows[half:], strict=True)]
    return _table(heading * 2, alignment * 2, paired)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _verdict(figure: Figure) -> list[str]:
    ours, theirs = (f"{number(each)} {figure.unit}" for each in (figure.ours, figure.theirs))
    reached = "yes" if figure.reached else "**no**"
    if not figure.against:
        return [figure.measure, ours, "", "", f"under {theirs}", reached]
    ratio, target = f"{figure.ratio:.3g}", f"at most {figure.at_most:g}"
    return [figure.measure, ours, f"{figure.against}: {theirs}", ratio, target, reached]


def _table(heading: Sequence[str], alignment: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    columns = list(zip(widths, alignment, strict=True))

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(width) if side == "l" else cell.rjust(width)
            for cell, (width, side) in zip(cells, columns, strict=True)
        )
        return f"| {' | '.join(padded)} |"

    rule = ["-" * (width - 1) + ("-" if side == "l" else ":") for width, side in columns]
    return "\n".join(map(line, (heading, rule, *rows)))
