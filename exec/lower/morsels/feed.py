"""Rows that are yet to be made: morsels, the steps that each goes through, and their fields."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from ....native.threads import CORES, spread
from ....values.kernels import Mask, Numbers
from ..engine import Engine
from .blocks import Block, Field
from .strips import Strip, after_null, concatenated, strip_of, taken

Morsel: TypeAlias = Callable[[], Iterable[Block]]
Step: TypeAlias = Callable[[Block], Iterable[Block]]
Test: TypeAlias = Callable[[Block], Mask]

_Result = TypeVar("_Result")

MORSEL_ROWS = 1 << 20
"""Threads hand each other the GIL between kernels, which costs more than missing the cache."""
FEWEST_SHARED = 100_000
"""Fewer rows than this are not worth another core's waking up."""


@dataclass(frozen=True, slots=True)
class Feed:
    morsels: Sequence[Morsel]
    fields: Mapping[str, Field]
    engine: Engine
    parallel: bool = False
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Feed:
        return replace(self, steps=(*self.steps, step))

    def where(self, test: Test) -> Feed:
        def keep(block: Block) -> Iterable[Block]:
            block = block.thinned()
            return [block.where(test(block))]

        return self.then(keep)

    def beside(self, fields: Mapping[str, Field]) -> Feed:
        return replace(self, fields={**self.fields, **fields})

    def keep(self, names: Iterable[str]) -> Feed:
        return replace(self, fields={name: self.fields[name] for name in names})

    def blocks(self, *morsels: Morsel) -> Iterator[Block]:
        """What is left of `morsels` after the steps. No block is empty."""
        for morsel in morsels:
            pending = [iter(morsel())]
            while pending:
                self.engine.check_running()
                if (block := next(pending[-1], None)) is None:
                    pending.pop()
                elif block.count and len(pending) > len(self.steps):
                    yield block
                elif block.count:
                    pending.append(iter(self.steps[len(pending) - 1](block)))

    def fold(self, work: Callable[[Iterator[Block]], _Result], share: int = 1) -> list[_Result]:
        """`work` on the blocks of each `share` of the morsels, in their order."""
        if not self.parallel:
            return [work(self.blocks(*self.morsels))]
        shares = [self.morsels[at : at + share] for at in range(0, len(self.morsels), share)]
        return spread(lambda morsels: work(self.blocks(*morsels)), shares)

    def stream(self, convert: Callable[[Block], Iterable[_Result]]) -> Generator[_Result]:
        """What `convert` makes of each block, in order, and only a little ahead of its reader."""

        def started(morsel: Morsel) -> Iterator[_Result]:
            results = chain.from_iterable(map(convert, self.blocks(morsel)))
            return chain(list(islice(results, 1)), results)

        step = CORES if self.parallel else 1
        for at in range(0, len(self.morsels), step):
            for results in spread(started, self.morsels[at : at + step]):
                yield from results

    def whole(self, most_bytes: int | None = None) -> Whole | None:
        """All the rows, or None as soon as they take more than `most_bytes`."""
        fields, sizes = list(self.fields.values()), list[int]()
        most = math.inf if most_bytes is None else most_bytes

        def gather(blocks: Iterator[Block]) -> list[tuple[int, list[Strip]]]:
            parts: list[tuple[int, list[Strip]]] = []
            while sum(sizes) <= most and (block := next(blocks, None)):
                block = block.settled()
                strips = [block.read(each) for each in fields]
                sizes.append(sum(each.nbytes for each in strips))
                parts.append((block.length, strips))
            return parts

        parts = [part for each in self.fold(gather) for part in each]
        if sum(sizes) > most:
            return None
        strips = {
            name: concatenated([strips[at] for _, strips in parts] or [_empty(field)])
            for at, (name, field) in enumerate(self.fields.items())
        }
        return Whole(strips, self.fields, sum(length for length, _ in parts))


@dataclass(frozen=True, slots=True)
class Whole:
    """Rows in memory, with one strip for each field."""

    strips: Mapping[str, Strip]
    fields: Mapping[str, Field]
    length: int
    is_padded: bool = False
    """Row 0 is not one of them, and has only NULLs."""

    def taken(self, rows: Numbers) -> Whole:
        strips = {name: taken(strip, rows) for name, strip in self.strips.items()}
        return Whole(strips, self.fields, len(rows))

    def feed(
        self, engine: Engine, *, beside: Whole | None = None, rows: Numbers | None = None
    ) -> Feed:
        """Each row may have the columns of another `beside` it: of that one of its `rows`."""

        def read(name: str, start: int, stop: int) -> Strip:
            return self.strips[name][start:stop] if name else np.arange(start, stop)

        position = slot = Field.stored("", pa.int64(), numeric=True, nullable=False)
        fields = {
            name: replace(
                Field.stored(name, it.arrow, numeric=it.numeric, nullable=it.nullable),
                origin=(position, self.strips[name]),
            )
            for name, it in self.fields.items()
        }
        if beside:
            slot = position if rows is None else Field.picking(position, rows, position)
            fields |= beside.picked_by(slot)
        morsels = cut(read, self.length)
        return Feed(morsels, fields, engine, parallel=len(morsels) > 1)

    def picked_by(self, slot: Field) -> dict[str, Field]:
        return {
            name: Field.picking(slot, self.strips[name], it) for name, it in self.fields.items()
        }

    def after_null(self) -> Whole:
        strips = {name: after_null(strip) for name, strip in self.strips.items()}
        fields = {name: replace(field, nullable=True) for name, field in self.fields.items()}
        return Whole(strips, fields, self.length + 1, is_padded=True)


def cut(read: Callable[[str, int, int], Strip], length: int, at_least: int = 0) -> list[Morsel]:
    """Morsels of equal size, as many for each core. `read` takes a column's name and a range."""

    def morsel(start: int, stop: int) -> Iterable[Block]:
        return [Block(cache(partial(_slice_of, read, start, stop)), stop - start)]

    count = max(1, at_least, round(length / MORSEL_ROWS), min(CORES, length // FEWEST_SHARED))
    count += -count % CORES if count > CORES else 0
    ends = [length * each // count for each in range(count + 1)]
    return [partial(morsel, start, stop) for start, stop in pairwise(ends)]


def _slice_of(read: Callable[[str, int, int], Strip], start: int, stop: int, name: str) -> Strip:
    return read(name, start, stop)


def _empty(field: Field) -> Strip:
    return strip_of(pa.array([], field.arrow), numeric=field.numeric)
