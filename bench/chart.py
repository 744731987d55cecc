"""Each query's time by each peer, as dots on a logarithmic scale in SVG."""

import math
from collections.abc import Iterator
from html import escape
from statistics import geometric_mean

from .figures import Timings

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 720, 120, 30, 70, 18
_COLOURS = ("#d55e00", "#0072b2", "#767676")


def chart(title: str, timings: Timings) -> str:
    means = [geometric_mean(each) for each in zip(*timings.queries.values(), strict=True)]
    rows = timings.queries | {"geometric mean": means}
    height = _TOP + _ROW * len(rows) + 30
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img"'
            f' width="{_WIDTH}" font-family="sans-serif" font-size="12" fill="#222">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            f'<text x="{_LEFT}" y="22" font-size="14" font-weight="bold">{escape(title)}</text>',
            *_legend(timings.peers),
            *_plot(rows),
            "</svg>\n",
        ]
    )


def _legend(peers: list[str]) -> Iterator[str]:
    for position, (peer, colour) in enumerate(zip(peers, _COLOURS, strict=False)):
        x = _LEFT + 5 + 110 * position
        yield f'<circle cx="{x}" cy="42" r="5" fill="{colour}"/>'
        yield f'<text x="{x + 10}" y="46">{escape(peer)}</text>'


def _plot(rows: dict[str, list[float]]) -> Iterator[str]:
    low = math.floor(math.log10(min(map(min, rows.values()))))
    high = math.floor(math.log10(max(map(max, rows.values())))) + 1
    bottom = _TOP + _ROW * len(rows)

    def x(milliseconds: float) -> str:
        share = (math.log10(milliseconds) - low) / (high - low)
        return f"{_LEFT + share * (_WIDTH - _LEFT - _RIGHT):.0f}"

    for tick in (10**power for power in range(low, high + 1)):
        yield f'<path d="M{x(tick)} {_TOP - 10}V{bottom}" stroke="#ccc"/>'
        yield f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:,g} ms</text>'
    for position, (name, times) in enumerate(rows.items()):
        y = _TOP + _ROW * position
        yield f'<text x="{_LEFT - 10}" y="{y + 4}" text-anchor="end">{escape(name)}</text>'
        yield f'<path d="M{x(min(times))} {y}H{x(max(times))}" stroke="#ddd"/>'
        # Ours is drawn last, so that it is never hidden.
        for time, colour in reversed(list(zip(times, _COLOURS, strict=False))):
            yield f'<circle cx="{x(time)}" cy="{y}" r="4.5" fill="{colour}"/>'
