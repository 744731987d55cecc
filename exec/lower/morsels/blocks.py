"""A block of rows, and the fields that are read from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa

from ....values.columns import Chunk
from ....values.kernels import Mask, Numbers
from .strips import Strip, chunk_of, taken

_SPARSE = 1 / 6
"""Below this share of its rows, it pays to gather a column before it is looked at."""


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    """A column of every block of a feed."""

    arrow: pa.DataType
    compute: Callable[[Block], Strip]
    numeric: bool
    """Its strips are numpy's."""
    nullable: bool
    origin: tuple[Field, Strip] | None = None
    """If its values are picked from one strip in memory: where each row's is, and that strip."""

    @staticmethod
    def picking(slot: Field, strip: Strip, like: Field) -> Field:
        def pick(block: Block) -> Strip:
            return taken(strip, block.numbers(slot))

        return Field(like.arrow, pick, like.numeric, like.nullable, (slot, strip))

    @staticmethod
    def stored(name: str, arrow: pa.DataType, *, numeric: bool, nullable: bool) -> Field:
        return Field(arrow, lambda block: block.stored(name), numeric, nullable)


class Block:
    """Some rows of one source. Those that its mask leaves out still count in `length`."""

    __slots__ = ("_known", "_positions", "_source", "count", "length", "marks", "mask")

    def __init__(
        self,
        source: Callable[[str], Strip],
        length: int,
        positions: Numbers | None = None,
        marks: Mapping[object, Numbers] | None = None,
    ) -> None:
        self._source = source
        self._positions = positions
        self._known: dict[Field, Strip] = {}
        self.length = self.count = length
        self.mask: Mask | None = None
        self.marks = marks or {}
        """A number for each row that no field can work out again, such as its match in a join."""

    def stored(self, name: str) -> Strip:
        strip = self._source(name)
        return strip if self._positions is None else taken(strip, self._positions)

    def read(self, field: Field) -> Strip:
        if (strip := self._known.get(field)) is None:
            strip = self._known[field] = field.compute(self)
        return strip

    def numbers(self, field: Field) -> Numbers:
        return cast(Numbers, self.read(field))

    def chunk(self, field: Field) -> Chunk:
        return chunk_of(self.read(field), nullable=field.nullable)

    def where(self, mask: Mask) -> Block:
        block = self.marked({})
        block.mask = mask if self.mask is None else mask & self.mask
        block.count = int(np.count_nonzero(block.mask))
        if block.count == block.length:
            block.mask = None
        return block

    def marked(self, marks: Mapping[object, Numbers]) -> Block:
        block = Block(self._source, self.length, self._positions, {**self.marks, **marks})
        block._known, block.mask, block.count = self._known, self.mask, self.count
        return block

    def picked(self, rows: Numbers) -> Block:
        """These rows, whatever the mask says. They may repeat."""
        positions = rows if self._positions is None else self._positions.take(rows, mode="clip")
        marks = {key: numbers.take(rows, mode="clip") for key, numbers in self.marks.items()}
        return Block(self._source, len(rows), positions, marks)

    def settled(self) -> Block:
        """The same rows without a mask."""
        return self if self.mask is None else self.picked(self.mask.nonzero()[0])

    def thinned(self) -> Block:
        """The same rows, in the form that is cheapest to test further."""
        return self.settled() if self.count < _SPARSE * self.length else self
