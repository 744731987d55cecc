"""Writes a whole column of local times by a template."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from ...columns import Chunk
from ...kernels import compute, from_numpy
from ..gregorian import DAY, HOUR, MINUTE, SECOND, Integers
from .pieces import Field, Text
from .writing import CLOCK_FIELDS, FRACTION_DIGITS, ZONE_FIELDS, Fields, write

_CLOCK_WINDOWS = {"MI": (HOUR, MINUTE), "SS": (MINUTE, SECOND), "SSSS": (DAY, SECOND)}
_DATE = (0, DAY)


def write_column(pieces: Sequence[Field | Text], local: Integers, source: Chunk) -> Chunk | None:
    """NULL where `source` is. A field has few values, and each of those is written once."""
    if any(isinstance(each, Field) and each.name in ZONE_FIELDS for each in pieces):
        return None
    parts: list[Chunk] = []
    for (cycle, step), run in groupby(pieces, _window):
        section = list(run)
        ticks = (local % cycle if cycle else local) // step
        distinct, places = _encoded(ticks)
        texts = [write(section, Fields.of_local(each * step)) for each in distinct]
        parts.append(compute("take", pa.array(texts, pa.string()), from_numpy(places, source)))
    return compute("binary_join_element_wise", *parts, "")


def _encoded(ticks: Integers) -> tuple[Sequence[int], Integers]:
    """Some values, and where each tick is among them. A short span is taken whole, unsorted."""
    first, last = int(ticks.min()), int(ticks.max())
    if last - first < len(ticks):
        return range(first, last + 1), ticks - first
    distinct, places = np.unique(ticks, return_inverse=True)
    return distinct.tolist(), places


def _window(piece: Field | Text) -> tuple[int, int]:
    """After how long what a piece shows repeats (0 for never), and in what steps it changes."""
    if isinstance(piece, Text):
        return _DATE
    if digits := FRACTION_DIGITS.get(piece.name):
        return SECOND, 10 ** (6 - digits)
    return _CLOCK_WINDOWS.get(piece.name, (DAY, HOUR)) if piece.name in CLOCK_FIELDS else _DATE
