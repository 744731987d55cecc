"""Chooses the form in which a scan reads each column, and gives a piece's buffers in that form."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from ...catalog.objects import Table
from ...native import threads
from ...native.registers import Bounds, Int
from ...native.strings import Text
from ...storage.arrays import as_chunk
from ...storage.data import DataPiece
from ...storage.memory import Budget
from ...storage.piece import KeepingPiece, Piece
from ...storage.table_view import StoredPiece
from ...values.codecs import codec
from ...values.columns import Chunk, Vector
from ...values.compiled import arrow
from ...values.compiled.decimals import Varying
from ...values.compiled.forms import Coded, Dictionary, Form, general_form, unified
from ...values.kernels import compute, concatenated, from_numpy, to_numpy
from ...values.types import BPCHAR, CITEXT, Category, Type

T = TypeVar("T")

RECAST_FROM = 2048
"""Fewer rows than this are not worth keeping in a second form."""
_MOST_CODES = 1 << 18
_ROWS_PER_CODE = 6
_SMALL_NUMBERS = Bounds(0, 63)
_CODES = "codes"

_serials = itertools.count()
_pinned: dict[int, tuple[Form, arrow.Buffers]] = {}


def all_fit(pieces: Sequence[Piece], budget: Budget) -> bool:
    """Whether their columns can all stay in memory until a statement ends."""
    return (
        len(pieces) == 1
        or sum(getattr(it, "nbytes", budget.cache) for it in pieces) <= budget.cache
    )


def may_stay(forms: Sequence[Form], rows: int, budget: Budget) -> bool:
    """The same for just these columns. Other scans need room too, and may be of the same table."""
    sizes = [arrow.bytes_per_row(each) for each in forms]
    return all(sizes) and rows * sum(filter(None, sizes)) <= budget.cache // 2


def study(pieces: Sequence[Piece], table: Table, budget: Budget, check: Callable[[], None]) -> None:
    """Put each column in its form now, with its dictionary, so that the first query need not."""
    whole = [
        it.undeleted[0] for it in pieces if isinstance(it, StoredPiece) and it.statistics.row_count
    ]
    if whole and all_fit(whole, budget):
        for each in table.columns:
            check()
            form = column_form(whole, each.id, each.type, is_lasting=True)
            if form.packed_size:
                threads.spread(partial(buffers_of, attribute_id=each.id, form=form), whole)


def column_form(
    pieces: Sequence[Piece], attribute_id: int, type: Type, *, is_lasting: bool
) -> Form:
    """One for the column in all of these pieces. They are lasting if they all fit in memory."""
    key = tuple(_noted(each, "serial", _serials.__next__) for each in pieces), is_lasting
    notes = _notes(pieces[0])
    earlier = cast("tuple[object, Form] | None", notes.get(("form", attribute_id, type)))
    if earlier and earlier[0] == key:
        return earlier[1]
    if len(pieces) > 1 and general_form(type).kind is not Varying and not _are_at_hand(pieces):
        # What a file says of its values is not trusted, and to look would read it all twice.
        form = general_form(type)
    else:
        forms = threads.spread(lambda each: _piece_form(each, attribute_id, type), pieces)
        form = unified(type, forms)
    if form.kind is Text:
        form = replace(form, detail=is_lasting)
        if _is_worth_coding(pieces, attribute_id, type, is_lasting):
            known = earlier[1].detail if earlier and earlier[1].kind is Coded else None
            form = _coded(pieces, attribute_id, form, cast("Dictionary | None", known))
    elif _are_stored(pieces) and any(it.statistics.row_count >= RECAST_FROM for it in pieces):
        form = arrow.packed(form)
    notes["form", attribute_id, type] = key, form
    return form


def buffers_of(piece: Piece, attribute_id: int, form: Form, *, keep: bool = True) -> arrow.Buffers:
    if form.kind is Coded:
        return _codes(cast(KeepingPiece, piece), attribute_id, form)
    if form.packed_size:
        return _packed(cast(KeepingPiece, piece), attribute_id, form, keep)
    [vector] = piece.read([attribute_id], keep=keep)
    return _while_lasting(vector, form, lambda: arrow.pin(form, _one_chunk(vector, form.type)))


def cached_bytes(piece: Piece, attribute_id: int, form: Form) -> int:
    """What the cache has of a column in this form. To ask counts as a use of it."""
    if not hasattr(piece, "cached_bytes"):
        return 0
    keeping = cast(KeepingPiece, piece)
    if form.kind is Coded or form.packed_size:
        kept = cast("Chunk | arrow.Buffers | None", keeping.recall(_name_of(attribute_id, form)))
        return 0 if kept is None else kept.nbytes
    return keeping.cached_bytes([attribute_id])


def _name_of(attribute_id: int, form: Form) -> Hashable:
    return (arrow.layout_of(form) if form.packed_size else _CODES), attribute_id


def _packed(piece: KeepingPiece, attribute_id: int, form: Form, keep: bool) -> arrow.Buffers:
    name = _name_of(attribute_id, form)
    buffers = cast("arrow.Buffers | None", piece.recall(name))
    if buffers is None:
        [vector] = piece.read([attribute_id], keep=False)
        buffers = arrow.pin(form, _one_chunk(vector, form.type))
        if keep:
            piece.remember(name, buffers, buffers.nbytes)
    return buffers


def _while_lasting(column: Vector, form: Form, pin: Callable[[], arrow.Buffers]) -> arrow.Buffers:
    """What `pin` gives is kept until the cache lets go of the column."""
    known = _pinned.get(id(column))
    if known is None:
        weakref.finalize(column, _pinned.pop, id(column), None)
    if known is None or known[0] != form:
        known = _pinned[id(column)] = form, pin()
    return known[1]


def _one_chunk(vector: Vector, type: Type) -> Chunk:
    chunk = as_chunk(vector)
    return codec(type).to_column([None] * len(chunk)) if pa.types.is_null(chunk.type) else chunk


def _notes(piece: Piece) -> dict[Hashable, object]:
    return getattr(piece, "notes", {})


def _noted(piece: Piece, name: Hashable, find: Callable[[], T]) -> T:
    notes = _notes(piece)
    if name not in notes:
        notes[name] = find()
    return cast(T, notes[name])


def _are_stored(pieces: Sequence[Piece]) -> bool:
    return all(isinstance(each, StoredPiece) for each in pieces)


def _are_at_hand(pieces: Sequence[Piece]) -> bool:
    return all(isinstance(each, StoredPiece | DataPiece) for each in pieces)


def _piece_form(piece: Piece, attribute_id: int, type: Type) -> Form:
    general = general_form(type)
    known = piece.statistics.columns.get(attribute_id) if isinstance(piece, StoredPiece) else None
    if known and general.kind is not Varying:
        low, high, form = (
            known.minimum,
            known.maximum,
            replace(general, nullable=known.null_count > 0),
        )
        if general.kind is Int and isinstance(low, int) and isinstance(high, int):
            return replace(form, bounds=(Bounds(low, high).rounded(),))
        return form
    return _noted(
        piece, ("survey", attribute_id, type), lambda: _surveyed(piece, attribute_id, type)
    )


def _surveyed(piece: Piece, attribute_id: int, type: Type) -> Form:
    """Whichever rows a filter leaves of a small table, they should give the same code."""
    form = arrow.survey(type, _one_chunk(piece.read([attribute_id])[0], type))
    if form.kind is Int and (bounds := form.bounds[0]):
        return replace(form, bounds=(bounds.hull(_SMALL_NUMBERS),))
    return form


# A column of few distinct texts is read as codes. Each piece has its own, which it keeps, and a
# map from those to the codes of the whole table's dictionary.


def _is_worth_coding(
    pieces: Sequence[Piece], attribute_id: int, type: Type, is_lasting: bool
) -> bool:
    if type.category not in (Category.STRING, Category.ENUM) or not _are_stored(pieces):
        return False
    if type.is_a(CITEXT) or (type.is_a(BPCHAR) and type.modifier < 0):
        return False
    largest = max(pieces, key=lambda each: each.statistics.row_count).statistics
    known = largest.columns.get(attribute_id)
    most = min(largest.row_count // _ROWS_PER_CODE, _MOST_CODES)
    if not is_lasting:  # Each piece's texts stay in memory, however many pieces there are.
        most = min(most, 4 * _MOST_CODES // len(pieces))
    return bool(known and largest.row_count >= RECAST_FROM and known.distinct_count <= most)


def _coded(
    pieces: Sequence[Piece], attribute_id: int, form: Form, known: Dictionary | None
) -> Form:
    own = threads.spread(lambda it: _texts_of(it, attribute_id, form.type), pieces)
    texts = compute("unique", concatenated(own))
    if not 0 < len(texts) <= _MOST_CODES:
        return form
    if not known or not compute("all", compute("is_in", texts, value_set=known.texts)).as_py():  # pyright: ignore
        order = compute("sort_indices", codec(form.type).key_column(texts))
        known = Dictionary(compute("take", texts, order))
    bounds = Bounds(0, len(known.texts) - 1).rounded()
    return Form(form.type, Coded, (bounds,), known, form.nullable)


def _texts_of(piece: Any, attribute_id: int, type: Type) -> Chunk:
    return _noted(piece, ("texts", attribute_id), lambda: _encode(piece, attribute_id, type)[0])


def _encode(piece: KeepingPiece, attribute_id: int, type: Type) -> tuple[Chunk, Chunk]:
    """Its distinct texts and each row's place among them, which are the same each time."""
    column = _one_chunk(piece.read([attribute_id], keep=False)[0], type)
    encoded: Any = compute("dictionary_encode", column)
    size = Bounds(0, len(encoded.dictionary)).size
    codes = from_numpy(to_numpy(encoded.indices).astype(f"u{size}"), column)
    piece.remember((_CODES, attribute_id), codes, codes.nbytes)
    return encoded.dictionary, codes


def _codes(piece: KeepingPiece, attribute_id: int, form: Form) -> arrow.Buffers:
    dictionary, type = cast(Dictionary, form.detail), form.type
    codes: Any = piece.recall(_name_of(attribute_id, form)) or _encode(piece, attribute_id, type)[1]

    def pin() -> arrow.Buffers:
        places = compute(
            "index_in", _texts_of(piece, attribute_id, type), value_set=dictionary.texts
        )
        own = np.frombuffer(codes.buffers()[1], f"u{codes.type.byte_width}", len(codes))
        widened = own.astype(f"u{arrow.code_size(dictionary)}", copy=False)
        map = np.append(to_numpy(places), np.int32(0))
        return arrow.Buffers.of((arrow.validity(form, codes), widened, map))

    return _while_lasting(codes, form, pin)
