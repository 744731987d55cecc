"""Keeps a table's hot columns in the forms that DataFusion is fastest on.

Integers get the narrowest width that holds them, and repetitive strings become codes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import pyarrow as pa
from datafusion import col

from ....planner.plan.expressions import Column
from ....planner.plan.operators import Scan
from ....values.columns import Chunk, Vector
from ....values.types import Type
from ...runtime import KeepingPiece
from ..data import chunks_of, joined
from ..engine import new_name, workers
from ..scalar import exact
from ..scalar.dictionary import coded, codes_in, dictionary_of, is_codable
from ..scalar.forms import from_vector, to_chunk, width_for
from ..scalar.value import Value

_MOST_CODES = 1024
FEWEST_REPEATS = 64
"""A condition runs in Python once per code, which must cost less than scanning the strings."""


@dataclass(frozen=True, slots=True)
class _Compact:
    """One column of one piece. Of `form`, only what describes the values has a meaning."""

    form: Value
    parts: Sequence[Sequence[Chunk]]

    @property
    def nbytes(self) -> int:
        return sum(chunk.nbytes for chunks in self.parts for chunk in chunks)

    def expanded(self) -> list[Chunk]:
        return [to_chunk(self.form, parts) for parts in zip(*self.parts, strict=True)]


@dataclass(frozen=True, slots=True)
class _Request:
    attribute_id: int
    type: Type
    as_codes: bool


def compact_columns(
    node: Scan, pieces: Sequence[KeepingPiece], length: int
) -> tuple[dict[Column, Value], dict[str, Vector]]:
    """The values of the scan's columns, and the vectors that they read."""
    requests = [
        _Request(attribute_id, column.type, _repeats(column, attribute_id, pieces, length))
        for column, attribute_id in zip(node.columns, node.attribute_ids, strict=True)
    ]
    kept = [[piece.recall(request) for piece in pieces] for request in requests]
    loading = {
        (request, at): workers.submit(_load, pieces[at], request)
        for request, found in zip(requests, kept, strict=True)
        for at, compact in enumerate(found)
        if compact is None
    }
    values: dict[Column, Value] = {}
    vectors: dict[str, Vector] = {}
    for column, request, found in zip(node.columns, requests, kept, strict=True):
        compacts = [
            cast(_Compact, each) or loading[request, at].result() for at, each in enumerate(found)
        ]
        values[column], stored = _merged(new_name(), column.type, compacts)
        vectors |= stored
    return values, vectors


def _repeats(
    column: Column, attribute_id: int, pieces: Sequence[KeepingPiece], length: int
) -> bool:
    if not is_codable(column.type):
        return False
    known = [piece.statistics.columns.get(attribute_id) for piece in pieces]
    most = min(_MOST_CODES, length // FEWEST_REPEATS)
    return all(each is not None and each.distinct_count <= most for each in known)


def _load(piece: KeepingPiece, request: _Request) -> _Compact:
    [vector] = piece.read([request.attribute_id], keep=False)
    form, stored = from_vector("", request.type, vector)
    parts: list[Any] = [stored[name] for name in form.aliased("")]
    if request.as_codes and len(dictionary := dictionary_of(vector)) <= 2 * _MOST_CODES:
        form = replace(coded(form.expr, form.type, dictionary), nullable=form.nullable)
        parts = [codes_in(dictionary, vector)]
    elif form.is_integer and (arrow := width_for(form.bounds)) not in (None, form.arrow):
        form = replace(form, arrow=arrow)
        parts[0] = parts[0].cast(arrow)
    compact = _Compact(form, [chunks_of(each) for each in parts])
    piece.remember(request, compact, compact.nbytes)
    return compact


def _merged(name: str, type: Type, compacts: Sequence[_Compact]) -> tuple[Value, dict[str, Vector]]:
    """The pieces' columns as one. Only those that differ from the rest are copied."""
    forms = [each.form for each in compacts]
    first, nullable = forms[0], any(each.nullable for each in forms)
    kinds = {(f.is_integer, f.scale, f.tag is None, f.dictionary is None) for f in forms}
    dictionaries = [each.dictionary for each in forms if each.dictionary is not None]
    dictionary = dictionary_of(pa.chunked_array(dictionaries)) if dictionaries else None
    if len(kinds) > 1 or (dictionary is not None and len(dictionary) > 2 * _MOST_CODES):
        return from_vector(
            name, type, joined(type, [c for each in compacts for c in each.expanded()])
        )

    if dictionary is not None:
        value = coded(col(name), type, dictionary)
        chunks = [chunk for each in compacts for chunk in _recoded(each, dictionary)]
    else:
        arrow = exact.widest(*(each.arrow for each in forms)) if first.is_integer else first.arrow
        value = replace(first, arrow=arrow, bounds=first.bounds.hull(*(f.bounds for f in forms)))
        chunks = [
            chunk if each.form.arrow == arrow else chunk.cast(arrow)
            for each in compacts
            for chunk in each.parts[0]
        ]
    value = replace(value.stored_as(name), nullable=nullable)
    tags = [chunk for each in compacts for part in each.parts[1:] for chunk in part]
    return value, {
        n: pa.chunked_array(c) for n, c in zip(value.aliased(name), (chunks, tags), strict=False)
    }


def _recoded(compact: _Compact, dictionary: Chunk) -> Sequence[Chunk]:
    own = compact.form.dictionary
    if own is not None and len(own) == len(dictionary):
        return compact.parts[0]
    codes = codes_in(dictionary, own)
    return [codes.take(chunk) for chunk in compact.parts[0]]
