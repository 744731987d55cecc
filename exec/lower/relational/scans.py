"""Reads stored relations, skipping the pieces that a filter rules out."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from ....planner.plan.expressions import TRUE, Compare, Comparison, Expr, Ref
from ....planner.plan.operators import Scan
from ....planner.plan.properties import conjuncts, free_columns, is_volatile
from ....storage.data import Data
from ....storage.piece import KeepingPiece, Piece
from ....values.errors import SqlError
from ....values.types import FLOATS
from .compact import compact_feed
from .rows import Rows, rows_of
from .scope import Scope

COMPACT_FROM = 2048
"""Fewer rows than this are not worth keeping in a second form."""

_PRUNING = (Comparison.EQ, Comparison.LT, Comparison.LE, Comparison.GT, Comparison.GE)


def read_piece(node: Scan, piece: Piece, *, keep: bool = True) -> Data:
    vectors = piece.read(node.attribute_ids, keep=keep)
    return Data([column.type for column in node.columns], vectors, piece.statistics.row_count)


def lower_scan(node: Scan, scope: Scope, condition: Expr = TRUE) -> Rows:
    """The rows of `node`, less some of those that do not meet `condition`."""
    pieces = scope.runtime.pieces(node.relation)
    if len(pieces) > 1:
        pieces = _candidates(node, pieces, condition, scope)
    length = sum(piece.statistics.row_count for piece in pieces)
    observe = scope.profile and scope.profile.start(node)
    if length >= COMPACT_FROM and all(hasattr(piece, "recall") for piece in pieces):
        keeping = cast(Sequence[KeepingPiece], pieces)
        values, feed = compact_feed(node.columns, node.attribute_ids, keeping, scope.engine)
        rows = Rows(feed, values, length, feed.parallel)
    else:
        types = [column.type for column in node.columns]
        data = Data.concat(types, [read_piece(node, each) for each in pieces])
        rows = rows_of(data, node.columns, scope.engine)
    if observe:
        observe(length)
    return rows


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
