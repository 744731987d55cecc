"""Casts on whole columns. Each gives what `converter` gives, or None to leave the batch to it."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from ..codecs import codec
from ..codecs.strings import VarcharCodec
from ..columns import Chunk
from ..environment import Environment
from ..kernels import compute
from ..types import Category, Type
from .lookup import goes_through_text

ColumnConverter: TypeAlias = Callable[[Chunk], Chunk | None]


def column_converter(
    source: Type, target: Type, explicit: bool, environment: Environment
) -> ColumnConverter | None:
    """A cast of whole columns, or None if it can only go value by value."""
    is_resized = explicit and target.category is Category.BIT_STRING and target.modifier >= 0
    if goes_through_text(source, target) and not target.element and not is_resized:
        return partial(_printed_and_read, source, target, explicit, environment)
    return None


def _printed_and_read(
    source: Type, target: Type, explicit: bool, environment: Environment, column: Chunk
) -> Chunk:
    texts = codec(source, environment).render_column(column)
    reader = codec(target, environment)
    if explicit and isinstance(reader, VarcharCodec) and reader.length >= 0:
        texts = compute("utf8_slice_codeunits", texts, start=0, stop=reader.length)
    return reader.parse_column(texts)
