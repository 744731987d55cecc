"""Passes rows between Arrow, the morsels and DataFusion."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from datafusion import DataFrame

from ....native.threads import CORES
from ....values.columns import Chunk, Vector
from ..engine import BATCH_ROWS, Engine, frame_of, new_name
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed, Morsel, Whole, cut
from ..morsels.strips import DTYPES, Strip, null_of, strip_of
from ..scalar.value import TAG, Value

_MORSEL_BYTES = 128 << 20

_arrow: Any = pa


def is_numeric(value: Value) -> bool:
    """Whether it is an integer that leaves the lowest value of its width free to stand for NULL."""
    return value.arrow in DTYPES and value.bounds.low > null_of(DTYPES[value.arrow])


def stored_fields(values: Iterable[Value]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for value in values:
        if value.name:
            name, *tags = value.names
            numeric = is_numeric(value)
            fields[name] = Field.stored(name, value.arrow, numeric=numeric, nullable=value.nullable)
            fields |= {it: Field.stored(it, TAG, numeric=False, nullable=True) for it in tags}
    return fields


def feed_from(
    vectors: Mapping[str, Vector], values: Iterable[Value], length: int, engine: Engine
) -> Feed:
    fields = stored_fields(values)

    def read(name: str, start: int, stop: int) -> Strip:
        return strip_of(vectors[name].slice(start, stop - start), numeric=fields[name].numeric)

    if length <= BATCH_ROWS:
        return Whole({name: read(name, 0, length) for name in fields}, fields, length).feed(engine)
    morsels = cut(read, length, sum(each.nbytes for each in vectors.values()) // _MORSEL_BYTES)
    return Feed(morsels, fields, engine, parallel=len(morsels) > 1)


def batches_of(fields: Sequence[Field], block: Block) -> Iterator[tuple[int, list[Chunk]]]:
    """The length and the columns of each batch that `block` makes."""
    if block.count > BATCH_ROWS and any(each.origin and not each.numeric for each in fields):
        # A join may repeat a long string more often than one array has room for.
        rows = np.arange(block.length) if block.mask is None else block.mask.nonzero()[0]
        for start in range(0, len(rows), BATCH_ROWS):
            yield from batches_of(fields, block.picked(rows[start : start + BATCH_ROWS]))
        return
    block = block.settled()
    chunks = [block.chunk(each) for each in fields]
    for start in range(0, block.length, BATCH_ROWS):
        length = min(BATCH_ROWS, block.length - start)
        yield (
            length,
            chunks if length == block.length else [it.slice(start, length) for it in chunks],
        )


def frame_from(feed: Feed, most: int) -> DataFrame:
    """`feed` has at most `most` rows."""
    fields = [(name, each.arrow) for name, each in feed.fields.items()]
    schema = pa.schema(fields or [(new_name(), pa.null())])
    if most <= BATCH_ROWS and len(feed.morsels) == 1:
        batches = list(_pulled(feed, feed.morsels, schema))
        return frame_of(batches or [pa.RecordBatch.from_pylist([], schema)])
    count = max(min(CORES, len(feed.morsels)), 1) if feed.parallel else 1
    partitions = [partial(_pulled, feed, feed.morsels[first::count]) for first in range(count)]
    return feed.engine.pulling(schema, partitions)


def _pulled(feed: Feed, morsels: Sequence[Morsel], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    fields = [feed.fields[name] for name in schema.names if name in feed.fields]
    for block in feed.blocks(*morsels):
        for length, chunks in batches_of(fields, block):
            if chunks:
                yield _arrow.RecordBatch.from_arrays(chunks, schema=schema)
            else:
                filler = _arrow.record_batch([pa.nulls(length)], schema.names or [""])
                yield filler.select(schema.names)
