"""Lets DataFusion pull batches that Python makes, on its own threads and only as it needs them.

Of all that its Python API reads, only an Arrow dataset is both lazy and partitioned. It calls
just the few methods here, so this is one in name only.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow.dataset import Dataset

from .engine import Partition


@dataclass(frozen=True, slots=True)
class _Scanner:
    projected_schema: pa.Schema
    partition: Partition

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return self.partition(self.projected_schema)


@dataclass(frozen=True, slots=True)
class _Fragment:
    partition: Partition

    def scanner(self, schema: pa.Schema, *, columns: list[str] | None, **_: object) -> _Scanner:
        fields = schema if columns is None else [schema.field(name) for name in columns]  # pyright: ignore
        return _Scanner(pa.schema(fields), self.partition)  # pyright: ignore


class LazyDataset(Dataset):
    """It takes no filter: the rule that would push one here is switched off."""

    def __init__(self, schema: pa.Schema, partitions: Sequence[Partition]) -> None:
        self._schema = schema
        self._fragments = [_Fragment(each) for each in partitions]

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def get_fragments(self, filter: object = None) -> list[_Fragment]:  # pyright: ignore
        return self._fragments

    def scanner(self, *, columns: list[str] | None, **_: object) -> _Scanner:  # pyright: ignore
        return self._fragments[0].scanner(self._schema, columns=columns)
