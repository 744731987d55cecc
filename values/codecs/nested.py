"""What arrays and rows share: their columns hold their text form, under default settings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa

from ..columns import Chunk
from ..datum import Datum
from ..errors import SqlError
from ..kernels import recast
from ..ranges import bound_type
from ..temporal.vectors import convert, matching
from ..types import (
    BYTEA,
    DATE,
    FIRST_UNFIXED_OID,
    FLOATS,
    INTERVAL,
    OBJECT_NAMES,
    TIMESTAMP,
    TIMESTAMPTZ,
    Category,
    Type,
)
from .base import Codec, T
from .registry import AnyCodec, codec

MANY = 32
"""From so many values on, it pays to take a column apart."""


class NestedCodec(Codec[T]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    @cached_property
    def _stored(self) -> AnyCodec:
        return codec(self.type.plain)

    def to_column(self, values: Sequence[T | None], *, general: bool = False) -> Chunk:
        render = self._stored.render
        return pa.array([None if each is None else render(each) for each in values], pa.string())

    def from_column(self, column: Chunk) -> list[T | None]:
        texts: list[Any] = column.to_pylist()
        parse = self._stored.parse
        values = {text: parse(text) for text in set(texts) if text is not None}
        return [values.get(text) for text in texts]

    def render_column(self, column: Chunk) -> Chunk:
        if follows_settings(self.type):
            return super().render_column(column)
        return recast(column, pa.string())


def by_parts(
    texts: Chunk, pattern: str, split: Callable[[Chunk], Chunk], rest: Callable[[Chunk], Chunk]
) -> Chunk:
    """`split` takes the texts that match apart, to work on whole columns of their parts.

    `rest` goes value by value. It has the last word on errors, as a part may also be a later
    timestamp than a column can hold.
    """
    if len(texts) >= MANY:
        texts = recast(texts, pa.string())
        with suppress(SqlError):
            return convert(texts, matching(texts, pattern), split, rest)
    return rest(texts)


def is_other_type(oid: int, expected: Type) -> bool:
    """As in PostgreSQL, only built-in types are told apart: the OIDs of others differ by server."""
    is_own = any(expected.domains) or (expected.element or expected).relation_oid
    return oid != expected.oid and not is_own and max(oid, expected.oid) < FIRST_UNFIXED_OID


def follows_settings(type: Type) -> bool:
    if type.element or type.category is Category.RANGE:
        return follows_settings(type.element or bound_type(type))
    is_styled = type.is_a(DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL, BYTEA, *FLOATS, *OBJECT_NAMES)
    return is_styled or any(follows_settings(field.type) for field in type.fields)


def member_key(member_codec: AnyCodec, value: Datum) -> bytes:
    """Within an array or a row, NULL equals NULL and follows every value."""
    return b"\2" if value is None else b"\1" + member_codec.key_bytes(value)
