"""What all the values of one column have in common.

A value's shape is its text with 9 for each digit but a leading zero. A million numbers or dates
have a handful of shapes, so Python can look at each.
"""

import re
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...values.columns import Chunk
from ...values.kernels import binary_column, byte_lengths, compute, reinterpret, string_bytes
from .cells import Cells
from .spellings import MOMENTS, NULL_MARKS, NUMBERED_DATE, Kind, kinds_of

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_MOST_SHAPES = 500
_FLOAT_EXPONENT = r"[eE][-+]?0*([4-9]\d|[1-9]\d\d)$"
"""No amount of money has one so large."""
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?[^\W\d_]{1,4}|-?[0-9][0-9.,]* ?%")


@dataclass(frozen=True, slots=True)
class Sighting:
    text: str
    place: str


class Survey:
    def __init__(self, null: str | None) -> None:
        self._marks = NULL_MARKS if null is None else frozenset(["", null])
        self.kinds: frozenset[Kind] = frozenset(Kind)
        """Those that every value could be. With none left, the column is text."""
        self.shapes: set[str] = set()
        self.has_marks = False
        self.is_nested = False
        self.is_float = False
        self.is_long = False
        """Some integer is beyond bigint."""
        self.orders = {"dmy", "mdy"}
        """Those that every date such as 01/02/2024 could be in."""
        self.example: Sighting | None = None
        """A value that could be read in two ways."""
        self.misfit: Sighting | None = None
        """What made text of a column that is mostly something else."""
        self._count = 0

    def add(self, cells: Cells, name: str) -> None:
        self.is_nested |= name in cells.nested
        texts: Any = cells.columns[name]
        if not self.kinds or texts.null_count == len(texts):
            return
        if name in cells.strings:
            self.kinds &= MOMENTS | {Kind.TIME}
        if any(re.search(r"\d", each) for each in self._marks):
            texts = compute("if_else", compute("is_in", texts, pa.array(self._marks)), None, texts)
            self.has_marks = True
        shapes = _shapes(texts)
        counted: Any = compute("value_counts", compute("drop_null", shapes))[:_MOST_SHAPES]
        counts = dict(zip(*(each.to_pylist() for each in counted.flatten()), strict=True))
        is_crowded = len(counts) == _MOST_SHAPES
        self.has_marks |= bool(self._marks & counts.keys())
        counts = {shape: count for shape, count in counts.items() if shape not in self._marks}

        def sighting(shape: str) -> Sighting:
            row = cast(int, cast(Any, compute("index", shapes, shape)).as_py())
            place = f'"{cells.source.name}", line {cells.line(row)}'
            return Sighting(texts[row].as_py(), place)

        before = self.kinds
        self.kinds = before.intersection(*map(kinds_of, counts)) if not is_crowded else frozenset()
        if not self.kinds:
            if name not in cells.strings and (odd := self._odd_one(before, counts)):
                self.misfit = sighting(odd)
            return
        self._count += sum(counts.values())
        self.shapes.update(counts)
        self._note_values(texts, set(counts))
        two_way = (it for it in counts if re.match(rf"{NUMBERED_DATE}|[^.,]*[.,]999\D*$", it))
        if self.example is None and (shape := next(two_way, None)):
            self.example = sighting(shape)

    def _odd_one(self, kinds: frozenset[Kind], counts: dict[str, int]) -> str | None:
        """Codes with and without a leading zero are text, and nobody is surprised by that."""
        fitting = {
            kind: sum(n for it, n in counts.items() if kind in kinds_of(it)) for kind in kinds
        }
        best = max(sorted(kinds, key=lambda it: it.value), key=fitting.__getitem__, default=None)
        odd = [it for it in counts if best not in kinds_of(it) and not re.fullmatch("[09]+", it)]
        is_mostly = best and 2 * (self._count + fitting[best]) >= self._count + sum(counts.values())
        return odd[0] if odd and (is_mostly or all(map(_WITH_UNIT.fullmatch, counts))) else None

    def _note_values(self, texts: Any, shapes: set[str]) -> None:
        """What the shapes do not tell."""
        if Kind.INTEGER in self.kinds and any(len(each.lstrip("-")) > 18 for each in shapes):
            digits = compute("match_substring_regex", texts, pattern=r"^-?\d+$")
            try:
                texts.filter(digits).cast(pa.int64())
            except pa.ArrowInvalid:
                self.is_long = True
        if any(re.search("[09][eE]", each) for each in shapes):
            self.is_float |= _any_match(texts, _FLOAT_EXPONENT)
        if Kind.TIME in self.kinds and _any_match(texts, r"^(2[4-9]|[3-9])|:[6-9]"):
            self.kinds = frozenset()  # They are durations.
        if self.kinds & MOMENTS and any(re.match(NUMBERED_DATE, each) for each in shapes):
            beyond = r"(1[3-9]|[2-9]\d)[-/.]"
            self.orders -= {"mdy"} if _any_match(texts, f"^{beyond}") else set[str]()
            self.orders -= {"dmy"} if _any_match(texts, rf"^\d\d?[-/.]{beyond}") else set[str]()


def _shapes(texts: Chunk) -> Chunk:
    data, lengths = string_bytes(texts), byte_lengths(texts)
    shaped = np.frombuffer(bytearray(data.tobytes().translate(_NINES)), np.uint8)
    firsts = (lengths.cumsum() - lengths)[lengths > 0]
    firsts += (data[firsts] == ord("-")) & (lengths[lengths > 0] > 1)
    shaped[firsts[data[firsts] == ord("0")]] = ord("0")
    return reinterpret(binary_column(shaped, lengths, texts), pa.string())


def _any_match(texts: Chunk, pattern: str) -> bool:
    found: Any = compute("any", compute("match_substring_regex", texts, pattern=pattern))
    return bool(found.as_py())
