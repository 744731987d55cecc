"""Keeps a table's hot columns in the forms that are fastest to compute on.

Integers get the narrowest width that holds them, and repetitive strings become codes. A morsel
loads a column when it first reads it, so a scan holds only what the cache has room for.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import TypeAlias, cast

import numpy as np
import pyarrow as pa
from datafusion import col

from ....native.threads import spread
from ....planner.plan.expressions import Column
from ....storage.data import joined
from ....storage.piece import KeepingPiece
from ....values.columns import Chunk
from ....values.kernels import Numbers
from ....values.types import NUMERIC, Type
from ..engine import BATCH_ROWS, Engine, new_name
from ..morsels.feed import Feed, cut
from ..morsels.strips import DTYPES, Strip, after_null, chunk_of, strip_of, widened
from ..scalar import exact
from ..scalar.dictionary import coded, codes_in, dictionary_of, is_codable
from ..scalar.forms import from_vector, general_form, to_chunk, width_for
from ..scalar.value import Bounds, Value
from .handover import is_numeric, stored_fields

_MOST_CODES = 1024
FEWEST_REPEATS = 64
"""A condition runs in Python once per code, which must cost less than scanning the strings."""

_Reader: TypeAlias = Callable[[int, int, int, int], Strip]
"""Takes the number of a piece, which part of the value is wanted, and a range of its rows."""


@dataclass(frozen=True, slots=True)
class _Compact:
    """One column of one piece. Of `form`, only what describes the values has a meaning."""

    form: Value
    parts: Sequence[Strip]

    def expanded(self, rows: slice = slice(None)) -> Chunk:
        nullable = self.form.nullable
        return to_chunk(self.form, [chunk_of(it[rows], nullable=nullable) for it in self.parts])


@dataclass(frozen=True, slots=True)
class _Request:
    attribute_id: int
    type: Type
    as_codes: bool


class _Source:
    """One column of some pieces."""

    def __init__(self, request: _Request, pieces: Sequence[KeepingPiece]) -> None:
        self.request = request
        self.pieces = pieces
        self._loading: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)

    def form(self, at: int) -> Value | None:
        """None if it takes loading the piece to know."""
        piece, request = self.pieces[at], self.request
        if request not in piece.notes and not (request.as_codes or request.type.is_a(NUMERIC)):
            form, known = (
                general_form(request.type),
                piece.statistics.columns.get(request.attribute_id),
            )
            if not form.is_integer:
                nullable = known is None or known.null_count > 0
                piece.notes[request] = replace(form, nullable=nullable)
        return cast("Value | None", piece.notes.get(request))

    def load(self, at: int) -> _Compact:
        piece, request = self.pieces[at], self.request
        with self._loading[at]:
            compact = cast("_Compact | None", piece.recall(request))
            if compact is None:
                compact = _compacted(piece, request)
                piece.remember(request, compact, sum(each.nbytes for each in compact.parts))
        piece.notes[request] = compact.form
        return compact


def compact_feed(
    columns: Sequence[Column], ids: Sequence[int], pieces: Sequence[KeepingPiece], engine: Engine
) -> tuple[dict[Column, Value], Feed]:
    """The values of these of the pieces' columns, and the feed that they read."""
    lengths = [each.statistics.row_count for each in pieces]
    sources = [
        _Source(_Request(id, column.type, _repeats(column, id, pieces, sum(lengths))), pieces)
        for column, id in zip(columns, ids, strict=True)
    ]

    def learn_form(unknown: tuple[_Source, int]) -> None:
        engine.check_running()
        _Source.load(*unknown)

    spread(learn_form, [(it, at) for at in range(len(pieces)) for it in sources if not it.form(at)])
    values: dict[Column, Value] = {}
    readers: dict[str, tuple[_Reader, int]] = {}
    for column, source in zip(columns, sources, strict=True):
        values[column], reader = _merged(new_name(), source)
        readers |= {name: (reader, part) for part, name in enumerate(values[column].names)}

    def read(at: int, name: str, start: int, stop: int) -> Strip:
        reader, part = readers[name]
        return reader(at, part, start, stop)

    morsels = [it for at, length in enumerate(lengths) for it in cut(partial(read, at), length)]
    # Segments that a larger server wrote must be loaded one at a time.
    are_small = all(each.nbytes <= engine.budget.total // 4 for each in pieces)
    parallel = len(morsels) > 1 and sum(lengths) > BATCH_ROWS and are_small
    return values, Feed(morsels, stored_fields(values.values()), engine, parallel)


def _repeats(
    column: Column, attribute_id: int, pieces: Sequence[KeepingPiece], length: int
) -> bool:
    if not is_codable(column.type):
        return False
    known = (piece.statistics.columns.get(attribute_id) for piece in pieces)
    most = min(_MOST_CODES, length // FEWEST_REPEATS)
    return all(each is not None and each.distinct_count <= most for each in known)


def _compacted(piece: KeepingPiece, request: _Request) -> _Compact:
    [vector] = piece.read([request.attribute_id], keep=False)
    form, stored = from_vector("values", request.type, vector)
    values, *tags = (stored[name] for name in form.names)
    if request.as_codes and len(dictionary := dictionary_of(vector)) <= 2 * _MOST_CODES:
        form = replace(coded(form.expr, form.type, dictionary), nullable=form.nullable)
        values = codes_in(dictionary, vector)
    elif form.is_integer:
        with_null = Bounds(form.bounds.low - 1, form.bounds.high)
        # A 64-bit column that has the lowest value stays as it is, and so stays in Arrow.
        if (arrow := width_for(with_null)) in DTYPES and arrow != form.arrow:
            form, values = replace(form, arrow=arrow), values.cast(arrow, safe=False)  # pyright: ignore
    parts = [strip_of(values, numeric=is_numeric(form))]
    return _Compact(form, parts + [strip_of(each, numeric=False) for each in tags])


def _merged(name: str, source: _Source) -> tuple[Value, _Reader]:
    """The one form for the column of all the pieces, and what brings each into it."""
    type = source.request.type
    forms = [cast(Value, source.form(at)) for at in range(len(source.pieces))]
    first, nullable = forms[0], any(each.nullable for each in forms)
    if source.request.as_codes:
        value, reader = _merged_strings(type, forms, source)
    elif len({(each.is_integer, each.scale, each.tag is None) for each in forms}) > 1:
        return _merged_numerics(name, source)
    else:
        arrow = exact.widest(*(each.arrow for each in forms)) if first.is_integer else first.arrow
        value = replace(first, arrow=arrow, bounds=first.bounds.hull(*(it.bounds for it in forms)))
        reader = partial(_resized, source, arrow, is_numeric(value))
    return replace(value.stored_as(name), nullable=nullable), reader


def _resized(
    source: _Source, arrow: pa.DataType, numeric: bool, at: int, part: int, start: int, stop: int
) -> Strip:
    compact = source.load(at)
    strip, nullable = compact.parts[part][start:stop], compact.form.nullable
    if part:
        return strip
    if numeric:
        return widened(cast(Numbers, strip), DTYPES[arrow], nullable=nullable)
    chunk = chunk_of(strip, nullable=nullable)
    return chunk if chunk.type == arrow else chunk.cast(arrow)


def _merged_strings(type: Type, forms: Sequence[Value], source: _Source) -> tuple[Value, _Reader]:
    own = [each.dictionary for each in forms if each.dictionary is not None]
    dictionary = None
    if len(own) == len(forms):
        alike = all(each.equals(own[0]) for each in own[1:])
        dictionary = own[0] if alike else dictionary_of(pa.chunked_array(own))
    if dictionary is None or len(dictionary) > 2 * _MOST_CODES:
        return general_form(type), lambda at, _, a, b: source.load(at).expanded(slice(a, b))

    def recoded(at: int, _: int, start: int, stop: int) -> Strip:
        codes = cast(Numbers, source.load(at).parts[0][start:stop])
        if len(own[at]) == len(dictionary):
            return codes
        table = after_null(strip_of(codes_in(dictionary, own[at]), numeric=True))
        return cast(Numbers, table).take(np.add(codes, 1, dtype=np.intp), mode="clip")

    return coded(col("codes"), type, dictionary), recoded


def _merged_numerics(name: str, source: _Source) -> tuple[Value, _Reader]:
    """For pieces whose scales differ. It takes all of their values to find a form for them."""
    type = source.request.type
    chunks = [source.load(at).expanded() for at in range(len(source.pieces))]
    value, vectors = from_vector(name, type, joined(type, chunks))
    firsts = [0, *accumulate(map(len, chunks))]

    def read(at: int, part: int, start: int, stop: int) -> Strip:
        vector = vectors[value.names[part]].slice(firsts[at] + start, stop - start)
        return strip_of(vector, numeric=not part and is_numeric(value))

    return value, read
