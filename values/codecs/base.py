"""What every type can do with its values: read, write, order, and hold them in Arrow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa

from ..columns import Chunk
from ..environment import Environment
from ..kernels import recast
from ..types import Type

T = TypeVar("T")


class ComparisonKey(Protocol):
    """Hashable, and ordered against the keys of the same type."""

    def __lt__(self, other: Any, /) -> bool: ...


class Codec(ABC, Generic[T]):
    """Reads, writes and orders one type's values, under one session's settings.

    Methods for one value never see NULL. Those for a column keep NULLs in place; here they go
    value by value, and a type overrides them with Arrow kernels.
    """

    key_is_value = False
    """Arrow's own equality and order on the column are SQL's, so `key_column` is not needed."""

    def __init__(self, type: Type, environment: Environment) -> None:
        self.type = type
        self.environment = environment

    @property
    @abstractmethod
    def arrow_type(self) -> pa.DataType:
        """The form that holds every value."""

    @abstractmethod
    def parse(self, text: str) -> T:
        """Read the text form, and `fit` the value as an assignment does."""

    @abstractmethod
    def render(self, value: T) -> str: ...

    @abstractmethod
    def unpack(self, data: bytes) -> T:
        """Read the binary form, and `fit` the value as an assignment does."""

    @abstractmethod
    def pack(self, value: T) -> bytes: ...

    @abstractmethod
    def key_bytes(self, value: T) -> bytes:
        """Bytes that are equal and ordered as SQL has the values. None is a prefix of another."""

    def key(self, value: T) -> ComparisonKey:
        """A Python value that is equal and ordered as SQL has the values."""
        return self.key_bytes(value)

    def fit(self, value: T, *, explicit: bool = False) -> T:
        """Apply the type's modifier."""
        return value

    def to_column(self, values: Sequence[T | None], *, general: bool = False) -> Chunk:
        """In the best form for these values, or as `arrow_type` if `general`."""
        return pa.array(values, self.arrow_type)

    def from_column(self, column: Chunk) -> list[T | None]:
        return column.to_pylist()

    def unify(self, columns: Sequence[Chunk]) -> Sequence[Chunk]:
        """The same columns in one form."""
        return columns

    def parse_column(self, texts: Chunk) -> Chunk:
        return self.to_column(_each(self.parse, texts.to_pylist()))

    def render_column(self, column: Chunk) -> Chunk:
        return pa.array(_each(self.render, self.from_column(column)), pa.string())

    def unpack_column(self, binaries: Chunk) -> Chunk:
        return self.to_column(_each(self.unpack, binaries.to_pylist()))

    def pack_column(self, column: Chunk) -> Chunk:
        return pa.array(_each(self.pack, self.from_column(column)), pa.binary())

    def key_column(self, column: Chunk) -> Chunk:
        """A column that Arrow orders as SQL orders this one, whatever form this one is in."""
        if self.key_is_value:
            return column
        return pa.array(_each(self.key_bytes, self.from_column(column)), pa.binary())


class CanonicalCodec(Codec[str]):
    """A type that is held as its text, which is the same for equal values."""

    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def render(self, value: str) -> str:
        return value

    def key_bytes(self, value: str) -> bytes:
        return value.encode() + b"\0"

    def render_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.string())


def _each(convert: Callable[[Any], T], values: Sequence[Any]) -> list[T | None]:
    return [None if value is None else convert(value) for value in values]
