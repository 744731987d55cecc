"""Reads stored relations, skipping the pieces that a filter rules out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from datafusion import col

from ....planner.plan.expressions import TRUE, Column, Compare, Comparison, Expr, Ref
from ....planner.plan.operators import Scan
from ....planner.plan.properties import conjunction, conjuncts, free_columns, is_volatile
from ....values.columns import Vector
from ....values.errors import SqlError
from ....values.types import FLOATS
from ...runtime import KeepingPiece, Piece
from ..data import Data
from ..engine import new_name, pc
from ..scalar.value import Value
from .compact import compact_columns
from .rows import Rows, rows_from, rows_of
from .scope import Scope
from .sieve import sift

COMPACT_FROM = 2048
"""Fewer rows than this are not worth keeping in a second form."""

_PRUNING = (Comparison.EQ, Comparison.LT, Comparison.LE, Comparison.GT, Comparison.GE)


def read_piece(node: Scan, piece: Piece, *, keep: bool = True) -> Data:
    vectors = piece.read(node.attribute_ids, keep=keep)
    return Data([column.type for column in node.columns], vectors, piece.statistics.row_count)


def lower_scan(node: Scan, scope: Scope, condition: Expr = TRUE) -> Rows:
    """The rows of `node` that meet `condition`."""
    pieces = scope.runtime.pieces(node.relation)
    if len(pieces) > 1:
        pieces = _candidates(node, pieces, condition, scope)
    length = sum(piece.statistics.row_count for piece in pieces)
    observe = scope.profile and scope.profile.start(node)
    if length >= COMPACT_FROM and all(hasattr(piece, "recall") for piece in pieces):
        values, vectors = compact_columns(node, cast(Sequence[KeepingPiece], pieces), length)
        mask, rest = sift(condition, scope.scalars(values), vectors)
        rows = _masked(vectors, values, mask, length)
    else:
        types = [column.type for column in node.columns]
        data = Data.concat(types, [read_piece(node, each) for each in pieces])
        rows, rest = rows_of(data, node.columns), conjuncts(condition)
    if observe:
        observe(length)
    if not rest:
        return rows
    return rows.where(scope.scalars(rows.values).condition(conjunction(rest)), at_scan=True)


def _masked(
    vectors: Mapping[str, Vector], values: Mapping[Column, Value], mask: Vector | None, length: int
) -> Rows:
    passing = length if mask is None else pc.sum(mask, min_count=0).as_py()
    if mask is None or passing == length:
        return rows_from(vectors, values, length)
    name = new_name()
    return replace(
        rows_from({**vectors, name: mask}, values, length).where(col(name), at_scan=True),
        most=passing,
    )


def _candidates(node: Scan, pieces: Sequence[Piece], condition: Expr, scope: Scope) -> list[Piece]:
    attribute_ids = dict(zip(node.columns, node.attribute_ids, strict=True))
    remaining = list(pieces)
    for column, comparison, bound in _bounds_in(condition):
        try:
            value = scope.evaluate(bound)
        except SqlError:
            continue  # The filter raises it, if a row gets that far.
        if value is None:
            return []
        key = scope.engine.codec(column.type).key
        attribute_id = attribute_ids[column.column]
        remaining = [
            piece
            for piece in remaining
            if (known := piece.statistics.columns.get(attribute_id)) is None
            or None in (known.minimum, known.maximum)
            or _may_hold(comparison, key(known.minimum), key(known.maximum), key(value))
        ]
    return remaining


def _bounds_in(condition: Expr) -> Iterator[tuple[Ref, Comparison, Expr]]:
    for each in conjuncts(condition):
        if isinstance(each, Compare) and each.operator in _PRUNING and not is_volatile(each):
            for column, comparison, bound in (
                (each.left, each.operator, each.right),
                (each.right, each.operator.mirrored, each.left),
            ):
                if isinstance(column, Ref) and not (
                    free_columns(bound) or bound.type.is_a(*FLOATS)
                ):
                    yield column, comparison, bound


def _may_hold(comparison: Comparison, low: Any, high: Any, value: Any) -> bool:
    match comparison:
        case Comparison.LT:
            return low < value
        case Comparison.LE:
            return low <= value
        case Comparison.GT:
            return high > value
        case Comparison.GE:
            return high >= value
        case _:
            return low <= value <= high
