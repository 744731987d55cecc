"""What all the values of one column have in common.

A value's shape is its text with 9 for each digit but a leading zero. A million numbers or dates
have a handful of shapes, so Python can look at each.
"""

import re
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...values import types as t
from ...values.columns import Chunk
from ...values.kernels import (
    binary_column,
    byte_lengths,
    compute,
    reinterpret,
    string_bytes,
    to_numpy,
)
from ...values.types import Type
from .cells import Cells
from .spellings import MOMENTS, NULL_MARKS, NUMBERED_DATE, CellKind, kinds_of

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_MOST_SHAPES = 500
_FLOAT_EXPONENT = r"[eE][-+]?0*([4-9]\d|[1-9]\d\d)$"
"""No amount of money has one so large."""
_FLOAT_DIGITS = 17
_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])", r"\d\d(\d\d)?"
_ORDERS = {
    "dmy": rf"^{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}(\D|$)",
    "mdy": rf"^{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}(\D|$)",
    "ymd": rf"^\d\d[-/.]{_MONTH}[-/.]{_DAY}(\D|$)",
}
_YEAR_FIRST = rf"^\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}(\D|$)"
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?[^\W\d_]{1,4}|-?[0-9][0-9.,]* ?%")


@dataclass(frozen=True, slots=True)
class Sighting:
    text: str
    place: str

    @staticmethod
    def of(cells: Cells, texts: Chunk, row: int) -> "Sighting":
        return Sighting(str(texts[row]), f'"{cells.source.name}", line {cells.line(row)}')


class Survey:
    def __init__(self, null: str | None) -> None:
        self._marks = NULL_MARKS if null is None else frozenset(["", null])
        self.kinds: frozenset[CellKind] = frozenset(CellKind)
        """Those that every value could be. With none left, the column is text."""
        self.shapes: set[str] = set()
        self.types: set[Type] = set()
        """Those of the cells that have one. All else here is about the other cells."""
        self.has_values = False
        self.has_marks = False
        self.is_float = False
        """Some exponent is very large."""
        self.is_long = False
        """Some integer is beyond bigint."""
        self.orders = set(_ORDERS)
        """Those that every date such as 01/02/2024 could be in."""
        self.first: Sighting | None = None
        self.comma: Sighting | None = None
        """The first value with a comma."""
        self.example: Sighting | None = None
        """A value that could be read in two ways."""
        self.misfit: Sighting | None = None
        """What made text of a column that is mostly something else."""
        self._count = 0

    @property
    def fits_float(self) -> bool:
        digits = (re.sub(r"\D", "", each.lower().partition("e")[0]) for each in self.shapes)
        return all(len(each) <= _FLOAT_DIGITS for each in digits)

    @property
    def has_nanoseconds(self) -> bool:
        return any(re.search(r":99\.9{7}", each) for each in self.shapes)

    def add(self, cells: Cells, name: str) -> None:
        self.has_values |= cells.columns[name].null_count < cells.length
        if name in cells.typed:
            self.types.update(cells.typed[name].types)
        texts: Any = cells.texts(name)
        if not self.kinds or texts.null_count == len(texts):
            return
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
            return Sighting.of(cells, texts, _index(shapes, shape))

        if self.first is None and counts:
            self.first = sighting(next(iter(counts)))
        before = self.kinds
        self.kinds = before.intersection(*map(kinds_of, counts)) if not is_crowded else frozenset()
        if not self.kinds:
            if not cells.documents and (odd := self._odd_one(before, counts)):
                self.misfit = sighting(odd)
            return
        self._count += sum(counts.values())
        self.shapes.update(counts)
        self._note_values(texts, set(counts))
        if self.kinds & MOMENTS and (row := self._note_dates(texts, set(counts))) >= 0:
            self.kinds, self.misfit = frozenset(), Sighting.of(cells, texts, row)
        if self.comma is None and (shape := next((it for it in counts if "," in it), None)):
            self.comma = sighting(shape)
        two_way = (it for it in counts if re.match(rf"{NUMBERED_DATE}|[^.,]*[.,]999\D*$", it))
        if self.example is None and (shape := next(two_way, None)):
            self.example = sighting(shape)

    def _odd_one(self, kinds: frozenset[CellKind], counts: dict[str, int]) -> str | None:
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
        if CellKind.INTEGER in self.kinds and any(len(each.lstrip("-")) > 18 for each in shapes):
            self.is_long |= not _are_bigints(texts.filter(_matches(texts, r"^-?\d+$")))
        if any(re.search("[09][eE]", each) for each in shapes):
            self.is_float |= _any_match(texts, _FLOAT_EXPONENT)
        if CellKind.TIME in self.kinds and _any_match(texts, r"^(2[4-9]|[3-9])|:[6-9]"):
            self.kinds = frozenset()  # They are durations.

    def _note_dates(self, texts: Chunk, shapes: set[str]) -> int:
        """Returns the row of a code that only has the shape of a date, as `4410-22-87`, or -1."""
        is_odd = np.zeros(len(texts), np.bool_)
        if any(re.match(r"[09]999\D", each) for each in shapes):
            is_odd |= ~_matches(texts, rf"{_YEAR_FIRST}|^(\d{{0,3}}(\D|$))", for_null=True)
        if any(re.match(NUMBERED_DATE, each) for each in shapes):
            is_numbered = _matches(texts, f"^{NUMBERED_DATE}")
            misfits = {name: is_numbered & ~_matches(texts, it) for name, it in _ORDERS.items()}
            self.orders -= {name for name, each in misfits.items() if each.any()}
            is_odd |= np.logical_and.reduce([*misfits.values()])
        return int(is_odd.argmax()) if is_odd.any() else -1


def number_type(texts: Chunk) -> Type:
    """The type of some numbers that are spelled as in SQL."""
    if not _any_match(texts, r"[^-\d]"):
        return t.INT8 if _are_bigints(texts) else t.NUMERIC
    is_long = _any_match(texts, rf"^-?(\.?\d){{{_FLOAT_DIGITS + 1}}}")
    return t.FLOAT8 if _any_match(texts, _FLOAT_EXPONENT) and not is_long else t.NUMERIC


def _are_bigints(texts: Any) -> bool:
    try:
        texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True


def _index(texts: Chunk, text: str) -> int:
    return cast(int, cast(Any, compute("index", texts, text)).as_py())


def _shapes(texts: Chunk) -> Chunk:
    data, lengths = string_bytes(texts), byte_lengths(texts)
    shaped = np.frombuffer(bytearray(data.tobytes().translate(_NINES)), np.uint8)
    firsts = (lengths.cumsum() - lengths)[lengths > 0]
    firsts += (data[firsts] == ord("-")) & (lengths[lengths > 0] > 1)
    shaped[firsts[data[firsts] == ord("0")]] = ord("0")
    return reinterpret(binary_column(shaped, lengths, texts), pa.string())


def _matches(texts: Chunk, pattern: str, *, for_null: bool = False) -> NDArray[np.bool_]:
    return to_numpy(compute("match_substring_regex", texts, pattern=pattern), for_null)


def _any_match(texts: Chunk, pattern: str) -> bool:
    return bool(_matches(texts, pattern).any())
